"""What a lobby replica counts."""

from collections.abc import Iterable, Mapping

from prometheus_client import Histogram

from cardhall_lobby.tickets import State, Ticket
from cardhall_runtime.clock import now_ms

POOL_WAITS = Histogram(
    "cardhall_lobby_pool_wait_seconds",
    "From joining a pool to having a seat.",
    buckets=(0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 30, 60, 120, 300, 600),
)


def count_waits(matched: Iterable[Ticket], now_stored: Mapping[str, Ticket]) -> None:
    for ticket in matched:
        stored = now_stored.get(ticket.id)
        if ticket.queue and stored and stored.state == State.SEATED:
            POOL_WAITS.observe(max(0, now_ms() - ticket.created_at) / 1000)
