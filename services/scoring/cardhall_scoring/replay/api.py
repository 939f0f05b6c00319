"""The calls of replay.proto."""

from collections.abc import AsyncIterator
from functools import partial

from cardhall.v1 import replay_pb2 as pb
from cardhall.v1.export_pb2 import ExportLine
from cardhall_domain.rules import Catalog
from cardhall_log import BadTableId, TableLog, parse_table_id
from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.tokens import Caller, Role
from cardhall_runtime.limits import RateLimit
from cardhall_runtime.refusals import not_found
from cardhall_runtime.serving import ANYONE, Access, Service
from cardhall_scoring import operations
from cardhall_scoring.replay import access
from cardhall_scoring.replay.folding import Folding, in_time, require_finished
from cardhall_scoring.replay.segments import Segment, TableSegments, late_moves_from
from cardhall_scoring.signing_keys import PublishedKeys
from cardhall_scoring.store import Store
from cardhall_wire import whole_proof
from cardhall_wire.export.file import Linker, own_lines
from cardhall_wire.views.timeline import timeline
from cardhall_wire.views.viewer import Viewer, ends_a_round

PLAYER_CALLS = 20, 200
"""A second, and in a burst."""
STAFF_CALLS = 100, 1_000
PLAYER_EXPORTS = 0.1, 10
STAFF_EXPORTS = 2, 50

_LINES_IN_A_MESSAGE = 50


def replay_service(store: Store, log: TableLog, games: Catalog, keys: PublishedKeys) -> Service:
    descriptor = pb.DESCRIPTOR.services_by_name["ReplayService"]
    readers: dict[str, Access] = dict.fromkeys(descriptor.methods_by_name, access.READERS)
    readers["ListSigningKeys"] = ANYONE
    return Service(descriptor, _Replay(store, log, games, keys), readers)


class _Limit:
    def __init__(self, players: tuple[float, int], staff: tuple[float, int]) -> None:
        self._players, self._staff = RateLimit(*players), RateLimit(*staff)

    def charge(self, caller: Caller) -> None:
        (self._players if caller.role is Role.PLAYER else self._staff).charge(caller.player_id)


