"""A party's tickets as its members come and go. Nothing here does I/O."""

from collections.abc import Sequence
from statistics import fmean

from cardhall_lobby.tickets import State, Ticket
from cardhall_runtime.refusals import not_now

PARTY_FULL = not_now("PARTY_FULL", "That party has all its members.")


def gathered(members: Sequence[Ticket], issued: int, now: int) -> list[Ticket]:
    """A party's unmatched tickets, in the queue if all are ready and otherwise out of it.

    Were it there earlier, parties that never fill could take up the whole front of the queue. It
    takes the turns after `issued`, and only then begins to wait for bots or for a wider range.
    """
    # Those whom a table sent back come before any who took their places meanwhile.
    ordered = sorted(
        members, key=lambda ticket: (not ticket.number, ticket.number, ticket.created_at)
    )
    size = ordered[0].party_size
    party, surplus = ordered[:size], [ticket.closed(PARTY_FULL, now) for ticket in ordered[size:]]
    if len(party) < size or any(ticket.state != State.WAITING for ticket in party):
        party = [ticket._replace(waiting_in=None) for ticket in party]
    elif not all(ticket.waiting_in for ticket in party):
        rating = fmean(ticket.own_rating for ticket in party)
        party = [
            ticket._replace(waiting_in=ticket.queue, number=number, rating=rating, created_at=now)
            for number, ticket in enumerate(party, issued + 1)
        ]
    return party + surplus
