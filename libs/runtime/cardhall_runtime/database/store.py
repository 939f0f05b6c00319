"""A service's database: its set-up, its transactions, and whether it answers."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext
from pathlib import Path
from typing import ClassVar

from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine

from cardhall_rpc.errors import HallError
from cardhall_runtime.database.engines import patient_engine, reading, writing
from cardhall_runtime.database.migrations import migrate, require_migrated, schema_missing


class SqlStore:
    """Each service's subclass names its Alembic revisions and their version table."""

    migrations: ClassVar[Path]
    version_table: ClassVar[str]

    def __init__(self, engine: AsyncEngine) -> None:
        self.engine = engine
        # SQLite's own waiters poll for its one write lock, and are served in no order.
        self._one_writer = asyncio.Lock() if engine.dialect.name == "sqlite" else nullcontext()
        self._awaits_schema = False
        self._answering = True

    def is_ready(self) -> bool:
        """Whether the schema is in place, and the latest transaction met no outage."""
        return self._answering and not self._awaits_schema

    async def set_up(self, *, migrating: bool = True) -> None:
        """After this has failed, transactions raise DATABASE_UNAVAILABLE until it succeeds."""
        self._awaits_schema = True
        step = migrate if migrating else require_migrated
        await step(self.engine, self.migrations, self.version_table)
        self._awaits_schema = False

    @asynccontextmanager
    async def reading(self, *, at_length: bool = False) -> AsyncIterator[AsyncConnection]:
        """`at_length` lifts the limit on a statement's time."""
        with self._noting_outages():
            engine = patient_engine(self.engine.url) if at_length else self.engine
            async with reading(engine) as connection:
                yield connection

    @asynccontextmanager
    async def writing(self) -> AsyncIterator[AsyncConnection]:
        with self._noting_outages():
            async with self._one_writer, writing(self.engine) as connection:
                yield connection

    @contextmanager
    def _noting_outages(self) -> Iterator[None]:
        if self._awaits_schema:
            raise schema_missing()
        try:
            yield
        except HallError as error:
            self._answering = error.reason != "DATABASE_UNAVAILABLE"
            raise
        self._answering = True
