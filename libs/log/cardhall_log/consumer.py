"""A throw-away pull consumer that yields records in order, or fails. It never skips one."""

import asyncio
import contextlib
import json
import secrets
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from cardhall_log import api
from cardhall_log.contract import Entry, LogUnavailable
from cardhall_log.session import NatsSession
from cardhall_log.topology import Source

if TYPE_CHECKING:
    from nats.aio.msg import Msg

_NS_PER_S = 1_000_000_000
_BATCH_RECORDS = 1000
_BATCH_BYTES = 2 * 1024 * 1024
_PULL = {"batch": _BATCH_RECORDS, "max_bytes": _BATCH_BYTES, "expires": _NS_PER_S}
_PULL_THE_NEXT = _PULL | {"batch": 1}
_PULL_WHAT_IS_THERE = {"batch": _BATCH_RECORDS, "max_bytes": _BATCH_BYTES, "no_wait": True}
# A reader pays as much for a batch, with its transaction, as for a hundred records. So the more
# tables are in play, the longer their records wait for company.
_GATHER_S_A_TABLE = 0.03
_MOST_GATHER_S = 0.6
_SILENCE_TICK_S = 0.25
_MAX_SILENT_TICKS = 8
_ABANDONED_AFTER_S = 10
_HEDGE_AFTER_S = 0.15
_MAX_HEDGES = 10
_MAX_UNHEARD_PULLS = 5


class ConsumerLost(LogUnavailable):
    """This consumer is of no more use, though another may work."""


