"""Keeps one session open for ever, going round the servers."""

import asyncio
import itertools
import logging
import random
from collections.abc import Awaitable, Callable
from urllib.parse import urlsplit

from cardhall_log.contract import Doze, LogRefused, LogUnavailable
from cardhall_log.session import Credentials, NatsSession
from cardhall_log.topology import Topology

logger = logging.getLogger(__name__)

_RETRY_S = 0.2
_REPAIR_INTERVAL_S = 3
_IDLE_REPAIR_INTERVAL_S = 20


class Connection:
    def __init__(
        self,
        urls: str,
        credentials: Credentials,
        provision: Callable[[NatsSession], Awaitable[Topology]],
        doze: Doze,
    ) -> None:
        self._urls = split_urls(urls)
        self._credentials = credentials
        self._provision = provision
        self._doze = doze
        self._session: NatsSession | None = None
        self._topology: Topology | None = None
        self._refusal: LogRefused | None = None
        self._trouble = "not connected to NATS yet"

    @property
    def ready(self) -> bool:
        return self._topology is not None and self._session is not None and self._session.is_open

    @property
    def session(self) -> NatsSession:
        if self._session is None:
            raise LogUnavailable(self._trouble)
        return self._session

    @property
    def topology(self) -> Topology:
        if self._topology is None:
            raise LogUnavailable(self._trouble)
        return self._topology

    async def wait_ready(self) -> None:
        while not self.ready:
            if self._refusal is not None:
                raise self._refusal
            await asyncio.sleep(0.01)

    async def run(self) -> None:
        for url in itertools.cycle(random.sample(self._urls, len(self._urls))):
            try:
                await self._use(url)
            except LogUnavailable as error:
                self._report(error)
            except LogRefused as error:
                self._refusal = error
                self._report(error)
            except Exception:
                logger.exception("the connection to NATS failed")
            await asyncio.sleep(_RETRY_S / len(self._urls))

    async def _use(self, url: str) -> None:
        session = await NatsSession.open(url, self._credentials)
        serving = asyncio.create_task(session.serve(self._doze, len(self._urls) > 1))
        preparing = asyncio.create_task(self._prepare(session))
        try:
            await asyncio.wait([serving, preparing], return_when=asyncio.FIRST_COMPLETED)
            if preparing.done():
                preparing.result()
                logger.info("connected to NATS")
                self._session, self._refusal, self._trouble = session, None, "the log is closed"
                preparing = asyncio.create_task(self._keep_repairing(session))
                await serving
            raise LogUnavailable("the connection to NATS is lost")
        finally:
            self._session = None
            serving.cancel()
            preparing.cancel()
            await session.close()

    async def _prepare(self, session: NatsSession) -> None:
        if self._topology is None:
            self._topology = await self._provision(session)

    async def _keep_repairing(self, session: NatsSession) -> None:
        """Make again what NATS has lost. One leaderless stream must not hold up a reconnection."""
        while session.is_open:
            try:
                self._topology = await self._provision(session)
            except LogUnavailable as error:
                logger.debug("cannot check the streams: %s", error)
            except LogRefused as error:
                self._report(error)
            await asyncio.sleep(_REPAIR_INTERVAL_S)
            await self._doze(_IDLE_REPAIR_INTERVAL_S)

    def _report(self, error: Exception) -> None:
        if str(error) != self._trouble:
            self._trouble = str(error)
            logger.warning("waiting for NATS: %s", error)


def split_urls(text: str) -> list[str]:
    urls = [url.strip() for url in text.split(",") if url.strip()]
    urls = [url if "://" in url else f"nats://{url}" for url in urls]
    if not urls or not all(map(_is_nats_url, urls)):
        # The text is not repeated, as it may hold a password.
        raise ValueError("NATS addresses look like nats://host:4222, with commas between them")
    return urls


def _is_nats_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("nats", "tls") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
