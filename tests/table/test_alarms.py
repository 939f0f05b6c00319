import asyncio
import weakref

import pytest

from cardhall_table.alarms import Alarms
from tests.support.virtual_time import VirtualLoop

START_MS = 1_000_000


def now():
    return START_MS + round(asyncio.get_running_loop().time() * 1000)


class Sleeper:
    def __init__(self, alarms, due):
        self.alarms, self.due, self.woke_at = alarms, due, []
        self.at = alarms.set(self, due)

    def wake(self, at):
        if at < self.due:
            self.at = self.alarms.set(self, self.due)
        else:
            self.woke_at.append(now())


@pytest.mark.parametrize("delay_ms", [-5, 0, 1, 249, 250, 251, 499, 500, 501, 30_000, 30_249])
def test_a_sleeper_wakes_once_and_on_the_millisecond(delay_ms):
    async def main():
        sleeper = Sleeper(Alarms(now), START_MS + delay_ms)
        await asyncio.sleep(60)
        return sleeper.woke_at

    assert VirtualLoop().run(main()) == [START_MS + max(0, delay_ms)]


def test_sleepers_share_an_alarm_and_one_that_cancels_is_let_go_alone():
    async def main():
        alarms = Alarms(now)
        stays, leaves = Sleeper(alarms, START_MS + 30_010), Sleeper(alarms, START_MS + 30_020)
        assert stays.at == leaves.at
        alarms.cancel(leaves, leaves.at)
        is_kept = weakref.ref(leaves)
        del leaves
        assert is_kept() is None
        await asyncio.sleep(60)
        return stays.woke_at

    assert VirtualLoop().run(main()) == [START_MS + 30_010]


def test_an_alarm_that_all_have_cancelled_can_be_set_again():
    async def main():
        alarms = Alarms(now)
        first = Sleeper(alarms, START_MS + 30_000)
        alarms.cancel(first, first.at)
        second = Sleeper(alarms, START_MS + 30_000)
        await asyncio.sleep(60)
        return first.woke_at, second.woke_at

    assert VirtualLoop().run(main()) == ([], [START_MS + 30_000])


@pytest.mark.parametrize("step_ms", [-5_000, 5_000])
def test_an_alarm_that_is_joined_after_a_step_of_the_clock_rings_by_the_new_time(step_ms):
    async def main():
        offset_ms = 0
        alarms = Alarms(lambda: now() + offset_ms)
        before = Sleeper(alarms, START_MS + 30_000)
        offset_ms = step_ms
        after = Sleeper(alarms, START_MS + 30_000)
        await asyncio.sleep(60)
        return before.woke_at + after.woke_at

    assert VirtualLoop().run(main()) == [START_MS + 30_000 - step_ms] * 2
