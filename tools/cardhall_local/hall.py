"""Running a whole hall from Python."""

import asyncio
import json
import os
import sys
from collections.abc import AsyncIterator, Callable, Collection, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Self

import click

from cardhall_local.folder import DataFolder
from cardhall_local.nats_binary import find_nats_server
from cardhall_local.nats_server import SYNC_EVERY_WRITE, nats_answers, nats_process
from cardhall_local.ports import HOST, free_port, require_free
from cardhall_local.processes import Process, ProcessGroup, stop_all
from cardhall_local.supervisor import Restarter, is_serving_http, wait_until_ready
from cardhall_runtime.auth.service_keys import service_keys
from cardhall_tooling.errors import CommandError
from cardhall_tooling.hall import Hall
from cardhall_tooling.services import SERVICE_NAMES, SERVICES, Service, address_variable

_STOP_GRACE_SECONDS = 10
_SYNC_SETTING = "CARDHALL_LOG_SYNC"
_NATS_LOGIN = tuple(f"CARDHALL_NATS_{name}" for name in ("TOKEN", "USER", "PASSWORD", "CA_FILE"))
_LOCAL_DEFAULTS = {"CARDHALL_GUESTS": "true", "CARDHALL_GUEST_CHIPS": "10000"}
# More streams serve more scoring replicas. With one replica they only cost CPU and cached blocks.
_OWN_LOG_DEFAULTS = {"CARDHALL_LOG_STREAMS": "1"}


