"""A network that can fail without saying so."""

import asyncio
from contextlib import AsyncExitStack, ExitStack, suppress

from cardhall_local.ports import HOST


class Tunnel:
    """Carries TCP to an address until it goes silent, and never closes a connection by itself."""

    def __init__(self, address):
        self._target = address.split(":")
        self._cleanup = AsyncExitStack()
        self.silent = False

    async def __aenter__(self):
        server = await asyncio.start_server(self._connect, HOST, 0)
        self._cleanup.callback(server.close)
        self.address = f"{HOST}:{server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *error):
        await self._cleanup.aclose()

    async def _connect(self, near_reader, near_writer):
        # A client may dial while the tunnel closes, so each connection closes its own sockets.
        with suppress(asyncio.CancelledError), ExitStack() as sockets:
            sockets.callback(near_writer.transport.abort)
            self._cleanup.callback(asyncio.current_task().cancel)
            far_reader, far_writer = await asyncio.open_connection(*self._target)
            sockets.callback(far_writer.transport.abort)
            ways = self._carry(near_reader, far_writer), self._carry(far_reader, near_writer)
            await asyncio.gather(*ways, return_exceptions=True)
            await asyncio.Event().wait()

    async def _carry(self, reader, writer):
        while (data := await reader.read(65_536)) and not self.silent:
            writer.write(data)
