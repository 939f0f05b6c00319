import asyncio

import pytest

from cardhall.v1 import table_pb2 as pb
from cardhall_local.ports import HOST, free_port
from cardhall_rpc.channels import open_channel
from cardhall_rpc.errors import HallError
from cardhall_rpc.link import Link
from cardhall_rpc.retry import retrying
from cardhall_runtime.auth.tokens import Role
from cardhall_runtime.remotes import Remotes
from cardhall_runtime.routing import Router
from cardhall_runtime.tasks import running
from cardhall_table.streaming import StreamSubscriber
from tests.support.tables import first_move, until
from tests.support.tunnel import Tunnel


async def a_table_and_its_servers(tables):
    await tables.add_server()
    table = await tables.open(turn_s=600)
    return table, *sorted(tables.servers, key=lambda server: not server.owns(table))


def gateway_token(tables):
    return lambda: tables.token("gateway", Role.SERVICE)


async def test_a_router_that_cannot_reach_an_owner_plays_through_another_server(tables):
    table, owner, other = await a_table_and_its_servers(tables)
    player, view = await tables.on_turn(table)
    caller, nowhere = tables.tokens.verify(tables.token(player)), f"{HOST}:{free_port()}"
    router = Router(
        owner.host.leases.owner_address,
        gateway_token(tables),
        dial=lambda address: open_channel(nowhere if address == owner.address else address),
    )
    watch = StreamSubscriber(caller, pb.WatchRequest(table_id=table))
    act = pb.ActRequest(table_id=table, turn=view.you.turn, move=first_move(view))

    async with running(router.run()), asyncio.timeout(30):
        router.watch(watch)
        await retrying(lambda: router.call(caller, act), give_up_after_s=20)
        async for response in watch.responses():
            if response.view.table.version > view.table.version:
                break

    assert (await tables.on_turn(table))[0] != player
    assert other.host.table_count == 0


@pytest.mark.slow
async def test_a_detour_is_taken_when_a_link_goes_silent_and_left_when_it_heals(tables):
    table, owner, other = await a_table_and_its_servers(tables)
    caller, look = tables.tokens.verify(tables.token("ann")), pb.GetViewRequest(table_id=table)

    async def leads_to(wanted):
        await remotes.tend({owner.address, other.address})
        return wanted(remotes.to(owner.address))

    async with Tunnel(owner.address) as tunnel:
        by_way_of = {owner.address: tunnel.address, other.address: other.address}
        remotes = Remotes(lambda address: open_channel(by_way_of[address]), gateway_token(tables))
        direct = remotes.to(owner.address)
        await direct.call(caller, look)

        tunnel.silent = True
        await until(lambda: leads_to(lambda remote: remote is not direct))
        assert (await remotes.to(owner.address).call(caller, look)).you

        tunnel.silent = False
        await until(lambda: leads_to(lambda remote: remote is direct))
        assert (await direct.call(caller, look)).you
        await remotes.aclose()


async def test_a_link_is_relayed_only_for_a_service_and_only_to_a_table_server(tables):
    table, owner, other = await a_table_and_its_servers(tables)
    look, dialled = pb.GetViewRequest(table_id=table), []
    stranger = await asyncio.start_server(lambda *ends: dialled.append(ends), HOST, 0)
    elsewhere = f"{HOST}:{stranger.sockets[0].getsockname()[1]}"
    relayed = Link(other.channel, gateway_token(tables), owner.address)
    misled = Link(other.channel, gateway_token(tables), elsewhere)
    players = Link(other.channel, lambda: tables.token("ann"), elsewhere)

    async with stranger:
        assert (await relayed.call(look, tables.token("ann"))).you
        with pytest.raises(HallError, match="TABLE_UNAVAILABLE"):
            await misled.call(look, tables.token("ann"))
        assert (await players.call(look)).you

    assert not dialled
    for link in (relayed, misled, players):
        await link.aclose()
