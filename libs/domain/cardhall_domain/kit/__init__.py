"""Tools for the author of a game: scenes, recorded rounds and the engine's laws."""

from cardhall_domain.kit.laws import BrokenLaw, Law, Tally, check_laws, check_scene
from cardhall_domain.kit.recorded import Difference, RecordedRound, RecordError
from cardhall_domain.kit.recorded_check import check_round
from cardhall_domain.kit.scene import Scene
from cardhall_domain.kit.stacking import StackingError
from cardhall_domain.notation import NotationError
from cardhall_domain.refusal import Refusal
from cardhall_domain.table import Timing

__all__ = [
    "BrokenLaw",
    "Difference",
    "Law",
    "NotationError",
    "RecordError",
    "RecordedRound",
    "Refusal",
    "Scene",
    "StackingError",
    "Tally",
    "Timing",
    "check_laws",
    "check_round",
    "check_scene",
]
