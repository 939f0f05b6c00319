"""Takes all that a pod is given, and tries with it what that pod must not be able to do.

No network policy is in force here, so each refusal is a server's own. The tests share a new hall,
except for one in the middle of its upgrade from 0.1.0, and one on an outside NATS.
"""

import asyncio
import json
import re
import ssl
import time
from contextlib import asynccontextmanager

import asyncpg
import grpc
import jwt
import nats
import pytest
import pytest_asyncio

from cardhall.v1.game_pb2 import Move
from cardhall.v1.table_pb2 import ActRequest, GetViewRequest, LinkCall, LinkRequest
from cardhall.v1.table_pb2_grpc import TableServiceStub
from cardhall.v1.view_pb2 import END_REASON_COMPLETED
from cardhall_domain.games import installed_games
from cardhall_domain.table import Phase
from cardhall_log import connect as connect_log
from cardhall_rpc.channels import bearer, open_channel
from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.keys import KeyList
from cardhall_runtime.auth.needs import NEEDS
from cardhall_runtime.auth.service_keys import SIGNERS, ServiceKeys
from cardhall_runtime.auth.tokens import Role, Tokens
from cardhall_tooling.services import SERVICE_NAMES
from cardhall_wire import CannotRead, Keyring, Replayer
from tests.deploy.deployment import deployed
from tests.security.test_access import ANYONE, METHODS, ROWS, reason_for
from tests.support.halls import play_out, profile
from tests.support.postgres import run_sql
from tests.support.sockets import connect

pytestmark = [
    pytest.mark.kubernetes,
    pytest.mark.timeout(600),
    pytest.mark.asyncio(loop_scope="module"),
]

SHORT = {"seats": 3, "bots": 2, "options": {"rounds": "1", "tricks": "3"}}
JOURNALS = ("grants", "erasures", "accounts")
STREAMS = ("KV_cardhall", *(f"cardhall_{x}" for x in ("log_0", "live", "operations", *JOURNALS)))


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def hall(image, tmp_path_factory):
    async with deployed("production", image, tmp_path_factory.mktemp("new")) as hall:
        yield hall


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def table(hall):
    """Ann's, in mid-round. She came by gRPC, so no gateway has seen her token."""
    async with hall.client() as client:
        ann = await hall.new_player(client, "ann")
        table = await ann.create_table("oh_hell", **SHORT)
        await table.until(lambda view: view.choices)
        yield table


def all_given_to(pod):
    """Each of its variables, and each file in a volume that it did not write itself."""
    mounts = [x["mountPath"] for x in pod.container["volumeMounts"] if x.get("readOnly")]
    files = [file.read_text() for path in mounts for file in pod.file(path).iterdir()]
    return "\n".join([*pod.env.values(), *files])


def claims(subject, role):
    now = int(time.time())
    own = {"iss": "cardhall", "aud": "cardhall", "iat": now, "exp": now + 600}
    return own | {"sub": subject, "role": role}


def keys_of(pod):
    return ServiceKeys(KeyList.parse(pod.env["CARDHALL_SERVICE_KEYS"]))


def own_token(pod):
    name, key = keys_of(pod).signing
    return jwt.encode(claims(pod.component, "service"), key, "ES256", {"kid": name.kid})


def forgeries(pod, subject, role):
    """Signed with its key under each signer's name, and with its bytes as if they were the root."""
    keys = keys_of(pod)
    (key_id, _), key = keys.signing
    whole = KeyList.parse(keys.reveal())[key_id]
    ways = [("ES256", key), ("HS256", keys.secrets[key_id]), ("HS256", whole), ("none", None)]
    return [
        jwt.encode(claims(subject, role), secret, algorithm, {"kid": kid})
        for algorithm, secret in ways
        for kid in (key_id, *(f"{key_id}/{signer}" for signer in SIGNERS))
    ]


def channel_to(hall, service):
    address = hall.cluster.addresses[hall.settings[f"CARDHALL_{service.upper()}_ADDRESS"]]
    return open_channel(address, hall.ca_file.read_bytes())


async def refusal_of(call):
    with pytest.raises(grpc.aio.AioRpcError) as raised:
        await call
    return HallError.from_rpc(raised.value).reason


async def staff(hall, *arguments):
    return json.loads(await hall.pod("staff").exec("cardhall", *arguments, "--json"))


def nats_authority(hall):
    pod = hall.pod("table")
    return pod.file(pod.env["CARDHALL_NATS_CA_FILE"])


def nats_login(pod):
    return {"user": pod.env["CARDHALL_NATS_USER"], "password": pod.env["CARDHALL_NATS_PASSWORD"]}


