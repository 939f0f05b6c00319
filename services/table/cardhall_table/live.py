"""The single writer of one table: decide, append, then tell.

Commands and timers share one queue, and one append is in flight at a time. When an append fails,
whether it landed is unknown. The table then stalls: it serves nothing until it has read the log
again and appended "resumed", whose fence shuts out any append still on its way.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial
from time import perf_counter
from typing import NamedTuple

from cardhall.v1 import table_pb2 as pb
from cardhall_domain.refusal import Reason, Refusal
from cardhall_domain.table import Ending, Phase, Table, due_at, emotes, viewing_seat, wording
from cardhall_domain.table import commands as c
from cardhall_domain.table.state import Absence
from cardhall_log import LogConflict, LogFull, LogUnavailable
from cardhall_rpc.tables import EncodedView, Public, table_unavailable
from cardhall_runtime.dozing import note_work
from cardhall_runtime.limits import too_many_requests
from cardhall_runtime.refusals import error_for, not_now
from cardhall_table import metrics
from cardhall_table.attendance import Attendance
from cardhall_table.context import SLOW_MS, ServerContext
from cardhall_table.ownership.loading import Stored, load_table
from cardhall_table.preparing import Change, Preparation, final_views, tick_for
from cardhall_table.watchers import TableSubscriber, Watchers, show
from cardhall_wire import ViewCache, Views, encode_views

MAX_QUEUED_PER_CALLER = 16
# Without a limit, a server that is slow now and then would never time anybody out.
MAX_EXTENSIONS_IN_A_ROW = 3

_log = logging.getLogger(__name__)


class Tenancy(NamedTuple):
    """A table's ties to the partition that holds it."""

    is_held: Callable[[], bool]
    stalled: Callable[["LiveTable"], None]
    gone: Callable[["LiveTable"], None]


@dataclass(slots=True)
class _Job:
    command: c.Command
    player: str = ""
    answer: asyncio.Future[EncodedView] | None = None
    may_extend: bool = True
    """Whether it is still to be asked if the hall owes a player time before this."""


