"""Every law, checked on one scene."""

from collections.abc import Callable
from typing import TypeAlias

from cardhall_domain.kit.laws.breach import Law, Tally, blaming
from cardhall_domain.kit.laws.deal_proof import check_deal_proof
from cardhall_domain.kit.laws.endings import check_endings
from cardhall_domain.kit.laws.layouts import check_cards, check_private_hands
from cardhall_domain.kit.laws.offers import check_choices, check_proxies
from cardhall_domain.kit.laws.replay import check_replay
from cardhall_domain.kit.laws.secrecy import check_secrecy
from cardhall_domain.kit.laws.typed import check_types
from cardhall_domain.kit.laws.wording import check_wording
from cardhall_domain.kit.scene import Scene

Check: TypeAlias = Callable[[Scene, Tally], None]

# Replay comes first, because the others take for granted that the rules are pure.
CHECKS: tuple[Check, ...] = (
    check_replay,
    check_types,
    check_cards,
    check_wording,
    check_choices,
    check_proxies,
    check_private_hands,
    check_secrecy,
    check_deal_proof,
    check_endings,
)


def check_scene(scene: Scene) -> Tally:
    """Check every law at every point of a scene, which stays as it is. Raises `BrokenLaw`."""
    tally = Tally()
    for check in CHECKS:
        apply(check, scene, tally)
    return tally


def apply(check: Check, scene: Scene, tally: Tally) -> None:
    with blaming(Law.RUNS, "Looking at the table"):
        check(scene, tally)
