"""Running an author's code so that nothing it does ends the session."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import dropwhile

from cardhall_cli.dev.steps import OutOfPlace
from cardhall_domain.kit import NotationError, Refusal, StackingError
from cardhall_runtime.time_limit import Overran, enforcing_time_limit, time_limit

TIME_LIMIT_S = 5
_ENGINE = ("cardhall_cli.", "cardhall_domain.kit.", "cardhall_domain.table.", "cardhall_wire.")
_PLUMBING = (*_ENGINE, "importlib", "_frozen_importlib", "contextlib")


class Declined(Exception):
    """The table said no, as it should. Nothing has changed."""


class Fault(Exception):
    """The game's code failed. The text has its traceback."""


@contextmanager
def guarded() -> Iterator[None]:
    """Whatever the block raises, or a block that never ends, becomes `Declined` or `Fault`."""
    has_timer = sys.platform != "win32"
    try:
        with (
            enforcing_time_limit(TIME_LIMIT_S * 1000) if has_timer else nullcontext(),
            time_limit(),
        ):
            yield
    except (Refusal, OutOfPlace, NotationError, StackingError) as error:
        raise Declined(str(error)) from error
    except (Exception, SystemExit, Overran) as error:
        frames = list(traceback.walk_tb(error.__traceback__))
        own = list(dropwhile(lambda at: _is_plumbing(at[0].f_globals), frames))
        shown = own if own or isinstance(error, SyntaxError) else frames
        last = traceback.format_exception_only(error)
        if isinstance(error, Overran):
            last = [f"It was stopped after {TIME_LIMIT_S} s."]
        raise Fault("".join([*traceback.StackSummary.extract(shown).format(), *last])) from error


def _is_plumbing(names: dict[str, object]) -> bool:
    return str(names.get("__name__")).startswith(_PLUMBING)
