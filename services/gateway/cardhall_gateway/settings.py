"""The gateway's CARDHALL_* variables."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError

from cardhall_gateway.admission import origin_of
from cardhall_runtime.settings import Settings


def _origins(text: object) -> object:
    if not isinstance(text, str):
        return text
    origins = {origin_of(entry) for entry in text.replace(",", " ").split()}
    if None in origins:
        raise ValueError("must be origins like https://cards.example, separated by commas")
    return origins


def _compression(text: object) -> object:
    if isinstance(text, str) and text.strip().lower() == "json":
        return "json"
    try:
        return TypeAdapter(bool).validate_python(text)
    except ValidationError:
        raise ValueError("must be json, true or false") from None


class GatewaySettings(Settings):
    websocket_origins: Annotated[frozenset[str], BeforeValidator(_origins)] = frozenset()
    """The sites whose pages may connect, besides the gateway's own."""
    websocket_address_header: str | None = Field(default=None, pattern=r"^[A-Za-z0-9-]{1,64}$")
    """A header in which a trusted proxy gives the client's address, such as X-Forwarded-For."""
    websocket_address_hops: int = Field(default=1, ge=1, le=16)
    """How many entries your proxies add to that header. The first of them is the client's."""
    websocket_compression: Annotated[bool | Literal["json"], BeforeValidator(_compression)] = "json"
    """Whether a client that offers permessage-deflate gets it, or only if it speaks JSON.

    Browsers always offer it, and it would take memory for every socket to shrink deltas no further.
    """
    websocket_max_sockets: int = Field(default=20_000, ge=1)
    websocket_max_per_address: int = Field(default=100, ge=1)
    websocket_frames_per_s: float = Field(default=50, gt=0, le=1e6)
    """From one socket. Four seconds' worth may come at once."""
    websocket_guests_per_s: float = Field(default=1, gt=0, le=1e6)
    """Guest sign-ins from one address. A minute's worth may come at once."""
    websocket_sign_in_s: int = Field(default=10, ge=1, le=600)
    """How long a socket may stay open without a token."""
