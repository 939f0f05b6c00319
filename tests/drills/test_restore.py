import asyncio

import pytest

from tests.chaos.checker import breaches
from tests.chaos.history import add_records, add_results
from tests.drills.hall import GIFT, STAKE, DrillHall, eventually

pytestmark = pytest.mark.drill


async def test_sql_is_restored_from_an_earlier_backup_and_scoring_catches_up(
    tmp_path, own_nats, own_postgres, histories
):
    url = own_postgres.new_database()
    async with DrillHall(tmp_path, own_nats.url, database_url=url) as hall:
        early = await hall.guests(8)
        spanning = await hall.party(histories, early[:3])
        await hall.scored(spanning, 1)
        # Both wait when the backup is made. One later gets a table, and the other gives up.
        waiter, quitter = early[3], early[6]
        waiting = asyncio.create_task(waiter.join(pool="match"))
        quitting = asyncio.create_task(quitter.join(pool="cash"))

        async def have(chips, *players):
            return set((await hall.balances(players)).values()) == {chips}

        await eventually(lambda: have(GIFT - STAKE, waiter, quitter))
        backup = await asyncio.to_thread(own_postgres.back_up, url)

        quitting.cancel()
        await spanning.play_out()
        later = await hall.party(histories, early[3:6], waiting=[waiting])
        await later.play_out()
        newcomers = await hall.guests(3)
        unfinished = await hall.party(histories, newcomers)
        await hall.scored(unfinished, 1)
        await hall.admin("grant", early[7].id, "500")
        await hall.admin("erase", early[7].id)
        results = [await hall.operator.result(party.id) for party in (spanning, later)]
        await eventually(lambda: have(GIFT, quitter))
        before = await hall.balances(early + newcomers)

        for server in (hall.lobby, hall.scorer):
            await asyncio.to_thread(server.stop)
        await asyncio.to_thread(own_postgres.restore, url, backup)
        await unfinished.play(2)
        assert await hall.admin("restored", "--json") == {"tickets": 2, "holds": 2}
        for server in (hall.lobby, hall.scorer):
            server.start()
        await hall.healthy()

        async def has_caught_up():
            streams = (await hall.admin("status", "--json"))["scoring"]["streams"]
            return not any(stream["unread_records"] for stream in streams)

        await eventually(has_caught_up)
        assert [await hall.operator.result(party.id) for party in (spanning, later)] == results
        assert await hall.balances(early + newcomers) == before
        named = [(await guest.profiles())[0].display_name for guest in early[6:]]
        assert [name.partition(" #")[0] for name in named] == ["Guest", ""]
        assert not (await hall.admin("audit", "--json"))["overdrawn_player_ids"]

        # The quitter's old ticket must not be matched with whoever comes next.
        cash = await hall.party(histories, [early[0], early[7]], "cash")
        assert await quitter.seats() == [] and await have(GIFT, quitter)
        await hall.admin("end", cash.id)
        await hall.operator.result(cash.id)
        await unfinished.play_out()
        await add_records(hall, histories)
        await add_results(hall, histories)
        del histories[cash.id]
        assert breaches(histories, hall.keyring) == []
        audit = await hall.admin("audit", "--json")
        assert audit["sum_of_balances"] == 11 * GIFT + 500 and not audit["overdrawn_player_ids"]
        assert {action for action, _ in await hall.operations()} == {
            "GrantChips",
            "ErasePlayer",
            "DeclareRestore",
            "EndTable",
        }
