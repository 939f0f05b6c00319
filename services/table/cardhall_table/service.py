"""The RPCs of TableService and TableAdminService, as thin adapters over a backend."""

from collections.abc import AsyncIterator
from contextlib import aclosing

from cardhall.v1 import table_admin_pb2 as admin
from cardhall.v1 import table_pb2 as pb
from cardhall.v1.view_pb2 import TableView, View
from cardhall_log import BadTableId, parse_table_id
from cardhall_rpc.tables import Request
from cardhall_runtime.auth.tokens import Caller, Role, Tokens
from cardhall_runtime.clock import now_ms
from cardhall_runtime.limits import RateLimit
from cardhall_runtime.refusals import invalid
from cardhall_runtime.routing import Backend
from cardhall_runtime.serving import ANYONE, Access, Service
from cardhall_table.host import Host
from cardhall_table.link.relay import destination_of, relayed
from cardhall_table.link.session import LinkSession
from cardhall_table.ownership.directory import Directory
from cardhall_table.ownership.fleet import Fleet
from cardhall_table.requests import ROLES
from cardhall_table.streaming import StreamSubscriber
from cardhall_table.watchers import TableSubscriber

PLAYER_CALLS = 200, 2_000
"""A second, and in a burst. Calls that come on a link are not counted here."""


def services(
    anywhere: Backend[TableSubscriber],
    here: Host,
    fleet: Fleet,
    directory: Directory,
    tokens: Tokens,
) -> list[Service]:
    """`anywhere` reaches every table, and `here` only this server's own."""
    handlers = _Handlers(anywhere, here, fleet, directory, tokens)
    playing = pb.DESCRIPTOR.services_by_name["TableService"]
    running = admin.DESCRIPTOR.services_by_name["TableAdminService"]
    access: dict[str, Access] = {**ROLES, "GetTime": ANYONE, "GetSigningKeys": ANYONE}
    return [
        Service(service, handlers, {rpc: access[rpc] for rpc in service.methods_by_name}, limit)
        for service, limit in [(playing, RateLimit(*PLAYER_CALLS)), (running, None)]
    ]


