"""Each overlay's workloads, run as containers of the built image, make a hall that works.

The tests share one hall for each overlay, and the last of them take it apart.
"""

import asyncio
import json
import os
import re
from importlib.metadata import distributions

import aiohttp
import pytest
import pytest_asyncio
from packaging.utils import canonicalize_name

from cardhall.v1.view_pb2 import END_REASON_COMPLETED
from cardhall_rpc.errors import HallError
from cardhall_tooling.services import SERVICE_NAMES
from tests.deploy.deployment import deployed
from tests.deploy.manifests import OVERLAYS, ROOT
from tests.deploy.policies import OUTSIDE, allows
from tests.support.cluster import report_of
from tests.support.halls import play_out, profile, seated_guests
from tests.support.sockets import connect
from tests.test_lock import PINS

pytestmark = [
    pytest.mark.kubernetes,
    pytest.mark.timeout(600),
    pytest.mark.asyncio(loop_scope="module"),
]


@pytest_asyncio.fixture(scope="module", loop_scope="module", params=OVERLAYS)
async def hall(request, image, tmp_path_factory):
    async with deployed(request.param, image, tmp_path_factory.mktemp(request.param)) as hall:
        yield hall


async def test_the_image_holds_locked_versions_and_no_tools(image):
    (packages,) = image.root.glob("opt/cardhall/lib/*/site-packages")
    found = {canonicalize_name(d.name): d.version for d in distributions(path=[str(packages)])}
    locked = {pin.name: str(pin.specifier).removeprefix("==") for pin in PINS}

    assert found.pop("cardhall")
    assert found.items() < locked.items()
    assert not found.keys() & {"pytest", "mypy", "grpcio-tools", "hatchling", "uv"}
    assert not list(packages.glob("*cardhall*.pth"))
    assert list(packages.glob("cardhall_table/__pycache__/main.*.pyc"))


async def test_services_run_as_the_images_user_with_no_privilege_and_no_root_to_write(hall):
    for service in SERVICE_NAMES:
        pod = hall.cluster.pods_of(service)[0]
        status = dict(re.findall(r"(\w+):\t(\w+)", pod.file("/proc/1/status").read_text()))

        assert f"{status['Uid']}:{status['Gid']}" == pod.image.user == "10001:10001"
        assert (int(status["CapBnd"], 16), status["NoNewPrivs"], status["Seccomp"]) == (0, "1", "2")
        assert os.statvfs(pod.file("/")).f_flag & os.ST_RDONLY


async def test_every_pod_passes_its_probes_once_the_database_is_migrated(hall):
    for pod in hall.cluster.pods:
        for probe in pod.probes:
            await pod.until(probe)
    said = re.findall(r"^(\w+): migrated", hall.pod("staff").output, re.MULTILINE)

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
        for port in pod.container.get("ports", [])
    }
    calls = [(pod.component, *owners[far]) for pod in hall.cluster.pods for far in pod.dialled()]
    if not hall.is_dev:  # These connections last only for a fetch.
        calls += [(service, OUTSIDE, 443) for service in SERVICE_NAMES]
    return calls


async def test_the_manuals_admin_command_works_in_the_staffs_pod(hall):
    page = (ROOT / "docs/kubernetes.md").read_text()
    command = re.search(r"exec deploy/cardhall-staff -- (cardhall admin \w+)", page)[1]

    status = json.loads(await hall.pod("staff").exec(*command.split(), "--json"))

    assert status["services"] == dict.fromkeys(SERVICE_NAMES, "ready")


async def test_without_nats_table_servers_and_gateways_are_unready_and_alive(hall):
    await asyncio.gather(*(pod.delete() for pod in hall.cluster.pods_of("nats")))

    for pod in (hall.cluster.pods_of("table")[0], *hall.cluster.pods_of("gateway")):
        await pod.until("readiness", passes=False)
        assert pod.passes("liveness")
        assert await metric(pod, "cardhall_ready") == 0


async def test_every_service_stops_cleanly_having_written_no_file(hall):
    pods = [hall.cluster.pods_of(service)[0] for service in SERVICE_NAMES]

    assert [file for pod in pods for file in pod.file("/tmp").iterdir()] == []
    assert await asyncio.gather(*(pod.delete() for pod in pods)) == [0] * len(pods)