class LocalHall(Hall):
    """nats-server and the services, each a process on loopback that is restarted if it dies.

        async with LocalHall(folder) as hall:
            token = hall.token("ann")  # Good at hall.lobby, hall.table and hall.scoring.

    `port` is the lobby's, and the other services take those after it; 0 picks free ones. `env`
    overrides the services' settings. `nats_url` and `database_url` name outside servers to use in
    place of the hall's own. `services` starts only some. Other commands find the hall by its
    folder, unless `announce` is false. With a `seed`, new tables are tests whose deals repeat.
    """

    def __init__(
        self,
        data: Path | str,
        *,
        port: int = 0,
        table_servers: int = 1,
        env: Mapping[str, str] | None = None,
        nats_url: str | None = None,
        database_url: str | None = None,
        services: Collection[str] = SERVICE_NAMES,
        announce: bool = True,
        seed: int | None = None,
    ) -> None:
        if table_servers < 1:
            raise ValueError("A hall needs at least one table server.")
        if unknown := set(services) - set(SERVICE_NAMES):
            raise ValueError(f"There is no service named {min(unknown)!r}.")
        super().__init__({})
        self.folder = DataFolder(data)
        self._first_port = port
        self._table_servers = table_servers
        self._overrides = dict(env or {})
        self._nats_url = nats_url
        self._database_url = database_url
        self._services = [service for service in SERVICES if service.name in services]
        self._announce = announce
        self.seed = seed
        self._ports: dict[str, list[int]] = {}
        self._processes: dict[str, list[Process]] = {}
        self._checks: dict[Process, Callable[[], bool]] = {}
        self._cleanup = AsyncExitStack()

    @property
    def table_servers(self) -> list[str]:
        """Every table server's address. The first is `table`."""
        return self._addresses("table")

    @property
    def pids(self) -> dict[str, list[int]]:
        """The processes that are running now, for "nats" and each service."""
        return {
            name: [pid for process in processes if (pid := process.pid) is not None]
            for name, processes in self._processes.items()
        }

    @property
    def metrics(self) -> dict[str, list[str]]:
        """Where each service's processes serve their Prometheus metrics."""
        return {each.name: self._addresses(f"{each.name} metrics") for each in self._services}

    async def ready(self) -> None:
        """Wait until every process is serving again, as after one was killed."""
        await wait_until_ready(self._checks, fail_on_exit=False)

    async def __aenter__(self) -> Self:
        if sys.platform == "win32":
            raise CommandError("A local hall needs Linux or macOS. On Windows, use WSL.")
        self._processes, self._checks = {}, {}
        async with AsyncExitStack() as stack:
            stack.enter_context(self.folder.claimed())
            self._choose_ports()
            self.env = self._client_env()
            group = ProcessGroup()
            stack.callback(group.close)
            if self._nats_url is None:
                await stack.enter_async_context(self._running(self._add_nats(group)))
            services = [each for row in self._services for each in self._add_service(row, group)]
            await stack.enter_async_context(self._running(services))
            stack.enter_context(Restarter(list(self._checks)))
            if self._announce:
                stack.enter_context(self.folder.announcing(self.env))
            self._cleanup = stack.pop_all()
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._cleanup.aclose()

    @asynccontextmanager
    async def _running(self, processes: list[Process]) -> AsyncIterator[None]:
        try:
            for process in processes:
                process.start()
            checks = {process: self._checks[process] for process in processes}
            await wait_until_ready(checks, fail_on_exit=True)
            yield
        finally:
            await asyncio.to_thread(stop_all, processes, grace_seconds=_STOP_GRACE_SECONDS)

    def _choose_ports(self) -> None:
        names = [*SERVICE_NAMES, "nats", *["table"] * (self._table_servers - 1)]
        names += [f"{name} metrics" for name in names if name != "nats"]
        fixed = range(len(SERVICES) if self._first_port else 0)
        ports = [require_free(self._first_port + offset) for offset in fixed]
        while len(ports) < len(names):
            ports.append(free_port(besides=ports))
        self._ports = {}
        for name, port in zip(names, ports, strict=True):
            self._ports.setdefault(name, []).append(port)

    def _addresses(self, name: str) -> list[str]:
        return [f"{HOST}:{port}" for port in self._ports[name]]

    def _client_env(self) -> dict[str, str]:
        secrets = self.folder.secrets()
        env = {address_variable(name): self._addresses(name)[0] for name in SERVICE_NAMES}
        env["CARDHALL_TOKEN_KEYS"] = secrets.token_keys
        if self._nats_url is None:
            env["CARDHALL_NATS_URL"] = f"nats://{self._addresses('nats')[0]}"
            env["CARDHALL_NATS_TOKEN"] = secrets.nats_token
        else:
            env["CARDHALL_NATS_URL"] = self._nats_url
        overridable = {*env, *_NATS_LOGIN, "CARDHALL_TLS_CA_FILE"}
        return env | {name: self._overrides[name] for name in overridable & set(self._overrides)}

    def _add_nats(self, group: ProcessGroup) -> list[Process]:
        (port,) = self._ports["nats"]
        login = f"authorization {{ token: {json.dumps(self.env['CARDHALL_NATS_TOKEN'])} }}"
        process = nats_process(
            find_nats_server(),
            store=self.folder.nats,
            port=port,
            log=self.folder.logs / "nats.log",
            group=group,
            config=f"{login}\n{SYNC_EVERY_WRITE}" if self._syncs() else login,
        )
        self._checks[process] = partial(nats_answers, port)
        self._processes["nats"] = [process]
        return [process]

    def _syncs(self) -> bool:
        given = {**os.environ, **self._overrides}.get(_SYNC_SETTING, "").strip() or "true"
        try:
            return click.BOOL.convert(given, None, None) is True
        except click.BadParameter:
            raise CommandError(f"{_SYNC_SETTING} is true or false, not {given[:40]!r}.") from None

    def _add_service(self, service: Service, group: ProcessGroup) -> list[Process]:
        # -P keeps the user's working folder off the import path.
        python = [sys.executable, "-P", "-m"]
        command = [*python, "cardhall_cli", "serve", service.name]
        if self.seed is not None:
            command = [*python, "cardhall_local.seeded", service.name, str(self.seed)]
        processes = self._processes[service.name] = []
        for number, address in enumerate(self._addresses(service.name), start=1):
            name = service.name if number == 1 else f"{service.name}-{number}"
            log = self.folder.logs / f"{name}.log"
            env = self._service_env(service, address)
            env["CARDHALL_METRICS_LISTEN"] = self.metrics[service.name][number - 1]
            process = Process(name, command, log, group, env)
            self._checks[process] = partial(is_serving_http, env["CARDHALL_METRICS_LISTEN"])
            processes.append(process)
        return processes

    def _inherited(self) -> dict[str, str]:
        """The environment, without what a shell holds for reaching some other hall."""
        foreign = ("CARDHALL_TLS_", *(_NATS_LOGIN if self._nats_url is None else ()))
        return {name: value for name, value in os.environ.items() if not name.startswith(foreign)}

    def _service_env(self, service: Service, address: str) -> dict[str, str]:
        env = {
            **_LOCAL_DEFAULTS,
            **(_OWN_LOG_DEFAULTS if self._nats_url is None else {}),
            **self._inherited(),
            **self.env,
            "CARDHALL_LISTEN": address,
            "CARDHALL_ADVERTISE": address,
            "CARDHALL_DATABASE_URL": self._database_url or self.folder.database_url(service.name),
            "CARDHALL_SEAL_KEYS": self.folder.secrets().seal_keys,
            **self._overrides,
            "CARDHALL_SERVICE_KEYS": service_keys(self.token_keys("to start"), service.name),
        }
        needs = {
            "CARDHALL_DATABASE_URL": service.has_database,
            "CARDHALL_SEAL_KEYS": service.holds_seal_keys,
            **dict.fromkeys(("CARDHALL_NATS_URL", *_NATS_LOGIN), service.uses_nats),
            # The others can read the folder anyway, and its older guests have HS256 tokens.
            "CARDHALL_TOKEN_KEYS": not service.is_public,
            "CARDHALL_TOKEN": False,
        }
        return {name: value for name, value in env.items() if needs.get(name, True)}
