import asyncio
import secrets
from datetime import timedelta

from cardhall.v1.table_pb2 import GetViewRequest
from cardhall_lobby.codes import WRONG_CODES_AT_ONCE
from cardhall_lobby.seating.private import MAX_SEATS_A_PLAYER
from cardhall_runtime.auth.invites import new_invite_code
from cardhall_runtime.auth.keys import KeyList
from tests.lobby.harness import refusal


async def create(harness, player="ann", **fields):
    fields.setdefault("request_id", secrets.token_hex())
    return await harness.patiently("CreateTable", player, **fields)


async def test_friends_join_a_private_table_by_its_code_in_the_seats_they_choose(harness):
    await harness.add_lobby()
    made = await create(
        harness, game="oh_hell", seats=4, bots=1, seat=3, turn_timeout=timedelta(seconds=90)
    )
    typed = made.invite_code.lower().replace("-", " ")

    assert (await refusal(harness.join("bob", invite_code=typed, seat=3)))[1] == "SEAT_TAKEN"
    assert (await refusal(harness.join("bob", invite_code=typed, seat=4)))[1] == "BAD_SEATS"
    assert (await refusal(harness.join("bob", invite_code=typed, stake=5)))[1] == "BAD_STAKE"
    seat = (await harness.join("bob", invite_code=typed, seat=1)).seat
    assert (await harness.join("bob", invite_code=typed)).seat == seat
    assert (await harness.join("cy", invite_code=typed)).seat.HasField("seat")
    assert (await refusal(harness.join("di", invite_code=typed)))[1] == "TABLE_FULL"

    view = await harness.view(seat)
    assert [each.player_id or each.bot for each in view.seats] == ["cy", "bob", True, "ann"]
    assert view.terms.private and view.terms.practice and view.terms.turn_timeout.seconds == 90
    assert await harness.seats_of("bob") == [seat]
    assert seat.invite_code == made.invite_code
    assert not (await harness.call("ListTables", "eve")).tables
    look = GetViewRequest(table_id=seat.table_id, invite_code=made.invite_code)
    assert (await harness.tables.call("GetView", look, "eve")).view.table.terms.private


async def test_a_retried_create_gives_one_table_and_code_even_after_a_new_key(harness):
    await harness.start_scoring(ann=250)
    lobbies = [await harness.add_lobby(), await harness.add_lobby()]
    fields = {"game": "hearts", "stake": 100, "request_id": "r"}

    answers = await asyncio.gather(*(create(harness, via=via, **fields) for via in lobbies * 3))
    keys = KeyList({**KeyList.generate(), **harness.tables.settings.token_keys})
    answers.append(await create(harness, via=await harness.add_lobby(token_keys=keys), **fields))

    assert all(answer == answers[0] for answer in answers)
    assert await harness.balance("ann") == 150
    assert await harness.seats_of("ann") == [answers[0].seat]


async def test_two_stakes_that_race_for_one_balance_seat_one(harness):
    await harness.start_scoring(ann=100)
    await harness.add_lobby()
    both = (create(harness, game="hearts", stake=100) for _ in range(2))
    outcomes = await asyncio.gather(*both, return_exceptions=True)
    assert sorted(getattr(each, "reason", "") for each in outcomes) == ["", "INSUFFICIENT_CHIPS"]
    assert await harness.balance("ann") == 0


async def test_a_join_at_a_full_or_ended_table_is_refused_and_its_stake_comes_back(harness):
    await harness.start_scoring(ann=100, bob=100, cy=100, di=100)
    await harness.add_lobby()
    made = await create(harness, game="crazy_eights", seats=2, stake=100)
    await harness.join("bob", invite_code=made.invite_code)

    assert (await refusal(harness.join("cy", invite_code=made.invite_code)))[1] == "TABLE_FULL"
    await harness.end(made.seat)
    for _ in range(2):
        assert (await refusal(harness.join("di", invite_code=made.invite_code)))[1] == "TABLE_ENDED"

    for player in ("ann", "bob", "cy", "di"):
        await harness.balance_becomes(player, 100)
    assert (await harness.ask_scoring("Audit")).open_holds == 0


async def test_one_who_left_a_waiting_table_sits_down_afresh(harness):
    await harness.add_lobby()
    made = await create(harness, game="hearts")
    await harness.forfeit("bob", (await harness.join("bob", invite_code=made.invite_code)).seat)
    seat = (await harness.join("bob", invite_code=made.invite_code, seat=2)).seat
    assert await harness.players_at(seat) == ["ann", "", "bob", ""]


async def test_after_wrong_codes_even_a_right_one_must_wait(harness):
    await harness.add_lobby()
    code = (await create(harness, game="hearts")).invite_code
    for _ in range(WRONG_CODES_AT_ONCE + 1):
        await harness.call("GetInvite", "bob", invite_code=code)
        await harness.call("Join", "bob", invite_code=code)

    ways = ("Join", "GetInvite")
    guesses = (harness.call(way, "eve", invite_code=new_invite_code()) for way in ways * 6)
    reasons = [reason for _, reason in await asyncio.gather(*map(refusal, guesses))]

    assert reasons.count("UNKNOWN_INVITE_CODE") == WRONG_CODES_AT_ONCE
    limited = ("RESOURCE_EXHAUSTED", "TOO_MANY_REQUESTS")
    for way in ways:
        assert await refusal(harness.call(way, "eve", invite_code=code)) == limited


async def test_only_live_seats_count_towards_a_players_limit(harness):
    await harness.add_lobby()
    made = await asyncio.gather(
        *(create(harness, game="hearts") for _ in range(MAX_SEATS_A_PLAYER))
    )
    assert await refusal(create(harness, game="hearts")) == ("RESOURCE_EXHAUSTED", "TOO_MANY_SEATS")
    await harness.forfeit("ann", made[0].seat)
    fresh = await create(harness, game="hearts", bots=3)
    assert (await harness.seats_of("ann"))[0] == fresh.seat


async def test_a_rematch_seats_the_same_company_in_the_same_seats(harness):
    await harness.start_scoring(ann=100, bob=100, cy=100)
    lobbies = [await harness.add_lobby(), await harness.add_lobby()]
    players = ("ann", "bob", "cy")
    old, *_ = await harness.seat_all(*players, pool="trio-100")
    group = await harness.players_at(old)

    def rematch(player, via=None):
        return harness.patiently("Rematch", player, table_id=old.table_id, via=via)

    assert await refusal(rematch("ann")) == ("FAILED_PRECONDITION", "TABLE_NOT_ENDED")
    await harness.end(old)
    assert await refusal(rematch("eve")) == ("NOT_FOUND", "UNKNOWN_TABLE")
    for player in players:
        await harness.balance_becomes(player, 100)

    answers = await asyncio.gather(*(rematch(player, via) for player in players for via in lobbies))

    assert len({(each.seat.table_id, each.invite_code) for each in answers}) == 1
    view = await harness.view(answers[0].seat)
    assert [seat.player_id for seat in view.seats] == group
    assert view.table_id != old.table_id and view.terms.private and view.terms.stake == 100


async def test_a_rematch_of_a_practice_table_brings_its_bots(harness):
    await harness.add_lobby()
    old = (
        await create(harness, game="oh_hell", seats=3, bots=2, seat=1, options={"rounds": "1"})
    ).seat
    await harness.tables.play(old.table_id)
    view = await harness.view(
        (await harness.patiently("Rematch", "ann", table_id=old.table_id)).seat
    )
    assert [each.player_id or each.bot for each in view.seats] == [True, "ann", True]
    assert view.terms.options["rounds"] == "1"
