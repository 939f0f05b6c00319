"""What a player can learn before sitting down, and what the operator lets them open."""

import asyncio
from datetime import timedelta

import pytest

from cardhall.v1.lobby_pb2 import TablePreview
from cardhall.v1.scoring_pb2 import LedgerEntry
from cardhall_lobby.storage import schema
from cardhall_lobby.storage.store import Store
from cardhall_lobby.tables import Stage
from cardhall_runtime.clock import now_ms
from cardhall_runtime.database import open_engine
from tests.lobby.harness import POOLS, refusal
from tests.lobby.seating.test_private import create
from tests.support.tables import until

PRIVATE = """
[[private]]
game = "Oh Hell"
stakes = [50, 20]
rated = true

[[private]]
game = "oh_hell"
stakes = [0]
"""


@pytest.fixture
async def store(harness):
    engine = open_engine(harness.database_url)
    store = Store(engine)
    await store.set_up()
    yield store
    await engine.dispose()


async def invitation(harness, made, player="eve"):
    return (await harness.call("GetInvite", player, invite_code=made.invite_code)).table


async def games(harness):
    return {each.name: each for each in (await harness.call("ListGames", "ann")).games}


def offers(game):
    return [(list(each.stakes), each.rated) for each in game.private_tables]


async def test_by_default_a_pools_match_is_rated_and_its_rematch_and_private_ones_are_not(harness):
    await harness.add_lobby()
    pooled, _ = await harness.seat_all("ann", "bob", pool="pair")
    await harness.end(pooled)
    again = await harness.patiently("Rematch", "ann", table_id=pooled.table_id)
    made = await create(harness, game="hearts")

    seats = pooled, again.seat, made.seat
    assert [(await harness.view(seat)).terms.unrated for seat in seats] == [False, True, True]
    listed = await games(harness)
    assert all(offers(game) == [([], False)] for game in listed.values())
    unrated = {pool.name for game in listed.values() for pool in game.pools if not pool.rated}
    assert unrated == {"solo", "cash"}


async def test_a_pools_season_is_listed_and_in_its_tables_terms_but_not_a_rematchs(harness):
    ladder = '[[pools]]\nname = "ladder"\ngame = "crazy_eights"\nseats = 2\nseason = "Winter-27"'
    await harness.add_lobby(ladder)
    pooled, _ = await harness.seat_all("ann", "bob", pool="ladder")
    await harness.end(pooled)
    again = await harness.patiently("Rematch", "ann", table_id=pooled.table_id)

    assert [(await harness.view(x)).terms.season for x in (pooled, again.seat)] == ["winter-27", ""]
    assert (await games(harness))["crazy_eights"].pools[0].season == "winter-27"


async def test_the_pools_file_says_which_private_tables_there_are_and_which_are_rated(harness):
    await harness.start_scoring(ann=1_000, bob=100, cy=100)
    friendly = '[[pools]]\nname = "friendly"\ngame = "crazy_eights"\nseats = 2\nrated = false\n'
    await harness.add_lobby(POOLS + friendly + PRIVATE)
    listed = await games(harness)
    assert offers(listed["oh_hell"]) == [([20, 50], True), ([0], False)]
    assert offers(listed["hearts"]) == []

    for stake, rated in ((50, True), (0, False)):
        made = await create(harness, game="oh_hell", stake=stake)
        assert (await harness.view(made.seat)).terms.unrated != rated
        assert (await invitation(harness, made)).rated == rated
    assert (await refusal(create(harness, game="hearts")))[1] == "NO_PRIVATE_TABLES"
    assert (await refusal(create(harness, game="oh_hell", stake=30)))[1] == "BAD_STAKE"
    pooled, *_ = await harness.seat_all("ann", "bob", "cy", pool="trio-100")
    await harness.end(pooled)
    again = harness.call("Rematch", "ann", table_id=pooled.table_id)
    assert (await refusal(again))[1] == "BAD_STAKE"
    await harness.balance_becomes("ann", 950)
    pooled, _ = await harness.seat_all("ann", "bob", pool="friendly")
    assert (await harness.view(pooled)).terms.unrated


async def test_a_file_of_private_tables_alone_keeps_the_usual_pools(harness):
    await harness.add_lobby("[[private]]\nrated = true")
    listed = await games(harness)
    assert [pool.name for pool in listed["hearts"].pools] == ["hearts", "hearts-100"]
    assert (offers(listed["hearts"]), offers(listed["holdem"])) == ([([], True)], [([], False)])


