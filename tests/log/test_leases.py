import asyncio

import pytest

from cardhall_log import Leases, LogConflict, RosterReader, api
from tests.log.helpers import until
from tests.log.simulated_group import SHARES, Group
from tests.support.virtual_time import in_virtual_time

ALL = set(range(SHARES))


async def settled_pair(**addresses):
    group = Group()
    first, second = group.start(**addresses), group.start(**addresses)
    await group.play(2)
    first.told.clear()
    second.told.clear()
    return group, first, second


@in_virtual_time
async def test_a_lone_member_takes_everything_and_those_who_join_get_their_share():
    group = Group()
    first = group.start()
    await group.play(0.05)
    assert first.held == first.working_on == ALL

    others = [group.start(), group.start()]
    await group.play(1)

    assert [len(process.held) for process in group.processes] == [4, 4, 4]
    assert {first.leases.owner_address(share) for share in others[0].held} == {"p1:1"}
    assert {(kind, held) for kind, _, held in first.told} == {("gained", True), ("lost", False)}


@in_virtual_time
async def test_a_share_is_not_released_until_its_holder_has_let_go_or_had_a_second():
    group = Group()
    first = group.start()
    first.lost_takes_s = 3600
    await group.play(1)

    second = group.start()
    await group.play(0.95)
    assert not second.held
    await group.play(1)

    assert len(first.held) == len(second.held) == SHARES / 2


@in_virtual_time
async def test_a_dead_members_shares_move_after_about_four_seconds():
    group, dead, survivor = await settled_pair()

    dead.task.cancel()
    await group.play(2.9)
    assert survivor.held != ALL
    await group.play(2)

    assert survivor.held == ALL


@in_virtual_time
async def test_an_idle_member_dozes_only_while_alone_and_keeps_its_lease(monkeypatch):
    run, dozes = Leases.run, []

    async def doze(longest_s):
        dozes.append(longest_s)
        await asyncio.sleep(longest_s)

    monkeypatch.setattr(Leases, "run", lambda leases: run(leases, doze))
    group = Group()
    first = group.start()
    for _ in range(100):
        await group.play(0.1)
        assert first.held == ALL
    second = group.start()
    await group.play(2.5)
    assert dozes and len(first.held) == len(second.held)

    dozes.clear()
    await group.play(10)
    assert not dozes


@in_virtual_time
async def test_a_restart_at_the_same_address_takes_over_at_once():
    group, dead, survivor = await settled_pair()
    shares = dead.held

    dead.task.cancel()
    restarted = group.start(address="p0:1")
    await group.play(0.1)

    assert restarted.held == shares
    assert not survivor.told


@in_virtual_time
async def test_members_without_addresses_do_not_evict_each_other():
    group, first, second = await settled_pair(address="")
    await group.play(10)

    assert len(first.held) == len(second.held) == SHARES / 2
    assert first.told == second.told == []


@pytest.mark.parametrize("fault", ["cut_off", "stuck"])
@in_virtual_time
async def test_a_member_out_of_touch_stops_before_it_is_replaced_and_later_rejoins(fault):
    group, absent, other = await settled_pair()
    shares = absent.held

    setattr(absent, fault, True)
    await group.play(3)
    assert not absent.held and other.held != ALL
    await group.play(3)
    assert other.held == ALL
    setattr(absent, fault, False)
    await group.play(3)

    assert absent.told[: len(shares)] == [("lost", share, False) for share in sorted(shares)]
    assert len(absent.held) == len(other.held) == SHARES / 2


@pytest.mark.parametrize("fault", ["cut_off", "stuck", "writes_fail"])
@in_virtual_time
async def test_an_outage_of_any_length_moves_nothing(fault):
    group, first, second = await settled_pair()
    before = first.held, second.held

    for process in (first, second):
        setattr(process, fault, True)
    await group.play(60)
    assert not first.held and not second.held
    for process in (first, second):
        setattr(process, fault, False)
        await group.play(1)
    await group.play(2)

    assert (first.held, second.held) == before
    assert first.told == second.told == []


@in_virtual_time
async def test_time_in_which_everyone_was_frozen_is_held_against_nobody():
    group, first, second = await settled_pair()

    asyncio.get_running_loop().skip(60)
    assert not first.held
    await group.play(1)

    assert len(first.held) == len(second.held) == SHARES / 2
    assert first.told == second.told == []


@in_virtual_time
async def test_a_leaver_hands_over_at_once_takes_no_more_and_still_knows_the_owners():
    group, leaver, other = await settled_pair()
    changes = leaver.changes

    await leaver.leases.leave()
    assert not leaver.working_on
    await group.play(0.7)

    assert other.held == ALL
    assert {leaver.leases.owner_address(share) for share in ALL} == {"p1:1"}
    assert leaver.changes == changes + 2
    other.task.cancel()
    await group.play(10)
    assert not leaver.held


