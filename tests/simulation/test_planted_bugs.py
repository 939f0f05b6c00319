"""The simulation notices when the service is wrong."""

import asyncio

import pytest

from cardhall_domain.table import due_at
from cardhall_log import Leases
from cardhall_rpc.tables import Public
from cardhall_table.live import LiveTable
from cardhall_table.ownership.partition import Partition
from tests.simulation.run import SeedFailed, simulate
from tests.simulation.store import Store


def assert_caught(complaint):
    """The first seed to fail makes this complaint, names itself, and fails the same way again."""
    for seed in range(200):
        try:
            simulate(seed)
        except SeedFailed as failure:
            report = str(failure)
            break
    else:
        pytest.fail("no seed caught the bug")
    assert complaint in report and report.endswith(f"make simulate SEED={seed}")
    with pytest.raises(SeedFailed) as again:
        simulate(seed)
    assert str(again.value) == report


def test_it_catches_telling_before_the_append(monkeypatch):
    append = LiveTable._append

    async def tell_and_append(live, change):
        public = Public(change.views.table, change.snapshot.head.number)
        live._watchers.show(change.snapshot.table, public, change.views.seats)
        return await append(live, change)

    monkeypatch.setattr(LiveTable, "_append", tell_and_append)

    assert_caught("a view was told before it was logged")


def test_it_catches_a_log_without_a_fence(monkeypatch):
    monkeypatch.setattr(Store, "passes_fence", lambda *_: True)

    assert_caught("the log forked")


def test_it_catches_a_timer_that_fires_twice(monkeypatch):
    """A second tick is harmless, so this one takes the next turn's deadline for its own."""
    ring = LiveTable.wake

    def ring_for_whatever_is_due(live):
        if due := due_at(live.table):
            ring(live, due)

    def ring_twice(live, due):
        ring(live, due)
        asyncio.get_running_loop().call_later(0.05, ring_for_whatever_is_due, live)

    monkeypatch.setattr(LiveTable, "wake", ring_twice)

    assert_caught("a turn was timed out before its deadline")


@pytest.mark.slow
def test_it_catches_a_server_that_trusts_a_lapsed_lease(monkeypatch):
    monkeypatch.setattr(Leases, "holds", lambda leases, share: share in leases._held)

    assert_caught("served a partition that belongs to")


@pytest.mark.slow
def test_it_catches_a_player_paying_for_time_that_the_hall_ate(monkeypatch):
    monkeypatch.setattr(LiveTable, "_owes_more_time", lambda *_: False)

    assert_caught("that the hall ate")


def test_it_catches_a_stalled_table_that_is_never_taken_up(monkeypatch):
    monkeypatch.setattr(Partition, "_note_stalled", lambda *_: None)

    assert_caught("a table stalled")


def test_it_catches_an_ended_table_that_stays_in_memory(monkeypatch):
    forget, kept = Partition._forget, []

    def forget_and_keep(partition, live):
        forget(partition, live)
        kept.append(live)

    monkeypatch.setattr(Partition, "_forget", forget_and_keep)

    assert_caught("an ended table left behind memory")