class _Replay:
    def __init__(self, store: Store, log: TableLog, games: Catalog, keys: PublishedKeys) -> None:
        self._keys = keys
        self._store = store
        self._log = log
        self._folding = Folding(games)
        self._calls = _Limit(PLAYER_CALLS, STAFF_CALLS)
        self._exports = _Limit(PLAYER_EXPORTS, STAFF_EXPORTS)

    async def GetHistory(
        self, request: pb.GetHistoryRequest, caller: Caller
    ) -> pb.GetHistoryResponse:
        table = await self._open(request.table_id, caller, request.viewpoint.player_id)
        later = table.from_round(request.round)
        segment = await anext(later, None)
        if segment is None or (request.HasField("round") and segment.round != request.round):
            raise await _no_such_round(table, request.round, caller)
        viewer = access.viewer_for(
            caller, table.player, request.viewpoint, self._folding.terms(segment, caller)
        )
        steps = await self._folding.steps(segment, caller)
        if not any(map(viewer.was_there, steps)):
            raise access.not_seated(caller, f" with that number in round {segment.round}")
        await self._record_look(caller, segment, viewer, "replayed")
        following = await anext(later, None)
        late = await late_moves_from(following, later, steps[-1].snapshot.table.at)
        return pb.GetHistoryResponse(
            round=segment.round,
            terms=in_time(segment, partial(Viewer().view, steps[0])).table.terms,
            moments=await self._folding.paced(segment, timeline(steps, viewer, late)),
            next_round=following.round if following and not following.is_live else 0,
        )

    async def GetViewAt(self, request: pb.GetViewAtRequest, caller: Caller) -> pb.GetViewAtResponse:
        table = await self._open(request.table_id, caller, request.viewpoint.player_id)
        version, not_then = request.version, f" at version {request.version}"
        async for segment in table.from_round(await table.round_near(version)):
            if version <= segment.last_version or segment.is_live:
                break
        else:
            await _first(table, caller)
            if table.player:
                raise access.not_seated(caller, not_then)
            raise _unknown_version(version)
        if version < segment.first_version:
            raise access.not_seated(caller, not_then) if version else _unknown_version(version)
        viewer = access.viewer_for(
            caller, table.player, request.viewpoint, self._folding.terms(segment, caller)
        )
        for step in await self._folding.steps(segment, caller):
            if step.snapshot.head.number == version and viewer.was_there(step):
                if not viewer.sees_all:  # That one's view is a spectator's.
                    await self._record_look(caller, segment, viewer, "replayed")
                return pb.GetViewAtResponse(view=in_time(segment, partial(viewer.view, step)))
        raise access.not_seated(caller, not_then)

    async def GetDealProof(
        self, request: pb.GetDealProofRequest, caller: Caller
    ) -> pb.GetDealProofResponse:
        table = await self._open(request.table_id, caller, "")
        if not request.round:
            raise not_found("UNKNOWN_ROUND", "Rounds are counted from 1.")
        segment = await anext(table.from_round(request.round), None)
        if segment is None or segment.round != request.round:
            raise await _no_such_round(table, request.round, caller)
        access.require_sight_of_hands(caller, self._folding.terms(segment, caller))
        end = next(filter(ends_a_round, await self._folding.steps(segment, caller)))
        result = end.snapshot.table.last_result
        assert result is not None  # a round has just ended
        await self._record_look(caller, segment, Viewer(), "replayed")
        if not table.player:
            return pb.GetDealProofResponse(proof=whole_proof(result, end.snapshot))
        if proof := Viewer(table.player).proof(end):
            return pb.GetDealProofResponse(proof=proof)
        raise access.not_seated(caller, f" at the deal of round {request.round}")

    async def ExportTable(
        self, request: pb.ExportTableRequest, caller: Caller
    ) -> AsyncIterator[pb.ExportTableResponse]:
        self._exports.charge(caller)
        table = await self._open(request.table_id, caller, request.player_id)
        first = await _first(table, caller)
        if caller.role is Role.OPERATOR:
            access.require_sight_of_hands(caller, self._folding.terms(first, caller))
        require_finished(first)
        gets_records = not table.player or await self._sat_throughout(table, first, caller)
        await self._record_look(caller, first, Viewer(table.player), "exported")
        linker = Linker()
        header = linker.header(table.table_id, "" if gets_records else table.player)
        yield pb.ExportTableResponse(lines=[header])
        async for segment in table.from_round(first.round):
            if segment.is_live:
                break
            if gets_records:
                lines = [ExportLine(record=data) for data in segment.records]
            else:
                steps = await self._folding.steps(segment, caller)
                lines = await self._folding.paced(segment, own_lines(steps, table.player))
            for start in range(0, len(lines), _LINES_IN_A_MESSAGE):
                some = lines[start : start + _LINES_IN_A_MESSAGE]
                yield pb.ExportTableResponse(
                    lines=map(linker.linked, some),
                    round=segment.round,
                    last_round=max(segment.round, table.archived_round),
                )
        yield pb.ExportTableResponse(lines=[linker.end()])

    async def ListSigningKeys(
        self, request: pb.ListSigningKeysRequest, caller: None
    ) -> pb.ListSigningKeysResponse:
        return await self._keys.list()

    async def _record_look(
        self, caller: Caller, segment: Segment, viewer: Viewer, what: str
    ) -> None:
        """Before the answer, so that no look goes without its record."""
        if caller.role is Role.REVIEWER and self._has_private_hands(segment, caller):
            seat = "every seat" if viewer.seat is None else f"seat {viewer.seat + 1}"
            look = segment.terms.table_id, viewer.player or seat, what
            async with self._store.writing() as connection:
                await operations.record_look(connection, caller, *look)

    def _has_private_hands(self, segment: Segment, caller: Caller) -> bool:
        try:
            return self._folding.terms(segment, caller).game.private_hands
        except HallError:  # A reviewer may export records whose game this server lacks.
            return True

    async def _sat_throughout(self, table: TableSegments, first: Segment, caller: Caller) -> bool:
        """Whether the records, from the first on, hold only rounds whose secrets they are given."""
        game = self._folding.terms(first, caller).game
        if game.private_hands or game.cash:
            return False
        return await anext(table.from_round(1), None) is not None

    async def _open(self, table_id: str, caller: Caller, named: str) -> TableSegments:
        self._calls.charge(caller)
        player = access.player_for(caller, named)
        try:
            table_id = parse_table_id(table_id).text
        except BadTableId as error:
            raise not_found("UNKNOWN_TABLE", str(error)) from None
        return await TableSegments.open(self._store, self._log, table_id, player)


async def _first(table: TableSegments, caller: Caller) -> Segment:
    """The reader's first segment. Refuses an unknown table, and a stranger to it."""
    if first := await anext(table.from_round(0), None):
        return first
    if table.player and (await table.read(0))[0]:
        raise access.not_seated(caller)
    raise not_found("UNKNOWN_TABLE", "No table has that id.")


async def _no_such_round(table: TableSegments, round: int, caller: Caller) -> HallError:
    await _first(table, caller)
    if table.player and (await table.read(round))[0]:
        return access.not_seated(caller, f" in round {round}")
    return not_found("UNKNOWN_ROUND", f"Round {round} has not been dealt.")


def _unknown_version(version: int) -> HallError:
    return not_found("UNKNOWN_VERSION", f"The table has no version {version}.")
