"""The only ways that chips leave a hold or a balance.

mint --grant--> player --hold--> hold --seat--> table --payout or refund--> player --spend--> shop
                                  +------------refund---------------------> player
"""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

import grpc
from sqlalchemy import bindparam, insert, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall.v1.feed_pb2 import FeedEvent
from cardhall_rpc.errors import HallError
from cardhall_runtime.clock import now_ms
from cardhall_runtime.database.statements import Values, for_each, rows_among, upsert
from cardhall_runtime.refusals import not_now
from cardhall_scoring.chips.entries import HOLD, PLAYER, TABLE, Kind, Step, entry_event
from cardhall_scoring.feed.outbox import emit
from cardhall_scoring.schema import balances, entries, holds

MAX_HOLD_ID_CHARACTERS = 128


class State(StrEnum):
    HELD = "held"
    BOUND = "bound"
    SEATED = "seated"
    SETTLED = "settled"
    """Closed by its table's log."""
    RELEASED = "released"
    """Closed by its holder, by time or by an operator."""


OPEN_STATES = (State.HELD, State.BOUND, State.SEATED)


@dataclass(slots=True)
class Hold:
    hold_id: str
    player_id: str
    amount: int
    state: str
    table_id: str | None
    due_at: int
    paid: int | None
    held_again: bool


_LOCK = select(holds).order_by(holds.c.hold_id).with_for_update()
_CHANGE = update(holds).where(holds.c.hold_id == bindparam("changed"))
_TAKE = (
    update(balances)
    .where(balances.c.player_id == bindparam("player"), balances.c.balance >= bindparam("amount"))
    .values(balance=balances.c.balance - bindparam("amount"))
    .returning(balances.c.balance)
)


class Ledger:
    """Some holds, locked for one transaction, and the transfers that it will write."""

    def __init__(self, connection: AsyncConnection, locked: dict[str, Hold]) -> None:
        self.holds = locked
        self._connection = connection
        self._changed: dict[str, Hold] = {}
        self._retaken: list[Hold] = []
        self._entries: list[Values] = []
        self._events: list[FeedEvent] = []
        self._credits: Counter[str] = Counter()

    @classmethod
    async def lock(cls, connection: AsyncConnection, hold_ids: Collection[str]) -> Self:
        found = await rows_among(connection, _LOCK, holds.c.hold_id, hold_ids)
        return cls(connection, {row["hold_id"]: Hold(**row) for row in found})

    def retake(self, hold: Hold, player_id: str, amount: int, table_id: str) -> None:
        """Hold and bind a closed stake once more, even if that overdraws the player."""
        self._move(hold, State.RELEASED, State.BOUND)
        hold.held_again = bool(hold.player_id)  # Or else the backup had never heard of it.
        hold.player_id, hold.amount, hold.table_id = player_id, amount, table_id
        entry = self._enter(Kind.HOLD, PLAYER + player_id, HOLD + hold.hold_id, amount, hold)
        self._events.append(entry_event(entry, Step.HELD_AGAIN if hold.held_again else Step.HELD))
        self._credits[player_id] -= amount
        self._retaken.append(hold)

    def seat(self, hold: Hold) -> None:
        self._move(hold, State.BOUND, State.SEATED)
        self._enter(Kind.SEAT, HOLD + hold.hold_id, f"{TABLE}{hold.table_id}", hold.amount, hold)

    def give_back(self, hold: Hold, closed: State) -> None:
        """Close a hold that was never seated."""
        self._move(hold, State.BOUND if hold.table_id else State.HELD, closed)
        step = Step.RETURNED_AGAIN if hold.held_again else Step.RETURNED
        self._credit(Kind.REFUND, HOLD + hold.hold_id, hold.amount, hold, step)

    def pay(self, hold: Hold, amount: int, kind: Kind, closed: State) -> None:
        """Close a seated hold, with chips from its table."""
        self._move(hold, State.SEATED, closed)
        hold.paid = amount
        if amount:
            self._credit(kind, f"{TABLE}{hold.table_id}", amount, hold, Step.PAID)

    async def write(self) -> None:
        changes = [
            {"changed": hold.hold_id, "state": hold.state, "paid": hold.paid}
            for hold in self._changed.values()
        ]
        await for_each(self._connection, _CHANGE, changes)
        retaken = [
            {
                "changed": x.hold_id,
                "player_id": x.player_id,
                "amount": x.amount,
                "table_id": x.table_id,
                "held_again": x.held_again,
            }
            for x in self._retaken
        ]
        await for_each(self._connection, _CHANGE, retaken)
        await for_each(self._connection, insert(entries), self._entries)
        await add_to_balances(self._connection, self._credits)
        await emit(self._connection, self._events)

    def _move(self, hold: Hold, before: State, after: State) -> None:
        if hold.state != before:
            raise ValueError(f"hold {hold.hold_id!r} is {hold.state}, so it cannot be {after}")
        hold.state = after
        self._changed[hold.hold_id] = hold

    def _credit(self, kind: Kind, debit: str, amount: int, hold: Hold, step: Step) -> None:
        entry = self._enter(kind, debit, PLAYER + hold.player_id, amount, hold)
        self._events.append(entry_event(entry, step))
        self._credits[hold.player_id] += amount

    def _enter(self, kind: Kind, debit: str, credit: str, amount: int, hold: Hold) -> Values:
        self._entries.append(
            {
                "at": now_ms(),
                "kind": kind,
                "debit": debit,
                "credit": credit,
                "amount": amount,
                "player_id": None if kind is Kind.SEAT else hold.player_id,
                "hold_id": hold.hold_id,
                "table_id": hold.table_id,
            }
        )
        return self._entries[-1]


