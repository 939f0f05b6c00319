"""A stored table whose game has since begun to loop."""

import pytest

from cardhall_runtime.telemetry import troubles
from cardhall_runtime.time_limit import enforcing_time_limit
from tests.scoring.replay.reader import Reader
from tests.support.scoring import id_of, scoring_hall
from tests.support.slow_games import SlowGames, Sluggish

# The usual method needs SIGALRM too.
pytestmark = pytest.mark.timeout(method="thread")


@pytest.fixture
async def stored(nats_url, tmp_path, monkeypatch):
    slow = SlowGames(tmp_path)
    slow.install(monkeypatch)
    async with scoring_hall(nats_url, f"sqlite:///{tmp_path}/s.db", games=[Sluggish()]) as hall:
        journal = hall.table(Sluggish()).play()
        await hall.publish(journal)
        await hall.ended(journal)
        troubles.clear(troubles.Kind.SLOW_GAME)
        with enforcing_time_limit(300):
            yield hall, journal, slow


@pytest.mark.parametrize("method", ["play", "layout"])
async def test_its_replay_is_refused_and_named(stored, method):
    hall, journal, slow = stored
    slow.switch("loop", method)

    async with Reader(hall) as read:
        assert await read.refusal("GetHistory", journal, "rev", round=1) == "CANNOT_READ"
        assert id_of(journal) in troubles.current()[troubles.Kind.SLOW_GAME]

        slow.mend()
        assert (await read.call("GetHistory", journal, "rev", round=1)).moments


async def test_a_rebuild_lists_it(stored):
    hall, journal, slow = stored
    slow.switch("loop", "play")

    report = await hall.call("Rebuild")

    (difference,) = report.differences
    assert difference.table_id == id_of(journal) and "ran too long" in difference.detail
    assert id_of(journal) in troubles.current()[troubles.Kind.SLOW_GAME]
