"""A whole hall with every guard on, which logs all that it can."""

import asyncio
import base64
import json
import re
import secrets
import ssl
from contextlib import AsyncExitStack
from types import SimpleNamespace

import pytest
import pytest_asyncio

from cardhall_client import Client
from cardhall_domain.games import installed_games
from cardhall_local.hall import LocalHall
from cardhall_log import PARTITIONS, RosterReader, parse_table_id
from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.keys import KeyList
from cardhall_runtime.jetstream import open_log
from cardhall_runtime.settings import NatsSettings
from cardhall_runtime.tasks import running
from cardhall_wire import Keyring, Replayer
from tests.support import issuer
from tests.support.certificates import Authority
from tests.support.cli import cardhall
from tests.support.halls import play_out
from tests.support.nats import NatsServer
from tests.support.sockets import connect

pytestmark = [pytest.mark.slow, pytest.mark.asyncio(loop_scope="module")]

SIGNER = issuer.Signer()
PASSWORD = secrets.token_hex(16)
CARD = re.compile(r"\b[2-9TJQKA][CDHS]\b")
MATCH = {"seats": 3, "options": {"tricks": "5", "rounds": "1"}}


class NamedHall(LocalHall):
    """Services are known by a name, and each table server by its IP, as in a cluster."""

    def _client_env(self):
        return {
            name: value.replace("127.0.0.1", "localhost") if name.endswith("_ADDRESS") else value
            for name, value in super()._client_env().items()
        }


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def guarded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guarded")
    authority = Authority(folder)
    by_name, by_ip = authority.certify("localhost"), authority.certify("127.0.0.1")
    https = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    https.load_cert_chain(*by_ip)
    login = f'authorization {{ user: hall, password: "{PASSWORD}" }}'
    async with AsyncExitStack() as stack:
        nats = stack.enter_context(NatsServer(folder, config=by_ip.nats_config + login))
        published = await stack.enter_async_context(issuer.Jwks(SIGNER).serving(https))
        env = {
            "CARDHALL_TLS_CERT_FILE": str(by_name.cert_file),
            "CARDHALL_TLS_KEY_FILE": str(by_name.key_file),
            "CARDHALL_TLS_CA_FILE": str(authority.file),
            "CARDHALL_NATS_CA_FILE": str(authority.file),
            "CARDHALL_NATS_USER": "hall",
            "CARDHALL_NATS_PASSWORD": PASSWORD,
            "CARDHALL_ISSUER": issuer.NAME,
            "CARDHALL_ISSUER_AUDIENCE": issuer.AUDIENCE,
            "CARDHALL_ISSUER_JWKS_URL": published.url,
            "SSL_CERT_FILE": str(authority.file),
            "CARDHALL_LOG_LEVEL": "DEBUG",
            "CARDHALL_ROUND_PAUSE_MS": "0",
            "CARDHALL_BOT_DELAY_MS": "0",
            "CARDHALL_ENTROPY_WAIT_MS": "0",
        }
        hall = await stack.enter_async_context(
            NamedHall(folder / "hall", env=env, nats_url=nats.url, table_servers=2)
        )
        log = await stack.enter_async_context(
            open_log(
                NatsSettings(
                    token_keys=KeyList.generate(),
                    nats_url=nats.url,
                    nats_user="hall",
                    nats_password=PASSWORD,
                    nats_ca_file=authority.file,
                )
            )
        )
        await log.wait_ready()
        yield SimpleNamespace(hall=hall, log=log, key_file=by_name.key_file)


async def other_than_owner(guarded, table_id):
    """The name and port of the table server that must pass this table's calls on."""
    roster = RosterReader(guarded.log.roster("tables"))
    servers = set(guarded.hall.table_servers)
    async with running(roster.run()):
        while set(map(roster.owner_address, range(PARTITIONS))) != servers:
            await asyncio.sleep(0.02)
        (other,) = servers - {roster.owner_address(parse_table_id(table_id).partition)}
    return other.replace("127.0.0.1", "localhost")


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def match(guarded):
    """The issuer's player on a socket, and a guest on the SDK, with some mistakes on the way."""
    hall, token = guarded.hall, SIGNER.token("auth0|123")
    forged = issuer.Signer().token()
    async with connect(hall.gateway, token) as ann:
        assert (await ann.ask(authenticate={"token": forged})).failure.reason == "TOKEN_INVALID"
        made = await ann.call(create_table={"game": "oh_hell", "bots": 1, **MATCH})
        table_id = made.seat.table_id
        relay = await other_than_owner(guarded, table_id)
        watch = await ann.send(watch={"table_id": table_id})
        async with Client(hall.lobby, relay, hall.scoring, ca_file=hall.ca_file) as client:
            with pytest.raises(HallError, match="TOKEN_INVALID"):
                await client.player(forged).games()
            bob = await client.guest()
            table = await bob.join(invite_code=made.invite_code)

            async def play_with_a_slip():
                view = await ann.turn(watch)
                hand = [card for zone in view.you.zones for card in zone.cards]
                slip = {"table_id": table_id, "turn": view.you.turn}
                refused = await ann.ask(act=slip | {"move": {"verb": "play", "cards": hand[:1]}})
                assert refused.HasField("failure")
                await ann.move(view)
                await ann.play_out(watch, after=view.you.turn)

            await asyncio.gather(play_with_a_slip(), play_out(table))
            result = await client.player(token).result(table_id)
    hidden = [token, forged, bob.token, made.invite_code]
    return SimpleNamespace(table_id=table_id, result=result, token=token, hidden=hidden)


async def test_an_outside_player_and_a_guest_finish_a_match_over_tls(match):
    assert len(match.result.rounds) == 1
    assert "auth0|123" in str(match.result.result)


async def test_a_command_reaches_the_hall_with_its_authority(guarded, match):
    wanted = ("CARDHALL_SCORING_ADDRESS", "CARDHALL_TLS_CA_FILE")
    env = {name: guarded.hall.env[name] for name in wanted} | {"CARDHALL_TOKEN": match.token}
    done = await asyncio.to_thread(cardhall, "history", "auth0|123", "--json", env=env)
    assert match.table_id in done.stdout, done.stderr


async def test_the_logs_name_the_table_and_hold_no_card_or_secret(guarded, match):
    kept = guarded.hall.folder.secrets()
    seal_keys = KeyList.parse(kept.seal_keys)
    replayer = Replayer(installed_games(), Keyring(seal_keys))
    entries = await guarded.log.read_table(match.table_id)
    tables = [step.snapshot.table for entry in entries for step in replayer.feed(entry.data)]
    deal = next(table.round.deal for table in tables if table.round)
    cards = [card.code for card in deal.order]
    hidden = [PASSWORD, guarded.key_file.read_text().splitlines()[1], "eyJ", *match.hidden]
    for secret in (deal.secret, *seal_keys.values(), *KeyList.parse(kept.token_keys).values()):
        hidden += [secret.hex(), base64.b64encode(secret).decode()[:40], repr(secret)[2:-1]]

    written = "".join(file.read_text() for file in guarded.hall.folder.logs.glob("*.log"))
    lines = [json.loads(line) for line in written.splitlines()]
    said = "\n".join(str(value) for line in lines for value in line.values())

    naming = {line["service"] for line in lines if line.get("table_id") == match.table_id}
    assert naming >= {"table", "scoring"}
    assert CARD.findall(f"{cards} {deal.order}") == cards * 2
    assert CARD.findall(said) == []
    assert [secret for secret in hidden if secret in said] == []
