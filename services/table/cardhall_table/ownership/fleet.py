"""What operators and other services ask of the table servers. Any one answers for all."""

import asyncio
from collections import Counter
from contextlib import suppress
from importlib.metadata import version
from typing import Any

import grpc

from cardhall.v1 import table_admin_pb2 as pb
from cardhall.v1.table_admin_pb2_grpc import TableAdminServiceStub
from cardhall_log import PARTITIONS, JetStreamLog, Leases, LogFull, LogUnavailable
from cardhall_log.roster import Roster
from cardhall_rpc.channels import bearer
from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.tokens import Caller
from cardhall_runtime.clock import now_ms
from cardhall_runtime.refusals import log_unavailable, not_found, not_now
from cardhall_runtime.routing import table_dialer
from cardhall_runtime.telemetry.checking_in import own_troubles
from cardhall_table.admission.closing import Closing
from cardhall_table.context import ServerContext
from cardhall_table.host import Host
from cardhall_table.ownership import operations
from cardhall_table.ownership.loading import read_unended, seal_keys_needed
from cardhall_table.ownership.reports import Reports
from cardhall_table.ownership.timekeeping import Timekeeper
from cardhall_table.settings import TableSettings
from cardhall_wire import BadRecord, CannotRead

_PATIENCE_S = 3
_COUNTING_PATIENCE_S = 100


class Fleet:
    """Refuses every call until `join` has been called."""

    def __init__(
        self,
        settings: TableSettings,
        log: JetStreamLog,
        context: ServerContext,
        host: Host,
        timekeeper: Timekeeper,
        closing: Closing,
    ) -> None:
        self._settings = settings
        self._log = log
        self._context = context
        self._host = host
        self._timekeeper = timekeeper
        self.closing = closing
        self.reports = Reports()
        self._dial = table_dialer(settings)
        self._address = ""
        self._leases: Leases | None = None

    def join(self, address: str, leases: Leases) -> None:
        self._address, self._leases = address, leases

    async def servers(
        self, request: pb.ListServersRequest, caller: Caller
    ) -> pb.ListServersResponse:
        leases = self._joined()
        roster = leases.roster
        servers = [
            server
            for server in _listed(roster)
            if not request.only_this or server.address == self._address
        ]
        try:
            await asyncio.gather(
                *(self._fill_in(each, roster, request, caller) for each in servers)
            )
            is_nearly_full = await self._log.nearly_full()
        except (LogUnavailable, LogFull):
            raise log_unavailable() from None
        return pb.ListServersResponse(
            servers=servers,
            unowned_partitions=PARTITIONS - sum(owner is not None for owner in roster.owners),
            log_nearly_full=is_nearly_full,
            log_full=leases.is_store_full,
            closure=await self.closing.read(),
        )

    async def drain(self, request: pb.DrainServerRequest, caller: Caller) -> None:
        leases, address = self._joined(), request.address
        self._require_member(address)
        if address != self._address:
            await self._relay(address, "DrainServer", request, caller, _PATIENCE_S)
            return
        if not request.undo and all(x.address == address for x in leases.roster.staying().values()):
            sentence = "No other table server would take its tables. Start one first."
            raise not_now("LAST_SERVER", sentence)
        await operations.record(self._log, caller, "DrainServer", address, "undo" * request.undo)
        leases.drain(not request.undo)

    def channel_to(self, address: str) -> grpc.aio.Channel:
        self._require_member(address)
        return self._dial(address)

    def time(self) -> pb.GetTimeResponse:
        if not self._timekeeper.has_time.is_set():
            raise log_unavailable()
        response = pb.GetTimeResponse()
        response.time.FromMilliseconds(now_ms())
        return response

    def signing_keys(self) -> pb.GetSigningKeysResponse:
        return pb.GetSigningKeysResponse(public_keys=self._context.keyring.public_keys)

    def _joined(self) -> Leases:
        if self._leases is None or not self._log.ready:
            raise log_unavailable()
        return self._leases

    def _require_member(self, address: str) -> None:
        """Only an address in the roster is ever dialled."""
        if not self._joined().roster.members_at(address):
            sentence = "No table server has that address. `cardhall admin status` lists them."
            raise not_found("UNKNOWN_SERVER", sentence)

    async def _fill_in(
        self, server: pb.TableServer, roster: Roster, request: pb.ListServersRequest, caller: Caller
    ) -> None:
        if server.address == self._address:
            self._describe(server)
            if request.count_sealed:
                server.sealed_tables.update(await self._count_sealed(roster))
            return
        own = pb.ListServersRequest(only_this=True, count_sealed=request.count_sealed)
        patience_s = _COUNTING_PATIENCE_S if request.count_sealed else _PATIENCE_S
        with suppress(HallError):
            answer = await self._relay(server.address, "ListServers", own, caller, patience_s)
            for described in answer.servers:
                if described.address == server.address:
                    server.CopyFrom(described)

    async def _relay(
        self, address: str, rpc: str, request: object, caller: Caller, patience_s: int
    ) -> Any:
        async with self._dial(address) as channel:
            method = getattr(TableAdminServiceStub(channel), rpc)
            try:
                return await method(request, metadata=bearer(caller.token), timeout=patience_s)
            except grpc.aio.AioRpcError as error:
                raise HallError.from_rpc(error) from None

    def _describe(self, server: pb.TableServer) -> None:
        server.answered, server.tables = True, self._host.table_count
        server.release = version("cardhall")
        for game in self._context.games:
            server.rules_versions[game.name] = self._context.rules_versions.get(
                game.name, game.version
            )
        own = self._settings.service_keys
        server.token_key_ids.extend(own.secrets if own else self._settings.token_keys or ())
        server.seal_key_ids.extend(self._settings.seal_keys)
        server.troubles.extend([*own_troubles("table", self._address), *self.reports.standing()])

    async def _count_sealed(self, roster: Roster) -> Counter[str]:
        counts: Counter[str] = Counter()
        for member in roster.members_at(self._address):
            for partition in roster.shares_of(member):
                for entries in (await read_unended(self._log, partition)).values():
                    with suppress(BadRecord, CannotRead, IndexError):  # No key would help these.
                        counts.update(seal_keys_needed(entries))
        return counts


def _listed(roster: Roster) -> list[pb.TableServer]:
    return [
        pb.TableServer(
            address=member.address,
            partitions=len(roster.shares_of(name)),
            draining=member.is_leaving,
            declined_partitions=sorted(member.declines),
        )
        for name, member in sorted(roster.members.items(), key=lambda pair: pair[1].address)
    ]
