"""What ReplayService tells, from the archive and the log."""

import asyncio

import pytest

from cardhall.v1 import game_pb2
from cardhall.v1.replay_pb2 import Moment
from cardhall_domain.games import installed_games
from cardhall_domain.table import Ending, Phase
from cardhall_domain.table import commands as c
from cardhall_rpc.errors import HallError
from cardhall_scoring.replay import api
from cardhall_wire import encode_views
from tests.scoring.replay.reader import Reader
from tests.support.exports import fault_in, parsed, receipt_of, rechained, records_file, verified
from tests.support.scoring import eventually, id_of, scoring_hall


def oh_hell(hall, rounds=2):
    return hall.table("oh_hell", 3, {"rounds": str(rounds), "tricks": "1"})


@pytest.mark.parametrize("game", list(installed_games()), ids=lambda game: game.name)
async def test_every_game_exports_a_match_that_verifies(hall, read, game):
    journal = hall.table(game)
    journal.play(lambda t: t.round_number == 3 or len(journal.records) > 250, mischief=0.02)
    journal.run(c.End(journal.now, Ending.OPERATOR))
    await hall.publish(journal)

    whole = await read.export(journal, "rev")
    assert whole == records_file(journal)
    assert len(verified(whole).rounds) == journal.table.round_number
    own = verified(await read.export(journal, "p0"), receipt_of(journal, "p0"))
    assert own.rounds[0].deal == ("partly proved" if game.private_hands else "proved")
    assert await read.export(journal, "rev", player_id="p0") == await read.export(journal, "p0")


@pytest.mark.parametrize("game", list(installed_games()), ids=lambda game: game.name)
async def test_a_timeline_has_the_happenings_that_the_seats_views_showed(hall, read, game):
    journal = hall.table(game).play(lambda table: table.last_result, mischief=0.02)
    await hall.publish(journal)
    pages = await read.history(journal, "p0")

    told = [(m, h) for m in pages[1].moments if m.kind != m.KIND_TOO_LATE for h in m.happenings]
    assert [h.number for _, h in told] == list(range(1, len(journal.table.happenings) + 1))
    for moment, happening in told:
        view = encode_views(journal.snapshots[moment.version - 1]).of(0)
        shown = {each.number: each for each in (*view.table.happenings, *view.you.happenings)}
        assert shown.get(happening.number, happening) == happening


async def test_a_long_table_reads_the_same_in_the_log_in_the_archive_and_once_trimmed(
    nats_url, database_url
):
    async with (
        scoring_hall(nats_url, database_url, trim_margin_s=0, trim_interval_s=0.01) as hall,
        Reader(hall) as read,
    ):
        journal = oh_hell(hall, rounds=12).play(lambda table: table.round_number == 12)
        finished = journal.snapshots[:-1]

        async def everything():
            views = [
                await read.view(journal, "p1", snapshot.head.number) for snapshot in finished[::9]
            ]
            assert views == [encode_views(snapshot).of(1) for snapshot in finished[::9]]
            pages = await read.history(journal, "p1")
            assert [page.round for page in pages] == list(range(12))
            assert await read.export(journal, "p1") == records_file(journal, journal.records[:-1])
            return pages, await read.proof(journal, "p1", 2)

        async def is_trimmed():
            kept = await hall.log.read_table(id_of(journal))
            return len(kept) < len(journal.records) / 4

        await hall.publish(journal)
        before = await everything()
        await eventually(is_trimmed)
        assert await everything() == before


@pytest.mark.parametrize(("moves", "round"), [(3, 1), (5, 2)])
async def test_a_late_move_is_told_in_its_own_round_with_what_was_played_instead(
    hall, read, moves, round
):
    journal = oh_hell(hall).play(lambda table: table.round and table.round.moves == moves)
    turn = journal.table.turns[0]
    journal.tick()
    journal.play(lambda table: table.round_number == round)
    journal.now = arrived = journal.now + 400
    late = turn.choices[0].first()
    journal.run(c.Act(journal.now, f"p{turn.seat}", turn.number, late))
    await hall.publish(journal.play())

    told = [
        (page.round, each)
        for page in await read.history(journal, "rev")
        for each in page.moments
        if each.kind == Moment.KIND_TOO_LATE
    ]
    ((told_in, moment),) = told
    assert told_in == (await read.view(journal, "rev", moment.version)).table.round == 1
    assert (moment.seat, moment.by) == (turn.seat, game_pb2.MOVER_TIMEOUT)
    assert (moment.deadline.ToMilliseconds(), moment.at.ToMilliseconds()) == (
        turn.deadline,
        arrived,
    )
    assert moment.happenings[0].cards == [late.cards[0].code]


