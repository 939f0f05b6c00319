"""A real kube-apiserver admits both overlays, and refuses them with a mistake planted."""

import base64
import json
import os
import re
import secrets
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from cardhall_cli.cluster_secrets import complete
from cardhall_local.ports import HOST, free_port
from cardhall_local.processes import Process, ProcessGroup
from cardhall_runtime.auth.keys import KeyList
from cardhall_runtime.auth.service_keys import service_keys
from tests.deploy.manifests import OVERLAYS, ROOT, Manifests
from tests.support.certificates import Authority
from tests.support.tools import require_tool

pytestmark = pytest.mark.kubernetes

START_LIMIT_S = 120


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    """Runs kubectl on an API server of its own, which has no nodes and no controllers."""
    folder = tmp_path_factory.mktemp("api-server")
    authority, token, port = Authority(folder), secrets.token_hex(16), free_port()
    pair = authority.certify(HOST)
    (folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
    (folder / "kubeconfig").touch()
    store, peers = (f"http://{HOST}:{free_port()}" for _ in range(2))
    options = {
        "etcd": f"""--data-dir={folder}/etcd --listen-peer-urls={peers}
            --listen-client-urls={store} --advertise-client-urls={store}""",
        "kube-apiserver": f"""--etcd-servers={store} --endpoint-reconciler-type=none
            --bind-address={HOST} --advertise-address={HOST} --secure-port={port}
            --tls-cert-file={pair.cert_file} --tls-private-key-file={pair.key_file}
            --token-auth-file={folder}/tokens.csv --service-account-issuer=https://localhost
            --service-account-key-file={pair.cert_file} --authorization-mode=RBAC
            --service-account-signing-key-file={pair.key_file}""",
        "kubectl": f"""--server=https://{HOST}:{port} --certificate-authority={authority.file}
            --token={token} --kubeconfig={folder}/kubeconfig --cache-dir={folder}/cache
            --warnings-as-errors""",
    }
    commands = {name: [require_tool(name), *text.split()] for name, text in options.items()}

    def run(*arguments, text=""):
        command = [*commands["kubectl"], *arguments]
        return subprocess.run(command, input=text, capture_output=True, text=True, check=False)

    # For the manual's commands.
    (folder / "bin").mkdir()
    (folder / "bin/kubectl").write_text(
        f'#!/bin/sh\nexec {shlex.join(map(str, commands["kubectl"]))} "$@"\n'
    )
    (folder / "bin/kubectl").chmod(0o700)
    run.folder = folder / "bin"

    group = ProcessGroup()
    servers = [
        Process(name, commands[name], folder / f"{name}.log", group)
        for name in ("etcd", "kube-apiserver")
    ]
    try:
        for server in servers:
            server.start()
        deadline = time.monotonic() + START_LIMIT_S
        while (answer := run("get", "--raw", "/readyz")).returncode:
            for server in servers:
                assert server.pid, server.last_words()
            assert time.monotonic() < deadline, answer.stderr
            time.sleep(0.5)
        yield run
    finally:
        group.close()
        for server in servers:
            server.wait()


def apply(kubectl, manifests, *options):
    # Reading the OpenAPI document would take longer than all the rest.
    options = ("--filename=-", "--openapi-patch=false", *options)
    return kubectl("apply", *options, text=manifests.as_yaml())


@pytest.fixture(scope="module")
def applied(kubectl):
    return {overlay: apply(kubectl, Manifests(overlay)) for overlay in OVERLAYS}


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_every_object_is_created_without_a_warning(applied, overlay):
    done = applied[overlay]

    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.count(" created\n") == len(Manifests(overlay).objects)


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_the_next_release_applies_over_this_one(kubectl, applied, overlay):
    manifests = Manifests(overlay)
    for component in manifests.workloads:
        pod = manifests.pod(component)
        for container in pod["containers"] + pod.get("initContainers", []):
            container["image"] += "-next"

    done = apply(kubectl, manifests, "--dry-run=server")

    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_the_namespace_refuses_a_pod_that_is_not_restricted(kubectl, applied, overlay):
    namespace = f"--namespace={Manifests(overlay).namespace}"
    assert kubectl("create", "serviceaccount", "default", namespace).returncode == 0

    done = kubectl("run", "plain", "--image=cardhall", namespace)

    assert 'is forbidden: violates PodSecurity "restricted' in done.stderr


def secrets_in(kubectl, namespace):
    listed = json.loads(kubectl("get", "secrets", "-n", namespace, "-o", "json").stdout)["items"]
    return {
        each["metadata"]["name"]: {k: base64.b64decode(v).decode() for k, v in each["data"].items()}
        for each in listed
    }


def shell(kubectl, script):
    """In a folder with the files that the manual's commands name."""
    folder = kubectl.folder.parent
    shutil.copy(Authority(folder).file, folder / "postgres-ca.crt")
    if not (folder / "deploy").exists():
        (folder / "deploy").symlink_to(ROOT / "deploy")
    path = f"{kubectl.folder}:{Path(sys.executable).parent}:{os.environ['PATH']}"
    url = "postgresql://owner:hush@db.example/hall?sslmode=verify-full"
    env = os.environ | {"PATH": path, "DATABASE_URL": url}
    command = ["sh", "-ec", script]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)


