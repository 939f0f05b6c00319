"""What an API server would admit, and a cluster would then get wrong."""

import re
from base64 import b64decode

import pytest

from cardhall_cli.cluster_secrets import complete
from cardhall_log import PARTITIONS, leases
from cardhall_runtime.auth.keys import KeyList
from cardhall_runtime.auth.service_keys import service_keys
from cardhall_runtime.serving import server
from cardhall_scoring.settings import ScoringSettings
from cardhall_tooling.services import SERVICE_NAMES
from tests.deploy.manifests import OVERLAYS, ROOT, Manifests, port_number
from tests.deploy.policies import OUTSIDE, Peer, allows
from tests.test_docs import fields_of

pytestmark = pytest.mark.kubernetes


@pytest.fixture(scope="module", params=OVERLAYS)
def manifests(request):
    return Manifests(request.param)


@pytest.fixture(scope="module")
def production():
    return Manifests("production")


def test_every_variable_is_a_setting_of_a_service_that_gets_it(manifests):
    known = {service: set(fields_of(service)) for service in SERVICE_NAMES}

    assert set(manifests.generated("cardhall-settings")) <= set().union(*known.values())
    for service in SERVICE_NAMES:
        own = {each["name"] for each in manifests.container(service)["env"]}
        assert {name for name in own if name.startswith("CARDHALL_")} <= known[service]
        assert manifests.pod(service)["enableServiceLinks"] is False


def test_each_pod_gets_only_its_own_secrets(manifests):
    def held_by(component):
        named = secrets_named_in(manifests.pod(component))
        return {re.sub(r"^cardhall-|-\w{10}$", "", name) for name in named if "-tls" not in name}

    # In production the database's Secret also has its authority, which a volume takes alone.
    authority = set() if manifests.by_name("Secret") else {"database"}
    assert held_by("gateway") == {"gateway"}
    assert held_by("lobby") == {"lobby", "token-keys"} | authority
    assert held_by("scoring") == {"scoring", "token-keys"} | authority
    assert held_by("table") == {"table", "token-keys", "seal-keys"}


def test_devs_service_keys_come_from_its_token_keys():
    found = Manifests("dev").by_name("Secret").items()
    data = {name.split("-")[1]: secret["data"] for name, secret in found}
    root = KeyList.parse(b64decode(data["staff"]["keys"]).decode())

    for name in SERVICE_NAMES:
        assert b64decode(data[name]["service-keys"]).decode() == service_keys(root, name)


def test_a_table_servers_grace_covers_its_longest_handover(manifests):
    pause_s = manifests.container("table")["lifecycle"]["preStop"]["sleep"]["seconds"]
    last_step_s = 2 * leases._STORE_TIMEOUT_S + leases._LOST_TIMEOUT_S
    leaving_s = leases._PACED_LEAVE_LIMIT_S + 2 * last_step_s + leases._LEAVE_TIMEOUT_S

    grace_s = manifests.pod("table")["terminationGracePeriodSeconds"]

    assert grace_s > pause_s + leaving_s + server._STOP_GRACE_S


def test_every_container_has_requests_and_limits(manifests):
    for pod in map(manifests.pod, manifests.workloads):
        for container in pod["containers"] + pod.get("initContainers", []):
            sizes = {kind: set(each) for kind, each in container["resources"].items()}
            assert sizes == {"requests": {"cpu", "memory"}, "limits": {"cpu", "memory"}}


def test_each_service_and_budget_selects_the_workload_of_its_name(manifests):
    budgets = manifests.by_name("PodDisruptionBudget")

    assert set(budgets) == {f"cardhall-{name}" for name in (*SERVICE_NAMES, "nats")}
    for name, budget in budgets.items():
        assert manifests.selected_by(budget["spec"]["selector"]) == {name.removeprefix("cardhall-")}
    for name, service in manifests.by_name("Service").items():
        selector = {"matchLabels": service["spec"]["selector"]}
        assert manifests.selected_by(selector) == {name.removeprefix("cardhall-")}


def test_the_ingress_leads_to_the_gateway_from_outside(manifests):
    (ingress,) = manifests.by_name("Ingress").values()
    (rule,) = ingress["spec"]["rules"]
    (path,) = rule["http"]["paths"]
    backend = path["backend"]["service"]
    (port,) = manifests.by_name("Service")[backend["name"]]["spec"]["ports"]
    target = port_number(manifests.container("gateway"), port["targetPort"])

    assert (backend["name"], backend["port"]["name"]) == ("cardhall-gateway", port["name"])
    assert allows(manifests, OUTSIDE, "gateway", target)


def test_every_pod_can_look_up_names(manifests):
    for component in manifests.workloads:
        for resolver in (Peer("kube-system", {"k8s-app": "kube-dns"}), OUTSIDE):
            assert allows(manifests, component, resolver, 53, "UDP")
            assert allows(manifests, component, resolver, 53, "TCP")