class LiveTable:
    """`_commit_next` is the path of a move. An idle table has no task."""

    __slots__ = (
        "__weakref__",
        "_attendance",
        "_cache",
        "_context",
        "_due",
        "_emotes",
        "_extensions",
        "_jobs",
        "_slow_at",
        "_stalled_at",
        "_stored",
        "_tenancy",
        "_wakes_at",
        "_watchers",
        "_worker",
    )

    def __init__(self, stored: Stored, context: ServerContext, tenancy: Tenancy) -> None:
        """It starts stalled, until `tell` or `recover`."""
        self._stored = stored
        self._context = context
        self._tenancy = tenancy
        self._cache: ViewCache | None = None
        """None while it is stalled."""
        self._watchers = Watchers()
        self._jobs: list[_Job] = []
        self._emotes: tuple[_Job, ...] = ()
        """They wait until there is no other job, and then share one record."""
        self._worker: asyncio.Task[None] | None = None
        self._due = self._wakes_at = self._slow_at = 0
        self._extensions = 0
        self._stalled_at = context.now()
        self._attendance = Attendance()
        self._attendance.restart(self.table, self._stalled_at)

    @property
    def table(self) -> Table:
        return self._stored.snapshot.table

    @property
    def played_at(self) -> int:
        return self._attendance.played_at

    @property
    def can_give_way(self) -> bool:
        """Not while it is stalled, ending already, or about to seat somebody."""
        if self._cache is None or not self._due or not self._tenancy.is_held():
            return False
        return not any(isinstance(job.command, c.End | c.Sit) for job in self._jobs)

    def heard_at(self, now: int) -> int:
        """When any of its players was last there."""
        watching, latest = self._watchers.players(), self.played_at
        for number, seat in enumerate(self.table.seats):
            if seat.player and seat.absence is not Absence.OUT:
                if seat.player in watching:
                    return now
                latest = max(latest, self._attendance.heard_at(number))
        return latest

    def stuck_for_ms(self, now: int) -> int:
        """How long it has been stalled, or has left undone what is due."""
        return now - (self._stalled_at if self._cache is None else self._due or now)

    def hear_from(self, player: str, at: int) -> None:
        seat = self._stored.snapshot.table.seat_of(player)
        if seat is not None and self._attendance.note_call(seat, at):
            self._enqueue(_Job(c.Connect(at, player)))

    def drop_the_silent(self, now: int) -> None:
        if self._cache:
            for player in self._attendance.newly_silent(self.table, self._watchers.players(), now):
                self._enqueue(_Job(c.Disconnect(now, player)))

    def give_way(self) -> None:
        metrics.EVICTIONS.inc()
        self._enqueue(_Job(c.End(self._context.now(), Ending.GAVE_WAY), may_extend=False))

    def end_if_closed(self, now: int) -> None:
        """A table that waits for players may have no tick of its own for half an hour."""
        if self._cache and self.table.phase is Phase.WAITING and self._must_close():
            self._enqueue(_Job(c.Tick(now), may_extend=False))

    def require_serving(self) -> ViewCache:
        if self._cache is None or not self._tenancy.is_held():
            raise table_unavailable()
        return self._cache

    def view_for(self, player: str) -> EncodedView:
        return self._view_in(self._views_last_told(), player)

    def submit(self, command: c.Command, player: str) -> asyncio.Future[EncodedView]:
        """The player's view once the command is in the log, or a HallError."""
        if self._cache is None:
            raise table_unavailable()
        jobs = self._jobs
        if jobs and player and sum(job.player == player for job in jobs) >= MAX_QUEUED_PER_CALLER:
            raise too_many_requests(retry_after_ms=100)
        answer: asyncio.Future[EncodedView] = asyncio.Future()
        self._enqueue(_Job(command, player, answer))
        return answer

    def emote(self, command: c.Emote) -> asyncio.Future[EncodedView]:
        """As `submit`. One too many is refused here, so that spam never stands before a move."""
        self.require_serving()
        answer: asyncio.Future[EncodedView] = asyncio.Future()
        if emotes.is_repeat(self.table, command):
            answer.set_result(self.view_for(command.player))
            return answer
        if refusal := emotes.objection(self.table, command):
            raise error_for(refusal)
        if any(job.player == command.player for job in self._emotes):
            raise not_now(Reason.TOO_MANY_EMOTES, "Your last emote is still on its way.")
        self._emotes += (_Job(command, command.player, answer, may_extend=False),)
        note_work()
        self._start_work()
        return answer

    def watch(self, watch: TableSubscriber) -> None:
        views, snapshot = self._views_last_told(), self._stored.snapshot
        if self._watchers.admit(watch, snapshot.table):
            watch.table = self
            show([watch], snapshot.table, Public(views.table, snapshot.head.number), views.seats)
            if snapshot.table.phase is Phase.ENDED:
                self._close_watches()
            else:
                self._note_connection(c.Connect(self._context.now(), watch.player))

    def unwatch(self, watch: TableSubscriber) -> None:
        if self._watchers.dismiss(watch):
            self._note_connection(c.Disconnect(self._context.now(), watch.player))

    def tell(self, views: Views | None = None) -> None:
        """Tell everyone where the table stands, and wait for what is due next.

        Only a table that has ended may come without its views.
        """
        snapshot = self._stored.snapshot
        views = views or final_views(snapshot)
        if self._cache is None:
            self._attendance.restart(snapshot.table, self._context.now())
        self._cache = views.cache
        public = Public(views.table, snapshot.head.number, views.change)
        self._watchers.show(snapshot.table, public, views.seats)
        due = due_at(snapshot.table)
        self._due = due or 0
        if due is None:
            self._cancel_alarm()
            self._close_watches()
            self._tenancy.gone(self)
        elif not 0 < self._wakes_at <= due:
            self._cancel_alarm()
            self._wakes_at = self._context.alarms.set(self, due)

    def wake(self, at: int) -> None:
        self._wakes_at = 0
        # Nearly every move puts the deadline off, and the alarm is only then set again.
        if self._due > at:
            self._wakes_at = self._context.alarms.set(self, self._due)
        else:
            # A loop's timer may ring a moment early, and a tick before its time would do nothing.
            self._enqueue(_Job(c.Tick(max(at, self._context.now()))))

    def stall(self) -> None:
        """Serve nothing, and time nobody out, until `recover` has succeeded."""
        self._stop_serving()
        metrics.STALLS.inc()
        self._watchers.pause()
        self._tenancy.stalled(self)

    def recover(self, *, reload: bool) -> asyncio.Task[None]:
        """Take up a stalled table, first checking it against the log if it may be behind."""
        self._worker = asyncio.create_task(self._work(partial(self._resume, reload=reload)))
        return self._worker

    def release(self) -> None:
        """Give the table up to its next owner. Its watchers have not dropped: they move with it."""
        self._stop_serving()
        self._jobs.clear()
        self._watchers.close(table_unavailable())

    async def _commit_next(self) -> None:
        """Decide, append, then tell: nobody sees what the log does not have."""
        commands = self._next_commands()
        prepared = Preparation(self._stored, self._cache, commands, self._context)
        await self._context.batcher.prepare(prepared)  # Runs `decide`, beside other tables' moves.
        change, refusals = prepared.change, prepared.refusals
        self._require_lease()
        if change:
            self._stored = await self._append(change)
            self._require_lease()
            self.tell(change.views)
            self._note_progress(commands[0], refusals[0], change)
        self._answer(refusals, change)

    async def _append(self, change: Change) -> Stored:
        stored, sent_at = self._stored, perf_counter()
        table_id = self.table.terms.table_id
        sequence = await self._context.log.append(table_id, change.data, stored.sequence)
        metrics.APPEND.observe(perf_counter() - sent_at)
        return change.stored_at(sequence, stored.checkpoint_sequence)

    def _answer(self, refusals: list[Refusal | None], change: Change | None) -> None:
        """Answer as many jobs as were decided."""
        for refusal in refusals:
            job = self._jobs[0]
            if job.answer and not job.answer.done():
                if refusal:
                    job.answer.set_exception(error_for(refusal))
                elif change:
                    job.answer.set_result(self._view_in(change.views, job.player))
                else:
                    metrics.REPEATS.inc()
                    job.answer.set_result(self.view_for(job.player))
            del self._jobs[0]

    def _enqueue(self, job: _Job) -> None:
        note_work()
        self._jobs.append(job)
        self._start_work()

    def _start_work(self) -> None:
        if self._emotes and not self._jobs:
            self._jobs, self._emotes = list(self._emotes), ()
        if self._jobs and self._cache and self._worker is None:
            self._worker = asyncio.create_task(self._work(self._commit_next))

    async def _work(self, step: Callable[[], Awaitable[None]]) -> None:
        """Take one step, and start on the next job. Any failure stalls the table."""
        try:
            await step()
        except Exception as error:
            if not isinstance(error, LogUnavailable | LogConflict | LogFull):
                details = {"table_id": self.table.terms.table_id, "error": type(error).__name__}
                _log.error("A table cannot go on for now", extra=details)
            self._worker = None
            self.stall()
        else:
            self._worker = None
            self._start_work()

    def _next_commands(self) -> list[c.Command]:
        """Those of the first jobs, which are to share a record."""
        job, context = self._jobs[0], self._context
        command = job.command
        if command.at >= self._due and job.may_extend and self._owes_more_time(command.at):
            self._extensions += 1
            job.may_extend = False
            command = c.Resume(context.now(), context.outage_limit_ms)
            self._jobs.insert(0, _Job(command))
        elif isinstance(command, c.Tick) and self._must_close():
            command = c.End(command.at, Ending.OPERATOR)
        elif isinstance(command, c.Tick):
            command = tick_for(self.table, command.at, context)
        elif isinstance(command, c.Emote):
            said = [each.command for each in self._jobs if isinstance(each.command, c.Emote)]
            return [replace(each, at=said[-1].at) for each in said]  # A record has one time.
        elif isinstance(command, c.AddEntropy):
            # A deal makes every seat send its entropy at once, and none of that is timed.
            company = [command]
            for other in (each.command for each in self._jobs[1:]):
                if not isinstance(other, c.AddEntropy) or other.at >= self._due:
                    break
                company.append(other)
            return [
                c.AddEntropy(company[-1].at, x.player, x.secret_hash, x.entropy) for x in company
            ]
        return [command]

    def _must_close(self) -> bool:
        """A closed hall lets a match finish. A cash table never would, so it gets one round."""
        table, closing = self.table, self._context.closing
        if closing is None or not closing.is_closed():
            return False
        if table.terms.game.cash:
            return table.phase is not Phase.PLAYING
        return table.phase is Phase.WAITING

    def _note_progress(self, command: c.Command, refusal: Refusal | None, change: Change) -> None:
        now = self._context.now()
        metrics.count_record(change.events, now - command.at)
        if now - command.at > SLOW_MS and not isinstance(command, c.Emote):
            self._slow_at = now
        # Only progress starts the count again, or refused moves would buy time without end.
        if isinstance(command, c.Tick | c.Act):
            self._extensions = 0
        if isinstance(command, c.Act):
            self._attendance.played_at = command.at
        elif isinstance(command, c.Sit) and not refusal:
            seat = self.table.seat_of(command.entrant.player)
            if seat is not None:
                self._attendance.note_seated(seat, command.at)

    def _views_last_told(self) -> Views:
        """From the cache alone, so that none of the game's code runs outside its time limit."""
        cache = self.require_serving()
        return encode_views(cache.snapshot, cache)

    def _view_in(self, views: Views, player: str) -> EncodedView:
        seat = viewing_seat(self.table, player)
        return EncodedView(views.table, b"" if seat is None else views.seats[seat])

    async def _resume(self, *, reload: bool) -> None:
        context, table_id = self._context, self.table.terms.table_id
        last = await context.log.last(table_id) if reload else None
        if reload and not (last and self._stored.ends_with(last)):
            stored = await load_table(table_id, context)
            if stored is None:
                _log.error("A live table's records are gone", extra={"table_id": table_id})
                self._worker = None
                self.release()
                self._tenancy.gone(self)
                return
            self._stored = stored
        self._require_lease()
        if self.table.phase is Phase.ENDED:
            self.tell()
            return
        command: c.Command = c.Resume(context.now(), context.outage_limit_ms)
        if self._stored.is_damaged:
            command = c.End(context.now(), Ending.RULES_FAILED)
        self._jobs.insert(0, _Job(command, may_extend=False))
        await self._commit_next()

    def _require_lease(self) -> None:
        if not self._tenancy.is_held():
            raise LogUnavailable("the lease has lapsed")

    def _owes_more_time(self, at: int) -> bool:
        """Whether a player is about to lose a turn or a seat over time that the hall wasted."""
        table = self.table
        began = [turn.opened_at for turn in table.turns if 0 < turn.deadline <= at]
        window_ms = table.terms.timing.return_window_ms
        began += [seat.return_by - window_ms for seat in table.seats if 0 < seat.return_by <= at]
        if not began or self._extensions >= MAX_EXTENSIONS_IN_A_ROW:
            return False
        return self._slow_at >= min(began) or self._context.stalls.stalled_since(min(began))

    def _note_connection(self, command: c.Connect | c.Disconnect) -> None:
        if (seat := self.table.seat_of(command.player)) is not None:
            self._attendance.note_watch(seat, command.at)
            self._enqueue(_Job(command))

    def _stop_serving(self) -> None:
        if self._cache:
            self._stalled_at = self._context.now()
        self._cache = None
        self._cancel_alarm()
        if self._worker:
            self._worker.cancel()
            self._worker = None
        for job in (*self._jobs, *self._emotes):
            if job.answer and not job.answer.done():
                job.answer.set_exception(table_unavailable())
        self._emotes = ()
        # Callers send their commands again, but nobody would repeat a drop or a reconnection.
        self._jobs = [
            job for job in self._jobs if isinstance(job.command, c.Connect | c.Disconnect)
        ]

    def _cancel_alarm(self) -> None:
        self._context.alarms.cancel(self, self._wakes_at)
        self._wakes_at = 0

    def _close_watches(self) -> None:
        message = wording.ending(self.table)
        self._watchers.close(pb.Closed(reason=pb.CLOSE_REASON_TABLE_ENDED, message=message))