def test_the_manuals_commands_make_the_secrets_and_apply_the_overlays(kubectl, applied):
    page = (ROOT / "docs/kubernetes.md").read_text()
    applying = re.findall(r"kubectl apply -k [\w/]+", page)
    (making,) = re.findall(r"^cardhall admin secrets --.*", page, re.MULTILINE)

    done = shell(kubectl, "\n".join([making, *applying]))

    assert (len(applying), done.returncode) == (len(OVERLAYS), 0), done.stderr
    made = secrets_in(kubectl, "cardhall")
    assert made == complete(made)
    assert not [x for each in made.values() for x in each.values() if x and x in done.stdout]
    again = json.loads(shell(kubectl, "cardhall admin secrets --json").stdout)
    assert again == {"secrets": dict.fromkeys(made, "kept")}


def test_the_secrets_of_an_upgraded_hall_keep_its_keys_and_later_lose_its_nats_token(kubectl):
    root, seal = KeyList.generate().reveal(), KeyList.generate().reveal()
    done = shell(
        kubectl,
        f"""kubectl create namespace old
        make="kubectl -n old create secret generic"
        $make cardhall-token-keys --from-literal=keys={root}
        $make cardhall-seal-keys --from-literal=keys={seal}
        $make cardhall-nats-token --from-literal=token=12e4
        $make cardhall-database --from-literal=url=$DATABASE_URL --from-file=ca.crt=postgres-ca.crt
        cardhall admin secrets --namespace old""",
    )
    assert done.returncode == 0, done.stderr
    during = secrets_in(kubectl, "old")
    kubectl("-n", "old", "delete", "secret", "cardhall-nats-token")
    assert (
        "cardhall-nats: changed" in shell(kubectl, "cardhall admin secrets --namespace old").stdout
    )

    assert during["cardhall-staff"] == during["cardhall-token-keys"] == {"keys": root}
    assert during["cardhall-seal-keys"] == {"keys": seal}
    assert during.pop("cardhall-nats-token")["token"] == during["cardhall-nats"]["shared-token"]
    assert secrets_in(kubectl, "old") == during | {"cardhall-nats": {"shared-token": ""}}


def test_the_manuals_commands_deploy_rotated_keys(kubectl, applied):
    page, rotated = (ROOT / "docs/kubernetes.md").read_text(), KeyList.generate()
    (making,) = re.findall(r"^cardhall admin secrets --.*", page, re.MULTILINE)
    (deploying,) = re.findall(r"```sh\n(kubectl -n cardhall patch .*?)```", page, re.DOTALL)

    done = shell(kubectl, f"{making}\n{deploying.replace('LIST', rotated.reveal())}")

    assert done.returncode == 0, done.stderr
    held = secrets_in(kubectl, "cardhall")["cardhall-gateway"]
    assert held == {"service-keys": service_keys(rotated, "gateway")}