def test_other_namespaces_reach_only_what_is_meant_for_them(manifests):
    ports = [
        (component, port["containerPort"])
        for component in manifests.workloads
        for port in manifests.container(component).get("ports", [])
    ]

    def reach(peer):
        return {each for each in ports if allows(manifests, peer, *each)} - {("gateway", 7403)}

    assert reach(Peer("shop", {"app.kubernetes.io/name": "cardhall"})) == set()
    assert reach(Peer("monitoring", {})) == {(name, 9100) for name in SERVICE_NAMES}
    assert reach(Peer("shop", {"cardhall-client": "true"})) == {
        ("lobby", 7400),
        ("table", 7401),
        ("scoring", 7402),
    }


@pytest.mark.parametrize(
    ("overlay", "nats", "database"),
    [
        ("dev", "nats", "postgres"),
        ("production", "nats", OUTSIDE),
        ("outside-nats", OUTSIDE, OUTSIDE),
    ],
)
def test_only_those_who_use_a_store_can_reach_it(overlay, nats, database):
    manifests, ours = Manifests(overlay), (*SERVICE_NAMES, "staff")

    def reaching(target, port):
        return {name for name in ours if allows(manifests, name, target, port)}

    assert ("nats" in manifests.workloads) == (nats == "nats")
    assert reaching(nats, 4222) == {"table", "scoring"}
    assert reaching(nats, 6222) == reaching(nats, 8222) == set()
    assert reaching(database, 5432) == {"lobby", "scoring", "staff"}


def test_staff_reach_every_service_and_nothing_reaches_them(manifests):
    for port, service in enumerate(("lobby", "table", "scoring", "gateway"), 7400):
        assert allows(manifests, "staff", service, port)
        for peer in (*SERVICE_NAMES, OUTSIDE, Peer("shop", {"cardhall-client": "true"})):
            assert not allows(manifests, peer, "staff", port)


def secrets_named_in(part):
    if isinstance(part, list):
        for each in part:
            yield from secrets_named_in(each)
    elif isinstance(part, dict):
        for key, value in part.items():
            if key == "secretName":
                yield value
            elif key in ("secret", "secretRef", "secretKeyRef") and "name" in value:
                yield value["name"]
            else:
                yield from secrets_named_in(value)


def test_production_holds_no_secret_and_the_manual_lists_each_that_it_needs(production):
    needed = set(secrets_named_in(production.objects))
    page = (ROOT / "docs/kubernetes.md").read_text().partition("### Secrets")[2].partition("\n#")[0]

    rows = re.findall(r"^\|([^|]+)", page, re.MULTILINE)
    made = complete({}, "postgresql://owner:hush@db/hall?sslmode=verify-full", "PEM")

    assert production.by_name("Secret") == {}
    assert needed == set(re.findall(r"`(cardhall-[a-z-]+)`", " ".join(rows)))
    assert {name for name in needed if "-tls" not in name} == {*made, "cardhall-token-keys"}


def test_production_has_a_recent_nats_in_each_of_three_zones(production):
    (spread,) = production.pod("nats")["topologySpreadConstraints"]
    version = re.fullmatch(r"nats:(\d+)\.(\d+)\.\d+-alpine", production.container("nats")["image"])

    assert tuple(map(int, version.groups())) >= (2, 15)
    assert production.least_replicas("nats") == spread["minDomains"] == 3
    assert production.selected_by(spread["labelSelector"]) == {"nats"}
    assert spread["topologyKey"] == "topology.kubernetes.io/zone"
    assert (spread["whenUnsatisfiable"], spread["maxSkew"]) == ("DoNotSchedule", 1)


def test_nats_meets_its_own_limit_before_its_volume_is_full(manifests):
    config = manifests.generated("cardhall-nats-config")["nats.conf"]
    (claim,) = manifests.workloads["nats"]["spec"]["volumeClaimTemplates"]
    volume_gib = int(claim["spec"]["resources"]["requests"]["storage"].removesuffix("Gi"))

    assert int(re.search(r"max_file_store: (\d+)GB", config)[1]) <= 0.8 * volume_gib


def test_production_scales_each_service_no_further_than_its_work_divides(production):
    scalers = production.by_name("HorizontalPodAutoscaler").values()
    most = {each["spec"]["scaleTargetRef"]["name"]: each["spec"]["maxReplicas"] for each in scalers}

    assert most["cardhall-table"] <= PARTITIONS
    assert most["cardhall-scoring"] <= ScoringSettings.model_fields["log_streams"].default
    for service in SERVICE_NAMES:
        assert "replicas" not in production.workloads[service]["spec"]
        assert production.least_replicas(service) > 1
