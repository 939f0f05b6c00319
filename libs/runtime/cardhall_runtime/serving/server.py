"""Listening, and stopping in good order."""

import asyncio
import errno
import logging
import socket
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from typing import NamedTuple

import grpc
from grpc_health.v1.health import SERVICE_NAME as HEALTH_SERVICE_NAME
from grpc_health.v1.health_pb2_grpc import add_HealthServicer_to_server
from grpc_reflection.v1alpha import reflection

from cardhall_rpc.channels import KEEPALIVE_OPTIONS
from cardhall_runtime.auth.tokens import Tokens
from cardhall_runtime.errors import StartupError
from cardhall_runtime.serving.calls import OpenStreams, grpc_handler
from cardhall_runtime.serving.certificate import server_credentials
from cardhall_runtime.serving.health import Health
from cardhall_runtime.serving.service import Service
from cardhall_runtime.settings import Settings
from cardhall_runtime.telemetry.probes import ready_while

MAX_REQUEST_BYTES = 1024 * 1024

_log = logging.getLogger(__name__)

_STOP_GRACE_S = 2.0
_EVERY_INTERFACE = ("0.0.0.0", "[::]")
_SERVER_OPTIONS = (
    *KEEPALIVE_OPTIONS,
    # By default a client that pings more often than every five minutes is cut off.
    ("grpc.http2.min_ping_interval_without_data_ms", 1_000),
    # By default a second server on the same port starts, and takes some of the calls.
    ("grpc.so_reuseport", 0),
    ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
)


class ListenError(StartupError):
    """The address in CARDHALL_LISTEN cannot be used."""


class Server(NamedTuple):
    address: str
    """The host and port that are bound."""
    advertised: str
    """The address to give to other servers."""


@asynccontextmanager
async def serve(
    settings: Settings,
    tokens: Tokens,
    services: Sequence[Service],
    *,
    ready: Callable[[], bool] = lambda: True,
) -> AsyncIterator[Server]:
    """Serve these services, with health and reflection, for the length of the block.

    On the way out, streams end at once with UNAVAILABLE, and other calls get two seconds to finish.
    """

    def is_ready() -> bool:
        return tokens.is_ready and ready()

    credentials = server_credentials(settings)
    streams = OpenStreams()
    server = grpc.aio.server(
        handlers=[grpc_handler(service, tokens, streams) for service in services],
        options=_SERVER_OPTIONS,
    )
    names = [service.descriptor.full_name for service in services]
    health = Health(is_ready, names)
    await health.refresh()
    add_HealthServicer_to_server(health, server)
    reflection.enable_server_reflection(
        [*names, HEALTH_SERVICE_NAME, reflection.SERVICE_NAME], server
    )

    host, _, wanted_port = settings.listen.rpartition(":")
    try:
        await _try_binding(host, int(wanted_port))
        if credentials:
            port = server.add_secure_port(settings.listen, credentials)
        else:
            port = server.add_insecure_port(settings.listen)
    except (OSError, RuntimeError, UnicodeError) as error:
        raise ListenError(
            f"Cannot listen on {settings.listen}: {_cause(error)}. "
            "Set CARDHALL_LISTEN to another address."
        ) from None
    public_host = socket.gethostname() if host in _EVERY_INTERFACE else host
    bound = Server(f"{host}:{port}", settings.advertise or f"{public_host}:{port}")

    upkeep = health.keep_watchers_told(), tokens.run(), streams.keep_ending_blocked(tokens)
    jobs = list(map(asyncio.create_task, upkeep))
    try:
        await server.start()
        _log.info("Listening", extra={"address": bound.address})
        with ready_while(is_ready):
            yield bound
    finally:
        for job in jobs:
            job.cancel()
        streams.end_all()
        await server.stop(_STOP_GRACE_S)


async def _try_binding(host: str, port: int) -> None:
    """gRPC does not say why a bind failed, and settles for some of a name's addresses."""
    # Where IPv6 is off, gRPC reads [::] as every IPv4 interface.
    name = "0.0.0.0" if host in _EVERY_INTERFACE else host.strip("[]")
    loop = asyncio.get_running_loop()
    probe = await loop.create_server(asyncio.Protocol, name, port, start_serving=False)
    probe.close()


def _cause(error: Exception) -> str:
    causes: dict[int | None, str] = {
        errno.EADDRINUSE: "the port is already in use",
        errno.EACCES: "this user may not use that port",
    }
    number = error.errno if isinstance(error, OSError) else None
    return causes.get(number, "it is not an address that this machine can bind")
