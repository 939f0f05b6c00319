"""A studio's match and its emotes, through the SDK."""

import asyncio

import pytest

from cardhall.v1.replay_pb2 import GetHistoryRequest, Moment
from cardhall_client import HallError
from tests.support.halls import client_of, play_out, verified_with


@pytest.mark.slow
async def test_emotes_are_heard_muted_and_replayed_and_the_deals_still_verify(brisk_hall):
    async with client_of(brisk_hall) as client:
        ann, bob, cy = players = [await client.guest() for _ in range(3)]
        ids = [(await each.profiles())[0].player_id for each in players]
        with pytest.raises(HallError, match="PARTY_OF_RIVALS"):
            await ann.create_party(pool="short")
        await ann.avoid(ids[2])
        assert await ann.avoided() == [ids[2]]
        studio = client.studio(brisk_hall.mint("studio", "service"))
        await studio.create_match(
            "oh_hell", ids, request_id="1", options={"rounds": 2, "tricks": 1}
        )
        tables = [await each.resume((await anext(each.matches())).table_id) for each in players]

        tables[0].muted.add(ids[2])
        heard = asyncio.create_task(anext(tables[0].emotes()))
        names = await cy.emotes()
        assert await tables[2].emote(names[0])
        await tables[0].until(lambda view: view.table.seats[2].emote.number)
        assert await tables[1].emote(names[1])

        seat = await heard
        assert (seat.player_id, seat.emote.name) == (ids[1], names[1])
        await asyncio.gather(*map(play_out, tables))
        assert not await tables[1].emote(names[0])
        await bob.result(tables[1].id)
        assert len(await verified_with(brisk_hall, bob.token, tables[1].receipt)) == 2
        hall, emotes = client._connection, []
        for round in (0, 1):
            request = GetHistoryRequest(table_id=tables[1].id, round=round)
            moments = (await hall.ask(hall.replay.GetHistory, request, bob.token)).moments
            emotes += [
                (x.version, x.seat, x.emote) for x in moments if x.kind == Moment.KIND_EMOTED
            ]
        assert [each[1:] for each in sorted(set(emotes))] == [(2, names[0]), (1, names[1])]
