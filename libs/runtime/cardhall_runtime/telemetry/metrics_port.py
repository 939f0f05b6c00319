"""Plain HTTP for /metrics, /livez and /readyz, from threads of its own."""

import asyncio
import socket
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http import HTTPStatus
from socketserver import ThreadingTCPServer
from typing import Any

from prometheus_client import CollectorRegistry, MetricsHandler

from cardhall_runtime.errors import StartupError
from cardhall_runtime.telemetry.probes import Probes

_REQUEST_TIMEOUT_S = 10
_STOP_POLL_S = 0.1


class _Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, address: str, registry: CollectorRegistry, probes: Probes) -> None:
        host, _, port = address.rpartition(":")
        # As for gRPC, [::] means every interface, even where IPv6 is off.
        if host == "[::]" and not socket.has_dualstack_ipv6():
            host = "0.0.0.0"
        self.address_family = socket.AF_INET6 if host.startswith("[") else socket.AF_INET
        self.probes = probes
        super().__init__((host.strip("[]"), int(port)), _Handler.factory(registry))

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A prober that hangs up is no news, and the default prints a traceback among the JSON."""


class _Handler(MetricsHandler):
    server: _Server
    timeout = _REQUEST_TIMEOUT_S

    def do_GET(self) -> None:  # noqa: N802
        match self.path.partition("?")[0]:
            case "/metrics":
                super().do_GET()
            case "/livez":
                self._answer(self.server.probes.is_alive, "alive")
            case "/readyz":
                self._answer(self.server.probes.is_ready, "ready")
            case _:
                self.send_error(HTTPStatus.NOT_FOUND)

    def _answer(self, holds: bool, state: str) -> None:
        self.send_response(HTTPStatus.OK if holds else HTTPStatus.SERVICE_UNAVAILABLE)
        self.send_header("Content-Type", "text/plain")
        self.end_headers()
        self.wfile.write(f"{state}\n".encode() if holds else f"not {state}\n".encode())


@asynccontextmanager
async def listening(
    address: str, registry: CollectorRegistry, probes: Probes
) -> AsyncIterator[None]:
    try:
        server = _Server(address, registry, probes)
    except (OSError, UnicodeError, TypeError) as error:
        cause = (getattr(error, "strerror", None) or "it is not an address").lower()
        raise StartupError(
            f"Cannot listen on {address}: {cause}. Set CARDHALL_METRICS_LISTEN to another address."
        ) from None
    with server:
        threading.Thread(target=server.serve_forever, args=[_STOP_POLL_S], daemon=True).start()
        try:
            yield
        finally:
            await asyncio.to_thread(server.shutdown)
