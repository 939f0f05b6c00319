"""A player's own rounds, points and chips over one stay in a seat.

They are added up from the stored rounds when asked for. A stay can last thousands of rounds, so
the fold saves the sums now and then, and a reader adds only the rounds since.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from sqlalchemy import bindparam, select, update
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall_runtime.database.statements import for_each, rows_among
from cardhall_scoring.schema import rounds, sittings

SAVED_EVERY_ROUNDS = 50

Stored: TypeAlias = Mapping[Any, Any]
"""A row of `sittings` or of `rounds`."""

_SAVE = update(sittings).where(
    sittings.c.table_id == bindparam("at_table"),
    sittings.c.seat == bindparam("in_seat"),
    sittings.c.record == bindparam("since_record"),
)


class Tally(NamedTuple):
    rounds: int = 0
    score: int = 0
    chips: int = 0

    @classmethod
    def saved_in(cls, stay: Stored) -> "Tally":
        return cls._make(stay[name] for name in cls._fields)

    def plus(self, stay: Stored, played: Iterable[Stored]) -> "Tally":
        """With those of the rounds that were scored, and that the stay's player was dealt into."""
        seat, (count, score, chips) = stay["seat"], self
        for each in played:
            if not each["void"] and each["players"][seat] == stay["player_id"]:
                count += 1
                score += each["points"][seat]
                chips += each["chips"][seat] if each["chips"] else 0
        return Tally(count, score, chips)


async def tallies_of(
    connection: AsyncConnection,
    stays: Sequence[Stored],
    latest_round: int,
    at_hand: Iterable[Stored] = (),
) -> list[Tally]:
    """For stays at one table. `at_hand` are rounds of it that need not be read again."""
    spans = [_untallied(stay, latest_round) for stay in stays]
    played = {each["round"]: each for each in at_hand}
    if missing := set().union(*spans) - played.keys():
        there = select(rounds).where(rounds.c.table_id == stays[0]["table_id"])
        found = await rows_among(connection, there, rounds.c.round, missing)
        played |= {each["round"]: each for each in found}
    return [
        Tally.saved_in(stay).plus(stay, (played[number] for number in span if number in played))
        for stay, span in zip(stays, spans, strict=True)
    ]


async def save_tallies(connection: AsyncConnection, new_rounds: Iterable[Stored]) -> None:
    """Once these rounds, and the arrivals and departures that came with them, are stored."""
    due = {x["table_id"]: x["round"] for x in new_rounds if x["round"] % SAVED_EVERY_ROUNDS == 0}
    for table_id, through in due.items():
        query = select(sittings).where(
            sittings.c.table_id == table_id, sittings.c.left_at.is_(None)
        )
        stays = (await connection.execute(query.order_by(sittings.c.seat))).mappings().all()
        tallies = await tallies_of(connection, stays, through)
        rows = [
            {"at_table": table_id, "in_seat": stay["seat"], "since_record": stay["record"]}
            | {"tallied_through": through, **tally._asdict()}
            for stay, tally in zip(stays, tallies, strict=True)
        ]
        await for_each(connection, _SAVE, rows)


def _untallied(stay: Stored, latest_round: int) -> range:
    last = latest_round if stay["last_round"] is None else stay["last_round"]
    return range(max(stay["first_round"], stay["tallied_through"] + 1), last + 1)
