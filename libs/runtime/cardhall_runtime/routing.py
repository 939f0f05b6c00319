"""Reaching a table wherever it is, and following it when it moves."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any, Generic, Protocol, TypeVar

import grpc

from cardhall_log import PARTITIONS, BadTableId, TableId, parse_table_id, partition_of
from cardhall_rpc.channels import open_channel
from cardhall_rpc.errors import HallError
from cardhall_rpc.tables import EncodedView, Request, checked_size, table_unavailable
from cardhall_runtime.auth.tokens import Caller
from cardhall_runtime.clock import now_ms
from cardhall_runtime.dozing import doze
from cardhall_runtime.refusals import unknown_table
from cardhall_runtime.remotes import Remote, Remotes
from cardhall_runtime.settings import Settings
from cardhall_runtime.stalls import StallDetector
from cardhall_runtime.subscriber import Following, Subscriber

_RETRY_S = 0.1
_FROZEN_MS = 2_000

_S_contra = TypeVar("_S_contra", bound=Subscriber, contravariant=True)


class Backend(Protocol[_S_contra]):
    """Somewhere that tables can be called and watched. Either method may raise HallError."""

    def call(self, caller: Caller, request: Request) -> asyncio.Future[EncodedView]: ...

    def watch(self, subscriber: _S_contra) -> None:
        """Feed it, and set its `detach`. If this raises, close it."""


def table_id_of(text: str) -> TableId:
    try:
        return parse_table_id(text)
    except BadTableId:
        raise unknown_table() from None


def partition_for(table_id: str) -> int:
    """Where to ask for a table. Only its owner finds out whether the whole text is an id."""
    try:
        return partition_of(table_id)
    except BadTableId:
        raise unknown_table() from None


def table_dialer(settings: Settings) -> Callable[[str], grpc.aio.Channel]:
    """A server's own address, such as a pod's, is in no certificate. The service's name is."""
    return partial(open_channel, authorities=settings.authorities, known_as=settings.table_address)


class Router(Generic[_S_contra]):
    """A backend for every table. Its watches outlive a failover: they pause, and then go on.

    A table server passes itself as `local`, a backend by its address. Keep `run` running.
    """

    def __init__(
        self,
        owner_address: Callable[[int], str | None],
        service_token: Callable[[], str],
        local: dict[str, Backend[_S_contra]] | None = None,
        dial: Callable[[str], grpc.aio.Channel] = open_channel,
        now: Callable[[], int] = now_ms,
    ) -> None:
        self._owner_address = owner_address
        self._local = local if local is not None else {}
        self._remotes = Remotes(dial, service_token)
        self._partitions = [_Routes() for _ in range(PARTITIONS)]
        self._stalls = StallDetector(now, _FROZEN_MS)

    def call(self, caller: Caller, request: Request) -> asyncio.Future[EncodedView]:
        backend = self._backend_of(partition_for(request.table_id))
        if backend is None:
            raise table_unavailable()
        return backend.call(caller, request)

    def watch(self, subscriber: _S_contra) -> None:
        request = subscriber.request
        checked_size(request)
        partition = table_id_of(request.table_id).partition
        routes = subscriber.following = self._partitions[partition]
        routes.move_to(self._backend_of(partition))
        # While this process was frozen, the caller may have given up and watched through another.
        subscriber.since_ms = self._stalls.earliest(subscriber.since_ms)
        routes.attach(subscriber)

    async def run(self) -> None:
        """Keep every watch attached to its table's owner, until cancelled."""
        try:
            while True:
                await asyncio.sleep(_RETRY_S)
                self._stalls.beat()
                for partition, routes in enumerate(self._partitions):
                    if routes.attached or routes.loose:
                        self._follow(routes, self._backend_of(partition))
                owners = set(map(self._owner_address, range(PARTITIONS)))
                await self._remotes.tend({x for x in owners if x and x not in self._local})
                if not any(routes.attached or routes.loose for routes in self._partitions):
                    await doze(1)  # Well short of what counts as frozen.
        finally:
            await self._remotes.aclose()

    def _follow(self, routes: "_Routes", backend: Backend[Any] | None) -> None:
        routes.move_to(backend)
        if routes.loose and backend and (not isinstance(backend, Remote) or backend.is_connected):
            for subscriber in list(routes.loose):
                routes.attach(subscriber)

    def _backend_of(self, partition: int) -> Backend[_S_contra] | None:
        address = self._owner_address(partition)
        if address is None:
            return None
        if address in self._local:
            return self._local[address]
        return self._remotes.to(address)


class _Routes(Following):
    def __init__(self) -> None:
        super().__init__()
        self._backend: Backend[Any] | None = None

    def move_to(self, backend: Backend[Any] | None) -> None:
        if backend is not self._backend:
            self._backend = backend
            for subscriber in list(self.attached):
                subscriber.stop()
                subscriber.close(table_unavailable())

    def attach(self, subscriber: Subscriber) -> None:
        self.loose.pop(subscriber, None)
        self.attached[subscriber] = None
        try:
            if self._backend is None:
                raise table_unavailable()
            self._backend.watch(subscriber)
        except HallError as error:
            subscriber.close(error)
