"""The backend for this server's own tables."""

import asyncio
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import TypeAlias

from cardhall.v1 import table_pb2 as pb
from cardhall.v1.table_admin_pb2 import (
    EndTableRequest,
    OpenTableRequest,
    RemovePlayerRequest,
    SeatPlayerRequest,
)
from cardhall_domain.refusal import Refusal
from cardhall_domain.table import Decision, Phase, open_table
from cardhall_log import LogUnavailable, TableId
from cardhall_rpc.errors import HallError
from cardhall_rpc.tables import (
    EncodedView,
    Request,
    checked_size,
    table_unavailable,
)
from cardhall_runtime.auth.lobby import is_lobby
from cardhall_runtime.auth.tokens import Caller, Role, require_player_id
from cardhall_runtime.dozing import note_work
from cardhall_runtime.limits import Quota, RateLimit
from cardhall_runtime.refusals import error_for, not_now, rules_failed, unknown_table
from cardhall_runtime.routing import partition_for, table_id_of
from cardhall_runtime.time_limit import Overran, report_fault, time_limit
from cardhall_table import requests
from cardhall_table.admission.eviction import Eviction
from cardhall_table.admission.refusals import Admission
from cardhall_table.context import ServerContext
from cardhall_table.live import LiveTable
from cardhall_table.ownership.partition import Lessor, Partition
from cardhall_table.ownership.sweep import Sweep
from cardhall_table.watchers import TableSubscriber

# Far shorter than the log keeps a table, so that a trimmed table's id can never be used again.
TABLE_ID_LIFE_MS = 3_600_000
_CLOCK_SKEW_MS = 300_000
_PULSE_S = 0.2
TABLES_IN_A_WAVE = 64
"""How many tables are handed over at once: about as many as are adopted in half a second."""
MAX_SPECTATED = 64
PLAYER_LOOKS = 100, 1_000
"""Views asked for and watches begun as a spectator: a second, and in a burst."""

_AT_MAX_TABLES = "a server has its limit of {:,}. Add a table server, or raise CARDHALL_MAX_TABLES."
_OVERLOADED = "a server is overloaded. Add a table server."
_LOG_FULL = "the log's storage is nearly full. Give NATS more, or see what holds trimming back."

_Intervention: TypeAlias = EndTableRequest | RemovePlayerRequest | SeatPlayerRequest
_LOOKS = frozenset({pb.GetViewRequest, OpenTableRequest})
_ERRANDS = frozenset({pb.LeaveRequest, pb.ReturnRequest})


def _is_routine(caller: Caller, request: _Intervention) -> bool:
    return isinstance(request, SeatPlayerRequest) and is_lobby(caller)