@asynccontextmanager
async def nats_client(hall, **login):
    """Its `forbids` says whether NATS refuses a publication or a subscription."""
    errors = []

    async def note(error):
        errors.append(str(error))

    async def forbids(attempt):
        errors.clear()
        await attempt
        await client.flush(timeout=60)
        await client.flush(timeout=60)  # The first ping can overtake what is still buffered.
        return any("permissions violation" in error for error in errors)

    client = await nats.connect(
        f"tls://{hall.pod('nats').address('client')}",
        tls=ssl.create_default_context(cafile=nats_authority(hall)),
        tls_hostname=re.search(r"//([^:]+)", hall.pod("table").env["CARDHALL_NATS_URL"])[1],
        allow_reconnect=False,
        connect_timeout=60,
        error_cb=note,
        **login,
    )
    client.forbids = forbids
    try:
        yield client
    finally:
        await client.close()


async def sql_as(pod, *statements):
    trust = ssl.create_default_context(cafile=pod.file(pod.env["PGSSLROOTCERT"]))
    return await run_sql(pod.env["CARDHALL_DATABASE_URL"], *statements, ssl=trust)


async def test_every_service_and_staff_do_their_jobs_without_a_refusal(hall):
    async with hall.client() as client:
        names = "bea", "cy", "di"
        players = [await hall.new_player(client, name) for name in names]
        await asyncio.gather(*(staff(hall, "admin", "grant", f"id:{x}", "500") for x in names))
        options = {"rounds": "1", "tricks": "1"}
        first = await players[0].create_table("oh_hell", seats=3, stake=100, options=options)
        others = [await player.join(invite_code=first.invite_code) for player in players[1:]]
        await asyncio.gather(*map(play_out, [first, *others]))
        result = await players[0].result(first.id)
        assert sum(payout.paid for payout in result.payouts) == 300
        assert sum([(await profile(player)).balance for player in players]) == 1_500
        ended = await players[0].create_table("oh_hell", **SHORT)
        await staff(hall, "admin", "end", ended.id)
    await staff(hall, "admin", "ban", "id:cy", "--for", "1d")
    await staff(hall, "admin", "erase", "id:di")
    await staff(hall, "admin", "audit")
    assert len((await staff(hall, "admin", "rotate-keys", "seal", "add"))["key_ids"]) == 2

    said = "".join(pod.output for pod in hall.cluster.pods)
    refused = set(re.findall(r'(?:Publish|Subscription) Violation.*Subject "(.*?)"', said))
    # Scoring may find a stream missing before a table server has made it.
    assert not [x for x in refused if "STREAM.CREATE" not in x and not x.endswith(".partitions")]
    assert "permission denied" not in said


async def test_no_pod_is_given_a_secret_of_anothers(hall):
    secrets = hall.cluster.secrets
    values = {
        "the root": secrets["cardhall-staff"]["keys"],
        "seal keys": secrets["cardhall-seal-keys"]["keys"],
        "the owner's login": secrets["cardhall-database"]["url"],
        "gRPC's key": secrets["cardhall-grpc-tls"]["tls.key"],
        "NATS's key": secrets["cardhall-nats-tls"]["tls.key"],
    } | {f"{x} {k}": v for x in SERVICE_NAMES for k, v in secrets[f"cardhall-{x}"].items()}

    def held_by(component):
        given = all_given_to(hall.pod(component))
        return {name.removeprefix(f"{component} ") for name in values if values[name] in given}

    assert held_by("gateway") == {"service-keys"}
    assert held_by("lobby") == {"service-keys", "gRPC's key", "database-url"}
    assert held_by("table") == {"service-keys", "gRPC's key", "nats-password", "seal keys"}
    assert held_by("scoring") == {"service-keys", "gRPC's key", "nats-password", "database-url"}
    assert held_by("nats") == {"NATS's key", "table nats-password", "scoring nats-password"}


@pytest.mark.parametrize("service", SERVICE_NAMES)
async def test_no_service_can_forge_a_players_token_or_staffs(hall, table, service):
    other = "table" if service == "lobby" else "lobby"
    request = GetViewRequest(table_id=table.id)
    async with channel_to(hall, "table") as channel:
        look = TableServiceStub(channel).GetView
        for subject, role in [("ann", "player"), ("ann", "operator"), (other, "service")]:
            for token in forgeries(hall.pod(service), subject, role):
                assert await refusal_of(look(request, metadata=bearer(token))) == "TOKEN_INVALID"
        root = KeyList.parse(hall.pod("staff").env["CARDHALL_TOKEN_KEYS"])
        genuine = Tokens(root).mint("ann", Role.PLAYER, 600)
        assert (await look(request, metadata=bearer(genuine))).view.you.choices


