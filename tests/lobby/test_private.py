import asyncio
import secrets
from datetime import timedelta

from cardhall.v1.table_pb2 import GetViewRequest
from cardhall_lobby.private import MAX_SEATS_A_PLAYER, WRONG_CODES_AT_ONCE
from cardhall_runtime.auth.invites import new_invite_code
from cardhall_runtime.auth.keys import KeyList
from tests.lobby.venue import refusal


async def create(venue, player="ann", **fields):
    fields.setdefault("request_id", secrets.token_hex())
    return await venue.patiently("CreateTable", player, **fields)


async def test_friends_join_a_private_table_by_its_code_in_the_seats_they_choose(venue):
    await venue.add_lobby()
    made = await create(
        venue, game="oh_hell", seats=4, bots=1, seat=3, turn_timeout=timedelta(seconds=90)
    )
    typed = made.invite_code.lower().replace("-", " ")

    assert (await refusal(venue.join("bob", invite_code=typed, seat=3)))[1] == "SEAT_TAKEN"
    assert (await refusal(venue.join("bob", invite_code=typed, seat=4)))[1] == "BAD_SEATS"
    assert (await refusal(venue.join("bob", invite_code=typed, stake=5)))[1] == "BAD_STAKE"
    seat = (await venue.join("bob", invite_code=typed, seat=1)).seat
    assert (await venue.join("bob", invite_code=typed)).seat == seat
    assert (await venue.join("cy", invite_code=typed)).seat.HasField("seat")
    assert (await refusal(venue.join("di", invite_code=typed)))[1] == "TABLE_FULL"

    view = await venue.view(seat)
    assert [each.player_id or each.bot for each in view.seats] == ["cy", "bob", True, "ann"]
    assert view.terms.private and view.terms.practice and view.terms.turn_timeout.seconds == 90
    assert await venue.seats_of("bob") == [seat]
    assert seat.invite_code == made.invite_code
    assert not (await venue.call("ListTables", "eve")).tables
    look = GetViewRequest(table_id=seat.table_id, invite_code=made.invite_code)
    assert (await venue.tables.call("GetView", look, "eve")).view.table.terms.private


async def test_a_retried_create_gives_one_table_and_code_even_after_a_new_key(venue):
    await venue.start_scoring(ann=250)
    lobbies = [await venue.add_lobby(), await venue.add_lobby()]
    fields = {"game": "hearts", "stake": 100, "request_id": "r"}

    answers = await asyncio.gather(*(create(venue, via=via, **fields) for via in lobbies * 3))
    keys = KeyList({**KeyList.generate(), **venue.tables.settings.token_keys})
    answers.append(await create(venue, via=await venue.add_lobby(token_keys=keys), **fields))

    assert all(answer == answers[0] for answer in answers)
    assert await venue.balance("ann") == 150
    assert await venue.seats_of("ann") == [answers[0].seat]


async def test_two_stakes_that_race_for_one_balance_seat_one(venue):
    await venue.start_scoring(ann=100)
    await venue.add_lobby()
    both = (create(venue, game="hearts", stake=100) for _ in range(2))
    outcomes = await asyncio.gather(*both, return_exceptions=True)
    assert sorted(getattr(each, "reason", "") for each in outcomes) == ["", "INSUFFICIENT_CHIPS"]
    assert await venue.balance("ann") == 0


async def test_a_join_at_a_full_or_ended_table_is_refused_and_its_stake_comes_back(venue):
    await venue.start_scoring(ann=100, bob=100, cy=100, di=100)
    await venue.add_lobby()
    made = await create(venue, game="crazy_eights", seats=2, stake=100)
    await venue.join("bob", invite_code=made.invite_code)

    assert (await refusal(venue.join("cy", invite_code=made.invite_code)))[1] == "TABLE_FULL"
    await venue.end(made.seat)
    for _ in range(2):
        assert (await refusal(venue.join("di", invite_code=made.invite_code)))[1] == "TABLE_ENDED"

    for player in ("ann", "bob", "cy", "di"):
        await venue.balance_becomes(player, 100)
    assert (await venue.ask_scoring("Audit")).open_holds == 0


async def test_one_who_left_a_waiting_table_sits_down_afresh(venue):
    await venue.add_lobby()
    made = await create(venue, game="hearts")
    await venue.forfeit("bob", (await venue.join("bob", invite_code=made.invite_code)).seat)
    seat = (await venue.join("bob", invite_code=made.invite_code, seat=2)).seat
    assert await venue.players_at(seat) == ["ann", "", "bob", ""]


async def test_after_wrong_codes_even_a_right_one_must_wait(venue):
    await venue.add_lobby()
    code = (await create(venue, game="hearts")).invite_code
    for _ in range(WRONG_CODES_AT_ONCE + 1):
        await venue.call("Join", "bob", invite_code=code)

    guesses = (venue.call("Join", "eve", invite_code=new_invite_code()) for _ in range(12))
    reasons = [reason for _, reason in await asyncio.gather(*map(refusal, guesses))]

    assert reasons.count("UNKNOWN_INVITE_CODE") == WRONG_CODES_AT_ONCE
    limited = ("RESOURCE_EXHAUSTED", "TOO_MANY_REQUESTS")
    assert await refusal(venue.call("Join", "eve", invite_code=code)) == limited


async def test_only_live_seats_count_towards_a_players_limit(venue):
    await venue.add_lobby()
    made = await asyncio.gather(*(create(venue, game="hearts") for _ in range(MAX_SEATS_A_PLAYER)))
    assert await refusal(create(venue, game="hearts")) == ("RESOURCE_EXHAUSTED", "TOO_MANY_SEATS")
    await venue.forfeit("ann", made[0].seat)
    fresh = await create(venue, game="hearts", bots=3)
    assert (await venue.seats_of("ann"))[0] == fresh.seat


async def test_a_rematch_seats_the_same_company_in_the_same_seats(venue):
    await venue.start_scoring(ann=100, bob=100, cy=100)
    lobbies = [await venue.add_lobby(), await venue.add_lobby()]
    players = ("ann", "bob", "cy")
    old, *_ = await venue.seat_all(*players, pool="trio-100")
    company = await venue.players_at(old)

    def rematch(player, via=None):
        return venue.patiently("Rematch", player, table_id=old.table_id, via=via)

    assert await refusal(rematch("ann")) == ("FAILED_PRECONDITION", "TABLE_NOT_ENDED")
    await venue.end(old)
    assert await refusal(rematch("eve")) == ("NOT_FOUND", "UNKNOWN_TABLE")
    for player in players:
        await venue.balance_becomes(player, 100)

    answers = await asyncio.gather(*(rematch(player, via) for player in players for via in lobbies))

    assert len({(each.seat.table_id, each.invite_code) for each in answers}) == 1
    view = await venue.view(answers[0].seat)
    assert [seat.player_id for seat in view.seats] == company
    assert view.table_id != old.table_id and view.terms.private and view.terms.stake == 100


async def test_a_rematch_of_a_practice_table_brings_its_bots(venue):
    await venue.add_lobby()
    old = (
        await create(venue, game="oh_hell", seats=3, bots=2, seat=1, options={"rounds": "1"})
    ).seat
    await venue.tables.play(old.table_id)
    view = await venue.view((await venue.patiently("Rematch", "ann", table_id=old.table_id)).seat)
    assert [each.player_id or each.bot for each in view.seats] == [True, "ann", True]
    assert view.terms.options["rounds"] == "1"
