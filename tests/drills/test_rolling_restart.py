import asyncio
from collections import Counter

import pytest

from tests.chaos import bots
from tests.chaos.checker import breaches
from tests.chaos.history import add_records, add_results
from tests.drills.hall import GIFT, DrillHall, eventually

pytestmark = pytest.mark.drill


async def keep_guests_staking(hall, histories, moves, closing):
    """Returns how many guests there were."""
    guests = 0
    while not closing.is_set():
        party = await hall.party(histories, await hall.guests(3))
        guests += 3
        while table := await party.on_turn():
            await party.send(table.view)
            moves["lobby"] += 1
            await asyncio.sleep(0.03)
    return guests


async def test_every_process_restarts_in_turn_under_load_and_no_move_is_lost(
    tmp_path, own_nats, histories, monkeypatch
):
    monkeypatch.setattr(bots, "THINK_S", (0.1, 0.3))
    async with DrillHall(tmp_path, own_nats.url, tables=2, gateway=True) as hall:
        crowd, moves, closing = bots.Crowd(hall, histories, 10, 1), Counter(), asyncio.Event()

        async def all_play_on():
            before = moves.copy()

            async def have_moved():
                return moves - before

            assert await crowd.stalled(60) == []
            await eventually(have_moved)

        async with crowd.playing(finish_within_s=90), asyncio.TaskGroup() as group:
            staking = group.create_task(keep_guests_staking(hall, histories, moves, closing))
            await all_play_on()
            assert any(crowd.at_the_gateway)
            first, second = hall.tables
            await hall.admin("drain", second.address)
            assert await hall.stored_owners() == {first.address}
            assert "LAST_SERVER" in await hall.admin("drain", first.address, exits=1)
            for server in (second, first, hall.scorer, hall.lobby, *hall.gateways):
                await hall.restart(server)
                await all_play_on()
            await asyncio.to_thread(own_nats.stop)
            await asyncio.to_thread(own_nats.start)
            await all_play_on()
            await hall.reports(None)
            closing.set()

        await add_records(hall, histories)
        await add_results(hall, histories)
        assert breaches(histories, hall.keyring) == []
        audit = await hall.admin("audit", "--json")
        assert (audit["sum_of_balances"], audit["open_holds"]) == (staking.result() * GIFT, 0)
        assert await hall.operations() == [("DrainServer", second.address)]
        print(len(histories), "tables,", sum(len(x.moves) for x in histories.values()), "moves")
