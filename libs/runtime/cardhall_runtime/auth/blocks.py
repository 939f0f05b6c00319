"""Bans and revocations, which every service keeps in memory and checks at each call."""

import asyncio
import hashlib
from collections.abc import Container, Iterable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple, Protocol

from grpc import StatusCode

from cardhall.v1 import accounts_pb2 as pb
from cardhall_rpc.errors import HallError

_PURGE_INTERVAL_MS = 3_600_000


class Bearer(Protocol):
    """What is kept of a token for as long as its stream or watch lasts."""

    @property
    def block_key(self) -> int: ...

    @property
    def issued_at_ms(self) -> int: ...

    @property
    def expires_at_ms(self) -> int: ...


class Block(NamedTuple):
    """A cardhall.v1.Block, in a fraction of the memory."""

    key: int
    kind: pb.Block.Kind.ValueType
    token: str
    at_ms: int
    until_ms: int


def key_of(role: str, player_id: str) -> int:
    """With the role, so that banning a player who is called "lobby" leaves the lobby alone."""
    return int.from_bytes(hashlib.sha256(f"{role} {player_id}".encode()).digest()[:8])


def mark_of(bearer: Bearer) -> str:
    """What tells one of somebody's tokens from another. Its text would not: a signature can be
    written in several ways."""
    return f"{bearer.issued_at_ms} {bearer.expires_at_ms}"


class Blocks:
    def __init__(self) -> None:
        self._by_key: dict[int, tuple[Block, ...]] = {}
        self._has_changed = asyncio.Event()
        self._purge_at = 0
        self.version = 0

    @property
    def keys(self) -> Container[int]:
        """Whoever is not among these is not blocked."""
        return self._by_key

    def __iter__(self) -> Iterator[Block]:
        return (block for blocks in list(self._by_key.values()) for block in blocks)

    def update(self, changes: Iterable[Block], now: int) -> None:
        for change in changes:
            others = (x for x in self._by_key.pop(change.key, ()) if x[:3] != change[:3])
            if lasting := tuple(each for each in (*others, change) if each.until_ms > now):
                self._by_key[change.key] = lasting
        if now >= self._purge_at:
            self._purge_at = now + _PURGE_INTERVAL_MS
            for key in [k for k, v in self._by_key.items() if all(x.until_ms <= now for x in v)]:
                del self._by_key[key]
        self._announce()

    def replace_with(self, other: "Blocks") -> None:
        self._by_key = other._by_key
        self._announce()

    async def changed(self) -> None:
        await self._has_changed.wait()

    def kinds_on(self, key: int, now: int) -> list[pb.Block.Kind.ValueType]:
        return [block.kind for block in self._by_key.get(key, ()) if now < block.until_ms]

    def refusal(self, bearer: Bearer, now: int) -> HallError | None:
        for block in self._by_key.get(bearer.block_key, ()):
            if now < block.until_ms and (refusal := _refusal(block, bearer)):
                return refusal
        return None

    def _announce(self) -> None:
        self.version += 1
        self._has_changed.set()
        self._has_changed.clear()


def _refusal(block: Block, bearer: Bearer) -> HallError | None:
    if block.kind == pb.Block.KIND_BANNED:
        until = datetime.fromtimestamp(block.until_ms // 1000, UTC)
        sentence = f"You are banned until {until.day} {until:%b %Y, %H:%M} UTC."
        details = {"until": f"{until:%Y-%m-%dT%H:%M:%S}Z"}
        return HallError(StatusCode.PERMISSION_DENIED, "BANNED", sentence, details)
    if block.kind == pb.Block.KIND_LINKED:
        sentence = "This guest has been linked to an account. Sign in to that account."
        return HallError(StatusCode.UNAUTHENTICATED, "GUEST_LINKED", sentence)
    is_older = block.kind == pb.Block.KIND_REVOKED and bearer.issued_at_ms <= block.at_ms
    if is_older or block.token == mark_of(bearer):
        sentence = "Your token has been revoked. Sign in again."
        return HallError(StatusCode.UNAUTHENTICATED, "TOKEN_REVOKED", sentence)
    return None
