"""Players who arrive during a fault, and need every service."""

import asyncio

from tests.chaos.bots import STAKE, Party
from tests.chaos.hall import PATIENCE_S
from tests.support.sockets import connect

SEATS = 3


async def play_a_staked_match(hall, histories):
    """They sit down through the lobby, and one of them also looks through the gateway."""
    client = hall.client()
    player_ids = await hall.new_players(SEATS, chips=STAKE)
    host, *friends = (client.player(hall.token(player_id)) for player_id in player_ids)
    options = {"rounds": 1, "tricks": 2}
    first = await host.create_table(
        "oh_hell", seats=SEATS, options=options, turn_timeout_s=PATIENCE_S, stake=STAKE
    )
    history = histories[first.id]
    history.players, history.stake = player_ids, STAKE
    others = await asyncio.gather(*(each.join(invite_code=first.invite_code) for each in friends))
    async with connect(hall.gateways[0].address, host.token) as socket:
        await socket.call(get_view={"table_id": first.id})
    await Party(first.id, [first, *others], history).play_out()
