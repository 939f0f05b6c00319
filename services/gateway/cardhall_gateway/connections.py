"""The connections that are not yet sockets: those fetching the page, and those saying nothing."""

import asyncio
import logging

from aiohttp import web
from aiohttp.http import HttpProcessingError

from cardhall_gateway.admission import counted_as
from cardhall_gateway.settings import GatewaySettings
from cardhall_runtime.limits import Tally

IDLE_S = 10
"""How long a connection may take to send a request."""
PROXY_IDLE_S = 3_630
"""Longer than a proxy keeps its connections, or it would sometimes send on one being closed."""
MAX_CONNECTIONS = 10_000
"""Beyond this the oldest is dropped, so that idle ones cannot keep a newcomer out."""
CONNECTIONS_PER_SOCKET = 6
"""For each socket that an address may have, as many as a browser opens to fetch a page."""

_http_log = logging.getLogger(__name__)
# aiohttp quotes a malformed request in its error, and the client may have put a token there.
_http_log.addFilter(
    lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))
)


class PlainConnections:
    """A protocol factory for a listener."""

    def __init__(self, server: web.Server, settings: GatewaySettings) -> None:
        self._server = server
        self._per_address = CONNECTIONS_PER_SOCKET * settings.websocket_max_per_address
        self.idle_s = IDLE_S
        if settings.websocket_address_header:  # Every connection is the proxy's.
            self._per_address, self.idle_s = MAX_CONNECTIONS + 1, PROXY_IDLE_S
        self._addresses: dict[Connection, str] = {}
        self._open = Tally()

    def __call__(self) -> "Connection":
        return Connection(self._server, self)

    def enter(self, connection: "Connection", address: str) -> None:
        if self._open[address] >= self._per_address:
            connection.drop()
            return
        self._addresses[connection] = address
        self._open[address] += 1
        if len(self._addresses) > MAX_CONNECTIONS:
            next(iter(self._addresses)).drop()

    def leave(self, connection: "Connection") -> None:
        if (address := self._addresses.pop(connection, None)) is not None:
            self._open.release(address)


class Connection(web.RequestHandler):
    __slots__ = ("_among", "_tcp")

    def __init__(self, server: web.Server, among: PlainConnections) -> None:
        super().__init__(
            server,
            loop=asyncio.get_running_loop(),
            keepalive_timeout=among.idle_s,
            logger=_http_log,
            access_log=None,  # type: ignore[arg-type]
            # No path takes a body, so none is worth inflating.
            auto_decompress=False,
        )
        self._among = among
        self._tcp: asyncio.Transport | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._tcp = self.transport
        host, *_ = transport.get_extra_info("peername") or [""]
        self._among.enter(self, counted_as(host) or "")

    def connection_lost(self, exc: BaseException | None) -> None:
        self.leave()
        super().connection_lost(exc)

    def hand_over(self) -> asyncio.Transport | None:
        """Give the transport up, unless it is closing. It is counted here until it `leave`s."""
        transport, self.transport = self.transport, None
        super().connection_lost(None)
        return None if transport is None or transport.is_closing() else transport

    def leave(self) -> None:
        self._among.leave(self)
        self._tcp = None

    def drop(self) -> None:
        if self._tcp:
            self._tcp.abort()
        self.leave()
