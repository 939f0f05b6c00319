from datetime import timedelta

from google.protobuf.timestamp_pb2 import Timestamp

from cardhall.v1.view_pb2 import END_REASON_OPERATOR
from cardhall_domain.table import commands as c
from cardhall_runtime.auth.tokens import Role
from cardhall_scoring.requests import page_token
from tests.scoring.helpers import after_round, call_off, forfeit, in_round, points_played
from tests.support.journal import START
from tests.support.scoring import id_of

HOUR = 3_600_000


def at(ms):
    return Timestamp(seconds=ms // 1000, nanos=ms % 1000 * 10**6)


async def test_a_result_grows_round_by_round_and_comes_in_pages(hall):
    journal = hall.table(options={"rounds": "5"}).play(until=in_round(2))
    await hall.publish(journal)
    answer = await hall.result(journal, lambda answer: answer.rounds)
    assert (answer.result.round_count, answer.result.HasField("ending")) == (1, False)

    await hall.publish(call_off(journal.play(until=in_round(4))))
    result = (await hall.ended(journal)).result
    assert result.ending.reason == END_REASON_OPERATOR
    assert "Round 4 is void" in result.ending.message
    assert [(x.player_id, x.place, x.score) for x in result.ending.standings] == [
        (x.player, x.place, x.score) for x in journal.table.standings
    ]
    asked = {"table_id": f" {id_of(journal).upper()}\n", "page_size": 3}
    first = await hall.call("GetResult", **asked)
    rest = await hall.call("GetResult", **asked, page_token=first.next_page_token)
    assert [list(x.points) for x in first.rounds] == points_played(journal)
    assert ([(x.round, x.void) for x in rest.rounds], rest.next_page_token) == ([(4, True)], "")


async def test_a_private_result_is_for_those_who_sat_there_and_for_staff(hall):
    entrants = [c.Entrant("ann"), c.Entrant("bob")]
    public, private = hall.table(), hall.table(None, 3, entrants=entrants, invite_digest=b"x")
    await hall.publish(public)
    await hall.publish(forfeit(private, "bob"))
    await hall.result(private, lambda answer: "bob" not in answer.result.player_ids)

    await hall.call("GetResult", by="eve", table_id=id_of(public))
    assert await hall.refusal("GetResult", by="eve", table_id=id_of(private)) == "NOT_SEATED"
    for who in ({"by": "ann"}, {"by": "bob"}, {"by": "rita", "role": Role.REVIEWER}):
        assert (await hall.call("GetResult", table_id=id_of(private), **who)).result.terms.private


async def test_a_players_tables_are_listed_by_time_with_live_ones_and_void_rounds(hall):
    old = hall.table(at=START).play()
    voided = call_off(hall.table(at=START + HOUR).play(until=in_round(2)))
    live = hall.table(at=START + 2 * HOUR).play(until=in_round(3))
    left = hall.table(None, 3, at=START + 3 * HOUR).play(until=in_round(1))
    forfeit(left, "p0").play(until=after_round(2))
    for journal in (old, voided, live, left):
        await hall.publish(journal)
    await hall.caught_up()

    async def listed(**fields):
        page = await hall.call("ListResults", by="p0", **fields)
        found = [(x.result.table_id, [r.void for r in x.rounds]) for x in page.sittings]
        return found, page.next_page_token

    everything = [
        (id_of(left), [False]),
        (id_of(live), [False, False]),
        (id_of(voided), [False, True]),
        (id_of(old), [False] * 3),
    ]
    first, token = await listed(page_size=3)
    assert (first, await listed(page_token=token)) == (everything[:3], (everything[3:], ""))
    instant = at(voided.table.at)
    assert await listed(start_time=instant, end_time=instant) == ([(id_of(voided), [True])], "")
    assert await listed(start_time=at(START + 9 * HOUR)) == ([(id_of(live), [])], "")
    assert await hall.refusal("ListResults", by="eve", player_id="p0") == "NOT_YOURS"
    reviewed = await hall.call("ListResults", by="rita", role=Role.REVIEWER, player_id="p0")
    assert len(reviewed.sittings) == 4


async def test_bad_requests_are_refused_by_name_and_change_nothing(hall):
    stake = {"hold_id": "a", "player_id": "ann", "amount": 1}
    cases = [
        ("GetResult", {"table_id": "nonsense\0"}, "UNKNOWN_TABLE"),
        ("GetResult", {"table_id": hall.new_table_id()}, "UNKNOWN_TABLE"),
        ("ListResults", {"page_token": "é!"}, "BAD_REQUEST"),
        ("ListResults", {"page_token": page_token(1)}, "BAD_REQUEST"),
        ("ListResults", {"page_token": page_token(1, "\0", 1)}, "BAD_REQUEST"),
        ("ListResults", {"start_time": at(2), "end_time": at(1)}, "BAD_REQUEST"),
        ("ListResults", {"start_time": Timestamp(seconds=2**62)}, "BAD_REQUEST"),
        ("ListLedgerEntries", {"page_token": page_token(2**64)}, "BAD_REQUEST"),
        ("GetPlayers", {"player_ids": ["a b"]}, "INVALID_PLAYER_ID"),
        ("GetPlayers", {"player_ids": ["a"] * 501}, "BAD_REQUEST"),
        ("GetLeaderboard", {"game": "snap"}, "UNKNOWN_GAME"),
        ("GetLeaderboard", {"game": "in_turn", "solo": True, "options": {"x": ""}}, "BAD_OPTION"),
        ("GrantChips", {"player_id": "ann", "amount": -1}, "BAD_AMOUNT"),
        ("GrantChips", {"player_id": "ann", "amount": 10**12 + 1}, "BAD_AMOUNT"),
        ("GrantChips", {"player_id": "ann", "amount": 1, "request_id": "\0"}, "BAD_REQUEST"),
        ("ErasePlayer", {}, "INVALID_PLAYER_ID"),
        ("HoldStake", stake | {"amount": 0}, "BAD_AMOUNT"),
        ("HoldStake", stake | {"hold_id": "x" * 129}, "BAD_REQUEST"),
        ("HoldStake", stake | {"ttl": timedelta(days=2)}, "BAD_REQUEST"),
        ("HoldStake", stake | {"ttl": timedelta(seconds=-1)}, "BAD_REQUEST"),
        ("BindStakes", {"table_id": "nonsense", "hold_ids": ["a"]}, "BAD_TABLE_ID"),
        ("ReleaseStake", {}, "BAD_REQUEST"),
        ("ResolveSettlement", {}, "BAD_REQUEST"),
    ]
    for rpc, fields, reason in cases:
        assert await hall.refusal(rpc, **fields) == reason, (rpc, fields)
    assert not (await hall.call("ListOperations")).operations
    far = await hall.call("ListResults", page_token=page_token(2**61, "z", 2**61))
    assert not far.sittings


async def test_only_services_and_operators_touch_chips_and_only_operators_do_the_rest(hall):
    chips = ["GrantChips", "HoldStake", "BindStakes", "ReleaseStake"]
    rest = ["Audit", "Rebuild", "ResolveSettlement", "ListOperations"]
    barred = {Role.PLAYER: chips + rest, Role.REVIEWER: chips + rest, Role.SERVICE: rest}
    for role, rpcs in barred.items():
        for rpc in rpcs:
            assert await hall.refusal(rpc, by="eve", role=role) == "ROLE_NOT_ALLOWED"
