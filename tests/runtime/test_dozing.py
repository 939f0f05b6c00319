import asyncio
from types import SimpleNamespace

import pytest

from cardhall_runtime import dozing
from cardhall_runtime.dozing import IDLE_AFTER_S, allowing_dozing, doze, note_work
from tests.support.virtual_time import in_virtual_time


def now():
    return asyncio.get_running_loop().time()


@pytest.fixture(autouse=True)
def on_the_loops_clock(monkeypatch):
    monkeypatch.setattr(dozing, "time", SimpleNamespace(monotonic=now))


async def seconds_dozed():
    began = now()
    await doze(10)
    return now() - began


@in_virtual_time
async def test_only_a_service_that_has_had_no_work_for_a_while_dozes():
    with allowing_dozing():
        await asyncio.sleep(IDLE_AFTER_S - 1)
        assert await seconds_dozed() == 0
        await asyncio.sleep(2)
        assert 0 < await seconds_dozed() <= 10
    assert await seconds_dozed() == 0


@in_virtual_time
async def test_work_ends_every_doze_at_once():
    with allowing_dozing():
        await asyncio.sleep(IDLE_AFTER_S)
        asyncio.get_running_loop().call_later(1, note_work)

        assert await asyncio.gather(seconds_dozed(), seconds_dozed()) == [1, 1]
        assert await seconds_dozed() == 0
