"""The card room on a hall as a studio runs it: PostgreSQL, two lobbies and an outside issuer."""

import asyncio
import os
import signal
from contextlib import AsyncExitStack

import pytest
import pytest_asyncio
from playwright.async_api import expect

from cardhall.v1.lobby_pb2 import ListSeatsRequest
from cardhall.v1.lobby_pb2_grpc import LobbyServiceStub
from cardhall.v1.scoring_pb2 import GrantChipsRequest
from cardhall.v1.scoring_pb2_grpc import ScoringServiceStub
from cardhall_local.hall import LocalHall
from cardhall_local.ports import HOST, free_port
from cardhall_local.processes import Process, ProcessGroup
from cardhall_local.supervisor import is_serving_http
from cardhall_rpc.channels import bearer, open_channel
from tests.browser.fitting import fits
from tests.browser.visitor import PATIENCE_MS, PHONE, finish
from tests.support import issuer
from tests.support.cli import CARDHALL, clean_env
from tests.support.tables import until

pytestmark = [pytest.mark.browser, pytest.mark.asyncio(loop_scope="session")]

SIGNER = issuer.Signer()
POOLS = """
[[pools]]
name = "memory-100"
game = "memory"
seats = 2
stake = 100
options = { grid = "2x2" }

[[pools]]
name = "hearts-0"
game = "hearts"

[[private]]
game = "memory"
stakes = [0, 500]
"""


@pytest_asyncio.fixture(loop_scope="session")
async def studio(postgres, tmp_path):
    """The hall, and the addresses of two gateways, each with a lobby of its own."""
    (tmp_path / "pools.toml").write_text(POOLS)
    url = postgres.new_database()
    async with AsyncExitStack() as stack:
        jwks = await stack.enter_async_context(issuer.Jwks(SIGNER).serving())
        env = {
            "CARDHALL_POOLS_FILE": str(tmp_path / "pools.toml"),
            "CARDHALL_GUESTS": "false",
            "CARDHALL_ISSUER": issuer.NAME,
            "CARDHALL_ISSUER_AUDIENCE": issuer.AUDIENCE,
            "CARDHALL_ISSUER_JWKS_URL": jwks.url,
            "CARDHALL_TICKET_TTL_MS": "6000",
            "CARDHALL_TURN_MS": "120000",
        }
        hall = LocalHall(tmp_path / "hall", env=env, database_url=url)
        await stack.enter_async_context(hall)
        group = ProcessGroup()
        stack.callback(group.close)
        lobby, gateway = f"{HOST}:{free_port()}", f"{HOST}:{free_port()}"
        probes = []
        for name, own in {
            "lobby": {"CARDHALL_LISTEN": lobby, "CARDHALL_DATABASE_URL": url},
            "gateway": {"CARDHALL_LISTEN": gateway, "CARDHALL_LOBBY_ADDRESS": lobby},
        }.items():
            probes.append(f"{HOST}:{free_port()}")
            settings = clean_env(**hall.env | env | own, CARDHALL_METRICS_LISTEN=probes[-1])
            log = hall.folder.logs / f"{name}-2.log"
            replica = Process(f"{name}-2", [*CARDHALL, "serve", name], log, group, settings)
            replica.start()
            stack.callback(replica.kill)
        await until(
            lambda: asyncio.to_thread(all, map(is_serving_http, probes)), PATIENCE_MS / 1000
        )
        yield hall, [hall.gateway, gateway]


async def grant(hall, player_id, amount):
    async with open_channel(hall.scoring) as channel:
        await ScoringServiceStub(channel).GrantChips(
            GrantChipsRequest(player_id=player_id, amount=amount),
            metadata=bearer(hall.mint("olga", "operator")),
        )


async def has_no_ticket(hall, player_id):
    async with open_channel(hall.lobby) as channel:
        places = await LobbyServiceStub(channel).ListSeats(
            ListSeatsRequest(), metadata=bearer(SIGNER.token(player_id))
        )
    return not places.HasField("ticket")


async def sign_in(visit, hall, gateway, name):
    await grant(hall, f"auth0|{name}", 1_000)
    visitor = await visit(origin=f"http://{gateway}", viewport=PHONE)
    await visitor.page.get_by_label("Token").fill(SIGNER.token(f"auth0|{name}"))
    await visitor.button("Sign in").click()
    await expect(visitor.page.get_by_text("1,000 chips")).to_be_visible()
    return visitor


async def join(visitor, game, stake):
    await visitor.game(game).get_by_role("button", name="Join a pool").click()
    await visitor.button(f"Join: {stake}").click()


async def test_a_ticket_is_kept_on_every_screen_and_brings_its_player_to_the_table(studio, visit):
    hall, gateways = studio
    ann, bob = await asyncio.gather(
        sign_in(visit, hall, gateways[0], "ann"), sign_in(visit, hall, gateways[1], "bob")
    )
    bar = ann.page.locator("#queue")
    await expect(ann.game("Hearts").get_by_role("button")).to_have_text(["Join a pool"])
    await ann.button("Invite friends").click()
    await expect(ann.page.locator("[name=stake] option")).to_have_text(["None", "500 chips"])
    await ann.button("Close").click()

    await join(ann, "Memory", "100 chips")
    await expect(ann.page.get_by_text("You are 1st in the queue.")).to_be_visible()
    await fits(ann, "waiting", "main .button")
    await ann.link("Play").click()
    await expect(bar).to_contain_text("Memory, for 100 chips: You are 1st in the queue.")
    await join(ann, "Hearts", "Free")
    await expect(ann.page.locator(".dialog-note")).to_contain_text("You are in another queue.")
    await fits(ann, "pools", "dialog .button, .dialog-note")
    await ann.button("Close").click()
    await ann.link("Memory").click()
    await expect(bar).to_contain_text("You are 1st in the queue.")
    await fits(ann, "memory-queued", ".card, #queue")

    # Bob's ticket lapses while he is offline. Ann's is older, and lives on.
    await join(bob, "Hearts", "Free")
    await expect(bob.page.get_by_text("You are 1st in the queue.")).to_be_visible()
    await bob.link("Results").click()
    await bob.page.context.set_offline(True)
    await expect(bob.page.locator("#queue")).to_contain_text("You are offline")
    await until(lambda: has_no_ticket(hall, "auth0|bob"), PATIENCE_MS / 1000)
    await bob.page.context.set_offline(False)
    await expect(bob.page.locator("#queue")).to_contain_text("lost your place in the queue")
    await fits(bob, "lapsed", "#queue .button")

    # Without scoring, the page cannot know whether a score is a best.
    (scoring,) = hall.pids["scoring"]
    os.kill(scoring, signal.SIGSTOP)
    try:
        await ann.page.get_by_label("Size").select_option("2x2")
        await expect(ann.places).to_have_count(4)
        await ann.win_memory()
        await expect(ann.ending).to_contain_text("You win!")
        await expect(ann.ending).not_to_contain_text("your best")
    finally:
        os.kill(scoring, signal.SIGCONT)
    await expect(ann.ending).to_contain_text("your best")

    await bob.link("Play").click()
    await join(bob, "Memory", "100 chips")
    await expect(ann.page.locator(".table-screen")).to_be_visible()
    await expect(bar).to_be_hidden()
    await finish(ann, bob)
    await expect(ann.page.locator(".rematch")).to_have_count(0)  # No private table has that stake.
    await ann.page.goto("/#/chips")
    await expect(ann.page.locator(".rows li").filter(has_text="Stake · Memory")).to_have_count(1)
    for visitor in (ann, bob):
        await visitor.page.goto("about:blank")
