import asyncio

import pytest

from cardhall.v1 import lobby_pb2 as pb
from cardhall_rpc.errors import HallError
from cardhall_runtime.database import open_engine, writing
from cardhall_scoring import schema as scoring_schema
from tests.lobby.harness import refusal
from tests.support.tables import until

LEVELS = """
[[pools]]
name = "narrow"
game = "oh_hell"
seats = 3
by_level = true
level_range = 0.01
level_widening_per_s = 0

[[pools]]
name = "widening"
game = "oh_hell"
seats = 3
by_level = true
level_range = 0.01
level_widening_per_s = 10
"""


async def test_six_joins_with_no_settings_file_and_no_scoring_fill_a_table(harness):
    await harness.add_lobby(pools=None)
    players = [f"p{n}" for n in range(6)]
    tickets = [(await harness.join(player, game="oh_hell")).ticket for player in players[:5]]
    assert [ticket.position for ticket in tickets] == [1, 2, 3, 4, 5]
    watch = aiter(harness.watch("p0", tickets[0]))
    assert (await anext(watch)).ticket.state == pb.TICKET_STATE_WAITING

    last = (await harness.join("p5", game=" Oh Hell ")).seat

    assert last.table_id
    watched = [update async for update in watch][-1].seat
    seats = [watched, *await harness.seat_all(*players[1:5], game="oh_hell"), last]
    at_table = await harness.players_at(last)
    assert [at_table[seat.seat] for seat in seats] == players
    assert {seat.table_id for seat in seats} == {last.table_id}


async def test_a_pool_sets_its_tables_terms_and_draws_seats_by_lot(harness):
    await harness.add_lobby()
    first_seats = set()
    for n in range(16):
        await harness.join(f"a{n}", pool="TRIO")
        await harness.join(f"b{n}", pool="trio")
        first_seats.add((seat := await harness.seat(f"c{n}", pool="trio")).seat)
    terms = (await harness.view(seat)).terms
    assert (terms.options["rounds"], terms.turn_timeout.seconds) == ("1", 300)
    assert len(first_seats) > 1


async def test_joining_many_times_at_once_through_two_replicas_holds_one_ticket_and_stake(harness):
    await harness.start_scoring(ann=100, bob=100)
    lobbies = [await harness.add_lobby(), await harness.add_lobby()]

    answers = await asyncio.gather(
        *(harness.join("ann", pool="pair-100", via=v) for v in lobbies * 5)
    )

    assert len({(each.ticket.ticket_id, each.ticket.position) for each in answers}) == 1
    assert answers[0].ticket.position == 1
    assert (await harness.ask_scoring("Audit")).open_holds == 1
    seat = await harness.seat("bob", game="crazy_eights", stake=100)
    assert sorted(await harness.players_at(seat)) == ["ann", "bob"]
    assert (await harness.seat("ann", pool="pair-100", via=lobbies[1])).table_id == seat.table_id


async def test_a_crowd_at_two_replicas_is_seated_once_each(harness):
    lobbies = [await harness.add_lobby(), await harness.add_lobby()]
    players = [f"p{n}" for n in range(60)]

    seats = await asyncio.gather(
        *(harness.seat(player, pool="trio", via=via) for player in players for via in lobbies)
    )

    assert seats[::2] == seats[1::2]
    tables = {seat.table_id: seat for seat in seats}.values()
    assert sorted([p for seat in tables for p in await harness.players_at(seat)]) == sorted(players)


async def test_cancelling_gives_the_stake_back_and_moves_the_others_up(harness):
    await harness.start_scoring(ann=150, bob=150)
    await harness.add_lobby()
    ticket = (await harness.join("ann", pool="trio-100", request_id="r")).ticket
    assert (await harness.join("bob", pool="trio-100")).ticket.position == 2
    assert await harness.balance("ann") == 50
    unknown = ("NOT_FOUND", "UNKNOWN_TICKET")
    for name in ("CancelTicket", "WatchTicket"):
        assert await refusal(harness.call(name, "bob", ticket_id=ticket.ticket_id)) == unknown
        assert await refusal(harness.call(name, "ann", ticket_id="\0")) == unknown

    for _ in range(2):
        answer = await harness.call("CancelTicket", "ann", ticket_id=ticket.ticket_id)
        assert answer.ticket.state == pb.TICKET_STATE_CANCELLED

    assert (await harness.join("bob", pool="trio-100")).ticket.position == 1
    assert (await harness.join("ann", pool="trio-100", request_id="r")).ticket == answer.ticket
    assert await harness.balance("ann") == 150


