"""Loopback ports for a local hall."""

import errno
import secrets
import socket
from collections import deque
from collections.abc import Collection

from cardhall_tooling.errors import CommandError

HOST = "127.0.0.1"

# Below the range that systems give to outgoing connections, one of which could otherwise take a
# port while its process is restarting.
_SPARE_PORTS = range(20_000, 32_000)
_ATTEMPTS = 1000
_MOST_CLAIMS = 80

_claims: deque[socket.socket] = deque()


def free_port(*, besides: Collection[int] = ()) -> int:
    for _ in range(_ATTEMPTS):
        port = secrets.choice(_SPARE_PORTS)
        if port not in besides and _obstacle(port) is None and _claim(port):
            return port
    raise CommandError(f"No free port was found on {HOST}.")


def require_free(port: int) -> int:
    obstacle = _obstacle(port)
    if obstacle is not None:
        raise CommandError(
            f"Port {port} {obstacle}. Choose another with --port, or use --port 0 for free ones."
        )
    return port


def _claim(port: int) -> bool:
    """Hold the UDP port of the same number, so that a hall starting beside ours picks another.

    Seconds pass between choosing a port and a service's listening on it.
    """
    claim = socket.socket(type=socket.SOCK_DGRAM)
    try:
        claim.bind((HOST, port))
    except OSError:
        claim.close()
        return False
    _claims.append(claim)
    if len(_claims) > _MOST_CLAIMS:
        _claims.popleft().close()
    return True


def _obstacle(port: int) -> str | None:
    with socket.socket() as probe:
        # As the servers do, so that a hall can start again straight after it stopped.
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((HOST, port))
        except OverflowError:
            return "is past the last port, 65535"
        except OSError as error:
            in_use = error.errno == errno.EADDRINUSE
            return "is in use" if in_use else f"cannot be opened ({error.strerror})"
    return None
