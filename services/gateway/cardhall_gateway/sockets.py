"""Every open socket: letting them in, looking after them, and sending them away."""

import asyncio
from functools import partial
from itertools import count, cycle
from typing import cast

from aiohttp import hdrs, web

from cardhall_gateway import metrics
from cardhall_gateway.admission import Headcount, address_of, is_from_allowed_site
from cardhall_gateway.calls import Backends
from cardhall_gateway.connections import Connection
from cardhall_gateway.frames import JSON, SUBPROTOCOLS
from cardhall_gateway.limits import CloseCode
from cardhall_gateway.session import Session, Shared
from cardhall_gateway.settings import GatewaySettings
from cardhall_gateway.websocket import CLOSE_WAIT_S, Handshake, WebSocket
from cardhall_runtime.clock import now_ms
from cardhall_runtime.dozing import doze, note_work
from cardhall_runtime.limits import RateLimit

_BURST_S = 4
# A second's sweep is made in this many parts, so that no part holds a move up for long.
_SHIFTS = 20
_STOPPING = CloseCode.STOPPING, "This gateway is stopping. Reconnect."


class Sockets:
    """Keep `sweep` running."""

    def __init__(self, settings: GatewaySettings, backends: Backends) -> None:
        per_s = settings.websocket_frames_per_s
        frames = RateLimit(per_s, max(round(per_s * _BURST_S), 1))
        self._settings = settings
        self._shared = Shared(backends, frames, settings.websocket_sign_in_s)
        self._headcount = Headcount(
            settings.websocket_max_sockets, settings.websocket_max_per_address
        )
        self._numbers = count()
        self._shifts: list[set[Session]] = [set() for _ in range(_SHIFTS)]
        self._is_stopping = False

    async def handle(self, request: web.Request) -> web.StreamResponse:
        note_work()
        handshake = self._handshake_for(request)
        await handshake.prepare(request)
        header, hops = (
            self._settings.websocket_address_header,
            self._settings.websocket_address_hops,
        )
        address = address_of(request, header, hops)
        connection = cast(Connection, request.protocol)
        if (transport := connection.hand_over()) is None:
            connection.leave()
            return handshake
        codec = SUBPROTOCOLS[handshake.ws_protocol or ""]
        socket = WebSocket(transport, handshake, codec.window_bits)
        socket.gone = connection.leave
        # Refused after the handshake, because a browser's script cannot see an HTTP status.
        if self._is_stopping:
            socket.close(*_STOPPING)
        elif objection := self._headcount.objection_to(address):
            metrics.REFUSED.inc()
            socket.close(CloseCode.FULL, objection)
        else:
            number = next(self._numbers)
            session = Session(self._shared, number, socket, codec, address)
            connection.leave()  # From now on the limits on sockets apply.
            socket.gone = partial(self._forget, session)
            self._headcount.enter(address)
            metrics.OPENED.inc()
            metrics.SOCKETS.inc()
            self._shifts[number % _SHIFTS].add(session)
        return handshake

    def _forget(self, session: Session) -> None:
        self._shifts[session.number % _SHIFTS].remove(session)
        self._headcount.leave(session.address)
        metrics.SOCKETS.dec()

    async def sweep(self) -> None:
        loop = asyncio.get_running_loop()
        due = loop.time()
        for shift in cycle(self._shifts):
            # Time lost to a pause is not made up, or every client would seem silent at once.
            due = max(due + 1 / _SHIFTS, loop.time())
            await asyncio.sleep(due - loop.time())
            now = now_ms()
            for session in shift:
                session.tick(now)
            if shift:
                note_work()
            await doze()

    async def send_all_away(self) -> None:
        """Tell each client to reconnect, and wait a short while for them to hear it."""
        self._is_stopping = True
        for shift in self._shifts:
            for session in shift:
                session.end(*_STOPPING)
        for _ in range(CLOSE_WAIT_S * _SHIFTS):
            if not any(self._shifts):
                break
            await asyncio.sleep(1 / _SHIFTS)

    def _handshake_for(self, request: web.Request) -> Handshake:
        if not is_from_allowed_site(request, self._settings.websocket_origins):
            raise web.HTTPForbidden(text="Pages of this site may not connect to this hall.\n")
        offered = request.headers.get(hdrs.SEC_WEBSOCKET_PROTOCOL, "").split(",")
        chosen = next((name for name in map(str.strip, offered) if name in SUBPROTOCOLS), None)
        if chosen is None:
            names = " or ".join(SUBPROTOCOLS)
            raise web.HTTPBadRequest(text=f"Open a WebSocket with the subprotocol {names}.\n")
        wanted = self._settings.websocket_compression
        compress = SUBPROTOCOLS[chosen] is JSON if wanted == "json" else wanted
        return Handshake(protocols=[chosen], compress=compress)
