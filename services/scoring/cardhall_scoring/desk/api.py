"""The calls of desk.proto."""

from cardhall.v1 import desk_pb2 as pb
from cardhall_runtime.auth.tokens import Caller, Role, require_player_id
from cardhall_runtime.limits import RateLimit
from cardhall_runtime.serving import Service
from cardhall_scoring import history, operations
from cardhall_scoring.desk import flows, incidents
from cardhall_scoring.journals.copier import Copier
from cardhall_scoring.pacing import Pacer
from cardhall_scoring.requests import read_page, read_range
from cardhall_scoring.store import Store

CALLS = 5, 50
"""For each member of staff: a second, and in a burst."""

_AGENTS = frozenset({Role.REVIEWER, Role.OPERATOR})


def desk_service(store: Store, copier: Copier) -> Service:
    descriptor = pb.DESCRIPTOR.services_by_name["DeskService"]
    access = dict.fromkeys(descriptor.methods_by_name, _AGENTS)
    return Service(descriptor, _Desk(store, copier), access)


class _Desk:
    def __init__(self, store: Store, copier: Copier) -> None:
        self._store = store
        self._copier = copier
        self._calls = RateLimit(*CALLS)

    async def ReviewSittings(
        self, request: pb.ReviewSittingsRequest, caller: Caller
    ) -> pb.ReviewSittingsResponse:
        page = read_page(request.page_size, request.page_token, (int, str, int), usual=10, most=10)
        wanted, pacer = await self._wanted(request, caller), Pacer()
        await operations.catch_up(self._copier.operations)
        async with self._store.reading() as connection:
            listed = await history.results_of(connection, wanted, caller, page)
            found = [await incidents.reviewed(connection, x, pacer) for x in listed.sittings]
        return pb.ReviewSittingsResponse(sittings=found, next_page_token=listed.next_page_token)

    async def ListCounterparties(
        self, request: pb.ListCounterpartiesRequest, caller: Caller
    ) -> pb.ListCounterpartiesResponse:
        wanted = await self._wanted(request, caller)
        async with self._store.reading() as connection:
            return await flows.counterparties(connection, wanted)

    async def _wanted(
        self, request: pb.ReviewSittingsRequest | pb.ListCounterpartiesRequest, caller: Caller
    ) -> history.Wanted:
        self._calls.charge(caller.player_id)
        player_id, (start, end) = require_player_id(request.player_id), read_range(request)
        await self._copier.require_current()
        return history.Wanted(player_id, start, end, skip_unplayed=False, skip_solo=False)