class Consumer:
    def __init__(self, session: NatsSession, stream: str) -> None:
        self.delivered = 0
        self.gathers = False
        """Whether to fetch a busy stream now and then, and not be woken by each of its records."""
        self._pulled = _PULL
        self._delivered_before_pull = 0
        self._tables_in_batch = 0
        self._was_cut_short = False
        self._session = session
        self._stream = stream
        self._name = ""
        self._inbox = ""
        self._pulls = 0
        self._unheard_pulls = 0
        self._still_to_come = 0
        self._arrived: list[Entry] = []
        self._idle = False
        self._fault = ""
        self._arrival = asyncio.Event()

    @classmethod
    @contextlib.asynccontextmanager
    async def open(
        cls, session: NatsSession, source: Source, start: api.Json, *, clustered: bool
    ) -> AsyncIterator["Consumer"]:
        consumer = cls(session, source.stream)
        names: list[str] = []
        async with session.listening(consumer._receive) as consumer._inbox:
            try:
                await consumer._create(source, start, _MAX_HEDGES if clustered else 1, names)
                yield consumer
            finally:
                # What cannot be removed now, the server removes once it looks abandoned.
                with contextlib.suppress(LogUnavailable):
                    for name in names:
                        await session.publish(
                            f"$JS.API.CONSUMER.DELETE.{source.stream}.{name}", b""
                        )

    async def next_batch(self) -> list[Entry]:
        """What has come, which is a whole pull if it gathers; nothing after an idle second."""
        self._idle = False
        while not (self._arrived or self._idle) or self._is_gathering():
            if self._fault:
                raise ConsumerLost(self._fault)
            if not self._still_to_come:
                await self._pull()
            await self._wait_for_arrival()
        batch, self._arrived = self._arrived, []
        self._tables_in_batch = len({entry.table_id for entry in batch})
        return batch

    def _is_gathering(self) -> bool:
        return self.gathers and self._still_to_come > 0 and not self._fault

    async def _create(self, source: Source, start: api.Json, tries: int, names: list[str]) -> None:
        # A cluster puts the consumer on a node of its choosing, which may be dead or frozen.
        # So ask again while there is no answer, and take the first that comes.
        asking: list[asyncio.Task[api.Json]] = []
        try:
            while True:
                if len(names) < tries:
                    names.append(secrets.token_hex(12))
                    asking.append(asyncio.create_task(self._ask(names[-1], source, start)))
                elif all(task.done() for task in asking):
                    await asking[-1]
                if waiting := [task for task in asking if not task.done()]:
                    await asyncio.wait(
                        waiting, timeout=_HEDGE_AFTER_S, return_when=asyncio.FIRST_COMPLETED
                    )
                for task in asking:
                    if task.done() and not task.exception():
                        self._name = task.result()["name"]
                        return
        finally:
            for task in asking:
                if not task.cancel() and not task.cancelled():
                    task.exception()

    async def _ask(self, name: str, source: Source, start: api.Json) -> api.Json:
        config = {
            "name": name,
            "filter_subject": source.subjects,
            "ack_policy": "none",
            "mem_storage": True,
            "num_replicas": 1,
            "inactive_threshold": _ABANDONED_AFTER_S * _NS_PER_S,
            **start,
        }
        request = {"stream_name": source.stream, "config": config}
        return await api.call(self._session, f"CONSUMER.CREATE.{source.stream}.{name}", request)

    async def _pull(self) -> None:
        # Word of a new consumer can take a moment to reach the node that we are connected to.
        await asyncio.sleep(0.01 * self._unheard_pulls)
        if self.gathers:
            brought = self.delivered - self._delivered_before_pull
            self._pulled = _PULL_WHAT_IS_THERE if brought or not self._pulls else _PULL_THE_NEXT
            if 0 < brought < _BATCH_RECORDS and not self._was_cut_short:
                await asyncio.sleep(min(self._tables_in_batch * _GATHER_S_A_TABLE, _MOST_GATHER_S))
        self._pulls += 1
        self._was_cut_short = False
        self._still_to_come, self._delivered_before_pull = self._pulled["batch"], self.delivered
        subject = f"$JS.API.CONSUMER.MSG.NEXT.{self._stream}.{self._name}"
        await self._session.publish(
            subject, json.dumps(self._pulled).encode(), f"{self._inbox}{self._pulls}"
        )

    async def _wait_for_arrival(self) -> None:
        for _ in range(_MAX_SILENT_TICKS):
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_SILENCE_TICK_S):
                    await self._arrival.wait()
            if self._arrival.is_set():
                self._arrival.clear()
                return
            if not self._session.is_open:
                raise LogUnavailable("the connection to NATS is lost")
        if self.delivered == self._delivered_before_pull:
            raise ConsumerLost("NATS fell silent in the middle of a read")
        # NATS ends a pull without a word if its records come to exactly `max_bytes`.
        self._still_to_come, self._was_cut_short = 0, True

    async def _receive(self, message: "Msg") -> None:
        self._arrival.set()
        if not message.reply:
            if message.subject == f"{self._inbox}{self._pulls}":
                self._receive_status(message.headers or {})
            return
        # $JS.ACK.[domain.account.]stream.consumer.tries.stream_sequence.consumer_sequence...
        tokens = message.reply.split(".")
        sequence, number = tokens[5:7] if len(tokens) == 9 else tokens[7:9]
        if int(number) != self.delivered + 1:
            self._fault = "a record was lost on its way from NATS"
            return
        self.delivered += 1
        if self._still_to_come:
            self._still_to_come -= 1
        self._arrived.append(Entry(message.subject.rpartition(".")[2], int(sequence), message.data))

    def _receive_status(self, headers: dict[str, str]) -> None:
        status, description = headers.get("Status"), headers.get("Description", "")
        if status in ("404", "408"):
            self._idle = "expires" in self._pulled and self.delivered == self._delivered_before_pull
        elif status == "503" and self._unheard_pulls < _MAX_UNHEARD_PULLS:
            self._unheard_pulls += 1
        elif "MaxBytes" in description or "Batch Completed" in description:
            self._was_cut_short = self._still_to_come > 0
        else:
            self._fault = f"NATS ended a read: {status} {description}"
        self._still_to_come = 0
