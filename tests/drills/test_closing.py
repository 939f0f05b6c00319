import asyncio

import pytest

from cardhall_client import HallError
from tests.drills.hall import GIFT, DrillHall, eventually

pytestmark = pytest.mark.drill


async def test_a_hall_closes_stays_closed_through_restarts_and_opens_with_other_pools(
    tmp_path, own_nats, histories
):
    async with DrillHall(tmp_path, own_nats.url) as hall:
        *players, late = everyone = await hall.guests(4)
        party = await hall.party(histories, players)
        await party.play(1)
        is_waiting = asyncio.Event()
        waiting = asyncio.create_task(late.join(pool="match", on_wait=lambda _: is_waiting.set()))
        await is_waiting.wait()

        assert "in play: 1." in await hall.admin("close", "Back at two.", "--wait", "1", exits=1)

        with pytest.raises(HallError, match=r"Back at two\. \(HALL_CLOSED\)"):
            await waiting
        for server in (*hall.tables, hall.lobby):
            await hall.restart(server)
        assert "Players are told: Back at two." in await hall.admin("status", exits=None)
        with pytest.raises(HallError, match="HALL_CLOSED"):
            await late.create_table("hearts", bots=3)
        assert await late.closed_message() == "Back at two."
        await party.play_out()
        assert "Every table has ended." in await hall.admin("close", "Back at two.", "--wait", "60")

        pools = tmp_path / "pools.toml"
        pools.write_text('pools = [{ name = "alone", game = "memmory" }]')
        assert "pools[0].game" in await hall.admin("check-pools", str(pools), exits=1)
        await hall.reports("pools[0].game")
        pools.write_text('pools = [{ name = "alone", game = "memory" }]')
        await hall.reports(None)
        await hall.admin("open")

        await late.join(pool="alone")
        assert (await hall.admin("status", "--json"))["tables"]["closure"] is None
        assert await hall.operations() == [("CloseHall", "hall"), ("OpenHall", "hall")]

        async def is_all_paid():
            return sum((await hall.balances(everyone)).values()) == 4 * GIFT

        await eventually(is_all_paid)
