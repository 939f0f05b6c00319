"""Filling PostgreSQL with settled matches: one real match's rows, again and again under new ids."""

import json
import re
from contextlib import asynccontextmanager

from sqlalchemy import (
    Integer,
    LargeBinary,
    Text,
    case,
    cast,
    column,
    func,
    insert,
    literal,
    select,
    text,
    update,
)

from cardhall_log import PARTITIONS
from cardhall_scoring import schema
from cardhall_scoring.chips.entries import MINT, PLAYER, Kind
from cardhall_scoring.schema import balances, cursors, entries, ratings

MATCHES_A_PLAYER = 30
_GRANT = 1_000_000
_OF_A_MATCH = (schema.tables, schema.chunks, schema.rounds, schema.sittings, schema.holds, entries)


class Copies:
    """Names the copies of a match. Each id is as long as the original, so a proto stays valid."""

    def __init__(self, table_id, players, count):
        self.original, self.count, self._players = table_id, count, players
        self.player_count = max(len(players), count * len(players) // MATCHES_A_PLAYER)
        self._opened_at = table_id[2:12]

    def table_id(self, number):
        return f"{number % PARTITIONS:02}{self._opened_at}{number:013}"

    def new_ids(self, number):
        """For each id in the original, the SQL for what takes its place."""
        table_id = _digits(number % PARTITIONS, 2) + self._opened_at + _digits(number, 13)
        first = number * len(self._players)
        return {self.original: table_id} | {
            player: self.player_id((first + seat) % self.player_count)
            for seat, player in enumerate(self._players)
        }

    def player_id(self, number):
        return "a" + _digits(number, len(self._players[0]) - 1)


async def store_copies(connection, copies, say):
    await connection.execute(text("SET LOCAL maintenance_work_mem = '1GB'"))
    await connection.execute(text("SET LOCAL work_mem = '256MB'"))
    await connection.execute(text("SET LOCAL jit = off"))
    for table in _OF_A_MATCH:
        say(f"Database: {table.name}")
        mine = select(table).where(_is_of(table, copies.original))
        rows = (await connection.execute(mine.order_by(*table.primary_key))).mappings().all()
        assert rows, f"the match left nothing in {table.name}"
        async with _without_indexes(connection, table):
            if table is entries:
                await _grant(connection, copies)
            for row in rows:
                await connection.execute(_copies_of(row, table, copies))
    say("Database: balances and ratings")
    await _add_up_balances(connection)
    await _rate(connection, copies)
    await connection.execute(text("ANALYZE"))


async def move_cursor(connection, stream, last):
    """As if scoring had read everything up to that mark."""
    unread = last.sequence + 1
    moved = update(cursors).values(
        sequence=unread, unread=unread, last_sequence=last.sequence, last_hash=last.hash
    )
    assert (await connection.execute(moved.where(cursors.c.stream == stream))).rowcount == 1


def _is_of(table, table_id):
    # A stake is held before it has a table, but the hold's id names the table here.
    return (
        table.c.hold_id.startswith(table_id) if table is entries else table.c.table_id == table_id
    )


def _copies_of(row, table, copies):
    number = _numbers(copies.count)
    new_ids = copies.new_ids(number)
    columns = [each for each in table.c if each is not entries.c.id]
    values = [_with_new_ids(row[each.name], each.type, new_ids) for each in columns]
    return insert(table).from_select(columns, select(*values).select_from(number.table))


def _with_new_ids(value, kind, new_ids):
    any_id = f"({'|'.join(new_ids)})"
    if isinstance(value, str) and re.search(any_id, value):
        return func.concat(*(new_ids.get(part, part) for part in re.split(any_id, value) if part))
    if isinstance(value, bytes) and re.search(any_id.encode(), value):
        joined = literal(b"")
        for part in re.split(any_id.encode(), value):
            new = new_ids.get(part.decode("latin-1"))
            joined = joined.concat(part if new is None else cast(new, LargeBinary))
        return joined
    if isinstance(value, list | dict):
        return cast(_with_new_ids(json.dumps(value), Text(), new_ids), kind)
    return cast(literal(value, kind), kind)


async def _grant(connection, copies):
    player_id = copies.player_id(_numbers(copies.player_count))
    row = {
        "at": select(func.min(entries.c.at)).scalar_subquery(),
        "kind": literal(Kind.GRANT.value),
        "debit": literal(MINT),
        "credit": PLAYER + player_id,
        "amount": literal(_GRANT),
        "player_id": player_id,
        "request_id": literal("welcome"),
    }
    await connection.execute(insert(entries).from_select(list(row), select(*row.values())))


async def _add_up_balances(connection):
    is_credit = entries.c.credit.startswith(PLAYER)
    change = case((is_credit, entries.c.amount), else_=-entries.c.amount)
    totals = select(entries.c.player_id, func.sum(change)).where(entries.c.player_id.is_not(None))
    await connection.execute(balances.delete())
    await connection.execute(
        insert(balances).from_select(["player_id", "balance"], totals.group_by("player_id"))
    )


async def _rate(connection, copies):
    number = _numbers(copies.player_count)
    mu, sigma = 15 + number % 2_000 * 0.01, 4
    row = {
        "player_id": copies.player_id(number),
        "game": select(func.min(ratings.c.game)).scalar_subquery(),
        "mu": mu,
        "sigma": literal(sigma),
        "ordinal": mu - 3 * sigma,
        "matches": literal(MATCHES_A_PLAYER),
    }
    await connection.execute(insert(ratings).from_select(list(row), select(*row.values())))


@asynccontextmanager
async def _without_indexes(connection, table):
    """Building an index afterwards is several times quicker than keeping it up."""
    for index in table.indexes:
        await connection.run_sync(index.drop)
    await connection.execute(text(f"ALTER TABLE {table.name} DROP CONSTRAINT {table.name}_pkey"))
    yield
    key = ", ".join(f'"{each.name}"' for each in table.primary_key)
    await connection.execute(text(f"ALTER TABLE {table.name} ADD PRIMARY KEY ({key})"))
    for index in table.indexes:
        await connection.run_sync(index.create)


def _numbers(count):
    series = func.generate_series(0, count - 1).table_valued(column("number", Integer))
    return series.render_derived().c.number


def _digits(number, width):
    return func.lpad(cast(number, Text), width, "0", type_=Text)
