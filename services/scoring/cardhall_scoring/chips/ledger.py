"""The only ways that chips leave a hold.

mint --grant--> player --hold--> hold --seat--> table --payout or refund--> player
                                  +------------refund---------------------> player
"""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from sqlalchemy import bindparam, insert, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall_runtime.clock import now_ms
from cardhall_runtime.database.statements import Values, for_each, rows_among, upsert
from cardhall_scoring.schema import balances, entries, holds

MAX_HOLD_ID_CHARACTERS = 128

MINT = "mint"
# An account's name is one of these, followed by an id.
PLAYER, HOLD, TABLE = "player:", "hold:", "table:"


class Kind(StrEnum):
    GRANT = "grant"
    HOLD = "hold"
    SEAT = "seat"
    REFUND = "refund"
    PAYOUT = "payout"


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


_LOCK = select(holds).order_by(holds.c.hold_id).with_for_update()
_CHANGE = update(holds).where(holds.c.hold_id == bindparam("changed"))


class Ledger:
    """Some holds, locked for one transaction, and the transfers that it will write."""

    def __init__(self, connection: AsyncConnection, locked: dict[str, Hold]) -> None:
        self.holds = locked
        self._connection = connection
        self._changed: dict[str, Hold] = {}
        self._retaken: list[Hold] = []
        self._entries: list[Values] = []
        self._credits: Counter[str] = Counter()

    @classmethod
    async def lock(cls, connection: AsyncConnection, hold_ids: Collection[str]) -> Self:
        found = await rows_among(connection, _LOCK, holds.c.hold_id, hold_ids)
        return cls(connection, {row["hold_id"]: Hold(**row) for row in found})

    def retake(self, hold: Hold, player_id: str, amount: int, table_id: str) -> None:
        """Hold and bind a closed stake once more, even if that overdraws the player."""
        self._move(hold, State.RELEASED, State.BOUND)
        hold.player_id, hold.amount, hold.table_id = player_id, amount, table_id
        self._enter(Kind.HOLD, PLAYER + player_id, HOLD + hold.hold_id, amount, hold)
        self._credits[player_id] -= amount
        self._retaken.append(hold)

    def seat(self, hold: Hold) -> None:
        self._move(hold, State.BOUND, State.SEATED)
        self._enter(Kind.SEAT, HOLD + hold.hold_id, f"{TABLE}{hold.table_id}", hold.amount, hold)

    def give_back(self, hold: Hold, closed: State) -> None:
        """Close a hold that was never seated."""
        self._move(hold, State.BOUND if hold.table_id else State.HELD, closed)
        self._credit(Kind.REFUND, HOLD + hold.hold_id, hold.amount, hold)

    def pay(self, hold: Hold, amount: int, kind: Kind, closed: State) -> None:
        """Close a seated hold, with chips from its table."""
        self._move(hold, State.SEATED, closed)
        hold.paid = amount
        if amount:
            self._credit(kind, f"{TABLE}{hold.table_id}", amount, hold)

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
            }
            for x in self._retaken
        ]
        await for_each(self._connection, _CHANGE, retaken)
        await for_each(self._connection, insert(entries), self._entries)
        await add_to_balances(self._connection, self._credits)

    def _move(self, hold: Hold, before: State, after: State) -> None:
        if hold.state != before:
            raise ValueError(f"hold {hold.hold_id!r} is {hold.state}, so it cannot be {after}")
        hold.state = after
        self._changed[hold.hold_id] = hold

    def _credit(self, kind: Kind, debit: str, amount: int, hold: Hold) -> None:
        self._enter(kind, debit, PLAYER + hold.player_id, amount, hold)
        self._credits[hold.player_id] += amount

    def _enter(self, kind: Kind, debit: str, credit: str, amount: int, hold: Hold) -> None:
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


async def balance_of(connection: AsyncConnection, player_id: str) -> int:
    query = select(balances.c.balance).where(balances.c.player_id == player_id)
    return await connection.scalar(query) or 0