class Host:
    """Holds the partitions that its leases give it. Set `leases`, and keep `run` running."""

    leases: Lessor

    def __init__(self, context: ServerContext) -> None:
        self._context = context
        self._partitions: dict[int, Partition] = {}
        self._folding = asyncio.Lock()
        # Each of these costs the log a read or a record, which a move's turn does not bound.
        self._errands = RateLimit(per_s=5, burst=30)
        self._looks = RateLimit(*PLAYER_LOOKS)
        self._spectators = Quota(MAX_SPECTATED, "watches as a spectator")
        self._admission = Admission(context.now)
        self._opening = 0
        self._eviction = Eviction(self._tables, context.now)

    @property
    def table_count(self) -> int:
        return sum(len(partition.tables) for partition in self._partitions.values())

    def gained(self, share: int) -> None:
        note_work()
        self._partitions[share] = Partition(share, self._context, self.leases, self._folding)

    async def lost(self, share: int) -> None:
        self._partitions.pop(share).release()

    def is_busy(self) -> bool:
        return not all(partition.is_adopted for partition in self._partitions.values())

    def wave_of(self, shares: Sequence[int]) -> Sequence[int]:
        totals = accumulate(len(self._partitions[share].tables) for share in shares)
        return shares[: max(1, sum(total <= TABLES_IN_A_WAVE for total in totals))]

    async def run(self) -> None:
        sweep = Sweep()
        try:
            while True:
                await asyncio.sleep(_PULSE_S)
                self._context.stalls.beat()
                for partition in self._partitions.values():
                    partition.tend()
                sweep.step(self._partitions, self._context.now())
        finally:
            for partition in self._partitions.values():
                partition.release()

    def call(self, caller: Caller, request: Request) -> asyncio.Future[EncodedView]:
        at = self._context.now()
        requests.check_role(caller, request)
        checked_size(request)
        text = request.table_id
        partition = self._partition_of(partition_for(text))
        if isinstance(request, _Intervention) and not _is_routine(caller, request):
            work = self._intervene(partition, table_id_of(text), caller, request)
        elif live := partition.tables.get(text) or partition.tables.get(table_id_of(text).text):
            return self._ask(live, caller, request, at)
        else:
            work = self._find_and_ask(partition, table_id_of(text), caller, request)
        return asyncio.create_task(work)

    def watch(self, subscriber: TableSubscriber) -> None:
        caller, request = subscriber.caller, subscriber.request
        table_id = table_id_of(request.table_id)
        partition = self._partition_of(table_id.partition)
        subscriber.player = "" if request.spectate else requests.player_of(caller)
        if live := partition.tables.get(table_id.text):
            self._admit(live, caller, request.invite_code, subscriber)
            return

        async def find_and_admit() -> None:
            try:
                live = await self._find(partition, table_id, caller)
                self._admit(live, caller, request.invite_code, subscriber)
            except HallError as error:
                subscriber.close(error)

        subscriber.detach = asyncio.create_task(find_and_admit()).cancel

    def _tables(self) -> Iterator[LiveTable]:
        for partition in self._partitions.values():
            yield from partition.tables.values()

    def _partition_of(self, number: int) -> Partition:
        partition = self._partitions.get(number)
        if partition is None:
            raise table_unavailable()
        if not partition.is_held():
            # Pause its turn clocks now: the lapse may be over by the next round of `run`.
            partition.tend()
            raise table_unavailable()
        return partition

    def _ask(
        self, live: LiveTable, caller: Caller, request: Request, at: int
    ) -> asyncio.Future[EncodedView]:
        player = requests.player_of(caller)
        live.hear_from(player, at)
        if type(request) in _LOOKS:
            view = live.view_for(player)
            if isinstance(request, pb.GetViewRequest):
                if player:
                    self._looks.charge(player)
                requests.check_may_look(live.table, caller, request.invite_code)
            answer: asyncio.Future[EncodedView] = asyncio.get_running_loop().create_future()
            answer.set_result(view)
            return answer
        if isinstance(request, pb.EmoteRequest):
            return live.emote(requests.emote_for(request, player, at, self._context))
        if type(request) in _ERRANDS:
            self._errands.charge((player, live.table.terms.table_id))
        try:
            return live.submit(requests.command_for(request, player, at), player)
        except Refusal as refusal:
            raise error_for(refusal) from None

    def _admit(
        self, live: LiveTable, caller: Caller, invite_code: str, watch: TableSubscriber
    ) -> None:
        # A stalled table's seats may be out of date, and its retries are free.
        live.require_serving()
        requests.check_may_look(live.table, caller, invite_code)
        if watch.player:
            self._errands.charge((watch.player, live.table.terms.table_id))
        if requests.player_of(caller) and live.table.seat_of(watch.player) is None:
            self._looks.charge(caller.player_id)
            watch.on_leaving = self._spectators.take(watch.caller_id)
        watch.detach = watch.leave
        live.watch(watch)

    async def _find_and_ask(
        self, partition: Partition, table_id: TableId, caller: Caller, request: Request
    ) -> EncodedView:
        if isinstance(request, OpenTableRequest):
            live = await partition.find(table_id.text) or await self._open(
                partition, table_id, caller, request
            )
        else:
            live = await self._find(partition, table_id, caller)
        return await self._ask(live, caller, request, self._context.now())

    async def _intervene(
        self, partition: Partition, table_id: TableId, caller: Caller, request: _Intervention
    ) -> EncodedView:
        live = partition.tables.get(table_id.text) or await self._find(partition, table_id, caller)
        live.require_serving()  # A stalled table would refuse it, after it had been recorded.
        match request:
            case RemovePlayerRequest(player_id=player):
                is_news = live.table.seat_of(player) is not None
            case SeatPlayerRequest():
                player = request.entrant.player_id and require_player_id(request.entrant.player_id)
                is_news = request.top_up or not player or live.table.seat_of(player) is None
            case _:
                # The lobby ends a table that opened after it had been given up.
                player, is_news = "", bool(live.table.round_number) or not is_lobby(caller)
        if is_news and live.table.phase is not Phase.ENDED:
            await self._record(caller, request, table_id, player)
        return await self._ask(live, caller, request, self._context.now())

    async def _record(
        self, caller: Caller, request: Request, table_id: TableId, detail: str
    ) -> None:
        if self._context.record_operation:
            action = type(request).__name__.removesuffix("Request")
            await self._context.record_operation(caller, action, table_id.text, detail)

    async def _find(self, partition: Partition, table_id: TableId, caller: Caller) -> LiveTable:
        if partition.is_adopted and (player := requests.player_of(caller)):
            self._errands.charge(player)
        live = await partition.find(table_id.text)
        if live is None:
            raise unknown_table()
        return live

    async def _open(
        self, partition: Partition, table_id: TableId, caller: Caller, request: OpenTableRequest
    ) -> LiveTable:
        context = self._context
        if not -_CLOCK_SKEW_MS <= context.now() - table_id.created_at <= TABLE_ID_LIFE_MS:
            sentence = "A table must be opened within an hour of making its id."
            raise not_now("TABLE_ID_EXPIRED", sentence)
        # An open hall is confirmed below, once there is room, so that a refusal stays cheap.
        if context.closing and context.closing.is_closed():
            await context.closing.require_open()
        decision = self._decide_opening(table_id, request)
        try:
            is_log_full = await context.log.nearly_full()
        except LogUnavailable:
            raise table_unavailable() from None
        if is_log_full:
            raise self._admission.hall_full(_LOG_FULL)
        if live := partition.tables.get(table_id.text):
            return live
        is_overloaded = context.is_overloaded()
        is_full = is_overloaded or self.table_count + self._opening >= context.max_tables
        if is_full and not self._eviction.make_room_for(
            decision.table, is_overloaded=is_overloaded
        ):
            cause = _OVERLOADED if is_overloaded else _AT_MAX_TABLES.format(context.max_tables)
            raise self._admission.hall_full(cause)
        self._opening += 1
        try:
            if context.closing:
                await context.closing.require_open()
            game = decision.table.terms.game.name
            if not is_lobby(caller):
                await self._record(caller, request, table_id, game)
            elif request.arranged_by and context.record_operation:
                studio = Caller(require_player_id(request.arranged_by), Role.SERVICE, 0)
                await context.record_operation(studio, "CreateMatch", table_id.text, game)
            return partition.tables.get(table_id.text) or await partition.open(decision)
        finally:
            self._opening -= 1

    def _decide_opening(self, table_id: TableId, request: OpenTableRequest) -> Decision:
        try:
            opening = requests.opening_for(request, table_id.text, self._context)
        except Refusal as refusal:
            raise error_for(refusal) from None
        game = opening.terms.game.name
        try:
            with time_limit(game):
                return open_table(opening)
        except Refusal as refusal:
            raise error_for(refusal) from None
        except (Exception, Overran) as error:
            report_fault(table_id.text, game, error)
            raise rules_failed() from None
