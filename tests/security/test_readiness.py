from contextlib import closing

import pytest

from cardhall_local.ports import HOST, free_port
from cardhall_local.processes import Process, ProcessGroup
from cardhall_runtime.auth.keys import KeyList
from cardhall_tooling.services import SERVICE_NAMES, address_variable
from tests.support.cli import CARDHALL, clean_env
from tests.support.probes import status_of, until_status

PASSWORD = "open-sesame"


@pytest.mark.postgres
async def test_services_started_before_their_stores_wait_alive_and_are_ready_when_they_can_be(
    own_nats, own_postgres, tmp_path
):
    ports = []
    while len(ports) < 2 * len(SERVICE_NAMES):
        ports.append(free_port(besides=ports))
    addresses = (f"{HOST}:{port}" for port in ports)
    listens, probes = ({name: next(addresses) for name in SERVICE_NAMES} for _ in range(2))
    env = clean_env(
        CARDHALL_TOKEN_KEYS=KeyList.generate().reveal(),
        CARDHALL_SEAL_KEYS=KeyList.generate().reveal(),
        CARDHALL_NATS_URL=own_nats.url.replace("//", f"//hall:{PASSWORD}@"),
        CARDHALL_DATABASE_URL=own_postgres.new_database().replace("@", f":{PASSWORD}@"),
        CARDHALL_LOG_LEVEL="DEBUG",
        **{address_variable(name): address for name, address in listens.items()},
    )
    own_nats.stop()
    own_postgres.stop()

    async def only_these_are_ready(*ready):
        for name in sorted(probes, key=lambda name: name not in ready):
            await until_status(probes[name], "/readyz", 200 if name in ready else 503)
        assert {status_of(address, "/livez") for address in probes.values()} == {200}

    with closing(ProcessGroup()) as group:
        processes = [
            Process(
                name,
                [*CARDHALL, "serve", name],
                tmp_path / f"{name}.log",
                group,
                env | {"CARDHALL_LISTEN": listens[name], "CARDHALL_METRICS_LISTEN": probes[name]},
            )
            for name in SERVICE_NAMES
        ]
        for process in processes:
            process.start()
        await only_these_are_ready()
        own_nats.start()
        await only_these_are_ready("table", "gateway")
        own_postgres.start()
        await only_these_are_ready(*SERVICE_NAMES)
        own_nats.kill()
        await only_these_are_ready("lobby", "scoring")
        own_postgres.stop()
        await only_these_are_ready()
        own_postgres.start()
        own_nats.start()
        await only_these_are_ready(*SERVICE_NAMES)
        for process in processes:
            process.kill()
            assert PASSWORD not in process.log.read_text()
