"""The SDK keeps a player's token good, even in mid-match."""

import asyncio

import jwt
import pytest

from cardhall.v1.replay_pb2 import GetHistoryRequest, Moment
from cardhall.v1.replay_pb2_grpc import ReplayServiceStub
from cardhall_client import HallError, credential
from cardhall_rpc.channels import bearer, open_channel
from tests.support.halls import client_of, play_out, profile
from tests.support.scoring import eventually
from tests.support.tables import until

pytestmark = pytest.mark.slow

ONE_TRICK = {"seats": 3, "bots": 2, "options": {"rounds": 1, "tricks": 1}}


async def has_expired(client, token):
    async def look():
        try:
            await client.player(token).games()
        except HallError as error:
            return error.reason == "TOKEN_EXPIRED"

    await eventually(look)


async def test_a_guest_who_comes_back_on_their_last_day_goes_on_renewing(brisk_hall, monkeypatch):
    monkeypatch.setattr(credential, "_GUEST_RENEWAL_S", 1.1)
    old, stored = brisk_hall.mint("guest-old", ttl_s=600), asyncio.Queue()
    async with client_of(brisk_hall) as client:
        guest = client.player(old, on_token=stored.put_nowait)
        table = await guest.create_table("oh_hell", **ONE_TRICK)
        for _ in range(2):
            claims = jwt.decode(await stored.get(), options={"verify_signature": False})
            assert (claims["sub"], claims["exp"] - claims["iat"]) == ("guest-old", 30 * 86_400)
        await play_out(table)
        with pytest.raises(HallError, match="TOKEN_EXPIRED"):
            await client.player(brisk_hall.mint("guest-gone", ttl_s=-1)).games()


async def test_a_token_is_refreshed_in_mid_match_with_no_drop(brisk_hall):
    async def refresh():
        return brisk_hall.mint("ann", ttl_s=4)

    async with client_of(brisk_hall) as client:
        ann = client.player(await refresh(), refresh=refresh)
        table = await ann.create_table("oh_hell", **ONE_TRICK)
        await has_expired(client, ann.token)
        await play_out(table)
    async with open_channel(brisk_hall.scoring) as channel:
        told = await ReplayServiceStub(channel).GetHistory(
            GetHistoryRequest(table_id=table.id, round=1), metadata=bearer(brisk_hall.mint("ann"))
        )
    assert Moment.KIND_DROPPED not in [each.kind for each in told.moments]


async def test_a_table_waits_out_an_issuer_that_is_down_or_names_another_player(brisk_hall):
    names = ["bo"]

    async def refresh():
        return brisk_hall.mint(names[-1], ttl_s=3)

    async with client_of(brisk_hall) as client:
        bo = client.player(await refresh(), refresh=refresh)
        table = await bo.create_table("oh_hell", **ONE_TRICK)
        names.append("somebody-else")
        await has_expired(client, bo.token)
        playing = asyncio.create_task(play_out(table))
        assert not (await asyncio.wait([playing], timeout=0.3))[0]
        names.append("bo")
        await playing
        assert table.view.table.HasField("ending")


async def test_an_issuer_that_gives_only_expired_tokens_is_an_error(brisk_hall):
    async def refresh():
        return brisk_hall.mint("cy", ttl_s=-1)

    async with client_of(brisk_hall) as client:
        with pytest.raises(HallError, match="TOKEN_EXPIRED"):
            await client.player(await refresh(), refresh=refresh).games()


async def test_a_guest_is_linked_exported_and_erased(brisk_hall):
    async with client_of(brisk_hall) as client:
        guest, di = await client.guest("Di"), client.player(brisk_hall.mint("di"))
        studio = client.studio(brisk_hall.mint("shop", "service"))
        await studio.grant((await profile(guest)).player_id, 5, request_id="gift")
        assert await di.link(guest.token) == (await profile(di)).balance >= 5
        await di.avoid("pest")
        for exported in (await di.export(), await studio.export("di")):
            assert (exported.profile.display_name, exported.avoided_player_ids) == ("Di", ["pest"])
        await di.erase()
        assert (await studio.export("di")).profile.display_name == ""
        await studio.erase("di")

        async def avoids_nobody():
            return not await di.avoided()

        await until(avoids_nobody)


async def test_an_account_is_named_by_itself_or_by_its_studio(brisk_hall):
    async with client_of(brisk_hall) as client:
        ed = client.player(brisk_hall.mint("ed"))
        studio = client.studio(brisk_hall.mint("shop", "service"))
        assert await ed.set_name(" Edda  Unique ") == "Edda Unique"
        assert (await studio.set_name("flo", "edda unique")).startswith("edda unique #")
        assert (await profile(ed)).display_name == "Edda Unique"
        with pytest.raises(ValueError, match="player's id"):
            await studio.set_name("", "The shop")