async def test_a_services_own_token_opens_only_the_calls_that_it_needs(hall):
    opened = {service: set() for service in SERVICE_NAMES}
    guarded = [method for method in METHODS if ROWS[method.full_name] != ANYONE]
    for target in ("lobby", "table", "scoring"):
        async with channel_to(hall, target) as channel:
            for service in SERVICE_NAMES:
                metadata = bearer(own_token(hall.pod(service)))
                for method in guarded:
                    reason = await reason_for(channel, method, metadata)
                    if reason not in ("ROLE_NOT_ALLOWED", "UNIMPLEMENTED"):
                        opened[service].add(method.name)

    assert opened == NEEDS
    assert opened["gateway"] == {"Link", "WatchOwners", "ReportTroubles"}


async def test_a_gateways_link_neither_shows_nor_plays_a_hand_without_its_players_token(
    hall, table
):
    gateway, at = hall.pod("gateway"), {"table_id": table.id}
    requests = {"get_view": at, "watch": at, "act": ActRequest(**at, move=Move(verb="bid"))}
    callers = [{}, {"token": own_token(gateway)}]
    callers += [{"token": token} for token in forgeries(gateway, "ann", "player")]
    # The lobby and Ann hold watches on links of their own.
    callers += [{"watch_id": number} for number in range(1, 9)]
    cases = [caller | {name: request} for caller in callers for name, request in requests.items()]
    calls = [LinkCall(id=number, **case) for number, case in enumerate(cases, 100)]
    async with channel_to(hall, "table") as channel:
        link, replies = TableServiceStub(channel).Link(metadata=bearer(own_token(gateway))), []
        await link.write(LinkRequest(calls=calls))
        while len(replies) < len(calls):
            batch = await link.read()
            assert not batch.updates
            replies += batch.replies

    assert all(each.failure.reason and not each.you and not each.table for each in replies)


@pytest.mark.parametrize("service", ["gateway", "lobby"])
async def test_nats_lets_in_neither_a_gateway_nor_the_lobby(hall, service):
    env = hall.pod(service).env
    guess = env["CARDHALL_SERVICE_KEYS"]
    logins = [{}, {"token": guess}, {"token": "$(SHARED_TOKEN)"}]
    logins += [{"user": f"cardhall-{name}", "password": guess} for name in SERVICE_NAMES]

    assert not env.keys() & {f"CARDHALL_NATS_{x}" for x in ("TOKEN", "USER", "PASSWORD")}
    for login in logins:
        with pytest.raises(nats.errors.Error, match="Authorization Violation"):
            async with nats_client(hall, **login):
                pass


def api(verb, *streams, then=""):
    return [f"$JS.API.{verb}.{stream}{then}" for stream in streams]


_FOR_NEITHER = [
    *api("STREAM.DELETE", *STREAMS),
    *api("STREAM.UPDATE", *STREAMS),
    *api("STREAM.SNAPSHOT", *STREAMS),
    *api("STREAM.RESTORE", *STREAMS),
    *api("STREAM.MSG.DELETE", *(x for x in STREAMS if x != "cardhall_live")),
    "$JS.API.ACCOUNT.PURGE.$G",
    "$SYS.REQ.SERVER.PING",
]
FORBIDDEN = {
    "table": [
        *api("STREAM.PURGE", *STREAMS),
        *api("STREAM.MSG.GET", *(f"cardhall_{x}" for x in JOURNALS)),
        *api("CONSUMER.CREATE", *(f"cardhall_{x}" for x in JOURNALS), then=".reader"),
        *(f"cardhall.{x}" for x in JOURNALS),
        "$KV.cardhall.roster.scoring",
        "_INBOX.cardhall-scoring.a.1",
    ],
    "scoring": [
        *api("STREAM.PURGE", *(x for x in STREAMS if not x.endswith(("log_0", "grants")))),
        *api("STREAM.CREATE", "copy"),
        *api("STREAM.MSG.DELETE", "cardhall_live"),
        *(f"$KV.cardhall.{key}" for key in ("roster.tables", "clock", "partitions")),
        "cardhall.live.0.table",
        "cardhall.operations",
        "_INBOX.cardhall-table.a.1",
    ],
}


@pytest.mark.parametrize("service", FORBIDDEN)
async def test_nats_refuses_each_user_what_it_does_not_need(hall, service):
    (other,) = FORBIDDEN.keys() - {service}
    async with nats_client(hall, **nats_login(hall.pod(service))) as client:
        for subject in FORBIDDEN[service] + _FOR_NEITHER:
            assert await client.forbids(client.publish(subject, b"{}")), subject
        for subject in (">", "cardhall.>", "$JS.API.>", "_INBOX.>", f"_INBOX.cardhall-{other}.>"):
            assert await client.forbids(client.subscribe(subject)), subject
        assert not await client.forbids(client.subscribe(f"_INBOX.cardhall-{service}.a"))
        assert not await client.forbids(client.publish("$JS.API.STREAM.INFO.cardhall_log_0"))


