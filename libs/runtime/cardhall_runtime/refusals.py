"""The errors that every service answers with."""

from typing import Protocol

from grpc import StatusCode

from cardhall_rpc.errors import HallError

HALL_CLOSED = "HALL_CLOSED"

_CODES = {"UNKNOWN_GAME": StatusCode.NOT_FOUND, "NOT_SEATED": StatusCode.PERMISSION_DENIED}


class Refused(Protocol):
    """The domain's `Refusal`."""

    @property
    def reason(self) -> str: ...

    sentence: str
    rule: str
    chips: int


def error_for(refusal: Refused) -> HallError:
    reason = str(refusal.reason)
    if reason.startswith("BAD_"):
        return invalid(reason, refusal.sentence)
    code = _CODES.get(reason, StatusCode.FAILED_PRECONDITION)
    details = {"rule": refusal.rule, "chips": refusal.chips}
    return HallError(code, reason, refusal.sentence, {k: str(v) for k, v in details.items() if v})


def invalid(reason: str, sentence: str) -> HallError:
    return HallError(StatusCode.INVALID_ARGUMENT, reason, sentence)


def bad_request(sentence: str) -> HallError:
    return invalid("BAD_REQUEST", sentence)


def not_found(reason: str, sentence: str) -> HallError:
    return HallError(StatusCode.NOT_FOUND, reason, sentence)


def not_now(reason: str, sentence: str, **metadata: str) -> HallError:
    return HallError(StatusCode.FAILED_PRECONDITION, reason, sentence, metadata)


def unavailable(reason: str, sentence: str, retry_after_ms: int | None = None) -> HallError:
    return HallError(StatusCode.UNAVAILABLE, reason, sentence, retry_after_ms=retry_after_ms)


def unknown_table(sentence: str = "There is no such table.") -> HallError:
    return not_found("UNKNOWN_TABLE", sentence)


def log_unavailable(
    sentence: str = "The hall's log is unavailable. Try again shortly.",
) -> HallError:
    return unavailable("LOG_UNAVAILABLE", sentence)


def rules_failed() -> HallError:
    return not_now("RULES_FAILED", "No table was opened, because of a fault in the game's rules.")


def internal_error() -> HallError:
    """Its cause is for the log alone."""
    return HallError(StatusCode.INTERNAL, "INTERNAL", "Something went wrong in the hall.")
