import asyncio
import gc
import weakref
from types import SimpleNamespace

from cardhall_runtime import gc_tuning
from cardhall_runtime.tasks import running


class Cycle:
    def __init__(self):
        self.itself = self


async def test_a_cycle_that_dies_after_it_was_frozen_is_freed_once_the_heap_grows(monkeypatch):
    monkeypatch.setattr(gc_tuning, "_PASSES_BETWEEN_WEIGHINGS", 2)
    cycle = Cycle()
    alive = weakref.ref(cycle)

    async with running(gc_tuning.collect_in_short_pauses(lambda: 0)), asyncio.timeout(60):
        await asyncio.sleep(0.01)
        del cycle
        gc.collect()
        assert alive() is not None
        ballast = []
        while alive():
            ballast.append([object() for _ in range(100_000)])
            await asyncio.sleep(0.05)

    assert gc.isenabled()
    assert gc.get_freeze_count() == 0


async def test_looks_are_rare_while_they_find_nothing_and_in_every_pass_once_they_do(monkeypatch):
    monkeypatch.setattr(gc_tuning, "_INTERVAL_S", 0)
    looks, found = [], 0
    monkeypatch.setattr(gc, "collect", lambda generation=2: looks.append(generation) or found)

    async def looks_in_64_passes():
        looks.clear()
        for _ in range(64):
            await asyncio.sleep(0)
        return looks.count(0)

    async with running(gc_tuning.collect_in_short_pauses(lambda: 0)):
        await looks_in_64_passes()
        assert await looks_in_64_passes() == 4
        found = 1
        assert await looks_in_64_passes() >= 48


async def test_growth_that_the_load_explains_brings_no_full_pass(monkeypatch):
    monkeypatch.setattr(gc_tuning, "_PASSES_BETWEEN_WEIGHINGS", 1)
    monkeypatch.setattr(gc_tuning, "_INTERVAL_S", 0)
    blocks, in_use, looks = 1_000, 0, []
    monkeypatch.setattr(gc_tuning, "sys", SimpleNamespace(getallocatedblocks=lambda: blocks))
    monkeypatch.setattr(gc, "collect", lambda generation=2: looks.append(generation))

    async def full_passes():
        looks.clear()
        for _ in range(4):
            await asyncio.sleep(0)
        return looks.count(2)

    async with running(gc_tuning.collect_in_short_pauses(lambda: in_use)):
        await full_passes()
        blocks, in_use = 9_000, 8_000
        assert await full_passes() == 0
        blocks = 9_300
        assert await full_passes() == 1