@pytest.mark.parametrize("fault", ["cut_off", "stuck"])
@in_virtual_time
async def test_leaving_during_an_outage_lets_go_and_returns(fault):
    group, leaver, _ = await settled_pair()
    setattr(leaver, fault, True)
    await group.play(0.5)

    await asyncio.wait_for(leaver.leases.leave(), 3.5)

    assert not leaver.held and not leaver.working_on


async def lapse_for(seconds):
    group, first, second = await settled_pair()
    first.cut_off = second.cut_off = True
    await group.play(seconds)
    first.cut_off = False
    await group.play(1)


@pytest.mark.parametrize(("outage_s", "warnings"), [(1, 0), (5, 1)])
def test_a_lease_that_lapsed_is_logged_once_it_is_renewed(outage_s, warnings, caplog):
    in_virtual_time(lapse_for)(outage_s)

    assert caplog.text.count("the lease had lapsed") == warnings


@in_virtual_time
async def test_a_holder_that_raises_does_not_stop_the_beat():
    group = Group()
    first = group.start()
    first.working_on = None
    await group.play(1)
    second = group.start()
    await group.play(10)

    assert len(first.held) == len(second.held) == SHARES / 2


async def play_faults(seed):
    group = Group(seed)
    for _ in range(3):
        group.start()
    for _ in range(15):
        process = group.chance.choice(group.processes)
        match group.chance.choice(["cut_off", "stuck", "replies_lost", "slow", "crash", "join"]):
            case "slow":
                process.delay_s = group.chance.choice([0.002, 0.5, 2])
            case "crash":
                process.task.cancel()
            case "join":
                group.start()
            case fault:
                setattr(process, fault, not getattr(process, fault))
        await group.play(group.chance.uniform(0, 5))
    group.start()
    alive = [process for process in group.processes if not process.task.cancelling()]
    for process in alive:
        process.cut_off = process.stuck = process.replies_lost = False
        process.delay_s = 0.002
    await group.play(8)
    return alive


@pytest.mark.parametrize("seed", range(10))
@in_virtual_time
async def test_under_random_faults_no_share_is_held_twice_and_all_are_held_in_the_end(seed):
    alive = await play_faults(seed)

    counts = [len(process.held) for process in alive]
    assert sum(counts) == SHARES and max(counts) - min(counts) <= 1
    for process in alive:
        assert process.working_on == process.held
        for share in ALL:
            kinds = [kind for kind, which, _ in process.told if which == share]
            assert set(kinds[::2]) <= {"gained"} and set(kinds[1::2]) <= {"lost"}


def test_a_seed_repeats_exactly():
    runs = [[process.told for process in in_virtual_time(play_faults)(3)] for _ in range(2)]

    assert runs[0] == runs[1] and any(runs[0])


async def test_a_stored_roster_changes_only_by_compare_and_set(log):
    store = log.roster("tables")
    assert await store.read() == (b"", 0)

    first = await store.write(b"one", 0)
    second = await store.write(b"two", first)
    for stale in (0, first):
        with pytest.raises(LogConflict):
            await store.write(b"three", stale)

    assert await store.read() == (b"two", second)
    assert await log.roster("scoring").read() == (b"", 0)


async def test_a_newer_clusters_refusal_of_a_racing_beat_is_a_conflict(log, monkeypatch):
    async def in_flight(*_):
        raise api.ApiError({"err_code": 10164, "description": "wrong last sequence"})

    monkeypatch.setattr(api, "store", in_flight)
    with pytest.raises(LogConflict):
        await log.roster("tables").write(b"one", 0)


async def test_members_share_and_hand_over_through_nats_while_a_reader_watches(log):
    class Shares(set):
        gained = set.add

        async def lost(self, share):
            self.remove(share)

    ours, theirs, seen = Shares(), Shares(), []
    leaver = Leases(log.roster("tables"), "a", "a:1", 64, ours)
    stayer = Leases(log.roster("tables"), "b", "b:1", 64, theirs)
    reader = RosterReader(log.roster("tables"), lambda: seen.append(reader.owner_address(0)))
    assert reader.owner_address(0) is None

    async with asyncio.TaskGroup() as tasks:
        running = [tasks.create_task(each.run()) for each in (leaver, stayer, reader)]
        await until(lambda: len(ours) == len(theirs) == 32)
        await leaver.leave()
        await until(lambda: all(reader.owner_address(share) == "b:1" for share in range(64)))
        await until(lambda: all(map(stayer.holds, range(64))))
        for task in running:
            task.cancel()

    assert not ours and seen[-1] == "b:1"