async def test_a_table_that_still_waits_has_a_history_and_an_export(hall, read):
    journal = hall.table("oh_hell", 3, entrants=[c.Entrant("p0")])
    await hall.publish(journal)
    assert journal.table.phase is Phase.WAITING
    (page,) = await read.history(journal, "p0")
    assert [each.kind for each in page.moments] == [Moment.KIND_OPENED, Moment.KIND_SEATED]
    assert verified(await read.export(journal, "p0")).entries == 1


async def test_only_a_reviewer_is_told_why_a_round_does_not_replay_and_can_export_it(hall, read):
    journal = oh_hell(hall, 1).play()
    records = parsed(journal)
    records[-1].events[1].round_scored.points[0] = 99
    await hall.append(journal, *rechained(records))
    await hall.frozen(journal)

    for by, is_told in (("rev", True), ("olive", False), ("p0", False)):
        with pytest.raises(HallError, match=f"record {len(records)}") as refused:
            await read.call("GetHistory", journal, by, round=1)
        assert ("the rules score" in refused.value.message) == is_told
    assert "the rules score" in fault_in(await read.export(journal, "rev"))


async def test_a_round_whose_last_record_is_lost_is_not_taken_for_a_live_one(hall, read):
    journal = oh_hell(hall).play()
    end = next(snapshot.head.number for snapshot in journal.snapshots if snapshot.table.last_result)
    records = [*journal.records[: end - 1], b"\xff", *journal.records[end:]]
    await hall.append(journal, *records)
    await hall.frozen(journal)

    assert await read.refusal("GetHistory", journal, "p0", round=1) == "BAD_RECORD"
    assert await read.export(journal, "rev") == records_file(journal, records)


async def test_what_does_not_exist_is_refused_by_name(hall, read):
    journal = oh_hell(hall).play()
    await hall.publish(journal)
    for rpc, fields, reason in [
        ("GetHistory", {"round": 3}, "UNKNOWN_ROUND"),
        ("GetHistory", {"round": 2**32 - 1}, "UNKNOWN_ROUND"),
        ("GetHistory", {"viewpoint": {"seat": 3}}, "BAD_SEATS"),
        ("GetHistory", {"viewpoint": {"player_id": "a\0b"}}, "INVALID_PLAYER_ID"),
        ("GetDealProof", {"round": 0}, "UNKNOWN_ROUND"),
        ("GetViewAt", {"version": 0}, "UNKNOWN_VERSION"),
        ("GetViewAt", {"version": len(journal.records) + 1}, "UNKNOWN_VERSION"),
    ]:
        assert await read.refusal(rpc, journal, "rev", **fields) == reason
    for rpc in ("GetHistory", "ExportTable"):
        for table in ("*.>", hall.new_table_id()):
            assert await read.refusal(rpc, table, "p0") == "UNKNOWN_TABLE"


async def test_a_player_who_exports_too_often_is_told_to_wait_and_others_are_not(hall, read):
    journal = oh_hell(hall, 1).play()
    await hall.publish(journal)
    burst = api.PLAYER_EXPORTS[1]
    calls = (read.once("ExportTable", journal, "p0") for _ in range(2 * burst))
    answers = await asyncio.gather(*calls, return_exceptions=True)

    refused = [each for each in answers if isinstance(each, HallError)]
    assert 0 < len(refused) <= burst
    assert all(each.reason == "TOO_MANY_REQUESTS" and each.retry_after_ms for each in refused)
    assert await read.once("ExportTable", journal, "p1")
