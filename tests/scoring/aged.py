"""A scoring database in which much is merely stored, made in a few seconds.

"regular" has played every match. "grinder" sat through every round of one cash table, where every
other player had a short stay. All the ratings are tied, and so are the solo bests.
"""

from sqlalchemy import LargeBinary, cast, text

from cardhall.v1.scoring_pb2 import TableResult
from cardhall_runtime.clock import now_ms
from cardhall_runtime.database import writing
from cardhall_scoring import schema
from cardhall_scoring.bests import options_key
from cardhall_scoring.packing import pack

LONG_AGO = 1_700_000_000_000
MINUTE_MS = 60_000
SOLO_OPTIONS = {"rounds": "3"}

_AT = f"{LONG_AGO} + CAST(i AS BIGINT) * {MINUTE_MS}"
_SCORED = """'[0, 0]', '[0, 0]', '["", ""]'"""
_TABLES = "tables (table_id, stream, archived, believed, result, worth, ended)"
_ROUNDS = "rounds (table_id, round, void, points, chips, players, moves, started_at, ended_at)"
_SITTINGS = (
    "sittings (table_id, seat, record, player_id, hold_id, "
    "sat_at, first_round, left_at, last_round)"
)
_HOLDS = "holds (hold_id, player_id, amount, state, table_id, due_at, paid)"
_ENTRIES = "entries (at, kind, debit, credit, amount, player_id, request_id)"
_SEASONAL = "season_ratings (player_id, season, game, mu, sigma, ordinal, matches)"
_BESTS = "bests (player_id, game, options, demerit, moves, duration_ms, achieved_at, best)"
_OPERATIONS = "operations (at, operator_id, action, subject, detail)"
_ROWS = (
    (_TABLES, "'old' || i, 0, 1, 1, :result, '{}', true"),
    (_ROUNDS, f"'old' || i, 1, false, {_SCORED}, 1, {_AT}, {_AT} + 1"),
    (_SITTINGS, f"'old' || i, 0, 1, 'regular', 'old' || i, {_AT}, 1, {_AT} + 1, 1"),
    (_HOLDS, f"'old' || i, 'regular', 1, 'settled', 'old' || i, {_AT}, 1"),
    (_ROUNDS, f":cash, i, false, {_SCORED}, 1, {_AT}, {_AT} + 1"),
    (_SITTINGS, f":cash, 1, i, 'guest' || i, 'cash' || i, {_AT}, i, {_AT} + 1, i"),
    (_HOLDS, f"'cash' || i, 'guest' || i, 1, 'settled', :cash, {_AT}, 1"),
    ("archive (table_id, sequence, round, records)", ":cash, i, i, :chunk"),
    (_ENTRIES, f"{_AT}, 'grant', 'mint', 'player:guest' || i, 1, 'guest' || i, 'gift'"),
    (_ENTRIES, f"{_AT}, 'payout', 'table:old' || i, 'player:regular', 1, 'regular', NULL"),
    ("balances (player_id, balance)", "'guest' || i, 1"),
    ("names (player_id, display_name)", "'guest' || i, 'Guest'"),
    (
        "ratings (player_id, game, mu, sigma, ordinal, matches)",
        "'guest' || i, 'in_turn', 9, 1, 6, 1",
    ),
    ("seasons (game, season, began_at)", f"'in_turn', 's' || i, {_AT}"),
    (_SEASONAL, "'guest' || i, 's' || (i % 20), 'in_turn', 9, 1, 6, 1"),
    (_BESTS, "'guest' || i, 'in_turn', :options, -99, 1, 1, 1, :empty"),
    (_BESTS, f"'regular', 'in_turn', 'options' || i, 0, 1, 1, {_AT}, :empty"),
    ("feed_pages (page, tag, follows, at, events)", f"i, i, i - 1, {now_ms()}, :empty"),
    (_OPERATIONS, f"{_AT}, 'o', 'RemovePlayer', :cash, 'regular'"),
    (_OPERATIONS, f"{_AT}, 'o', 'GrantChips', 'regular', '1'"),
    (_OPERATIONS, f"{_AT}, 'o', 'GrantChips', 'guest' || i, '1'"),
)


async def age(hall, count):
    """Store `count` rows of each kind, and give the id of the cash table."""
    cash = hall.new_table_id()
    values = {"cash": cash, "empty": b"", "chunk": pack([]), "options": options_key(SOLO_OPTIONS)}
    numbers = f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count})"
    terms = {"stake": 1, "private": True, "cash": True}
    result = TableResult(table_id=cash, round_count=count, terms=terms, player_ids=["grinder", ""])
    values["result"] = TableResult(player_ids=["regular"]).SerializeToString()
    table = {"stream": 0, "archived": count, "believed": count, "worth": {}, "ended": True}
    stay = {"seat": 0, "record": 1, "player_id": "grinder", "hold_id": "long", "first_round": 1}
    async with writing(hall.engine) as connection:
        for columns, row in _ROWS:
            filling = f"{numbers} INSERT INTO scoring_{columns} SELECT {row} FROM n"
            await connection.execute(text(filling), values)
        key = cast(schema.names.c.player_id, LargeBinary)
        await connection.execute(schema.names.update().values(skeleton=key, plain=key))
        await connection.execute(schema.feed_head.update().values(page=count, tag=count))
        table |= {"table_id": cash, "result": result.SerializeToString()}
        await connection.execute(schema.tables.insert(), table)
        stay |= {"table_id": cash, "sat_at": LONG_AGO, "tallied_through": count - 49}
        await connection.execute(schema.sittings.insert(), stay)
        if connection.dialect.name == "postgresql":  # As autovacuum would. Nothing does in SQLite.
            await connection.execute(text("ANALYZE"))
    return cash


def time_of(number):
    """When that match, or that round of the cash table, began."""
    return {"seconds": (LONG_AGO + number * MINUTE_MS) // 1000}
