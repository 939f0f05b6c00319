"""A real kube-apiserver admits both overlays, and refuses them with a mistake planted."""

import base64
import json
import os
import re
import secrets
import shlex
import subprocess
import time

import pytest

from cardhall_local.ports import HOST, free_port
from cardhall_local.processes import Process, ProcessGroup
from cardhall_runtime.auth.keys import KeyList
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


def test_the_manuals_commands_apply_the_overlays_and_make_usable_secrets(kubectl, applied):
    page = (ROOT / "docs/kubernetes.md").read_text()
    applying = re.findall(r"kubectl apply -k [\w/]+", page)
    (making,) = re.findall(r"```sh\n(for name in .*?)```", page, re.DOTALL)
    env = os.environ | {"PATH": f"{kubectl.folder}:{os.environ['PATH']}"}

    assert len(applying) == len(OVERLAYS)
    subprocess.run(["sh", "-ec", "\n".join([making, *applying])], cwd=ROOT, env=env, check=True)

    made = json.loads(kubectl("get", "secrets", "-n", "cardhall", "-o", "json").stdout)["items"]
    values = {each["metadata"]["name"]: each["data"] for each in made}
    for name in ("cardhall-token-keys", "cardhall-seal-keys"):
        assert list(KeyList.parse(base64.b64decode(values[name]["keys"]).decode())) == ["first"]
    assert base64.b64decode(values["cardhall-nats-token"]["token"]).isalnum()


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


MISTAKES = {
    "runAsUser=0": lambda them: them.pod("table")["securityContext"].update(runAsUser=0),
    "unrestricted capabilities": lambda them: them.pod("lobby")["initContainers"][0][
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
