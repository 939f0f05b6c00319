"""nats-py, with a short way in and out for messages.

Its own way, by a `Msg`, a queue and a task, is a tenth of a table server's work. This uses private
members, so pyproject.toml pins nats-py's minor version.
"""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias

from nats import errors
from nats.aio.client import Client
from nats.aio.subscription import Subscription

logger = logging.getLogger(__name__)

Listener: TypeAlias = Callable[[bytes, bytes, bytes, bytes | None], None]
"""Takes a subject, a reply subject, the data and any headers. It may not block."""


class DirectClient(Client):
    def __init__(self) -> None:
        super().__init__()
        self._listeners: dict[int, Listener] = {}
        self._gathered: Any = None

    def send(self, subject: bytes, reply_to: bytes, headers: bytes, data: bytes) -> None:
        """Publish, and never wait. Subjects are not checked, so they may not hold users' text."""
        size = len(headers) + len(data)
        if self._status != Client.CONNECTED or self._flush_queue is None:
            raise errors.ConnectionClosedError
        if size > self._max_payload:  # The server would close the connection.
            raise errors.MaxPayloadError
        if headers:
            parts = subject, reply_to, len(headers), size, headers, data
            command = b"HPUB %b %b %d %d\r\n%b%b\r\n" % parts
        else:
            command = b"PUB %b %b %d\r\n%b\r\n" % (subject, reply_to, size, data)
        if self._pending and self._pending[-1] is self._gathered:
            self._gathered += command
        else:
            self._gathered = bytearray(command)
            self._pending.append(self._gathered)
            if self._flush_queue.empty():
                self._flush_queue.put_nowait(asyncio.Future())
        self._pending_data_size += len(command)

    async def listen(self, subject: str, listener: Listener) -> Subscription:
        subscription = await self.subscribe(subject)
        self._listeners[subscription._id] = listener
        return subscription

    async def stop_listening(self, subscription: Subscription) -> None:
        self._listeners.pop(subscription._id, None)
        await subscription.unsubscribe()

    def abort(self) -> None:
        """Drop unsent bytes, which a polite close would wait for and a frozen server never take."""
        self._listeners.clear()
        if writer := getattr(self._transport, "_io_writer", None):
            with suppress(AttributeError):  # Python 3.11.2 raises it if a TLS link is already lost.
                writer.transport.abort()

    async def _process_msg(
        self, sid: int, subject: bytes, reply: bytes, data: bytes, headers: bytes
    ) -> None:
        if listener := self._listeners.get(sid):
            try:
                listener(subject, reply, data, headers)
            except Exception:  # It would end the reading of every message.
                logger.exception("A message from NATS could not be handled")
