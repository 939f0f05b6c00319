import asyncio

import pytest

from cardhall_runtime import standstill
from tests.support.virtual_time import VirtualLoop


@pytest.mark.parametrize(
    ("gaps_s", "dated_ms"),
    [
        pytest.param([1, 1, 1], 4_000, id="never stood still"),
        pytest.param([5], 1_000, id="on waking"),
        pytest.param([5, 1], 1_000, id="catching up"),
        pytest.param([5, 1, 1], 8_000, id="caught up"),
        pytest.param([5, 1, 5], 1_000, id="again before catching up"),
        pytest.param([5, 1, 1, 5], 8_000, id="again after catching up"),
    ],
)
def test_a_request_dates_from_before_a_standstill_until_the_process_has_caught_up(
    gaps_s, dated_ms, monkeypatch
):
    loop = VirtualLoop()
    monkeypatch.setattr(standstill, "now_ms", lambda: round(loop.time() * 1000))

    async def date_a_request():
        noticing = standstill.Standstill()
        await asyncio.sleep(1)
        for gap_s in gaps_s:
            noticing.note_running()
            await asyncio.sleep(gap_s)
        return noticing.earliest(standstill.now_ms())

    assert loop.run(date_a_request()) == dated_ms
