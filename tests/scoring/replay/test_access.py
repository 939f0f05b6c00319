"""Who may read what."""

import re

import pytest
from google.protobuf import text_format

from cardhall.v1.deal_pb2 import DealProof
from cardhall.v1.view_pb2 import View
from cardhall_domain.table import Leaving
from cardhall_domain.table import commands as c
from cardhall_wire import encode_views
from tests.support.exports import receipt_of, records_file, verified
from tests.support.journal import check_down


def oh_hell(hall, rounds=2):
    return hall.table("oh_hell", 3, {"rounds": str(rounds), "tricks": "3"})


def holdem(hall, rounds):
    return hall.table("holdem", 4, {"rounds": str(rounds)})


def cards_in(*messages):
    return set(
        re.findall(r'"([2-9TJQKA][CDHS])"', "".join(map(text_format.MessageToString, messages)))
    )


def hand_of(journal, round, seat):
    dealt = next(
        snapshot.table for snapshot in journal.snapshots if snapshot.table.round_number == round
    )
    return {card.code for card in dealt.round.state.hands[seat]}


@pytest.mark.parametrize("by", ["p0", "rev", "olive"])
async def test_nobody_reads_a_round_that_is_still_being_played(hall, read, by):
    journal = oh_hell(hall).play(lambda table: table.round_number == 2)
    deal = len(journal.records)
    await hall.publish(journal.play(lambda table: table.round.moves == 5))

    assert [page.round for page in await read.history(journal, by)] == [0, 1]
    assert await read.refusal("GetHistory", journal, by, round=2) == "ROUND_LIVE"
    assert await read.refusal("GetDealProof", journal, by, round=2) == "ROUND_LIVE"
    for version in (deal, len(journal.records), 2**32 - 1):
        at = {"version": version, "viewpoint": {"seat": 0}}
        assert await read.refusal("GetViewAt", journal, by, **at) == "ROUND_LIVE"
    assert await read.export(journal, by) == records_file(journal, journal.records[: deal - 1])


async def test_a_player_reads_only_their_own_table_from_their_own_seat(hall, read):
    journal = oh_hell(hall).play()
    await hall.publish(journal)
    calls = {
        "GetHistory": {"round": 1},
        "GetViewAt": {"version": 6},
        "GetDealProof": {"round": 1},
        "ExportTable": {},
    }
    for rpc, fields in calls.items():
        assert await read.refusal(rpc, journal, "p", **fields) == "NOT_SEATED"
        assert await read.refusal(rpc, journal, "lobby", **fields) == "ROLE_NOT_ALLOWED"
    for rpc in ("GetHistory", "GetViewAt"):
        for viewpoint, reason in (({"seat": 1}, "NOT_SEATED"), ({"player_id": "p1"}, "NOT_YOURS")):
            assert (
                await read.refusal(rpc, journal, "p0", viewpoint=viewpoint, **calls[rpc]) == reason
            )
    assert await read.refusal("ExportTable", journal, "p0", player_id="p1") == "NOT_YOURS"

    for by, seats in (("p2", [2]), ("rev", [0, 1, 2]), ("olive", [0, 1, 2])):
        deal = (await read.history(journal, by))[1].moments[0]
        assert [zone.seat for zone in deal.zones] == seats
    assert await read.history(journal, "rev", seat=2) == await read.history(journal, "p2")