class _Handlers:
    def __init__(
        self,
        anywhere: Backend[TableSubscriber],
        here: Host,
        fleet: Fleet,
        directory: Directory,
        tokens: Tokens,
    ) -> None:
        self._directory = directory
        self._fleet = fleet
        self._anywhere = anywhere
        self._here = here
        self._tokens = tokens

    async def GetView(self, request: pb.GetViewRequest, caller: Caller) -> pb.GetViewResponse:
        return pb.GetViewResponse(view=await self._view(request, caller))

    async def Act(self, request: pb.ActRequest, caller: Caller) -> pb.ActResponse:
        return pb.ActResponse(view=await self._view(request, caller))

    async def Leave(self, request: pb.LeaveRequest, caller: Caller) -> pb.LeaveResponse:
        return pb.LeaveResponse(view=await self._view(request, caller))

    async def Return(self, request: pb.ReturnRequest, caller: Caller) -> pb.ReturnResponse:
        return pb.ReturnResponse(view=await self._view(request, caller))

    async def AddEntropy(
        self, request: pb.AddEntropyRequest, caller: Caller
    ) -> pb.AddEntropyResponse:
        return pb.AddEntropyResponse(view=await self._view(request, caller))

    async def Emote(self, request: pb.EmoteRequest, caller: Caller) -> pb.EmoteResponse:
        return pb.EmoteResponse(view=await self._view(request, caller))

    async def Watch(
        self, request: pb.WatchRequest, caller: Caller
    ) -> AsyncIterator[pb.WatchResponse]:
        subscriber = StreamSubscriber(caller, request)
        self._anywhere.watch(subscriber)
        try:
            async for response in subscriber.responses():
                self._tokens.verify(caller.token)
                yield response
        finally:
            subscriber.stop()

    async def Link(
        self, batches: AsyncIterator[pb.LinkRequest], caller: Caller
    ) -> AsyncIterator[pb.LinkResponse]:
        backend, relay_to = self._anywhere, ""
        if caller.role is Role.SERVICE:
            # A service routes for itself. Routing for it could send a call round in circles.
            backend, (relay_to, batches) = self._here, await destination_of(batches)
        if relay_to:
            responses = relayed(batches, caller, self._fleet.channel_to(relay_to))
        else:
            responses = LinkSession(backend, self._tokens, caller).serve(batches)
        async with aclosing(responses):
            async for response in responses:
                yield response

    async def OpenTable(
        self, request: admin.OpenTableRequest, caller: Caller
    ) -> admin.OpenTableResponse:
        try:
            parse_table_id(request.table_id)
        except BadTableId as error:
            raise invalid("BAD_TABLE_ID", str(error)) from None
        return admin.OpenTableResponse(table=await self._public(request, caller))

    async def SeatPlayer(
        self, request: admin.SeatPlayerRequest, caller: Caller
    ) -> admin.SeatPlayerResponse:
        return admin.SeatPlayerResponse(table=await self._public(request, caller))

    async def RemovePlayer(
        self, request: admin.RemovePlayerRequest, caller: Caller
    ) -> admin.RemovePlayerResponse:
        return admin.RemovePlayerResponse(table=await self._public(request, caller))

    async def EndTable(
        self, request: admin.EndTableRequest, caller: Caller
    ) -> admin.EndTableResponse:
        return admin.EndTableResponse(table=await self._public(request, caller))

    async def ListServers(
        self, request: admin.ListServersRequest, caller: Caller
    ) -> admin.ListServersResponse:
        return await self._fleet.servers(request, caller)

    async def DrainServer(
        self, request: admin.DrainServerRequest, caller: Caller
    ) -> admin.DrainServerResponse:
        await self._fleet.drain(request, caller)
        return admin.DrainServerResponse()

    async def CloseHall(
        self, request: admin.CloseHallRequest, caller: Caller
    ) -> admin.CloseHallResponse:
        closure = await self._fleet.closing.close(caller, request.message)
        return admin.CloseHallResponse(closure=closure)

    async def OpenHall(
        self, request: admin.OpenHallRequest, caller: Caller
    ) -> admin.OpenHallResponse:
        await self._fleet.closing.open(caller)
        return admin.OpenHallResponse()

    async def GetClosure(
        self, request: admin.GetClosureRequest, caller: Caller
    ) -> admin.GetClosureResponse:
        return admin.GetClosureResponse(closure=await self._fleet.closing.read())

    async def GetSigningKeys(
        self, request: admin.GetSigningKeysRequest, caller: None
    ) -> admin.GetSigningKeysResponse:
        return self._fleet.signing_keys()

    async def GetTime(self, request: admin.GetTimeRequest, caller: None) -> admin.GetTimeResponse:
        return self._fleet.time()

    def WatchOwners(
        self, request: admin.WatchOwnersRequest, caller: Caller
    ) -> AsyncIterator[admin.WatchOwnersResponse]:
        return self._directory.watch()

    async def GetCaller(
        self, request: admin.GetCallerRequest, caller: Caller
    ) -> admin.GetCallerResponse:
        return admin.GetCallerResponse(
            player_id=caller.player_id,
            role=caller.role,
            issued_at_ms=caller.issued_at_ms,
            expires_at_ms=caller.expires_at_ms,
        )

    async def ReportTroubles(
        self, request: admin.ReportTroublesRequest, caller: Caller
    ) -> admin.ReportTroublesResponse:
        self._fleet.reports.take(request)
        return admin.ReportTroublesResponse()

    async def _view(self, request: Request, caller: Caller) -> View:
        return (await self._anywhere.call(caller, request)).parsed(now_ms())

    async def _public(self, request: Request, caller: Caller) -> TableView:
        return TableView.FromString((await self._anywhere.call(caller, request)).table)
