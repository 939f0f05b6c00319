"""An author's project, with a small game that `cardhall dev` can find."""

RULES = """
from typing import NamedTuple

from cardhall_domain import rules
from cardhall_domain.rules.tricks import hand_zones, with_entry, without
from show_off_words import LABEL


class Round(NamedTuple):
    hands: tuple
    stock: tuple
    shown: tuple = ()


class ShowOff(rules.Game[Round]):
    name, title, seats, usual_seats = "show_off", "Show Off", range(2, 4), 2

    def hand_size(self, setup):
        return 2

    def start(self, setup, hands, stock):
        return Round(hands, stock), ()

    def to_act(self, state):
        return (len(state.shown) % len(state.hands),) if any(state.hands) else ()

    def choices(self, state, seat):
        return (rules.Choice("show", cards=state.hands[seat], label=LABEL),)

    def play(self, state, seat, move, chance):
        hands = with_entry(state.hands, seat, without(state.hands[seat], move.cards[0]))
        state = state._replace(hands=hands, shown=state.shown + move.cards)
        return state, (rules.Happening("showed", seat, move.cards, rules.EVERYONE),)

    def outcome(self, state):
        return None if any(state.hands) else rules.Outcome((1,) * len(state.hands))

    def is_over(self, setup):
        return False

    def layout(self, state):
        stock = rules.Zone("stock", rules.ZoneKind.PILE, state.stock)
        shown = rules.Zone("shown", rules.ZoneKind.ROW, state.shown, rules.EVERYONE)
        return rules.Layout((*hand_zones(state.hands), stock, shown), ())
"""


class Project:
    """With `folder` on Python's path, the game is installed as by `pip install -e`."""

    def __init__(self, folder):
        self.folder = folder
        record = folder / "show_off-0.dist-info"
        record.mkdir()
        (record / "METADATA").write_text("Name: show-off\nVersion: 0\n")
        (record / "entry_points.txt").write_text("[cardhall.games]\nshow_off = show_off:ShowOff\n")
        self.label("Show one")
        self.save()

    def label(self, words):
        (self.folder / "show_off_words.py").write_text(f"LABEL = {words!r}\n")

    def save(self, old="", new=""):
        """Writes the first rules, with one edit."""
        assert old in RULES
        (self.folder / "show_off.py").write_text(RULES.replace(old, new, 1))
