import asyncio

import pytest
from playwright.async_api import expect

from cardhall_client import Client
from tests.browser.fitting import fits

pytestmark = [pytest.mark.browser, pytest.mark.asyncio(loop_scope="session")]


async def test_a_leaderboard_opens_at_the_pools_season_and_offers_all_time(visit, room):
    async with Client(room.lobby, room.table, room.scoring) as client:
        winner, quitter = [await client.guest(name) for name in ("Wanda", "Quentin")]
        tables = await asyncio.gather(winner.join(pool="duel"), quitter.join(pool="duel"))
        await tables[1].leave(forfeit=True)
        await winner.result(tables[0].id)

    visitor = await visit("/#/leaders/memory")
    ratings = visitor.page.locator("section", has_text="Ratings")
    await expect(ratings.get_by_label("Season")).to_have_value("2027-spring")
    await expect(ratings).to_contain_text("Wanda")
    await ratings.scroll_into_view_if_needed()
    await fits(visitor, "season")
    await ratings.get_by_label("Season").select_option(label="All time")
    await expect(ratings).to_contain_text("Wanda")
    asked = [each["getLeaderboard"] for each in visitor.sent if "getLeaderboard" in each]
    assert [x.get("season", "") for x in asked if not x.get("solo")] == ["2027-spring", ""]
