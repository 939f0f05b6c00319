"""The installed SDK against a whole hall."""

import asyncio
import json
import os
import re
import signal
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as HttpServer

from cardhall.v1 import game_pb2, replay_pb2, replay_pb2_grpc, view_pb2
from cardhall_client import receipt_from_json
from cardhall_local.ports import HOST
from cardhall_rpc.channels import bearer, open_channel
from sdk.typescript.tests.node import ROOT, node, output_of, run
from tests.support.halls import client_of, play_out, seated_guests, verified_with

pytestmark = pytest.mark.asyncio(loop_scope="session")

README = (ROOT / "examples/node/README.md").read_text()
AGAINST_BOTS, IN_A_POOL = map(str.split, re.findall(r"^node (play.js [^#]+)", README, re.MULTILINE))
EXAMPLE, MOVES = re.findall(
    r"```ts\n(.*?)```", (ROOT / "docs/typescript.md").read_text(), re.DOTALL
)
TOOLS = ROOT / "node_modules/.bin"


@asynccontextmanager
async def flaky_link(address):
    """A relay, and an event. Once that is set, the next move gets through and no answer does."""
    is_armed = asyncio.Event()

    async def carry(reader, writer, *, is_from_the_client):
        with suppress(OSError):
            while data := await reader.read(65_536):
                writer.write(data)
                is_a_move = is_from_the_client and len(data) > 30  # A pong is shorter.
                if is_a_move and is_armed.is_set():
                    is_armed.clear()
                    return

    async def connect(near_reader, near_writer):
        async with AsyncExitStack() as cleanup:
            cleanup.callback(near_writer.close)
            with suppress(OSError):
                far_reader, far_writer = await asyncio.open_connection(*address.split(":"))
                cleanup.callback(far_writer.close)
                ways = [
                    asyncio.create_task(carry(near_reader, far_writer, is_from_the_client=True)),
                    asyncio.create_task(carry(far_reader, near_writer, is_from_the_client=False)),
                ]
                for way in ways:
                    cleanup.callback(way.cancel)
                await asyncio.wait(ways, return_when=asyncio.FIRST_COMPLETED)

    async with await asyncio.start_server(connect, HOST, 0) as server:
        yield f"{HOST}:{server.sockets[0].getsockname()[1]}", is_armed


async def stored(hall, printed):
    """The result and the timeline of the table that the client printed."""
    (table_id,) = re.findall(r"at table (\S+)", printed)
    token, moments = hall.mint("rita", "reviewer"), []
    async with client_of(hall) as client, open_channel(hall.scoring) as channel:
        result = (await client.player(token).result(table_id)).result
        for number in range(1, result.round_count + 1):
            request = replay_pb2.GetHistoryRequest(table_id=table_id, round=number)
            replay = replay_pb2_grpc.ReplayServiceStub(channel)
            moments += (await replay.GetHistory(request, metadata=bearer(token))).moments
    return result, moments


async def test_the_example_plays_a_match_against_bots_and_checks_every_deal(project, hall):
    printed = await run(project, *AGAINST_BOTS, CARDHALL_GATEWAY_ADDRESS=hall.gateway)

    result, _ = await stored(hall, printed)
    assert result.ending.reason == view_pb2.END_REASON_COMPLETED
    checked = re.findall(r"Deal (\d+): (?:partly )?proved", printed)
    assert checked == [str(number + 1) for number in range(result.round_count)]


async def test_the_example_reads_the_reason_of_a_refusal(project, hall):
    async with node(project, "play.js", "whist", CARDHALL_GATEWAY_ADDRESS=hall.gateway) as client:
        _, complaint = await client.communicate()

    assert client.returncode == 1
    assert complaint.decode().endswith("(UNKNOWN_GAME)\n")


