"""One connection to one NATS server, from its handshake to its loss.

nats-py's own reconnection is off, because it would send old writes over the new connection.
It is imported only once a session is made: it brings aiohttp, and the two would be a third of the
start of each command, though most of them and the lobby never connect.
"""

import asyncio
import contextlib
import logging
import re
import ssl
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from itertools import takewhile
from typing import TYPE_CHECKING, NamedTuple, Self

from cardhall_log.contract import MAX_RECORD_BYTES, Doze, LogRefused, LogUnavailable
from cardhall_log.progress import Progress

if TYPE_CHECKING:
    from nats.aio.msg import Msg

logger = logging.getLogger(__name__)

# On older servers, two racing writers to a replicated stream can both be acknowledged.
OLDEST_SERVER = (2, 10, 27)
_HEADER_ROOM_BYTES = 1024
_CONNECT_TIMEOUT_S = 1
_CLOSE_TIMEOUT_S = 0.5
_PING_INTERVAL_S = 0.5
_MAX_UNANSWERED_PINGS = 5
# Requests time out by ticks of one shared timer, which also stands still while this process does.
_TICK_S = 0.1
_REQUEST_TIMEOUT_TICKS = 20
_CUT_OFF_TICKS = 30


class Credentials(NamedTuple):
    token: str | None
    user: str | None
    password: str | None
    tls: ssl.SSLContext | None
    """If given, nothing is sent to a server that does not prove itself to this."""

    @property
    def inbox_prefix(self) -> str:
        """A user's replies come under its name, so that NATS can keep other users from them."""
        return f"_INBOX.{re.sub(r'[^A-Za-z0-9_-]', '_', self.user)}" if self.user else "_INBOX"