async def test_a_code_tells_of_its_table_from_waiting_to_ended_and_costs_nothing(harness):
    await harness.start_scoring(ann=100, bob=100, eve=100)
    await harness.add_lobby()
    terms = {"seats": 2, "seat": 1, "stake": 100, "turn_timeout": timedelta(seconds=90)}
    made = await create(harness, game="crazy_eights", options={"rounds": "2"}, **terms)

    assert await invitation(harness, made) == TablePreview(
        table_id=made.seat.table_id,
        state=TablePreview.STATE_OPEN,
        game="crazy_eights",
        stake=100,
        your_stake=100,
        options=(await harness.view(made.seat)).terms.options,
        turn_timeout=timedelta(seconds=90),
        seats=2,
        free_seats=[0],
        player_ids=["ann"],
    )
    assert (await invitation(harness, made, "ann")).your_seat == 1
    await harness.join("bob", invite_code=made.invite_code)
    playing = await invitation(harness, made)
    assert (playing.state, playing.free_seats) == (TablePreview.STATE_PLAYING, [])
    await harness.end(made.seat)
    ended = await invitation(harness, made)
    assert (ended.state, ended.stake, ended.options["rounds"]) == (ended.STATE_ENDED, 100, "2")
    entries = (await harness.ask_scoring("ListLedgerEntries", player_id="eve")).entries
    assert [each.kind for each in entries] == [LedgerEntry.KIND_GRANT]


async def test_a_cash_table_is_open_until_it_is_full(harness):
    await harness.add_lobby()
    made, states = await create(harness, game="holdem", seats=3), []
    for player in ("bob", "cy"):
        await harness.join(player, invite_code=made.invite_code)
        states.append((await invitation(harness, made)).state)
    assert states == [TablePreview.STATE_OPEN, TablePreview.STATE_FULL]


async def ended_pair(harness, pool):
    old, _ = await harness.seat_all("ann", "bob", pool=pool)
    await harness.end(old)

    def ask(rpc, player, **fields):
        return harness.patiently(rpc, player, table_id=old.table_id, **fields)

    return old, ask


async def test_a_rematch_is_seen_with_its_stake_and_can_be_asked_for_after_backing_out(harness):
    await harness.start_scoring(ann=100, bob=100)
    lobbies = [await harness.add_lobby(), await harness.add_lobby()]
    _, ask = await ended_pair(harness, "pair-100")
    assert await refusal(ask("GetRematch", "eve")) == ("NOT_FOUND", "UNKNOWN_TABLE")

    for asker, other in (("ann", "bob"), ("ann", "bob"), ("bob", "ann")):
        assert not (await ask("GetRematch", other)).HasField("table")
        await harness.balance_becomes(asker, 100)
        asked = await ask("Rematch", asker)
        seen = (await ask("GetRematch", other)).table
        assert (seen.table_id, seen.state) == (asked.seat.table_id, seen.STATE_OPEN)
        assert (seen.stake, seen.player_ids) == (100, [asker])
        await harness.forfeit(asker, asked.seat)

    await harness.balance_becomes("bob", 100)
    both = (ask("Rematch", player, via=via) for player in ("ann", "bob") for via in lobbies)
    answers = await asyncio.gather(*both)
    assert len({each.seat.table_id for each in answers}) == 1
    assert sorted(await harness.players_at(answers[0].seat)) == ["ann", "bob"]
    assert (await harness.ask_scoring("Audit")).chips_held == 200


async def test_a_rematch_that_its_asker_cannot_pay_for_is_not_shown_as_waiting(harness):
    await harness.start_scoring(ann=100, bob=100)
    await harness.add_lobby()
    _, ask = await ended_pair(harness, "pair-100")
    for player in ("ann", "bob"):
        await harness.balance_becomes(player, 100)
    await create(harness, game="hearts", stake=100)

    assert (await refusal(ask("Rematch", "ann")))[1] == "INSUFFICIENT_CHIPS"
    assert not (await ask("GetRematch", "bob")).HasField("table")
    await ask("Rematch", "bob")
    assert (await ask("GetRematch", "ann")).table.player_ids == ["bob"]


async def test_an_ended_rematch_that_an_earlier_release_stored_makes_way(harness, store):
    await harness.add_lobby()
    old, ask = await ended_pair(harness, "pair")
    first = (await ask("Rematch", "ann")).seat
    await harness.forfeit("ann", first)
    assert not await harness.seats_of("ann")
    stored = schema.tables.update().where(schema.tables.c.id == first.table_id)
    await store.execute(stored.values(stage=Stage.ENDED, rematch_of=old.table_id))

    assert (await ask("Rematch", "bob")).seat.table_id != first.table_id


async def test_a_host_who_never_connects_keeps_table_seat_and_stake_past_every_timer(
    harness, store, monkeypatch
):
    for module in ("tickets", "seating.bookings", "seating.background"):
        monkeypatch.setattr(f"cardhall_lobby.{module}.RETENTION_MS", 0)
    await harness.start_scoring(ann=100, bob=100)
    await harness.add_lobby(lobby_sweep_ms=100)
    made = await create(harness, game="hearts", stake=100)
    await store.execute(schema.tickets.update().values(expires_at=0))
    lapsed_at = now_ms()

    async def is_swept_since():
        return (await store.rows(schema.tables.select()))[0].checked_at > lapsed_at

    await until(is_swept_since)
    assert await harness.seats_of("ann") == [made.seat]
    assert await harness.balance("ann") == 0
    await harness.join("bob", invite_code=made.invite_code)
    assert await harness.players_at(made.seat) == ["ann", "bob", "", ""]
