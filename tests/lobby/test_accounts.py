"""Links and erasures reach the lists of avoided players."""

import sqlalchemy as sql

from cardhall.v1.accounts_pb2 import LinkGuestRequest
from cardhall.v1.accounts_pb2_grpc import AccountServiceStub
from cardhall_lobby.pools import avoiding
from cardhall_lobby.storage import schema
from cardhall_rpc.channels import bearer, open_channel
from cardhall_rpc.retry import retrying
from cardhall_runtime.auth.tokens import Role
from cardhall_runtime.database import open_engine, writing
from tests.lobby.harness import refusal
from tests.support.tables import until


async def avoid(harness, player, *others, **fields):
    for other in others:
        await harness.call("AvoidPlayer", player, player_id=other, **fields)


async def list_of(harness, player):
    token = harness.tables.token("studio", Role.SERVICE)
    return (await harness.call("ListAvoided", "", token=token, player_id=player)).player_ids


async def list_becomes(harness, player, others):
    async def is_so():
        return await list_of(harness, player) == others

    await until(is_so)


async def link(harness, guest, account):
    request = LinkGuestRequest(guest_token=harness.tables.token(guest))
    async with open_channel(harness.scoring.settings.listen) as channel:
        rpc, token = AccountServiceStub(channel).LinkGuest, bearer(harness.tables.token(account))
        await retrying(lambda: rpc(request, metadata=token), give_up_after_s=60)


async def test_an_account_avoids_whom_its_guest_did_and_is_avoided_in_their_place(
    harness, monkeypatch
):
    monkeypatch.setattr(avoiding, "MAX_AVOIDED", 2)
    await harness.start_scoring()
    await harness.add_lobby()
    await avoid(harness, "guest-1", "cy", "ann")
    await avoid(harness, "ann", "di", "ed")
    await avoid(harness, "bob", "guest-1")

    await link(harness, "guest-1", "ann")

    await list_becomes(harness, "ann", ["cy", "di", "ed"])
    assert await list_of(harness, "guest-1") == []
    assert await list_of(harness, "bob") == ["guest-1"]
    assert await refusal(harness.call("ListAvoided", "bob", player_id="ann")) == (
        "PERMISSION_DENIED",
        "NOT_YOURS",
    )
    await avoid(harness, "ann", "ed", undo=True)
    for player in ("bob", "ann"):
        assert (await harness.join(player, pool="pair")).HasField("ticket")
    assert sorted(await harness.players_at(await harness.seat("jo", pool="pair"))) == ["bob", "jo"]


async def test_an_erasure_that_is_heard_of_late_or_again_removes_only_what_came_before(harness):
    await harness.start_scoring()
    await harness.add_lobby()
    await avoid(harness, "ann", "bob")
    await avoid(harness, "cy", "ann")
    await harness.stop_lobby()
    await harness.ask_scoring("ErasePlayer", player_id="ann")
    await harness.add_lobby()
    await list_becomes(harness, "ann", [])
    await avoid(harness, "ann", "di")
    assert await list_of(harness, "cy") == ["ann"]
    await harness.stop_lobby()

    engine = open_engine(harness.database_url)
    async with writing(engine) as connection:
        another_halls = "A" * 15 + "B" * 17
        await connection.execute(sql.update(schema.feed).values(cursor=another_halls))
    await engine.dispose()
    await harness.ask_scoring("ErasePlayer", player_id="cy")
    await harness.add_lobby()

    await list_becomes(harness, "cy", [])
    assert await list_of(harness, "ann") == ["di"]
