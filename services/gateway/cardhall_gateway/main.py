"""Runs a gateway."""

import asyncio
import logging
import os
import socket
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager, suppress

from aiohttp import web

from cardhall_gateway import metrics
from cardhall_gateway.calls import Backends
from cardhall_gateway.connections import PlainConnections
from cardhall_gateway.forwarding import Forwarder
from cardhall_gateway.limits import SEND_BUFFER_BYTES
from cardhall_gateway.owners import Owners
from cardhall_gateway.settings import GatewaySettings
from cardhall_gateway.shared_tokens import SharedTokens
from cardhall_gateway.signing_keys import signing_keys
from cardhall_gateway.site import add_site
from cardhall_gateway.sockets import Sockets
from cardhall_gateway.spectators import SpectatorQueue
from cardhall_gateway.subscriber import SocketSubscriber
from cardhall_gateway.websocket import CLOSE_WAIT_S
from cardhall_runtime.auth.following import following_blocks
from cardhall_runtime.auth.tokens import ServiceToken, Tokens
from cardhall_runtime.errors import StartupError
from cardhall_runtime.limits import RateLimit
from cardhall_runtime.routing import Router, table_dialer
from cardhall_runtime.tasks import running
from cardhall_runtime.telemetry.metrics import total_of
from cardhall_runtime.telemetry.probes import ready_while

_GUEST_BURST_S = 60
_SOCKETS_WORTH = 4
_CALL_BURST_S = 4
_BACKLOG = 4_096

_log = logging.getLogger(__name__)


def blocks_in_use() -> float:
    """For the collector."""
    return 100 * total_of(metrics.SOCKETS)


async def run(settings: GatewaySettings, stop: asyncio.Event) -> None:
    _allow_many_sockets()
    async with gateway(settings):
        await stop.wait()


@asynccontextmanager
async def gateway(settings: GatewaySettings) -> AsyncIterator[str]:
    """Serve at the address given for the length of the block, then tell clients to reconnect."""
    tokens, per_s = Tokens.of(settings), settings.websocket_guests_per_s
    async with aclosing(Forwarder(settings)) as forwarder:
        own_token = ServiceToken(tokens, "gateway")
        owners = Owners(settings, own_token)
        router = Router[SocketSubscriber](owners.address_of, own_token, dial=table_dialer(settings))
        guests = RateLimit(per_s, max(round(per_s * _GUEST_BURST_S), 1))
        calls_per_s = _SOCKETS_WORTH * settings.websocket_frames_per_s
        table_calls = RateLimit(calls_per_s, max(round(calls_per_s * _CALL_BURST_S), 1))
        backends = Backends(
            tokens,
            SharedTokens(tokens, owners),
            router,
            SpectatorQueue(),
            forwarder,
            guests,
            table_calls,
        )
        sockets = Sockets(settings, backends)

        def is_ready() -> bool:
            return owners.is_current and tokens.is_ready

        runner = web.AppRunner(_app(sockets, forwarder, is_ready), shutdown_timeout=CLOSE_WAIT_S)
        jobs = owners.run(), router.run(), sockets.sweep()
        async with running(*jobs, tokens.run()), following_blocks(settings, tokens):
            await runner.setup()
            try:
                listener, address = await _listen(runner, settings)
                _log.info("Listening", extra={"address": address})
                try:
                    with ready_while(is_ready):
                        yield address
                finally:
                    listener.close()
                    await sockets.send_all_away()
            finally:
                await runner.cleanup()


def _app(sockets: Sockets, forwarder: Forwarder, is_ready: Callable[[], bool]) -> web.Application:
    async def readyz(request: web.Request) -> web.Response:
        """For a load balancer, which cannot reach the metrics port."""
        if not is_ready():
            raise web.HTTPServiceUnavailable(text="not ready\n")
        return web.Response(text="ready\n")

    app = web.Application()
    app.router.add_get("/ws", sockets.handle, allow_head=False)
    app.router.add_get("/readyz", readyz)
    app.router.add_get("/signing-keys.json", signing_keys(forwarder))
    add_site(app)
    return app


async def _listen(runner: web.AppRunner, settings: GatewaySettings) -> tuple[asyncio.Server, str]:
    address = settings.listen
    host, _, port = address.rpartition(":")
    # As for gRPC, [::] means IPv4 as well.
    name = "" if host == "[::]" else host.strip("[]")
    assert runner.server is not None
    try:
        listener = await asyncio.get_running_loop().create_server(
            PlainConnections(runner.server, settings), name, int(port), backlog=_BACKLOG
        )
    except (OSError, UnicodeError) as error:
        number = getattr(error, "errno", None) or 0
        cause = os.strerror(number).lower() if number > 0 else "this machine has no such address"
        raise StartupError(
            f"Cannot listen on {address}: {cause}. Set CARDHALL_LISTEN to another address."
        ) from None
    if hasattr(socket, "TCP_NOTSENT_LOWAT"):
        # Connections inherit it. Otherwise the kernel holds megabytes of a slow reader's old views.
        for each in listener.sockets:
            each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, SEND_BUFFER_BYTES)
    return listener, f"{host}:{listener.sockets[0].getsockname()[1]}"


def _allow_many_sockets() -> None:
    """A process often starts with room for only 1,024 open files."""
    if sys.platform != "win32":
        import resource  # noqa: PLC0415

        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