async def test_a_ticket_cancelled_as_it_is_matched_is_refunded_or_seated_and_told_so(harness):
    await harness.start_scoring(**{f"{name}{n}": 100 for name in "ab" for n in range(8)})
    _, other = await harness.add_lobby(), await harness.add_lobby()

    async def cancel(player, ticket, delay_s):
        await asyncio.sleep(delay_s)
        return await harness.patiently(
            "CancelTicket", player, ticket_id=ticket.ticket_id, via=other
        )

    for n in range(8):
        ticket = (await harness.join(f"a{n}", pool="pair-100")).ticket
        rival, answer = await asyncio.gather(
            harness.join(f"b{n}", pool="pair-100"), cancel(f"a{n}", ticket, n * 0.008)
        )
        if answer.HasField("seat"):
            assert sorted(await harness.players_at(answer.seat)) == [f"a{n}", f"b{n}"]
            assert await harness.balance(f"a{n}") == 0
        else:
            assert rival.ticket.state == pb.TICKET_STATE_WAITING
            await harness.balance_becomes(f"a{n}", 100)
            await harness.call("CancelTicket", f"b{n}", ticket_id=rival.ticket.ticket_id)


async def test_a_ticket_expires_and_is_refunded_unless_it_is_watched_or_joined_again(harness):
    await harness.start_scoring(ann=100)
    await harness.add_lobby(ticket_ttl_ms=1_500)
    watched = (await harness.join("bob", pool="trio")).ticket
    watch = harness.watch("bob", watched)
    polled = (await harness.join("cy", pool="pair")).ticket
    left = (await harness.join("ann", pool="trio-100")).ticket

    async def is_refunded():
        assert (await harness.join("cy", pool="pair")).ticket.ticket_id == polled.ticket_id
        return await harness.balance("ann") == 100

    await until(is_refunded)

    (last,) = [update async for update in harness.watch("ann", left)]
    assert last.ticket.state == pb.TICKET_STATE_EXPIRED
    assert (await harness.call("ListSeats", "bob")).ticket.ticket_id == watched.ticket_id
    watch.cancel()


async def test_a_player_has_one_place_in_the_pools_until_it_is_over(harness):
    await harness.add_lobby()
    solo = await harness.seat("ann", game="memory")
    await harness.join("ann", pool="pair")
    with pytest.raises(HallError, match="You are in another queue") as waiting:
        await harness.join("ann", pool="trio")
    seat, _ = await harness.seat_all("ann", "bob", pool="pair")
    with pytest.raises(HallError, match="You have a seat at a match") as playing:
        await harness.join("ann", pool="trio")
    assert (waiting.value.reason, playing.value.reason) == ("ALREADY_WAITING", "ALREADY_PLAYING")
    assert await harness.seats_of("ann") == [seat, solo]

    await harness.forfeit("ann", seat)
    assert (await harness.join("ann", pool="trio")).ticket.position == 1
    await harness.end(seat)
    assert (await harness.join("bob", pool="pair")).ticket.position == 1
    await harness.forfeit("ann", solo)
    assert (await harness.seat("ann", game="memory")).table_id != solo.table_id


async def test_too_few_chips_are_refused_and_block_nothing(harness):
    await harness.start_scoring(ann=99)
    await harness.add_lobby()
    too_few = ("FAILED_PRECONDITION", "INSUFFICIENT_CHIPS")
    assert await refusal(harness.join("ann", pool="pair-100")) == too_few
    assert (
        await refusal(harness.patiently("CreateTable", "ann", game="hearts", stake=100)) == too_few
    )
    assert (await harness.join("ann", pool="pair")).ticket.position == 1
    assert await harness.balance("ann") == 99