def log_as(hall, service):
    url, login = f"tls://{hall.pod('nats').address('client')}", nats_login(hall.pod(service))
    return connect_log(url, ca_file=nats_authority(hall), **login)


async def test_scoring_reads_a_live_round_and_cannot_open_its_cards(hall, table):
    async with log_as(hall, "scoring") as log:
        await log.wait_ready()
        records = [entry.data for entry in await log.read_table(table.id)]
    seal = KeyList.parse(hall.pod("table").env["CARDHALL_SEAL_KEYS"])
    own = keys_of(hall.pod("scoring")).secrets

    def phase_reached(keys):
        replayer = Replayer(installed_games(), keys and Keyring(keys))
        return [step for data in records for step in replayer.feed(data)][-1].snapshot.table.phase

    assert phase_reached(seal) is Phase.PLAYING
    assert phase_reached(None) is not Phase.PLAYING
    with pytest.raises(CannotRead, match="not the one that sealed"):
        phase_reached({seal.current_id: own[own.current_id]})


@pytest.mark.parametrize(("service", "other"), [("lobby", "scoring"), ("scoring", "lobby")])
async def test_a_role_uses_its_own_rows_and_nothing_else(hall, service, other):
    pod = hall.pod(service)
    listing = "SELECT array_agg(tablename) FROM pg_tables WHERE schemaname = 'public'"
    (tables,) = await sql_as(pod, listing)
    own, others = ([x for x in tables if x.startswith(name)] for name in (service, other))
    forbidden = [
        *(f"{verb} FROM {name}" for name in others for verb in ("SELECT *", "DELETE")),
        f"INSERT INTO {other}_tables DEFAULT VALUES",
        f"DELETE FROM {service}_version",
        f"TRUNCATE {service}_tables",
        f"DROP TABLE {service}_tables",
        "CREATE FUNCTION lower(varchar) RETURNS text LANGUAGE sql RETURN ''",
        "CREATE SCHEMA hall",
        "CREATE ROLE accomplice",
        f"SET ROLE hall_{other}",
        "SET ROLE hall",
    ]

    assert "scoring_archive" in tables and sorted(own + others) == sorted(tables)
    assert any(await sql_as(pod, *(f"SELECT count(*) FROM {name}" for name in own)))
    for statement in forbidden:
        with pytest.raises(asyncpg.InsufficientPrivilegeError):
            await sql_as(pod, statement)


@pytest.mark.parametrize("service", ["gateway", "table"])
async def test_postgres_lets_in_neither_a_gateway_nor_a_table_server(hall, service):
    pod, url = hall.pod(service), hall.cluster.secrets["cardhall-database"]["url"].partition("?")[0]

    assert "postgres" not in all_given_to(pod)
    for user in ("hall", "hall_lobby", "hall_scoring"):
        with pytest.raises(asyncpg.InvalidPasswordError):
            await run_sql(url, user=user, password=pod.env["CARDHALL_SERVICE_KEYS"])


async def play_through_the_gateway(hall, token):
    async with connect(hall.pod("gateway").address("http"), token) as socket:
        _, watch = await socket.sit("oh_hell", **SHORT)
        return (await socket.play_out(watch)).table.ending.reason


async def test_in_an_upgrade_old_logins_work_and_the_gateway_has_none_of_them(image, tmp_path):
    root, token = KeyList.generate(), "12e4abcd"
    old = {
        "cardhall-token-keys": {"keys": root.reveal()},
        "cardhall-seal-keys": {"keys": KeyList.generate().reveal()},
        "cardhall-nats-token": {"token": token},
    }
    kid = root.current_id
    shared = jwt.encode(claims("ann", "player"), root[kid], "HS256", {"kid": kid})
    async with deployed("production", image, tmp_path, old) as hall:
        given = all_given_to(hall.pod("gateway"))
        assert root.reveal() not in given and token not in given
        assert await play_through_the_gateway(hall, shared) == END_REASON_COMPLETED
        async with nats_client(hall, token=token) as client:
            answer = await client.request("$JS.API.STREAM.INFO.cardhall_log_0", timeout=60)
        assert "state" in json.loads(answer.data)


async def test_a_hall_plays_on_an_outside_nats_with_the_manuals_account(image, tmp_path):
    async with deployed("outside-nats", image, tmp_path) as hall, hall.client() as client:
        ann = await hall.new_player(client, "ann")
        table = await ann.create_table("oh_hell", **SHORT)
        await play_out(table)

        assert (await ann.result(table.id)).result.ending.reason == END_REASON_COMPLETED
        assert (await staff(hall, "admin", "status"))["problems"] == []
