"""Who may open a socket: from which sites, and how many at once."""

import re
from collections.abc import Collection
from ipaddress import IPv6Address, IPv6Network, ip_address
from urllib.parse import urlsplit

from aiohttp import hdrs, web

from cardhall_runtime.limits import Tally

_USUAL_PORTS = {"http": 80, "https": 443}
_WITH_PORT = re.compile(r"(?:(?P<v4>[0-9.]+)|\[(?P<v6>[^]]+)\])(?::[0-9]+)?")


def origin_of(text: str) -> str | None:
    """An origin in the one spelling that is compared, or None if the text is not an origin."""
    try:
        url = urlsplit(text.strip().lower())
        port = url.port or _USUAL_PORTS.get(url.scheme)
    except ValueError:
        return None
    if not (url.scheme and url.hostname) or url.path.strip("/") or url.query or url.username:
        return None
    return f"{url.scheme}://{url.hostname}:{port}"


def is_from_allowed_site(request: web.Request, others: Collection[str]) -> bool:
    """Browsers always say which site's page is calling. Native clients need not."""
    if hdrs.ORIGIN not in request.headers:
        return True
    origin = origin_of(request.headers[hdrs.ORIGIN])
    # Either scheme, because TLS may have ended at a proxy.
    own = [origin_of(f"{scheme}://{request.host}") for scheme in _USUAL_PORTS]
    return origin is not None and (origin in own or origin in others)


def address_of(request: web.Request, trusted_header: str | None, hops: int = 1) -> str:
    """What limits count a client by: its IPv4 address, or its IPv6 /64."""
    told = ",".join(request.headers.getall(trusted_header, [])) if trusted_header else ""
    # Only the last entries are the proxies' own word. The client may have written the others.
    entry = told.split(",")[-hops:][0].strip()
    return counted_as(_without_port(entry)) or counted_as(request.remote or "") or ""


def _without_port(entry: str) -> str:
    found = _WITH_PORT.fullmatch(entry)
    return found["v4"] or found["v6"] if found else entry


def counted_as(text: str) -> str | None:
    try:
        address = ip_address(text)
    except ValueError:
        return None
    if isinstance(address, IPv6Address):
        return str(address.ipv4_mapped or IPv6Network((int(address), 64), strict=False))
    return str(address)


class Headcount:
    """The open sockets, in all and by address."""

    def __init__(self, in_all: int, per_address: int) -> None:
        self._room = in_all
        self._per_address = per_address
        self._open = Tally()

    def objection_to(self, address: str) -> str | None:
        if not self._room:
            return "This gateway is full."
        if self._open[address] >= self._per_address:
            return "Your address has too many sockets open."
        return None

    def enter(self, address: str) -> None:
        self._room -= 1
        self._open[address] += 1

    def leave(self, address: str) -> None:
        self._room += 1
        self._open.release(address)
