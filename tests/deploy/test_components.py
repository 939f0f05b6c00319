"""The optional components, added to production as the manual says, fit what they attach to."""

import re
import shutil
from urllib.parse import urlsplit

import pytest
import yaml

from cardhall_tooling.services import SERVICE_NAMES
from tests.deploy.manifests import ROOT, Manifests, port_number
from tests.deploy.policies import OUTSIDE, Peer, allows

pytestmark = pytest.mark.kubernetes


@pytest.fixture(scope="module")
def overlays(tmp_path_factory):
    copy = shutil.copytree(ROOT / "deploy/k8s", tmp_path_factory.mktemp("components") / "k8s")
    page = (ROOT / "docs/kubernetes.md").read_text()
    (lines,) = re.findall(r"```yaml\n(components:.*?)```", page, re.DOTALL)
    named = [path.rpartition("/")[2] for path in yaml.safe_load(lines)["components"]]
    assert sorted(named) == sorted(each.name for each in (copy / "components").iterdir())
    with (copy / "overlays/production/kustomization.yaml").open("a") as kustomization:
        kustomization.write(lines)
    return copy / "overlays"


@pytest.fixture
def hall(overlays):
    return Manifests(overlays / "production")


def specs(manifests, kind):
    return {name: each["spec"] for name, each in manifests.by_name(kind).items()}


def certificates(manifests):
    """By the name of the Secret that each makes."""
    return {spec["secretName"]: spec for spec in specs(manifests, "Certificate").values()}


def test_every_object_goes_into_the_halls_namespace(hall):
    found = {each["metadata"].get("namespace") for each in hall.objects if "spec" in each}

    assert found == {hall.namespace}


def test_cert_manager_makes_every_tls_secret_that_is_used(hall):
    used = set(re.findall(r"cardhall-\w+-tls", Manifests("production").as_yaml()))

    assert {name for name, spec in certificates(hall).items() if not spec.get("isCA")} == used


def test_the_certificates_name_every_host_that_is_dialled(hall):
    settings = hall.generated("cardhall-settings")
    names = {secret: set(spec.get("dnsNames", [])) for secret, spec in certificates(hall).items()}
    services = {
        settings[f"CARDHALL_{each}_ADDRESS"].partition(":")[0]
        for each in ("LOBBY", "TABLE", "SCORING")
    }
    nodes = {urlsplit(url).hostname for url in settings["CARDHALL_NATS_URL"].split(",")}
    routes = re.findall(r"nats://([\w.-]+)", hall.generated("cardhall-nats-config")["nats.conf"])
    (public,) = specs(hall, "Ingress")["cardhall"]["tls"]

    assert names["cardhall-grpc-tls"] == services | {f"{x}.{hall.namespace}.svc" for x in services}
    assert names["cardhall-nats-tls"] == nodes == set(routes)
    assert names[public["secretName"]] == set(public["hosts"])


def test_only_nats_nodes_have_a_certificate_that_lets_them_join_nats(hall):
    made, issuers = certificates(hall), specs(hall, "Issuer")
    certified_by = {}
    for secret, spec in made.items():
        if spec["issuerRef"]["kind"] == "Issuer" and not spec.get("isCA"):
            authority = issuers[spec["issuerRef"]["name"]]["ca"]["secretName"]
            assert "selfSigned" in issuers[made[authority]["issuerRef"]["name"]]
            certified_by.setdefault(authority, []).append(secret)

    assert sorted(certified_by.values()) == [["cardhall-grpc-tls"], ["cardhall-nats-tls"]]
    assert {"server auth", "client auth"} <= set(made["cardhall-nats-tls"]["usages"])
    assert [name for name in certified_by if name in yaml.safe_dump(hall.workloads)] == []


def test_an_outside_natss_secret_is_left_alone(overlays, hall):
    outside = certificates(Manifests(overlays / "outside-nats"))

    assert certificates(hall).keys() - outside.keys() == {"cardhall-nats-tls"}


def test_an_acme_challenge_can_be_answered(hall):
    solver = Peer(hall.namespace, {"acme.cert-manager.io/http01-solver": "true"})

    assert allows(hall, OUTSIDE, solver, 8089)
    assert not allows(Manifests("production"), OUTSIDE, solver, 8089)


def test_the_route_leads_where_the_ingress_does(hall):
    (route,), (rule,) = (
        specs(hall, "HTTPRoute").values(),
        specs(hall, "Ingress")["cardhall"]["rules"],
    )
    ((backend,),) = [each["backendRefs"] for each in route["rules"]]
    (path,) = rule["http"]["paths"]
    (port,) = specs(hall, "Service")[backend["name"]]["ports"]
    listening = port_number(hall.container("gateway"), port["targetPort"])

    assert route["hostnames"] == [rule["host"]]
    assert path["backend"]["service"] == {"name": backend["name"], "port": {"name": port["name"]}}
    assert (port["port"], port["appProtocol"]) == (backend["port"], "kubernetes.io/ws")
    assert allows(hall, Peer(route["parentRefs"][0]["namespace"], {}), "gateway", listening)


def test_the_pod_monitor_reaches_every_service(hall):
    (monitor,) = specs(hall, "PodMonitor").values()
    (endpoint,) = monitor["podMetricsEndpoints"]

    assert hall.selected_by(monitor["selector"]) == set(SERVICE_NAMES)
    for service in SERVICE_NAMES:
        port = port_number(hall.container(service), endpoint["port"])
        assert allows(hall, Peer("monitoring", {}), service, port)


def test_the_pod_monitor_labels_samples_as_the_scrape_job_does(hall):
    (monitor,) = specs(hall, "PodMonitor").values()
    (endpoint,) = monitor["podMetricsEndpoints"]
    config = yaml.safe_load((ROOT / "deploy/monitoring/prometheus.yml").read_text())
    (job,) = config["scrape_configs"]
    steps = [step for step in job["relabel_configs"] if "target_label" in step]

    assert endpoint["interval"] == job["scrape_interval"]
    assert {
        step["targetLabel"]: step.get("sourceLabels") or step["replacement"]
        for step in endpoint["relabelings"]
    } == {"job": job["job_name"]} | {step["target_label"]: step["source_labels"] for step in steps}