async def test_a_free_pool_fills_with_marked_bots_after_its_wait(harness):
    await harness.add_lobby('[[pools]]\nname = "quick"\ngame = "hearts"\nbots_after_s = 0.3')
    ticket = (await harness.join("ann", game="hearts")).ticket
    assert ticket.position == 1

    (seat,) = await until(lambda: harness.seats_of("ann"))

    view = await harness.view(seat)
    assert view.terms.practice
    assert [each.bot for each in view.seats] == [n != seat.seat for n in range(4)]


async def test_a_level_pool_matches_close_ratings_first_and_then_widens(harness):
    await harness.start_scoring()
    await harness.add_lobby(LEVELS)

    async def outlier():
        table_id = await harness.tables.open("oh_hell", options={"rounds": "1"})
        scores = [seat.score for seat in (await harness.tables.play(table_id)).table.seats]
        return len(set(scores)) > 1 and ("ann", "bob", "cy")[scores.index(max(scores))]

    async def is_rated():
        return any(abs(each.mu - 25) > 0.1 for each in (await harness.player(star)).ratings)

    star = await until(outlier)
    await until(is_rated)
    ticket = (await harness.join(star, pool="narrow")).ticket
    seats = await harness.seat_all("x", "y", "z", pool="narrow")
    assert sorted(await harness.players_at(seats[0])) == ["x", "y", "z"]

    await harness.call("CancelTicket", star, ticket_id=ticket.ticket_id)
    seats = await harness.seat_all(star, "v", "w", pool="widening")
    assert len({seat.table_id for seat in seats}) == 1

    await harness.stop_scoring()
    seats = await harness.seat_all("q", "r", "s", pool="narrow")
    assert len({seat.table_id for seat in seats}) == 1


async def test_a_cash_table_opens_for_two_and_its_free_seats_are_filled(harness):
    await harness.start_scoring(ann=100, bob=100, cy=200, di=100)
    await harness.add_lobby()
    first, _ = await harness.seat_all("ann", "bob", pool="cash")
    third = await harness.seat("cy", pool="cash")
    assert third.table_id == first.table_id
    assert (await harness.join("di", pool="cash")).ticket.position == 1

    await harness.forfeit("cy", third)
    await harness.tables.play(first.table_id, moves=1)

    async def is_free():
        if "cy" in await harness.players_at(first):
            await harness.tables.play(first.table_id, moves=1)
            return False
        return True

    await until(is_free)
    (fourth,) = await until(lambda: harness.seats_of("di"))
    assert (fourth.table_id, fourth.seat) == (first.table_id, third.seat)


async def test_a_join_that_lands_as_a_cash_table_ends_gets_another_table(harness):
    await harness.start_scoring(ann=100, bob=100, cy=200, di=200)
    await harness.add_lobby()
    ended, _ = await harness.seat_all("ann", "bob", pool="cash")
    await harness.end(ended)

    seat, other = await harness.seat_all("cy", "di", pool="cash")

    assert ended.table_id != seat.table_id == other.table_id
    await harness.balance_becomes("cy", 100)
    await harness.balance_becomes("di", 100)


async def test_a_frozen_cash_table_with_a_free_seat_does_not_shut_its_pool(harness):
    await harness.start_scoring(ann=100, bob=100, cy=100, di=100)
    await harness.add_lobby()
    frozen, _ = await harness.seat_all("ann", "bob", pool="cash")
    engine = open_engine(harness.scoring.settings.database_url)

    async def freeze():
        async with writing(engine) as connection:
            statement = scoring_schema.tables.update().values(frozen_reason="planted")
            return (await connection.execute(statement)).rowcount

    await until(freeze)
    await engine.dispose()

    seat, other = await harness.seat_all("cy", "di", pool="cash")

    assert frozen.table_id != seat.table_id == other.table_id
