"""What can be asked of a table. Time and randomness arrive inside the command."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from cardhall_domain.rules import NO_CARRY, Cards, Carry, Move
from cardhall_domain.table.state import Commitment, Ending, Leaving, Terms


class Entrant(NamedTuple):
    player: str
    """Empty for a bot."""
    seat: int | None = None
    hold: str = ""
    stack: int = 0
    """At a test table, a stack other than the usual one."""
    amount: int = 0
    """What the hold is worth, if that is not the table's stake."""


class Open(NamedTuple):
    at: int
    terms: Terms
    commitment: Commitment
    entrants: tuple[Entrant, ...] = ()
    dealer: int = 0
    carry: Carry = NO_CARRY


@dataclass(frozen=True, slots=True)
class Sit:
    at: int
    entrant: Entrant


@dataclass(frozen=True, slots=True)
class TopUp:
    """With no hold, at a table with no stake, it fills the stack."""

    at: int
    player: str
    hold: str = ""
    amount: int = 0


@dataclass(frozen=True, slots=True)
class AddEntropy:
    at: int
    player: str
    secret_hash: bytes
    entropy: bytes


@dataclass(frozen=True, slots=True)
class Act:
    at: int
    player: str
    turn: int
    move: Move
    offer: int = 0
    """For an optional move, the offer's number. `turn` then means nothing."""


@dataclass(frozen=True, slots=True)
class Connect:
    at: int
    player: str


@dataclass(frozen=True, slots=True)
class Disconnect:
    at: int
    player: str


@dataclass(frozen=True, slots=True)
class Leave:
    at: int
    player: str
    how: Leaving = Leaving.FOR_NOW


@dataclass(frozen=True, slots=True)
class SitOut:
    at: int
    player: str


@dataclass(frozen=True, slots=True)
class Return:
    at: int
    player: str


@dataclass(frozen=True, slots=True)
class Emote:
    at: int
    player: str
    name: str
    number: int = 0
    """What marks a retry."""


class Pack(NamedTuple):
    """What a deal takes: the committed secret, unsealed, and the commitment to the next."""

    secret: bytes
    commitment: Commitment
    stacked: Cards | None = None
    """At a test table, the order to deal in place of the shuffled one."""


@dataclass(frozen=True, slots=True)
class Tick:
    """Do the next thing that has fallen due. Early or repeated, it does nothing."""

    at: int
    seed: int = 0
    """For the bots."""
    pack: Pack | None = None
    """Needed while the table is dealing."""


@dataclass(frozen=True, slots=True)
class Resume:
    at: int
    outage_limit_ms: int


@dataclass(frozen=True, slots=True)
class End:
    at: int
    why: Ending


Command: TypeAlias = (
    Sit
    | TopUp
    | AddEntropy
    | Act
    | Connect
    | Disconnect
    | Leave
    | SitOut
    | Return
    | Emote
    | Tick
    | Resume
    | End
)
