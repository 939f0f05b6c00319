import logging

import pytest

from cardhall_local.ports import HOST, free_port
from tests.lobby.venue import Venue
from tests.support.tables import Tables


@pytest.fixture
async def venue(nats_url, database_url, tmp_path, caplog):
    """A table service. The test starts lobbies, and scoring if it wants it."""
    async with Tables(nats_url, listen=f"{HOST}:{free_port()}") as tables:
        venue = Venue(tables, database_url, tmp_path)
        try:
            yield venue
        finally:
            await venue.close()
    errors = [record for record in caplog.get_records("call") if record.levelno >= logging.ERROR]
    assert not errors
