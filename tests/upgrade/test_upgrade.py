"""The steps of CHANGELOG.md, on a hall of the last release whose players never stop."""

import asyncio
import json

import pytest

from cardhall.v1.lobby_pb2 import RenewGuestRequest
from cardhall.v1.lobby_pb2_grpc import LobbyServiceStub
from cardhall_client import HallError
from cardhall_rpc.channels import bearer, open_channel
from tests.support.cli import cardhall, complaint
from tests.support.tables import until
from tests.upgrade.hall import GIFT, RELEASE, OldHall, install_release

pytestmark = [pytest.mark.upgrade, pytest.mark.timeout(1_200)]


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return install_release(tmp_path_factory.mktemp("release"))


async def test_a_hall_is_upgraded_in_mid_round_and_its_old_clients_play_on(
    tmp_path, own_nats, postgres, release
):
    hall = OldHall(tmp_path, own_nats.url, postgres.new_database(), release)
    command, roll = hall.command, hall.roll
    await command("admin", "migrate", env=hall.old)
    async with hall:
        async with hall.old_players() as tell:
            for _ in range(6):
                assert await tell("step") == {"release": RELEASE}

            await command("admin", "migrate")
            await tell("step")
            refused = await asyncio.to_thread(cardhall, "admin", "migrate", env=hall.env | hall.old)
            assert "newer than this release" in complaint(refused)

            for servers in (hall.scoring, hall.tables, hall.lobbies, hall.gateways):
                await roll(servers, tell, PYTHONPATH="")

            no_nats = {"CARDHALL_NATS_URL": ""}
            for service, servers, taken in [
                ("scoring", hall.scoring, {}),
                ("table", hall.tables, {}),
                ("lobby", hall.lobbies, no_nats),
                ("gateway", hall.gateways, no_nats | {"CARDHALL_TOKEN_KEYS": ""}),
            ]:
                keys = await command("admin", "service-keys", service)
                await roll(servers, tell, CARDHALL_SERVICE_KEYS=keys, **taken)
            played = await tell("finish")

        pools = list(played["tables"].values())
        print(len(pools), "matches were played out, with", len(played["guests"]), "guests")
        assert {"long", "short", "private"} == set(pools)
        old_token = played["guests"][0]
        async with open_channel(hall.lobbies[0].address) as channel:
            renew = LobbyServiceStub(channel).RenewGuest
            renewed = (await renew(RenewGuestRequest(), metadata=bearer(old_token))).token

        await roll([*hall.scoring, *hall.tables, *hall.lobbies], CARDHALL_TOKEN_KEYS="")

        client = hall.client()
        with pytest.raises(HallError, match="TOKEN_INVALID"):
            await client.player(old_token).seats()
        table = await client.player(renewed).create_table("hearts", bots=3)
        await table.leave(forfeit=True)

        reader = client.player((await command("token", "rita", "--role", "reviewer")).strip())
        ids = set()
        for table_id in played["tables"]:
            stored = await reader.result(table_id)
            assert len(stored.outcomes) == len(stored.result.totals), stored
            ids.update(stored.result.player_ids)

        async def is_every_ann_told_apart():
            found = await reader.profiles(ids)
            return len({each.display_name for each in found}) == len(ids)

        await until(is_every_ann_told_apart, 120)
        (long,) = (table_id for table_id, pool in played["tables"].items() if pool == "long")
        await command("export", long, "--output", tmp_path / "long.jsonl")
        await command("verify", tmp_path / "long.jsonl")
        audit = json.loads(await command("admin", "audit", "--json"))
        everyone = len(played["guests"]) + 1
        assert (audit["sum_of_balances"], audit["open_holds"]) == (everyone * GIFT, 0)
        await command("admin", "rebuild")
        print(await command("admin", "status"))
    assert hall.errors() == []


async def test_a_hall_can_go_back_until_a_table_server_is_upgraded(
    tmp_path, own_nats, postgres, release
):
    url, empty = postgres.new_database(), postgres.new_database()
    hall = OldHall(tmp_path, own_nats.url, url, release)
    await hall.command("admin", "migrate", env=hall.old)
    async with hall, hall.old_players(only_long=True) as tell:
        await tell("step")
        backup = await asyncio.to_thread(postgres.back_up, url)
        await hall.command("admin", "migrate")
        await hall.roll(hall.scoring, tell, PYTHONPATH="")

        for server in (*hall.lobbies, *hall.scoring):
            await asyncio.to_thread(server.stop)
        await asyncio.to_thread(postgres.restore, empty, backup)
        as_before = hall.old | {"CARDHALL_DATABASE_URL": empty}
        await hall.command("admin", "restored", env=as_before)
        for server in (*hall.lobbies, *hall.scoring):
            server.configure(**as_before)
            server.start()
        await hall.healthy()

        assert list((await tell("finish"))["tables"].values()) == ["long"]
        audit = json.loads(await hall.command("admin", "audit", "--json", env=hall.old))
        assert (audit["sum_of_balances"], audit["open_holds"]) == (5 * GIFT, 0)
