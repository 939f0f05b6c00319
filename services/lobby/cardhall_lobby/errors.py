"""The lobby's refusals."""

from cardhall_domain.refusal import Reason
from cardhall_rpc.errors import HallError
from cardhall_runtime.refusals import not_found, not_now, unavailable

NOT_YOUR_TABLE = "You have not sat at that table in the last hour."


def table_ended() -> HallError:
    return not_now(Reason.TABLE_ENDED, "That table has ended.")


def unknown_ticket() -> HallError:
    return not_found("UNKNOWN_TICKET", "You have no such ticket. Join again.")


def seat_pending() -> HallError:
    return unavailable("SEAT_PENDING", "Your seat is still being arranged. Ask again shortly.")
