import logging

import pytest

from cardhall_local.ports import HOST, free_port
from tests.lobby.harness import Harness
from tests.support.tables import Tables


@pytest.fixture
async def harness(nats_url, database_url, tmp_path, caplog):
    """A table service. The test starts lobbies, and scoring if it wants it."""
    async with Tables(nats_url, listen=f"{HOST}:{free_port()}") as tables:
        harness = Harness(tables, database_url, tmp_path)
        try:
            yield harness
        finally:
            await harness.close()
    errors = [record for record in caplog.get_records("call") if record.levelno >= logging.ERROR]
    assert not errors
