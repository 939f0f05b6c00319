"""A player at the gateway, who does what docs/websocket.md says and writes down what is sent."""

import asyncio
from contextlib import suppress

import aiohttp

from cardhall.v1.table_pb2 import CLOSE_REASON_TABLE_ENDED
from cardhall_wire.values import move_from_proto
from tests.chaos.history import Sent
from tests.support.sockets import SocketClosed, connect, first_choice

_UNAVAILABLE = 14


async def play_by_socket(hall, table_id, player, history, taking_a_turn):
    """To the table's end, connecting again whenever the gateway goes. A late move fails the run."""
    sent, answered = {}, 0
    while True:
        with suppress(SocketClosed, aiohttp.ClientError, ConnectionError):
            async with connect(hall.gateways[0].address, hall.token(player)) as socket:
                watch = await socket.send(watch={"table_id": table_id})
                while not (frame := await socket.answer(watch)).HasField("closed"):
                    if frame.HasField("failure"):
                        assert frame.failure.code == _UNAVAILABLE, frame.failure
                        watch = await socket.send(watch={"table_id": table_id})
                    elif (you := frame.view.you).turn > answered:
                        move = first_choice(frame.view)
                        sent[you.turn] = Sent(you.seat, you.turn, move_from_proto(move), False)
                        act = {"table_id": table_id, "turn": you.turn, "move": move}
                        async with taking_a_turn():
                            await socket.call(act=act)
                        sent[you.turn] = sent[you.turn]._replace(acknowledged=True)
                        answered = you.turn
                assert frame.closed.reason == CLOSE_REASON_TABLE_ENDED, frame.closed
                history.moves += sent.values()
                return
        await asyncio.sleep(0.1)
