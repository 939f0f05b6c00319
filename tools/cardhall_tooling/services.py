"""The services that make up a hall."""

from typing import NamedTuple


class Service(NamedTuple):
    name: str
    has_database: bool = False
    holds_seal_keys: bool = False
    uses_nats: bool = False
    is_public: bool = False


# A local hall gives them consecutive ports, in this order.
SERVICES = (
    Service("lobby", has_database=True),
    Service("table", holds_seal_keys=True, uses_nats=True),
    Service("scoring", has_database=True, uses_nats=True),
    Service("gateway", is_public=True),
)
SERVICE_NAMES = tuple(service.name for service in SERVICES)


def address_variable(service: str) -> str:
    return f"CARDHALL_{service.upper()}_ADDRESS"