def test_secrets_that_cannot_be_read_or_stored_are_an_error(kubectl):
    new = "cardhall admin secrets --database-url $DATABASE_URL --database-ca postgres-ca.crt"
    for option, cause in {
        "--namespace": 'namespaces "none" not found',
        "--context": "none",
    }.items():
        done = shell(kubectl, f"{new} {option} none")
        assert (done.returncode, done.stdout) == (1, "")
        assert re.fullmatch(f"Error: kubectl failed: .*{cause}.*\n", done.stderr)


def test_the_overlay_for_an_outside_nats_is_admitted(kubectl, applied):
    done = apply(kubectl, Manifests("outside-nats"), "--dry-run=server")

    assert (done.returncode, done.stderr) == (0, "")


def test_the_manuals_other_commands_go_as_far_as_they_can_without_a_pod(kubectl, applied):
    page = (ROOT / "docs/kubernetes.md").read_text()
    waiting = re.findall(r"kubectl (-n [\w-]+ rollout status deployment)", page)
    needing_a_pod = re.findall(r"^kubectl (-n [\w-]+ (?:port-forward|exec) .*)", page, re.MULTILINE)
    assert (len(waiting), len(needing_a_pod)) == (2, 2)

    for line in waiting:
        assert "Waiting for deployment" in kubectl(*line.split(), "--watch=false").stdout
    for line in needing_a_pod:
        words = line.split()
        done = kubectl(*words[:3], "--pod-running-timeout=1s", *words[3:])
        assert "timed out waiting" in done.stderr, done.stderr

    (port,) = re.findall(r"port-forward service/cardhall-gateway (\d+)", page)
    service = kubectl("get", "-n", "cardhall-dev", "service/cardhall-gateway", "-o", "json")
    assert int(port) in [each["port"] for each in json.loads(service.stdout)["spec"]["ports"]]
    images = re.findall(r"^(?:docker build -t|kind load docker-image) (\S+)", page, re.MULTILINE)
    assert images == [Manifests("dev").container("gateway")["image"]] * 2


def test_the_first_step_of_a_games_rollout_changes_only_table_servers_and_scoring(kubectl, applied):
    (line,) = re.findall(r"kubectl (.* set image .*)", (ROOT / "docs/image.md").read_text())
    each = "--output=jsonpath={.metadata.name} {..image}{'\\n'}"

    done = kubectl(*shlex.split(line), "--dry-run=server", each)

    assert {name: set(images) for name, *images in map(str.split, done.stdout.splitlines())} == {
        f"cardhall-{service}": {"registry.example/cardhall-spades:1"}
        for service in ("table", "scoring")
    }, done.stderr


MISTAKES = {
    "runAsUser=0": lambda them: them.pod("table")["securityContext"].update(runAsUser=0),
    "unrestricted capabilities": lambda them: them.pod("staff")["initContainers"][0][
        "securityContext"
    ].pop("capabilities"),
    "restricted volume types": lambda them: them.pod("nats")["volumes"].append(
        {"name": "host", "hostPath": {"path": "/srv"}}
    ),
    "unknown field": lambda them: them.container("gateway").update(readynessProbe={}),
    "must be less than or equal to memory limit": lambda them: them.container("scoring")[
        "resources"
    ]["requests"].update(memory="1Ti"),
    'Not found: "tmp"': lambda them: them.pod("lobby").pop("volumes"),
}


@pytest.mark.parametrize("complaint", MISTAKES)
@pytest.mark.parametrize("overlay", OVERLAYS)
def test_a_planted_mistake_fails(kubectl, applied, overlay, complaint):
    manifests = Manifests(overlay)
    right = Manifests(overlay).objects
    MISTAKES[complaint](manifests)
    manifests.objects = [each for each in manifests.objects if each not in right]

    done = apply(kubectl, manifests, "--dry-run=server")

    assert done.returncode != 0
    assert complaint in done.stderr
