"""What players do before they write to support, on a hall that gives each guest `GIFT` chips."""

from cardhall_runtime.tasks import running
from tests.support.halls import GIFT

TURN_S = 8


async def sat_down(host, guest, game, **terms):
    theirs = await host.create_table(game, seats=2, **terms)
    return theirs, await guest.join(invite_code=theirs.invite_code)


async def times_out_with_an_ace(client, name):
    """She folds to Otto's raises until she is dealt an ace, and then looks away."""
    she, otto = await client.guest(name), await client.guest("Otto")
    hers, his = await sat_down(she, otto, "holdem", stake=2_000, turn_timeout_s=TURN_S)

    async def raise_every_hand():
        async for turn in his.turns():
            await turn.play("raise 20")

    async with running(raise_every_hand()):
        async for turn in hers.turns():
            if any(str(card).startswith("A") for card in turn.hand):
                break
            await turn.play("fold")
        round = turn.table.round
        await hers.until(lambda view: view.table.last_result.round >= round)
    for table in (hers, his):
        await table.leave(forfeit=True)
    await she.result(hers.id)
    return hers, turn.hand


async def forfeits(loser, winner, stake):
    tables = await sat_down(loser, winner, "crazy_eights", stake=stake)
    await tables[0].until(lambda view: view.hand)
    await tables[0].leave(forfeit=True)
    await loser.result(tables[0].id)
    return tables[0].id


async def five_guests_dump_on(client, name):
    boss = await client.guest(name)
    for number in range(1, 6):
        await forfeits(await client.guest(f"Mule {number}"), boss, GIFT)
    return boss
