"""A ban or a revocation reaches every service of a whole hall, and whatever is open there."""

import asyncio
from datetime import timedelta

import grpc
import pytest

from cardhall.v1 import accounts_pb2, lobby_pb2
from cardhall.v1.accounts_pb2_grpc import AccountServiceStub
from cardhall.v1.lobby_pb2_grpc import LobbyServiceStub
from cardhall.v1.table_admin_pb2 import ListServersRequest
from cardhall.v1.table_admin_pb2_grpc import TableAdminServiceStub
from cardhall.v1.table_pb2 import WatchRequest
from cardhall.v1.table_pb2_grpc import TableServiceStub
from cardhall_rpc.channels import bearer, open_channel
from cardhall_rpc.errors import HallError
from cardhall_rpc.retry import retrying
from tests.support.halls import client_of, play_out
from tests.support.scoring import eventually
from tests.support.sockets import connect

pytestmark = pytest.mark.slow


async def as_operator(hall, rpc, **fields):
    request, metadata = getattr(accounts_pb2, f"{rpc}Request")(**fields), bearer(staff(hall))
    async with open_channel(hall.scoring) as channel:
        call = getattr(AccountServiceStub(channel), rpc)
        return await retrying(lambda: call(request, metadata=metadata), give_up_after_s=30)


def staff(hall, name="olive"):
    return hall.mint(name, "operator")


async def reason_of(call):
    try:
        await call
    except HallError as error:
        return error.reason
    except grpc.aio.AioRpcError as error:
        return HallError.from_rpc(error).reason
    return None


async def read_all(stream):
    async for _ in stream:
        pass


async def test_a_ban_ends_a_players_sockets_watches_and_tickets_and_nobody_elses(hall):
    token = hall.mint("mallory")
    async with (
        client_of(hall) as client,
        open_channel(hall.table) as to_tables,
        open_channel(hall.lobby) as to_lobby,
        connect(hall.gateway, token) as socket,
    ):
        # Hers is the link that both players share.
        mallory, ann = client.player(token), client.player(hall.mint("ann"))
        hers, anns = [await each.create_table("hearts") for each in (mallory, ann)]
        looking = WatchRequest(table_id=anns.id, invite_code=anns.invite_code, spectate=True)
        watch = TableServiceStub(to_tables).Watch(looking, metadata=bearer(token))
        lobby = LobbyServiceStub(to_lobby)
        joined = await lobby.Join(lobby_pb2.JoinRequest(game="hearts"), metadata=bearer(token))
        waiting = lobby_pb2.WatchTicketRequest(ticket_id=joined.ticket.ticket_id)
        ticket = lobby.WatchTicket(waiting, metadata=bearer(token))
        await watch.wait_for_connection(), await ticket.wait_for_connection()

        await as_operator(hall, "BanPlayer", player_id="mallory", duration=timedelta(days=1))

        ended = read_all(watch), read_all(ticket), play_out(hers), mallory.profiles()
        assert await asyncio.gather(*map(reason_of, ended)) == ["BANNED"] * 4
        assert await socket.close_code() == 4401
        assert socket.last_message.extra.startswith("You are banned until ")
        async with connect(hall.gateway) as again:
            assert (await again.ask(authenticate={"token": token})).failure.reason == "BANNED"

        await client.player(hall.mint("bo")).join(invite_code=anns.invite_code)
        await anns.until(lambda view: view.table.seats[1].player_id == "bo")


async def test_a_revoked_watch_ends_on_a_link_that_another_player_opened(hall):
    async with client_of(hall) as client:
        await client.player(hall.mint("cy")).create_table("hearts")
        di = client.player(hall.mint("di"))
        table = await di.create_table("hearts")
        await as_operator(hall, "RevokeTokens", token=di.token)
        assert await reason_of(play_out(table)) == "TOKEN_REVOKED"


async def test_an_operators_token_is_revoked_at_the_table_servers(hall):
    stolen = bearer(staff(hall, "otto"))
    async with open_channel(hall.table) as channel:
        servers = TableAdminServiceStub(channel).ListServers
        await servers(ListServersRequest(), metadata=stolen)
        await as_operator(hall, "RevokeTokens", player_id="otto")
        refusal = await eventually(
            lambda: reason_of(servers(ListServersRequest(), metadata=stolen))
        )
        assert refusal == "TOKEN_REVOKED"
