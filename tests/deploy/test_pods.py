"""Each overlay's workloads, run from the wheel as local processes, make a hall that works.

The tests share one hall for each overlay, and the last of them take it apart.
"""

import asyncio
import json
import os
import re
import ssl
from contextlib import AsyncExitStack
from importlib.metadata import distributions
from pathlib import Path
from urllib.parse import urlsplit

import aiohttp
import asyncpg
import pytest
import pytest_asyncio
from packaging.utils import canonicalize_name

from cardhall.v1.view_pb2 import END_REASON_COMPLETED
from cardhall_client import Client
from cardhall_local.ports import HOST
from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.keys import KeyList
from cardhall_tooling.services import SERVICE_NAMES
from tests.deploy.image import Image, instruction
from tests.deploy.manifests import OVERLAYS, ROOT, Manifests
from tests.deploy.pods import Cluster
from tests.deploy.policies import OUTSIDE, allows
from tests.support.certificates import Authority
from tests.support.cluster import report_of
from tests.support.halls import play_out, profile, seated_guests
from tests.support.issuer import Jwks, Signer
from tests.support.postgres import PostgresServer
from tests.support.sockets import connect
from tests.test_lock import PINS

pytestmark = [
    pytest.mark.kubernetes,
    pytest.mark.timeout(600),
    pytest.mark.asyncio(loop_scope="module"),
]

SIGNER = Signer()


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    return Image(tmp_path_factory.mktemp("image"))


class Deployment:
    """A running overlay, and the outside world that it needs."""

    def __init__(self, overlay, cluster):
        self.is_dev = overlay == "dev"
        self.cluster, self.manifests = cluster, cluster.manifests
        self.settings = self.manifests.generated("cardhall-settings")
        self.ca_file = ""
        self.stand_ins = {}
        """For each local server that is no pod, whom and what port it stands for."""

    def client(self):
        names = (
            self.settings[f"CARDHALL_{each}_ADDRESS"] for each in ("LOBBY", "TABLE", "SCORING")
        )
        return Client(*(self.cluster.addresses[name] for name in names), ca_file=self.ca_file)

    async def new_player(self, client, name):
        if self.is_dev:
            return await client.guest(name)
        issuer = self.settings["CARDHALL_ISSUER"]
        host = urlsplit(issuer).netloc
        issuer = issuer.replace(host, self.cluster.addresses[host])
        token = SIGNER.token(name, iss=issuer, aud=self.settings["CARDHALL_ISSUER_AUDIENCE"])
        return client.player(token)


async def supply_dev(hall, postgres_url):
    env = {each["name"]: each.get("value") for each in hall.manifests.container("postgres")["env"]}
    await run_sql(
        postgres_url,
        f"CREATE USER {env['POSTGRES_USER']}",
        f"CREATE DATABASE {env['POSTGRES_DB']} OWNER {env['POSTGRES_USER']}",
    )
    (port,) = hall.manifests.by_name("Service")["cardhall-postgres"]["spec"]["ports"]
    address = urlsplit(postgres_url).netloc.partition("@")[2]
    hall.cluster.addresses[f"cardhall-postgres:{port['port']}"] = address
    hall.stand_ins[address] = "postgres", port["port"]


async def supply_production(hall, postgres_url, folder, stack):
    """Make the Secrets as the manual describes them, each certificate from another authority."""
    cluster = hall.cluster
    grpc, nats, database, public = (Authority(folder) for _ in range(4))
    hall.ca_file = grpc.file

    def tls_secret(authority, hosts):
        pair = authority.certify(*hosts)
        files = {"tls.crt": pair.cert_file, "tls.key": pair.key_file, "ca.crt": authority.file}
        return {key: file.read_text() for key, file in files.items()}

    # The second table server's address is in no certificate, as no pod's would be.
    services = [cluster.pods_of(name)[0].ip for name in ("lobby", "table", "scoring")]
    cluster.secrets |= {
        "cardhall-token-keys": {"keys": KeyList.generate().reveal()},
        "cardhall-seal-keys": {"keys": KeyList.generate().reveal()},
        "cardhall-nats-token": {"token": f"12e4{os.urandom(30).hex()}"},
        "cardhall-grpc-tls": tls_secret(grpc, services),
        "cardhall-nats-tls": tls_secret(nats, [pod.ip for pod in cluster.pods_of("nats")]),
        "cardhall-database": {
            "url": f"{postgres_url}?sslmode=verify-full",
            "ca.crt": database.file.read_text(),
        },
    }
    await turn_on_tls(postgres_url, database.certify(HOST))
    hall.stand_ins[urlsplit(postgres_url).netloc.partition("@")[2]] = OUTSIDE, 5432

    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(*public.certify(HOST))
    jwks = await stack.enter_async_context(Jwks(SIGNER).serving(tls))
    issuer, address = urlsplit(hall.settings["CARDHALL_ISSUER_JWKS_URL"]), urlsplit(jwks.url).netloc
    cluster.addresses[issuer.netloc] = address
    cluster.system_env["SSL_CERT_FILE"] = str(public.file)
    hall.stand_ins[address] = OUTSIDE, issuer.port or 443