class NatsSession:
    def __init__(self) -> None:
        from nats import errors  # noqa: PLC0415
        from nats.aio.client import Client  # noqa: PLC0415

        # uvloop answers a write to a closed socket with RuntimeError, which nats-py lets through.
        self._losses = (errors.Error, OSError, RuntimeError)
        self._client = Client()
        self._inbox = ""
        self._requests_sent = 0
        self._awaited: dict[str, tuple[int, asyncio.Future[bytes]]] = {}
        self._loop = asyncio.get_running_loop()
        self.progress = Progress()

    @classmethod
    async def open(cls, url: str, credentials: Credentials) -> Self:
        session = cls()
        try:
            await session._shake_hands(url, credentials)
        except BaseException:
            await session.close()
            raise
        return session

    @property
    def is_open(self) -> bool:
        return self._client.is_connected

    async def request(
        self, subject: str, data: bytes, headers: dict[str, str] | None = None
    ) -> bytes:
        self._requests_sent += 1
        reply_to, answer = f"{self._inbox}{self._requests_sent}", self._loop.create_future()
        self._awaited[reply_to] = self._requests_sent, answer
        try:
            await self.publish(subject, data, reply_to, headers)
            reply: bytes = await answer
        finally:
            self._awaited.pop(reply_to, None)
        if not reply:
            raise LogUnavailable("JetStream is off, starting or electing a leader")
        return reply

    async def publish(
        self, subject: str, data: bytes, reply_to: str = "", headers: dict[str, str] | None = None
    ) -> None:
        try:
            if not self.is_open:  # nats-py would keep it for a connection that never comes.
                raise ConnectionError
            await self._client.publish(subject, data, reply_to, headers)
        except self._losses as error:
            raise LogUnavailable("the connection to NATS is lost") from error

    @contextlib.asynccontextmanager
    async def listening(self, listener: Callable[["Msg"], Awaitable[None]]) -> AsyncIterator[str]:
        """Gives the start of a new inbox's subjects, which one more token completes."""
        inbox = self._client.new_inbox() + "."
        try:
            subscription = await self._client.subscribe(inbox + "*", cb=listener)
        except self._losses as error:
            raise LogUnavailable("the connection to NATS is lost") from error
        try:
            yield inbox
        finally:
            with contextlib.suppress(*self._losses):
                await subscription.unsubscribe()

    async def serve(self, doze: Doze, has_others: bool) -> None:
        """Time requests out, until the connection is lost or another node might do better."""
        sent_by_tick = deque([0], maxlen=_REQUEST_TIMEOUT_TICKS)
        while self.is_open:
            if not self._awaited and not self.progress.ticks_failing:
                await doze(1)
            await asyncio.sleep(_TICK_S)
            self._fail_requests(sent_by_tick[0], "NATS did not answer in time")
            sent_by_tick.append(self._requests_sent)
            self.progress.ticks += 1
            if has_others and self.progress.ticks_failing >= _CUT_OFF_TICKS:
                logger.info("leaving a NATS node that may be cut off from its cluster")
                return

    async def close(self) -> None:
        self._fail_requests(self._requests_sent, "the connection to NATS is lost")
        closing = asyncio.create_task(self._close_client())
        try:
            await asyncio.wait([closing], timeout=_CLOSE_TIMEOUT_S)
        finally:
            self._fail_requests(self._requests_sent, "the connection to NATS is lost")
            self._abort()

    def _abort(self) -> None:
        """Drop unsent bytes, which a polite close would wait for and a frozen server never take."""
        if writer := getattr(self._client._transport, "_io_writer", None):
            with contextlib.suppress(AttributeError):  # Python 3.11.2, if a TLS link is lost.
                writer.transport.abort()

    async def _close_client(self) -> None:
        with contextlib.suppress(*self._losses):
            await self._client.close()

    async def _shake_hands(self, url: str, credentials: Credentials) -> None:
        from nats import errors  # noqa: PLC0415

        try:
            await self._client.connect(
                url,
                token=credentials.token,
                user=credentials.user,
                password=credentials.password,
                tls=credentials.tls,
                name="cardhall",
                inbox_prefix=credentials.inbox_prefix,
                allow_reconnect=False,
                max_reconnect_attempts=1,
                reconnect_time_wait=0,
                connect_timeout=_CONNECT_TIMEOUT_S,
                ping_interval=_PING_INTERVAL_S,  # type: ignore[arg-type]
                max_outstanding_pings=_MAX_UNANSWERED_PINGS,
                pending_size=0,  # Publishing never waits for the socket.
                error_cb=_note_error,
            )
            self._inbox = self._client.new_inbox() + "."
            await self._client.subscribe(self._inbox + "*", cb=self._receive_reply)
        except ssl.SSLCertVerificationError as error:
            sentence = f"NATS's certificate is not trusted: {error.verify_message.rstrip('.')}"
            raise LogRefused(sentence, "tls") from error
        except errors.SecureConnWantedError as error:
            raise LogRefused("NATS does not offer TLS", "tls") from error
        except (errors.Error, OSError) as error:
            if "authorization violation" in str(error).lower():
                raise LogRefused("NATS refused the credentials", "credentials") from error
            raise LogUnavailable(f"cannot connect to NATS: {error!r}") from error
        self._check_server()

    def _check_server(self) -> None:
        version = self._client.connected_server_version
        found = (version.major, version.minor, version.patch)
        if found < OLDEST_SERVER:
            raise LogRefused(
                f"nats-server {_dotted(found)} is too old to fence writes: "
                f"use {_dotted(OLDEST_SERVER)} or later"
            )
        if self._client.max_payload < (needed := MAX_RECORD_BYTES + _HEADER_ROOM_BYTES):
            raise LogRefused(f"nats-server's max_payload must be at least {needed} bytes")

    async def _receive_reply(self, message: "Msg") -> None:
        awaited = self._awaited.get(message.subject)
        if awaited and not awaited[1].done():
            awaited[1].set_result(message.data)

    def _fail_requests(self, up_to: int, reason: str) -> None:
        overdue = takewhile(lambda pair: pair[1][0] <= up_to, self._awaited.items())
        for reply_to, (_, answer) in list(overdue):
            del self._awaited[reply_to]
            if not answer.done():
                answer.set_exception(LogUnavailable(reason))


async def _note_error(error: Exception) -> None:
    # A request that NATS forbids is dropped, and would otherwise only be seen to time out.
    is_forbidden = "permissions violation" in str(error).lower()
    logger.log(logging.WARNING if is_forbidden else logging.DEBUG, "NATS client: %r", error)


def _dotted(version: tuple[int, int, int]) -> str:
    return ".".join(map(str, version))
