"""Linking a guest to an account.

Only SQL can say what the guest has, so a link is stored there first, and noted in the journal
before the caller hears of it.
"""

from grpc import StatusCode
from sqlalchemy import select, text
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall.v1.accounts_pb2 import LinkGuestResponse
from cardhall.v1.journal_pb2 import AccountsNote
from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.tokens import GUEST_GIFT_ID, GUEST_PREFIX, Caller, Role, Tokens
from cardhall_runtime.clock import now_ms
from cardhall_runtime.refusals import invalid, not_now
from cardhall_scoring.accounts.identities import ids_of
from cardhall_scoring.accounts.merging import merge
from cardhall_scoring.chips.ledger import add_to_balances, balance_of
from cardhall_scoring.journals.accounts import Kind, Restriction
from cardhall_scoring.journals.follower import Follower
from cardhall_scoring.schema import HOLD_IS_OPEN, entries, holds, links, sittings, tables
from cardhall_scoring.store import Store

MAX_GUESTS = 10


async def link(
    store: Store, journal: Follower[AccountsNote], tokens: Tokens, token: str, caller: Caller
) -> LinkGuestResponse:
    """After `LogUnavailable` or `LogFull`, the link is made."""
    if caller.player_id.startswith(GUEST_PREFIX):
        raise not_now("NOT_AN_ACCOUNT", "Sign in to your account, and link the guest from there.")
    guest = _guest_in(token, tokens)
    theirs = select(links).where(links.c.guest_id == guest.player_id)
    async with store.writing() as connection:
        # This locks both balances, against a stake and against another link.
        await add_to_balances(connection, {guest.player_id: 0, caller.player_id: 0})
        if (await connection.execute(theirs)).first() is None:
            if refusal := tokens.refusal(guest, now_ms()):
                raise _bad_token(refusal)
            await _refuse_if_in_play(connection, guest.player_id)
            chips = await _chips_to_move(connection, guest.player_id, caller.player_id)
            note = _note(guest, caller.player_id, chips)
            await merge(connection, note.links[0], note.SerializeToString())
        made = (await connection.execute(theirs)).one()
        if made.player_id != caller.player_id:
            sentence = "That guest has been linked to another account."
            raise HallError(StatusCode.ALREADY_EXISTS, "ALREADY_LINKED", sentence)
    if made.unjournaled:
        await journal.write(made.unjournaled)
    return LinkGuestResponse(guest_id=made.guest_id, chips=made.chips)


def _guest_in(token: str, tokens: Tokens) -> Caller:
    try:
        guest = tokens.read(token.strip())
    except HallError as error:
        raise _bad_token(error) from None
    if not guest.player_id.startswith(GUEST_PREFIX) or guest.role is not Role.PLAYER:
        raise invalid("BAD_GUEST_TOKEN", "That token is not a guest's.")
    return guest


def _bad_token(why: HallError) -> HallError:
    """Not UNAUTHENTICATED, which would have a client doubt the account's own token."""
    return invalid("BAD_GUEST_TOKEN", f"The hall does not accept that guest: {why.reason}.")


async def _refuse_if_in_play(connection: AsyncConnection, guest_id: str) -> None:
    """They would lose the seat, and its stake would be paid to nobody."""
    seats = select(sittings.c.table_id).join(tables, tables.c.table_id == sittings.c.table_id)
    seats = seats.where(sittings.c.player_id == guest_id, sittings.c.left_at.is_(None))
    stakes = select(holds.c.hold_id).where(holds.c.player_id == guest_id, text(HOLD_IS_OPEN))
    table_id = await connection.scalar(seats.where(tables.c.frozen_reason.is_(None)).limit(1))
    if table_id or await connection.scalar(stakes.limit(1)):
        sentence = "That guest still has a seat or a stake. Finish the game first."
        raise not_now("GUEST_IN_PLAY", sentence, table_id=table_id or "")


async def _chips_to_move(connection: AsyncConnection, guest_id: str, player_id: str) -> int:
    """An account gets the hall's gift to a guest only once, or new guests would be a mint."""
    chips = await balance_of(connection, guest_id)
    earlier_guests = (await ids_of(connection, player_id))[1:]
    if len(earlier_guests) >= MAX_GUESTS:
        raise not_now("TOO_MANY_GUESTS", f"An account can take in {MAX_GUESTS} guests at most.")
    if earlier_guests:
        gift = entries.c.player_id == guest_id, entries.c.request_id == GUEST_GIFT_ID
        chips -= await connection.scalar(select(entries.c.amount).where(*gift)) or 0
    return max(chips, 0)


def _note(guest: Caller, player_id: str, chips: int) -> AccountsNote:
    at, guest_id = now_ms(), guest.player_id
    # Every service keeps the block in memory, so it lasts only until no token can be left.
    until = at + guest.expires_at_ms - guest.issued_at_ms
    block = Restriction(
        player_id=guest_id, kind=Kind.LINKED, role=Role.PLAYER, at_ms=at, until_ms=until
    )
    made = AccountsNote.Link(guest_id=guest_id, player_id=player_id, chips=chips, at_ms=at)
    return AccountsNote(links=[made], restrictions=[block])