async def run_sql(url, *statements):
    connection = await asyncpg.connect(url)
    try:
        return [await connection.fetchval(statement) for statement in statements]
    finally:
        await connection.close()


async def turn_on_tls(url, pair):
    data = Path(*await run_sql(url, "SHOW data_directory"))
    for name, source in zip(("server.crt", "server.key"), pair, strict=True):
        (data / name).touch(mode=0o600)
        (data / name).write_bytes(source.read_bytes())
        os.chown(data / name, data.stat().st_uid, data.stat().st_gid)
    await run_sql(url, "ALTER SYSTEM SET ssl = on", "SELECT pg_reload_conf()")


@pytest_asyncio.fixture(scope="module", loop_scope="module", params=OVERLAYS)
async def hall(request, image, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    hall = Deployment(request.param, Cluster(Manifests(request.param), image, folder))
    async with AsyncExitStack() as stack:
        postgres_url = stack.enter_context(PostgresServer()).new_database()
        if hall.is_dev:
            await supply_dev(hall, postgres_url)
        else:
            await supply_production(hall, postgres_url, folder, stack)
        await stack.enter_async_context(hall.cluster.running())
        yield hall


async def test_the_image_holds_locked_versions_and_no_tools(image):
    (packages,) = image.environment.glob("lib/*/site-packages")
    found = {canonicalize_name(d.name): d.version for d in distributions(path=[str(packages)])}
    locked = {pin.name: str(pin.specifier).removeprefix("==") for pin in PINS}

    assert found.pop("cardhall")
    assert found.items() < locked.items()
    assert not found.keys() & {"pytest", "mypy", "grpcio-tools", "hatchling", "uv"}
    assert not list(packages.glob("*cardhall*.pth"))
    assert list(packages.glob("cardhall_table/__pycache__/main.*.pyc"))


async def test_pods_run_as_the_images_user(hall):
    for service in SERVICE_NAMES:
        context = hall.manifests.pod(service)["securityContext"]
        assert f"{context['runAsUser']}:{context['runAsGroup']}" == instruction("USER")


async def test_every_pod_passes_its_probes_once_the_database_is_migrated(hall):
    for pod in hall.cluster.pods:
        for probe in ("startup", "liveness", "readiness"):
            await pod.until(probe)
    migrators = hall.cluster.pods_of("lobby") + hall.cluster.pods_of("scoring")
    said = re.findall(r"^(\w+): migrated", "".join(pod.output for pod in migrators), re.MULTILINE)

    assert sorted(said) == ["lobby", "scoring"]


async def test_every_nats_node_syncs_and_is_no_older_than_the_release_pinned(hall):
    def release_line(text):
        return tuple(map(int, re.search(r"(\d+)\.(\d+)\.\d+", text).groups()))

    pinned = release_line(hall.manifests.container("nats")["image"])
    for pod in hall.cluster.pods_of("nats"):
        assert (await report_of(pod.address("monitor")))["config"]["sync_always"]
        assert release_line(pod.output.partition("Version:")[2]) >= pinned


async def test_only_dev_has_guests_and_they_play_for_chips_in_its_pools(hall):
    async with hall.client() as client:
        if not hall.is_dev:
            with pytest.raises(HallError, match="guest"):
                await client.guest()
            return
        guests, tables = await seated_guests(client, 3, "short-100")
        await asyncio.gather(*map(play_out, tables))
        stored = await guests[0].result(tables[0].id)

        assert sum(payout.paid for payout in stored.payouts) == 300
        assert sum([(await profile(guest)).balance for guest in guests]) == 30_000


async def test_a_browser_plays_a_match_through_the_gateway(hall):
    (gateway,) = hall.cluster.pods_of("gateway")
    (host,) = [
        rule["host"] for rule in hall.manifests.by_name("Ingress")["cardhall"]["spec"]["rules"]
    ]
    forwarded = {"Host": host, "Origin": f"https://{host}", "X-Forwarded-For": "192.0.2.1"}
    async with (
        aiohttp.ClientSession() as http,
        http.get(f"http://{gateway.address('http')}") as page,
    ):
        assert (page.status, page.content_type) == (200, "text/html")
    async with hall.client() as client:
        player = await hall.new_player(client, "ann")
        async with connect(gateway.address("http"), player.token, headers=forwarded) as socket:
            options = {"rounds": "1", "tricks": "1"}
            table_id, watch = await socket.sit("oh_hell", seats=3, bots=2, options=options)
            last = await socket.play_out(watch)

        assert last.table.ending.reason == END_REASON_COMPLETED
        assert len((await player.result(table_id)).rounds) == 1


async def metric(pod, name):
    url = f"http://{pod.address('metrics')}/metrics"
    async with aiohttp.ClientSession() as http, http.get(url) as answer:
        return float(re.search(rf"^{name} (\S+)$", await answer.text(), re.MULTILINE)[1])


async def test_tables_outlive_their_pod_and_the_policies_allow_every_connection(hall):
    cluster = hall.cluster
    staying, leaving = cluster.pods_of("table")
    (gateway,) = cluster.pods_of("gateway")
    async with hall.client() as client:
        player, tables = await hall.new_player(client, "bea"), []
        while not (
            await metric(staying, "cardhall_table_tables")
            and await metric(leaving, "cardhall_table_tables")
        ):
            tables.append(await player.create_table("memory", seats=1, options={"grid": "2x2"}))
        async with connect(gateway.address("http"), player.token) as socket:
            for table in tables:
                await socket.call(get_view={"table_id": table.id})
            await socket.call(get_players={})
        calls = calls_between(hall)

        assert await leaving.delete() == 0
        await asyncio.gather(*map(play_out, tables))

        for table in tables:
            assert (await player.result(table.id)).result.ending.reason == END_REASON_COMPLETED
    assert await metric(staying, "cardhall_table_adoptions_total") > 0
    assert {call[:2] for call in calls if type(call[1]) is str} >= {
        ("table", "table"),
        ("gateway", "table"),
        ("gateway", "lobby"),
        ("gateway", "scoring"),
        ("lobby", "table"),
        ("scoring", "nats"),
    }
    assert [call for call in calls if not allows(hall.manifests, *call)] == []


def calls_between(hall):
    """Who has dialled whom, and on what port, as the policies would see it."""
    owners = hall.stand_ins | {
        pod.address(port["name"]): (pod.component, port["containerPort"])
        for pod in hall.cluster.pods
        for port in pod.container["ports"]
    }
    calls = [(pod.component, *owners[far]) for pod in hall.cluster.pods for far in pod.dialled()]
    if not hall.is_dev:  # These connections last only for a fetch.
        calls += [(service, OUTSIDE, 443) for service in SERVICE_NAMES]
    return calls


async def test_the_manuals_admin_command_works_in_a_gateways_pod(hall):
    (gateway,) = hall.cluster.pods_of("gateway")
    page = (ROOT / "docs/kubernetes.md").read_text()
    command = re.search(r"exec deploy/cardhall-gateway -- (cardhall admin \w+)", page)[1]

    assert json.loads(await gateway.exec(*command.split(), "--json"))


async def test_without_nats_table_servers_and_gateways_are_unready_and_alive(hall):
    await asyncio.gather(*(pod.delete() for pod in hall.cluster.pods_of("nats")))

    for pod in (hall.cluster.pods_of("table")[0], *hall.cluster.pods_of("gateway")):
        await pod.until("readiness", passes=False)
        assert pod.passes("liveness")
        assert await metric(pod, "cardhall_ready") == 0


async def test_every_service_stops_cleanly_having_written_no_file(hall):
    pods = [hall.cluster.pods_of(service)[0] for service in SERVICE_NAMES]

    assert await asyncio.gather(*(pod.delete() for pod in pods)) == [0] * len(pods)
    assert [file for pod in hall.cluster.pods for file in pod.root.iterdir()] == []
