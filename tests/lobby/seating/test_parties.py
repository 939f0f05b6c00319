"""Friends who wait together, and players who will not meet."""

import asyncio

from cardhall_lobby.pools import avoiding, queues
from cardhall_lobby.storage import schema
from cardhall_runtime.database import open_engine, writing
from tests.lobby.harness import POOLS, refusal

SIDES = '[[pools]]\nname = "sides"\ngame = "euchre"\nstake = 100\nby_level = true\n'


async def party_code(harness, player, **fields):
    return (await harness.call("CreateParty", player, **fields)).party.party_code


async def test_partners_wait_for_each_other_and_then_sit_on_one_side_for_a_rating(harness):
    await harness.start_scoring(**dict.fromkeys(["ann", "bob", "cy", "di", "ed"], 100))
    await harness.add_lobby(SIDES)
    other = await harness.add_lobby(SIDES)
    code = await party_code(harness, "ann", pool="sides", request_id="once")
    assert await party_code(harness, "ann", pool="sides", request_id="once", via=other) == code

    early = (await harness.join("ann", party_code=code)).ticket
    await harness.join("cy", pool="sides")
    second = (await harness.join("ed", party_code=code.lower(), via=other)).ticket

    assert (early.position, early.party_size, early.party_player_ids) == (0, 2, ["ann"])
    assert (second.position, sorted(second.party_player_ids)) == (3, ["ann", "ed"])
    assert (await refusal(harness.join("bob", party_code=code)))[1] == "PARTY_FULL"
    assert (await refusal(harness.join("cy", party_code=code)))[1] == "ALREADY_WAITING"
    await harness.call("CancelTicket", "ed", ticket_id=second.ticket_id)
    assert (await harness.join("di", pool="sides")).ticket.position == 2
    party = (await harness.call("GetParty", "bob", party_code=code)).party
    assert (party.player_ids, party.stake, party.partners, party.rated) == (
        ["ann"],
        100,
        True,
        True,
    )

    ann, bob = await harness.seat_all("ann", "bob", party_code=code)

    assert (ann.table_id, ann.seat % 2) == (bob.table_id, bob.seat % 2)
    assert sorted(await harness.players_at(ann)) == ["ann", "bob", "cy", "di"]
    assert not (await harness.view(ann)).terms.unrated
    assert [await harness.balance(each) for each in ("ann", "bob", "ed")] == [0, 0, 100]
    too_many = party_code(harness, "ann", pool="sides", size=3)
    assert await refusal(too_many) == ("FAILED_PRECONDITION", "PARTY_OF_RIVALS")


async def test_rivals_may_wait_together_only_in_a_default_free_pool_and_are_not_rated(harness):
    await harness.add_lobby(pools=None)
    assert (await refusal(party_code(harness, "ann", pool="hearts-100")))[1] == "PARTY_OF_RIVALS"
    assert (await refusal(party_code(harness, "ann", game="hearts", size=5)))[1] == "BAD_SEATS"
    replaced = await party_code(harness, "ann", game="hearts")
    code = await party_code(harness, "ann", game="hearts", size=3)
    assert (await refusal(harness.join("bob", party_code=replaced)))[1] == "UNKNOWN_PARTY_CODE"
    await harness.call("AvoidPlayer", "ann", player_id="bob")

    for _ in range(2):
        await harness.join("di", game="hearts")
        seats = await harness.seat_all("ann", "bob", "cy", party_code=code)

        assert sorted(await harness.players_at(seats[0])) == ["ann", "bob", "cy", "di"]
        assert (await harness.view(seats[0])).terms.unrated
        await harness.end(seats[0])


async def test_those_who_avoid_each_other_are_not_matched_and_hold_nobody_up(harness, monkeypatch):
    monkeypatch.setattr(avoiding, "MAX_AVOIDED", 2)
    await harness.add_lobby(POOLS)
    for other in ("bob", "cy", "cy"):
        await harness.call("AvoidPlayer", "ann", player_id=other)
    full = harness.call("AvoidPlayer", "ann", player_id="di")
    assert (await refusal(full))[1] == "TOO_MANY_AVOIDED"
    assert (await harness.call("ListAvoided", "ann")).player_ids == ["bob", "cy"]

    for player in ("bob", "ann"):
        assert (await harness.join(player, pool="pair")).HasField("ticket")
    assert sorted(await harness.players_at(await harness.seat("di", pool="pair"))) == ["bob", "di"]
    assert (await harness.join("cy", pool="pair")).HasField("ticket")
    await harness.call("AvoidPlayer", "ann", player_id="cy", undo=True)
    assert sorted(await harness.players_at(await harness.seat("cy", pool="pair"))) == ["ann", "cy"]


async def test_a_whole_front_of_the_queue_that_fits_no_table_does_not_stop_the_pool(harness):
    await harness.add_lobby(POOLS)
    loners = [f"loner{n}" for n in range(queues.EXACT_PLACES)]
    engine = open_engine(harness.database_url)
    async with writing(engine) as connection:
        lists = [{"id": each, "named_at": dict.fromkeys(loners, 0)} for each in loners]
        await connection.execute(schema.avoided.insert(), lists)
    await engine.dispose()
    await asyncio.gather(*(harness.join(each, pool="trio") for each in loners))

    await harness.join("ann", pool="trio")
    seated = await harness.join("bob", pool="trio")

    assert seated.ticket.position == 0
    assert {"ann", "bob"} < set(await harness.players_at(await harness.seat("bob", pool="trio")))
