"""A player at the gateway, who does what docs/websocket.md says and writes down what is sent."""

from cardhall.v1.table_pb2 import CLOSE_REASON_TABLE_ENDED
from cardhall_wire.values import move_from_proto
from tests.chaos.history import Sent
from tests.support.sockets import connect, first_choice


async def play_by_socket(hall, table_id, player, history, taking_a_turn):
    """To the table's end. A move that comes too late fails the run."""
    async with connect(hall.gateways[0].address, hall.token(player)) as socket:
        watch, answered = await socket.send(watch={"table_id": table_id}), 0
        while not (frame := await socket.answer(watch)).HasField("closed"):
            assert not frame.HasField("failure"), frame.failure
            if (you := frame.view.you).turn > answered:
                answered, move = you.turn, first_choice(frame.view)
                async with taking_a_turn():
                    await socket.call(act={"table_id": table_id, "turn": you.turn, "move": move})
                history.moves.append(Sent(you.seat, you.turn, move_from_proto(move), True))
        assert frame.closed.reason == CLOSE_REASON_TABLE_ENDED, frame.closed