async def test_a_forfeiter_looks_on_and_gets_that_rounds_proof_but_nothing_later(hall, read):
    journal = oh_hell(hall, 3).play(lambda table: table.round and table.round.moves == 1)
    journal.run(c.Leave(journal.now, "p1", Leaving.FORFEIT))
    left_at = len(journal.records)
    await hall.publish(journal.play())
    await hall.ended(journal)

    assert (await read.view(journal, "p1", left_at - 1)).you.zones
    for by, viewpoint in (("p1", {}), ("rev", {"seat": 1})):
        assert not (await read.view(journal, by, left_at, **viewpoint)).HasField("you")
    assert (await read.proof(journal, "p1", 1)).secret
    assert await read.refusal("GetDealProof", journal, "p1", round=2) == "NOT_SEATED"
    assert (
        await read.refusal("GetViewAt", journal, "p1", version=len(journal.records)) == "NOT_SEATED"
    )
    assert [page.round for page in await read.history(journal, "p1")] == [0, 1]
    assert len(verified(await read.export(journal, "p1"), receipt_of(journal, "p1")).rounds) == 1


async def test_a_folded_hand_reaches_no_other_player_and_no_operator_on_any_path(hall, read):
    journal = check_down(holdem(hall, 1), folder="p1")
    await hall.publish(journal)
    folded, deal = hand_of(journal, 1, 1), journal.table.last_result.deal
    versions = range(1, len(journal.records) + 1)

    async def all_that_is_sent_to(by):
        sent = [*await read.history(journal, by)]
        sent += [await read.view(journal, by, version) for version in versions]
        if by != "olive":
            sent.append(await read.proof(journal, by, 1))
        if by.startswith("p"):
            lines = await read.call("ExportTable", journal, by)
            assert not any(line.HasField("record") for line in lines)
            sent += [View.FromString(line.view) for line in lines]
            sent += [DealProof.FromString(line.proof) for line in lines]
        return sent

    for by in ("p0", "olive"):
        sent = await all_that_is_sent_to(by)
        assert len(cards_in(*sent)) == 5 + 3 * 2
        assert cards_in(*sent).isdisjoint(folded)
        assert not any(deal.secret in each.SerializeToString() for each in sent)
    for by in ("p1", "rev"):
        assert folded <= cards_in(*await all_that_is_sent_to(by))

    for rpc, fields in [
        ("GetHistory", {"viewpoint": {"seat": 1}}),
        ("GetViewAt", {"version": 7, "viewpoint": {"player_id": "p1"}}),
        ("GetDealProof", {"round": 1}),
        ("ExportTable", {}),
        ("ExportTable", {"player_id": "p1"}),
    ]:
        assert await read.refusal(rpc, journal, "olive", **fields) == "HANDS_PRIVATE"


async def test_a_cash_seat_that_changes_hands_keeps_each_players_rounds_apart(hall, read):
    journal = check_down(holdem(hall, 16), "p1", lambda table: table.last_result)
    journal.run(c.Leave(journal.now, "p1", Leaving.FORFEIT))
    check_down(journal, "", lambda table: table.seats[1].is_free)
    left_at = len(journal.records)
    journal.run(c.Sit(journal.now, c.Entrant("new")))
    check_down(journal, "new", lambda table: table.round_number == 9)
    journal.run(c.Leave(journal.now, "p2", Leaving.FORFEIT))
    check_down(journal, "new", lambda table: table.round_number == 10)
    journal.run(c.Sit(journal.now, c.Entrant("p1")))
    await hall.publish(check_down(journal, "new"))
    await hall.ended(journal)

    assert [page.round for page in await read.history(journal, "p1")] == [0, 1, *range(10, 17)]
    first, *_ = await read.history(journal, "new")
    view = await read.view(journal, "new", left_at + 1)
    assert view == encode_views(journal.snapshots[left_at]).of(1)
    assert cards_in(first, view).isdisjoint(hand_of(journal, 1, 1))
    for by, version, round in (
        ("new", left_at, 1),
        ("p1", left_at + 1, 2),
        ("p1", left_at + 9, 10),
    ):
        assert await read.refusal("GetViewAt", journal, by, version=version) == "NOT_SEATED"
        assert await read.refusal("GetDealProof", journal, by, round=round) == "NOT_SEATED"
    report = verified(await read.export(journal, "p1"))
    assert [each.round for each in report.rounds] == [1, *range(13, 17)]  # After the blinds.
