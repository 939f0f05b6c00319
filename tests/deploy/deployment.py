"""A running overlay, with the Secrets and the outside servers that its manual asks for."""

import os
import re
import shutil
import ssl
from contextlib import AsyncExitStack, asynccontextmanager
from unittest.mock import patch
from urllib.parse import urlsplit

from cardhall_cli.cluster_secrets import complete
from cardhall_client import Client
from cardhall_local.ports import HOST
from tests.deploy.manifests import ROOT, Manifests
from tests.deploy.pods import Cluster
from tests.deploy.policies import OUTSIDE
from tests.support.certificates import Authority
from tests.support.issuer import Jwks, Signer
from tests.support.nats import NatsServer, deployed_nats_server
from tests.support.postgres import PostgresServer, run_sql

SIGNER = Signer()


@asynccontextmanager
async def deployed(overlay, image, folder, secrets=None):
    """`secrets` are those that the namespace had before `cardhall admin secrets`."""
    hall = Deployment(overlay, Cluster(Manifests(overlay), image, folder))
    async with AsyncExitStack() as stack:
        postgres = stack.enter_context(PostgresServer())
        if hall.is_dev:
            supply_dev(hall, postgres)
        else:
            hall.cluster.secrets |= secrets or {}
            await supply_production(hall, postgres, folder, stack)
        await stack.enter_async_context(hall.cluster.running())
        yield hall


class Deployment:
    def __init__(self, overlay, cluster):
        self.is_dev = overlay == "dev"
        self.cluster, self.manifests = cluster, cluster.manifests
        self.settings = self.manifests.generated("cardhall-settings")
        self.ca_file = ""
        self.stand_ins = {}
        """For each local server that is no pod, whom and what port it stands for."""

    def pod(self, component):
        return self.cluster.pods_of(component)[0]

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


def supply_dev(hall, postgres):
    env = {
        x["name"]: x.get("value") or x["valueFrom"]
        for x in hall.manifests.container("postgres")["env"]
    }
    source = env["POSTGRES_PASSWORD"]["secretKeyRef"]
    password = hall.cluster.secrets[source["name"]][source["key"]]
    assert env["POSTGRES_USER"] == env["POSTGRES_DB"]
    postgres.new_owned_database(env["POSTGRES_DB"], password, "SUPERUSER")
    (port,) = hall.manifests.by_name("Service")["cardhall-postgres"]["spec"]["ports"]
    address = f"{HOST}:{postgres.port}"
    hall.cluster.addresses[f"cardhall-postgres:{port['port']}"] = address
    hall.stand_ins[address] = "postgres", port["port"]


async def supply_production(hall, postgres, folder, stack):
    """Make the Secrets as the manual describes them, each certificate from another authority."""
    cluster = hall.cluster
    grpc, nats, database, public = (Authority(folder) for _ in range(4))
    hall.ca_file = grpc.file

    def tls_secret(authority, hosts):
        # Pods dial names. The addresses are for the tests' own clients, which are no pods.
        pair = authority.certify(*hosts, *(cluster.hosts[name] for name in hosts))
        files = {"tls.crt": pair.cert_file, "tls.key": pair.key_file, "ca.crt": authority.file}
        return {key: file.read_text() for key, file in files.items()}

    services = [f"cardhall-{name}" for name in ("lobby", "table", "scoring")]
    cluster.secrets["cardhall-grpc-tls"] = tls_secret(grpc, services)
    url = f"{postgres.new_owned_database('hall', 'hush')}?sslmode=verify-full"
    cluster.secrets |= complete(cluster.secrets, url, database.file.read_text())
    await turn_on_tls(postgres, database.certify(HOST))
    hall.stand_ins[f"{HOST}:{postgres.port}"] = OUTSIDE, 5432
    if nodes := cluster.pods_of("nats"):
        names = [f"{pod.name}.cardhall-nats" for pod in nodes]
        cluster.secrets["cardhall-nats-tls"] = tls_secret(nats, names)
    else:
        supply_nats(hall, nats, folder / "nats", stack)

    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(*public.certify(HOST))
    jwks = await stack.enter_async_context(Jwks(SIGNER).serving(tls))
    issuer, address = urlsplit(hall.settings["CARDHALL_ISSUER_JWKS_URL"]), urlsplit(jwks.url).netloc
    cluster.addresses[issuer.netloc] = address
    cluster.public_authority = public.file
    hall.stand_ins[address] = OUTSIDE, issuer.port or 443


def supply_nats(hall, authority, folder, stack):
    """One server, with the manual's account. So the log has one replica."""
    secrets, page = hall.cluster.secrets, (ROOT / "docs/kubernetes.md").read_text()
    (config,) = re.findall(r"```text\n(accounts .*?)```", page, re.DOTALL)
    config += authority.certify(HOST).nats_config
    passwords = {
        f"CARDHALL_{name.upper()}_PASSWORD": secrets[f"cardhall-{name}"]["nats-password"]
        for name in ("table", "scoring")
    }
    server = NatsServer(folder, config=config, program=deployed_nats_server())
    server.store.mkdir(parents=True)
    shutil.copy(ROOT / "deploy/k8s/base/nats-users.conf", server.store)
    with patch.dict(os.environ, passwords):
        stack.enter_context(server)
    secrets["cardhall-nats-tls"] = {"ca.crt": authority.file.read_text()}
    for url in hall.settings["CARDHALL_NATS_URL"].split(","):
        hall.cluster.addresses[urlsplit(url).netloc] = f"{HOST}:{server.port}"
    hall.settings["CARDHALL_LOG_REPLICAS"] = "1"


async def turn_on_tls(postgres, pair):
    data, url = postgres.data, postgres.url_of("postgres")
    for name, source in zip(("server.crt", "server.key"), pair, strict=True):
        (data / name).touch(mode=0o600)
        (data / name).write_bytes(source.read_bytes())
        os.chown(data / name, data.stat().st_uid, data.stat().st_gid)
    await run_sql(url, "ALTER SYSTEM SET ssl = on", "SELECT pg_reload_conf()")
