"""What a read costs does not depend on how long the table has played."""

import asyncio
import sqlite3
from contextlib import closing, contextmanager
from unittest.mock import Mock

from sqlalchemy import Engine, event

from cardhall.v1.view_pb2 import View
from cardhall_domain import deal
from cardhall_domain.rules import Move
from cardhall_domain.table import Ending, Leaving
from cardhall_domain.table import commands as c
from cardhall_runtime.database import reading
from cardhall_scoring.archive import last_round_of
from cardhall_wire import encode_views
from tests.scoring.replay.reader import Reader
from tests.support.exports import records_file, verified
from tests.support.scoring import id_of, scoring_hall

SHORT, LONG = 20, 160


def hands_folded(hall, hands):
    """Hold'em in which "rover" sits down for every fourth hand, and leaves during it."""
    journal = hall.table("holdem", 3, entrants=[c.Entrant("p0"), c.Entrant("p1")])
    while (table := journal.table).round_number <= hands:
        if not table.turns:
            journal.step()
            continue
        seat = table.seat_of("rover")
        if seat is None and table.round_number % 4 == 3:
            journal.run(c.Sit(journal.now, c.Entrant("rover")))
        elif seat is not None and table.round_number % 4 == 0:
            journal.run(c.Leave(journal.now, "rover", Leaving.FORFEIT))
        for turn in journal.table.turns:
            player = journal.table.seats[turn.seat].player
            if journal.run(c.Act(journal.now, player, turn.number, Move("fold"))).refusal:
                journal.tick()
    journal.run(c.End(journal.now, Ending.OPERATOR))
    return journal


@contextmanager
def archive_reads():
    seen = []

    def note(_connection, _cursor, statement, parameters, *_):
        if "FROM scoring_archive" in statement or "FROM scoring_sittings" in statement:
            seen.append((statement, parameters))

    event.listen(Engine, "before_cursor_execute", note)
    try:
        yield seen
    finally:
        event.remove(Engine, "before_cursor_execute", note)


def sqlite_steps(path, statements):
    steps = []
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("SELECT 1 FROM scoring_archive LIMIT 1")  # Reads the schema.
        connection.set_progress_handler(lambda: steps.append(None), 1)
        for statement, parameters in statements:
            connection.execute(statement, parameters).fetchall()
    return len(steps)


def rows_touched(node):
    own = (node["Actual Rows"] + node.get("Rows Removed by Filter", 0)) * node["Actual Loops"]
    return own + sum(map(rows_touched, node.get("Plans", [])))


async def work_of(engine, call):
    """What the database does for a call: SQLite's instructions, or PostgreSQL's rows."""
    with archive_reads() as statements:
        await call
    assert statements
    if engine.dialect.name == "sqlite":
        return await asyncio.to_thread(sqlite_steps, engine.url.database, statements)
    async with reading(engine) as connection:
        # So few rows are cheapest to scan or sort, whatever the indexes.
        for way in ("seqscan", "bitmapscan", "sort"):
            await connection.exec_driver_sql(f"SET LOCAL enable_{way} = off")
        await connection.exec_driver_sql("ANALYZE")
        rows = 0
        for statement, parameters in statements:
            explained = f"EXPLAIN (ANALYZE, FORMAT JSON) {statement}"
            (plan,) = (await connection.exec_driver_sql(explained, parameters)).scalar_one()
            rows += rows_touched(plan["Plan"])
        return rows


async def test_a_long_table_costs_no_more_for_a_round_than_a_short_one(nats_url, database_url):
    async with scoring_hall(nats_url, database_url) as hall, Reader(hall) as read:

        async def last_round(journal):
            async with reading(hall.engine) as connection:
                await last_round_of(connection, id_of(journal))

        async def costs(journal, hands):
            async def work(call):
                return await work_of(hall.engine, call)

            late = next(t.head.number for t in journal.tips if t.table.round_number == hands - 8)
            return {
                "export": await work(read.export(journal, "rev")) / hands,
                "a visitor's export": await work(read.export(journal, "rover")) / hands,
                "first round": await work(read.call("GetHistory", journal, "rev", round=1)),
                "last round": await work(read.call("GetHistory", journal, "rev", round=hands)),
                "a visitor's round": await work(read.call("GetHistory", journal, "rover", round=8)),
                "proof": await work(read.proof(journal, "rover", hands - 8)),
                "view": await work(read.view(journal, "p0", late)),
                "settling a lost table": await work(last_round(journal)),
            }

        journals = {hands: hands_folded(hall, hands) for hands in (SHORT, LONG)}
        for journal in journals.values():
            await hall.publish(journal)
            await hall.ended(journal)
        short, long = [await costs(journal, hands) for hands, journal in journals.items()]

    grown = {name: (short[name], cost) for name, cost in long.items() if cost > 1.6 * short[name]}
    assert not grown


async def test_a_player_who_comes_and_goes_reads_just_the_rounds_at_which_they_sat(hall, read):
    journal = hands_folded(hall, SHORT)
    await hall.publish(journal)
    await hall.ended(journal)
    tables = [tip.table for tip in journal.tips]
    sat_in = sorted({each.round_number for each in tables if each.seat_of("rover") is not None})

    assert [page.round for page in await read.history(journal, "rover")] == sat_in
    proved = verified(await read.export(journal, "rover")).rounds
    assert [each.round for each in proved] == list(range(4, SHORT + 1, 4))
    assert await read.refusal("GetHistory", journal, "rover", round=6) == "NOT_SEATED"
    assert await read.export(journal, "rev") == records_file(journal)


async def test_a_players_export_does_not_prove_the_deal_again_for_every_view(
    hall, read, monkeypatch
):
    journal = hands_folded(hall, SHORT)
    await hall.publish(journal)
    await hall.ended(journal)
    commit = Mock(wraps=deal.card_commitments)
    monkeypatch.setattr(deal, "card_commitments", commit)

    lines = await read.call("ExportTable", journal, "p0")

    # For each hand: to replay it, for each seat on either side of the next deal, and for the file.
    assert 0 < commit.call_count <= (2 + 2 * 3) * (SHORT + 1)
    views = [View.FromString(line.view) for line in lines if line.HasField("view")]
    assert views == [encode_views(tip).of(0) for tip in journal.tips]
