"""Players who never upgrade. This program runs on the old release's SDK and protos.

It answers each line of its input, `step` or `finish`, with a line of JSON. An error ends it.
"""

import asyncio
import json
import secrets
import sys
from collections import Counter
from contextlib import aclosing, suppress
from importlib.metadata import version

import aiohttp

from cardhall.v1.gateway_pb2 import ClientFrame, ServerFrame
from cardhall.v1.view_pb2 import END_REASON_COMPLETED
from cardhall_client import Client
from cardhall_wire.values import choice_from_proto, move_to_proto

THINK_S = 0.25
EVERYWHERE = {"long", "short", "cash", "grpc", "gateway"}
TRY_AGAIN = (4, 14)


class Browser:
    """A player on the gateway, as docs/websocket.md describes one. Each call has its own socket."""

    def __init__(self, session, gateway, token):
        self._session, self._url, self.token = session, f"ws://{gateway}/ws", token

    async def answers(self, **request):
        """Sends the request again whenever the gateway goes, or says to."""
        frames = ClientFrame(id=1, authenticate={"token": self.token}), ClientFrame(id=2, **request)
        while True:
            with suppress(aiohttp.ClientError, ConnectionError):
                async with self._session.ws_connect(
                    self._url, protocols=["cardhall.v1.proto"]
                ) as socket:
                    for frame in frames:
                        await socket.send_bytes(frame.SerializeToString())
                    async for message in socket:
                        frame = ServerFrame.FromString(message.data)
                        if frame.HasField("failure"):
                            assert frame.failure.code in TRY_AGAIN, (request, frame.failure)
                            break
                        if frame.id == 2:
                            yield frame
            await asyncio.sleep(0.2)

    async def call(self, **request):
        async with aclosing(self.answers(**request)) as frames:
            return await anext(frames)

    async def play(self, pool, pace):
        request = {"pool": pool, "request_id": secrets.token_hex(16)}
        while not (place := (await self.call(join=request)).join).HasField("seat"):
            if place.ticket.message:  # It expired while the lobby was away.
                request["request_id"] = secrets.token_hex(16)
            await asyncio.sleep(THINK_S)
        table_id, answered = place.seat.table_id, 0
        async with aclosing(self.answers(watch={"table_id": table_id})) as frames:
            async for frame in frames:
                if frame.view.table.HasField("ending"):
                    return frame.view.table
                if (you := frame.view.you).turn > answered:
                    await pace("gateway")
                    move = move_to_proto(choice_from_proto(you.choices[0]).first())
                    await self.call(act={"table_id": table_id, "turn": you.turn, "move": move})
                    answered = you.turn
        raise AssertionError("the watch never ends by itself")


async def play(table, pace):
    async for view in table.turns():
        await pace("grpc")
        assert await view.play(view.suggest()), "the turn was over"
    assert table.checks, "no deal was checked"
    return table.view.table


class Players:
    def __init__(self, session, clients, gateways, token):
        self._session, self._clients, self._gateways = session, clients, gateways
        self._token = token
        self._moves = Counter()
        self._permits = asyncio.Semaphore(0)
        self._finishing = False
        self.guests = []
        self.tables = {}

    def pace(self, name):
        async def pace(way):
            if not self._finishing:
                await (self._permits.acquire() if name == "long" else asyncio.sleep(THINK_S))
            self._moves[name] += 1
            self._moves[way] += 1

        return pace

    async def step(self, places):
        """Allow the long table one more move, and wait for a move in each of these places."""
        self._permits.release()
        before = self._moves.copy()
        while not places <= (self._moves - before).keys():
            await asyncio.sleep(0.05)

    def finish(self):
        self._finishing = True
        for _ in range(4):
            self._permits.release()

    async def guest(self):
        guest = await self._clients[len(self.guests) % 2].guest("Ann")
        self.guests.append(guest.token)
        while not (await guest.profiles())[0].balance:
            await asyncio.sleep(0.1)
        return guest

    async def match(self, pool, by_sdk, by_gateway):
        pace = self.pace(pool)

        async def join_and_play(player):
            return await play(await player.join(pool=pool), pace)

        browsers = (
            Browser(self._session, gateway, player.token)
            for gateway, player in zip(self._gateways, by_gateway, strict=False)
        )
        last, *_ = await asyncio.gather(
            *map(join_and_play, by_sdk), *(each.play(pool, pace) for each in browsers)
        )
        await self.check(pool, by_sdk[0], last)

    async def check(self, name, player, last):
        assert last.ending.reason == END_REASON_COMPLETED, last.ending
        result = (await player.result(last.table_id)).result
        assert list(result.totals) == [seat.score for seat in last.seats], result
        self.tables[last.table_id] = name

    async def long_match(self):
        """Its first round lasts the whole upgrade."""
        one, two, *others = [await self.guest() for _ in range(4)]
        await self.match("long", [one, two], others)

    async def short_matches(self):
        """Two old hands and a newcomer, again and again."""
        minted, regular = self._clients[0].player(self._token), await self.guest()
        while not self._finishing:
            await self.match("short", [minted, await self.guest()], [regular])
            minted, regular = regular, minted

    async def cash_game(self):
        async def call_along(player):
            table, pace = await player.join(pool="cash"), self.pace("cash")
            async for view in table.turns():
                await pace("grpc")
                if self._finishing:
                    break
                await view.play("check" if any(x.verb == "check" for x in view.choices) else "call")
            await table.leave(forfeit=True)

        await asyncio.gather(*[call_along(await self.guest()) for _ in range(2)])

    async def left_waiting(self):
        """A ticket and an invitation from before the upgrade are taken up after it."""
        host, friend, early, late = [await self.guest() for _ in range(4)]
        options, pace = {"rounds": 1, "tricks": 1}, self.pace("cash")
        private = await host.create_table("oh_hell", seats=3, stake=100, options=options)
        waiting = asyncio.create_task(early.join(pool="late"))
        while not self._finishing:
            await asyncio.sleep(0.1)
        for table in await asyncio.gather(waiting, late.join(pool="late")):
            await table.leave(forfeit=True)
        (seat,) = await host.seats()
        assert seat.invite_code == private.invite_code
        others = [await each.join(invite_code=seat.invite_code) for each in (friend, late)]
        last, *_ = await asyncio.gather(*(play(table, pace) for table in (private, *others)))
        await self.check("private", host, last)


async def main(hall):
    clients = [
        Client(lobby, hall["table"], scoring, patience_s=120)
        for lobby, scoring in zip(hall["lobby"], hall["scoring"], strict=True)
    ]
    lines = asyncio.StreamReader()
    await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(lines), sys.stdin
    )
    async with aiohttp.ClientSession() as session, clients[0], clients[1]:
        players = Players(session, clients, hall["gateway"], hall["token"])
        async with asyncio.TaskGroup() as group:
            group.create_task(players.long_match())
            if not hall["only_long"]:
                group.create_task(players.short_matches())
                group.create_task(players.cash_game())
                group.create_task(players.left_waiting())
            while await lines.readline() == b"step\n":
                await players.step({"long"} if hall["only_long"] else EVERYWHERE)
                print(json.dumps({"release": version("cardhall")}), flush=True)
            players.finish()
    print(json.dumps({"guests": players.guests, "tables": players.tables}), flush=True)


if __name__ == "__main__":
    asyncio.run(main(json.loads(sys.argv[1])))