async def test_the_manuals_example_has_the_right_types_and_plays(project, hall):
    code = EXAMPLE.replace("127.0.0.1:7403", hall.gateway)
    imports = 'import { readMove, type Turn } from "@cardhall/client";\ndeclare const turn: Turn;\n'
    (project / "manual.ts").write_text(code)
    (project / "moves.ts").write_text(imports + MOVES)
    strictly = ["--strict", "--module", "nodenext", "--target", "es2022"]
    await run(project, TOOLS / "tsc", *strictly, "manual.ts", "moves.ts")

    printed = await run(project, "--experimental-websocket", "manual.js")

    assert re.search(r"Round 2: (partly )?proved\nScores: \d+ \d+ \d+\n$", printed)


async def test_it_plays_with_only_the_globals_that_the_manual_asks_of_react_native(project, hall):
    code = "export * from '@cardhall/client'"
    bundling = f"""import {{ createRequire }} from "node:module";
    createRequire({json.dumps(str(ROOT / "package.json"))})("esbuild").buildSync({{
      stdin: {{ contents: "{code}", resolveDir: "." }},
      bundle: true, globalName: "sdk", outfile: "bare.bundle.js" }});"""
    await run(project, "--input-type=module", given=bundling)

    printed = await run(project, "bare.js", GATEWAY=hall.gateway)

    assert re.fullmatch(r"(partly )?proved\n", printed)


async def test_the_scenes_in_javascript(project, hall):
    async def mint(request):
        token = hall.mint(request.query["player"], ttl_s=int(request.query["seconds"]))
        return web.Response(text=token)

    app = web.Application()
    app.router.add_get("/", mint)
    async with HttpServer(app) as issuer:
        address = str(issuer.make_url("/"))
        printed = await run(project, "scenes.js", GATEWAY=hall.gateway, ISSUER=address)

    assert re.search(r"pass [1-9]", printed)


@pytest.mark.parametrize("second_seat", [2, 3], ids=["the same seat", "another seat"])
async def test_each_sitting_has_a_receipt_that_verifies(project, hall, second_seat):
    printed = await run(project, "sittings.js", str(second_seat), GATEWAY=hall.gateway)

    token, *saved = json.loads(printed)
    receipts = list(map(receipt_from_json, saved))
    assert [receipt.seat for receipt in receipts] == [2, second_seat]
    for receipt in receipts:
        for reader in (token, hall.mint("rita", "reviewer")):
            assert await verified_with(hall, reader, receipt)


async def test_it_plays_through_a_dropped_socket_and_the_death_of_each_server(project, hall):
    # One of the two table servers owns the table.
    (gateway,), (first, second) = hall.pids["gateway"], hall.pids["table"]
    # By turn 5 the client has moved again, so it is back from the dropped socket.
    victims = {5: gateway, 8: second, 11: first}
    async with (
        flaky_link(hall.gateway) as (address, is_armed),
        node(project, *IN_A_POOL, CARDHALL_GATEWAY_ADDRESS=address) as client,
        client_of(hall) as rivals,
    ):
        _, (table, other) = await seated_guests(rivals, 2, "short")
        playing = asyncio.create_task(play_out(other))
        # The match waits on this player, so each fault comes in mid-round.
        async for turn in table.turns():
            if turn.you.turn == 2:
                is_armed.set()
            if victim := victims.pop(turn.you.turn, None):
                os.kill(victim, signal.SIGKILL)
            await turn.play(turn.suggest())
        await playing
        printed = await output_of(client)

    result, moments = await stored(hall, printed)
    assert not victims
    assert printed.count("Connected.") >= 3
    assert replay_pb2.Moment.KIND_RESUMED in {moment.kind for moment in moments}
    assert result.ending.reason == view_pb2.END_REASON_COMPLETED
    assert re.findall(r"Deal (\d): (?:partly )?proved", printed) == ["1", "2", "3"]
    assert printed.splitlines()[-1] == " ".join(["Scores:", *map(str, result.totals)])
    seat = int(re.search(r"Seat (\d)", printed)[1])
    movers = [m.by for m in moments if m.kind == m.KIND_ACTED and m.seat == seat]
    assert movers == [game_pb2.MOVER_PLAYER] * printed.count(", turn ")
    await hall.ready()
