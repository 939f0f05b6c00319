"""A service's handlers, and who may call each."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import TYPE_CHECKING, Final, TypeAlias

from cardhall_runtime.auth.tokens import Role
from cardhall_runtime.limits import RateLimit

if TYPE_CHECKING:
    # The type stubs tell protobuf's C descriptors from its Python ones.
    from google._upb._message import ServiceDescriptor as NativeServiceDescriptor
    from google.protobuf.descriptor import ServiceDescriptor


class _Anyone(Enum):
    ANYONE = "anyone"


ANYONE: Final = _Anyone.ANYONE
"""No token is asked for or read, and the handler's `caller` is None."""

Access: TypeAlias = Collection[Role] | _Anyone


@dataclass(frozen=True)
class Service:
    """Cannot be made unless every RPC has a handler and an entry in `access`."""

    descriptor: "ServiceDescriptor | NativeServiceDescriptor"
    handlers: object
    access: Mapping[str, Access]
    player_calls: RateLimit | None = None
    """Charged for each call, and each stream opened, with a player's token."""

    def __post_init__(self) -> None:
        rpcs = set(self.descriptor.methods_by_name)
        faults = {
            "no entry in the access table for": rpcs - set(self.access),
            "an entry in the access table, but no RPC, named": set(self.access) - rpcs,
            "no handler for": {rpc for rpc in rpcs if not hasattr(self.handlers, rpc)},
        }
        for fault, names in faults.items():
            if names:
                listed = ", ".join(sorted(names))
                raise ValueError(f"{self.descriptor.full_name} has {fault} {listed}.")
