"""The log and the database that a run plays on: new ones, or a copy of an aged hall's."""

import shutil
from contextlib import asynccontextmanager
from typing import NamedTuple

from cardhall_local.nats_server import SYNC_EVERY_WRITE
from tests.support.cluster import NatsCluster
from tests.support.machines import LOOPBACK
from tests.support.postgres import PostgresServer

_YEAR_S = 365 * 24 * 60 * 60


class Stores(NamedTuple):
    cluster: NatsCluster
    postgres: PostgresServer

    @property
    def settings(self):
        """For a `ChaosHall`. It trims nothing, however long ago the aged hall was made."""
        return {"database_url": self.postgres.url_of("postgres"), "trim_margin_s": _YEAR_S}

    def save_to(self, aged):
        """Stop both cleanly, and move them to a new folder."""
        draft = aged.with_name(f"{aged.name}.draft")
        shutil.rmtree(draft, ignore_errors=True)
        for node in self.cluster.nodes:
            node.stop()
        self.postgres.stop()
        shutil.move(self.cluster.folder, draft / "nats")
        shutil.move(self.postgres.data, draft / "postgres")
        draft.rename(aged)


@asynccontextmanager
async def stores(folder, aged=None, *, synced=True, network=LOOPBACK):
    """Three NATS nodes and PostgreSQL. They have just started, so no block of the log is cached."""
    folder.mkdir(exist_ok=True)
    if aged:
        shutil.copytree(aged / "nats", folder / "nats")
    config = SYNC_EVERY_WRITE if synced else ""
    try:
        with (
            NatsCluster(folder / "nats", config=config, network=network) as cluster,
            PostgresServer(
                copy_of=aged and aged / "postgres", host=network.router.host
            ) as postgres,
        ):
            await cluster.settled(is_new=not aged)
            yield Stores(cluster, postgres)
    finally:
        # pytest keeps its last few folders, and these may hold gigabytes.
        for store in (folder / "nats").glob("*/store"):
            shutil.rmtree(store)
