"""Links to other table servers: straight to each if the network allows, or else through another.

An owner that still reaches NATS keeps its tables and their clocks, whoever is cut off from it.
"""

import asyncio
import math
import random
from collections.abc import Callable, Collection

import grpc

from cardhall_rpc.link import Link
from cardhall_rpc.tables import EncodedView, Request
from cardhall_runtime.auth.tokens import Caller
from cardhall_runtime.subscriber import Subscriber

_BETWEEN_DETOURS_S = 0.5


class Remote:
    """Another table server, over one link."""

    def __init__(
        self, channel: grpc.aio.Channel, service_token: Callable[[], str], relay_to: str = ""
    ) -> None:
        self._channel = channel
        self.link = Link(channel, service_token, relay_to)

    @property
    def is_connected(self) -> bool:
        return self._channel.get_state(try_to_connect=True) is grpc.ChannelConnectivity.READY

    @property
    def is_lost(self) -> bool:
        """As against being dialled for the first time."""
        has_failed = self._channel.get_state() is grpc.ChannelConnectivity.TRANSIENT_FAILURE
        return (has_failed or self.link.is_broken) and not self.is_connected

    def call(self, caller: Caller, request: Request) -> asyncio.Future[EncodedView]:
        return self.link.call(request, caller.token)

    def watch(self, subscriber: Subscriber) -> None:
        token, since_ms = subscriber.caller.token, subscriber.since_ms
        subscriber.detach = self.link.watch(subscriber.request, subscriber, token, since_ms)

    async def aclose(self) -> None:
        await self.link.aclose()
        await self._channel.close()


class Remotes:
    """Call `tend` several times a second."""

    def __init__(
        self, dial: Callable[[str], grpc.aio.Channel], service_token: Callable[[], str]
    ) -> None:
        self._dial = dial
        self._service_token = service_token
        self._direct: dict[str, Remote] = {}
        self._detours: dict[str, Remote] = {}
        self._tried_at = -math.inf

    def to(self, address: str) -> Remote:
        # Not before the owner has answered by it, or a dead one's watches would be sent in vain.
        if (detour := self._detours.get(address)) and detour.link.is_answered:
            return detour
        if address not in self._direct:
            self._direct[address] = Remote(self._dial(address), self._service_token)
        return self._direct[address]

    async def tend(self, owners: Collection[str]) -> None:
        # A frozen server would hold its calls until the link's silence gave it away.
        for address in self._direct.keys() - owners:
            await self._direct.pop(address).aclose()
        lost = {address for address, remote in self._direct.items() if remote.is_lost}
        for address, detour in list(self._detours.items()):
            if address not in lost or detour.link.is_broken:
                await self._detours.pop(address).aclose()
        now, others = asyncio.get_running_loop().time(), [x for x in owners if x not in lost]
        if others and now >= self._tried_at + _BETWEEN_DETOURS_S:
            for address in lost - self._detours.keys():
                self._tried_at, channel = now, self._dial(random.choice(others))
                self._detours[address] = Remote(channel, self._service_token, relay_to=address)
                self._detours[address].link.open()

    async def aclose(self) -> None:
        await self.tend(())
