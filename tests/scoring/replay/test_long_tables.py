"""What a read costs does not depend on how long the table has played."""

from itertools import product
from unittest.mock import Mock

import pytest

from cardhall.v1.replay_pb2 import DESCRIPTOR
from cardhall.v1.view_pb2 import View
from cardhall_domain import deal
from cardhall_domain.rules import Move
from cardhall_domain.table import Ending, Leaving
from cardhall_domain.table import commands as c
from cardhall_runtime.database import reading
from cardhall_scoring.archive import last_round_of
from cardhall_scoring.schema import metadata
from cardhall_wire import encode_views
from tests.scoring.replay.reader import Reader
from tests.support.exports import records_file, verified
from tests.support.query_plans import heavy_statements, plan_faults, recording
from tests.support.scoring import id_of, scoring_hall

SHORT, LONG = 20, 240


def hands_folded(hall, hands):
    """Hold'em in which "rover" keeps sitting down, and leaves during their first hand."""
    journal = hall.table("holdem", 3, entrants=[c.Entrant("p0"), c.Entrant("p1")])
    while (table := journal.table).round_number <= hands:
        if not table.turns:
            journal.step()
            continue
        seat = table.seat_of("rover")
        if seat is None and table.round_number % 4 == 3:
            journal.run(c.Sit(journal.now, c.Entrant("rover")))
        elif seat in table.round.deal.playing:
            journal.run(c.Leave(journal.now, "rover", Leaving.FORFEIT))
        for turn in journal.table.turns:
            player = journal.table.seats[turn.seat].player
            if journal.run(c.Act(journal.now, player, turn.number, Move("fold"))).refusal:
                journal.tick()
    journal.run(c.End(journal.now, Ending.OPERATOR))
    return journal


async def keep_unanalyzed(engine):
    """Once PostgreSQL has learnt how small these tables are, it rightly scans them."""
    if engine.dialect.name == "postgresql":
        async with engine.begin() as connection:
            for name in metadata.tables:
                await connection.exec_driver_sql(f"ALTER TABLE {name} SET (autovacuum_enabled=off)")


@pytest.mark.slow
async def test_no_call_reads_more_of_a_long_table_than_a_few_rounds_at_a_time(
    nats_url, database_url
):
    async with scoring_hall(nats_url, database_url) as hall, Reader(hall) as read:
        await keep_unanalyzed(hall.engine)
        journal = hands_folded(hall, LONG)
        await hall.publish(journal)
        await hall.ended(journal)
        dealt_in = [
            (table.round_number, snapshot.head.number)
            for snapshot in journal.snapshots
            if (table := snapshot.table).round
            and table.seat_of("rover") in table.round.deal.playing
        ]
        (early, _), (late, version) = dealt_in[0], dealt_in[-1]
        requests = {
            "ExportTable": [{}],
            "GetHistory": [{}, {"round": early}, {"round": late}],
            "GetDealProof": [{"round": late}],
            "GetViewAt": [{"version": version}],
        }
        with recording("cardhall_scoring") as recorded:
            for rpc, each in requests.items():
                for by, fields in product(("rev", "rover"), each):
                    await read.call(rpc, journal, by, **fields)
            async with reading(hall.engine) as connection:
                await last_round_of(connection, id_of(journal))

    calls = set(DESCRIPTOR.services_by_name["ReplayService"].methods_by_name)
    assert set(requests) == calls - {"ListSigningKeys"}  # That one reads no table.
    statements = [x for x in recorded if x.comes_from("replay") or x.comes_from("archive")]
    assert len(statements) > LONG / 4
    assert await plan_faults(database_url, statements) == []
    assert await heavy_statements(database_url, statements, most_rows=30) == []


async def test_a_player_who_comes_and_goes_reads_just_the_rounds_at_which_they_sat(hall, read):
    journal = hands_folded(hall, SHORT)
    await hall.publish(journal)
    await hall.ended(journal)
    tables = [snapshot.table for snapshot in journal.snapshots]
    sat_in = sorted({each.round_number for each in tables if each.seat_of("rover") is not None})

    assert [page.round for page in await read.history(journal, "rover")] == sat_in
    proved = verified(await read.export(journal, "rover")).rounds
    dealt_in = {
        x.round_number for x in tables if x.round and x.seat_of("rover") in x.round.deal.playing
    }
    assert [each.round for each in proved] == sorted(dealt_in) != []
    away = max(set(range(SHORT)) - set(sat_in))
    assert await read.refusal("GetHistory", journal, "rover", round=away) == "NOT_SEATED"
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
    assert views == [encode_views(snapshot).of(0) for snapshot in journal.snapshots]
