"""Recording what staff and services change. Scoring copies them from the log into SQL."""

from cardhall.v1.scoring_pb2 import Operation
from cardhall_log import JetStreamLog, LogFull, LogUnavailable
from cardhall_runtime.auth.tokens import Caller
from cardhall_runtime.clock import now_ms
from cardhall_runtime.refusals import log_unavailable


async def record(log: JetStreamLog, caller: Caller, action: str, subject: str, detail: str) -> None:
    """Call this first, so that no change is ever made without its record."""
    noted = Operation(operator_id=caller.player_id, action=action, subject=subject, detail=detail)
    noted.at.FromMilliseconds(now_ms())
    try:
        await log.journal("operations").append(noted.SerializeToString())
    except (LogFull, LogUnavailable) as error:
        cause = "full" if isinstance(error, LogFull) else "unavailable"
        sentence = f"The hall's log is {cause}, so this change was not made."
        raise log_unavailable(sentence) from error