def is_hold_id(text: str) -> bool:
    return 0 < len(text) <= MAX_HOLD_ID_CHARACTERS and text.isprintable()


async def add_to_balances(connection: AsyncConnection, amounts: dict[str, int]) -> None:
    """Only an amount that is negative can overdraw a balance."""
    if amounts:
        new = upsert(connection, balances)
        total = balances.c.balance + new.excluded.balance
        overdrawn = (balances.c.overdrawn | new.excluded.overdrawn) & (total < 0)
        added = {"balance": total, "overdrawn": overdrawn}
        await connection.execute(
            new.on_conflict_do_update(index_elements=balances.primary_key, set_=added),
            [
                {"player_id": player, "balance": amount, "overdrawn": amount < 0}
                for player, amount in sorted(amounts.items())
            ],
        )


async def take(connection: AsyncConnection, player_id: str, amount: int, what: str) -> int:
    """The balance afterwards. `what` begins the refusal, if that would be negative."""
    balance: int | None = await connection.scalar(_TAKE, {"player": player_id, "amount": amount})
    if balance is None:
        has = await balance_of(connection, player_id)
        raise not_now("INSUFFICIENT_CHIPS", f"{what} {amount:,} chips, and you have {has:,}.")
    return balance


async def refuse_if_reused(connection: AsyncConnection, row: Values) -> bool:
    """Whether the ledger has this grant or spend. It must not have it with another amount."""
    same = entries.c.player_id == row["player_id"], entries.c.request_id == row["request_id"]
    amount = await connection.scalar(select(entries.c.amount).where(*same))
    if amount not in (None, row["amount"]):
        done = "granted" if row["kind"] == Kind.GRANT else "cost"
        sentence = f"That request_id has already {done} this player {amount:,} chips."
        raise HallError(grpc.StatusCode.ALREADY_EXISTS, "REQUEST_ID_REUSED", sentence)
    return amount is not None


async def balance_of(connection: AsyncConnection, player_id: str) -> int:
    query = select(balances.c.balance).where(balances.c.player_id == player_id)
    return await connection.scalar(query) or 0
