import asyncio

from cardhall_table.throttle import Lockstep


def work(name, stages, done):
    for stage in range(stages):
        done.append(f"{name}{stage}")
        yield True


async def test_each_stage_is_done_for_all_before_the_next_and_closed_work_is_left_out():
    lockstep, done = Lockstep(), []
    line = [work(name, stages, done) for name, stages in (("a", 3), ("b", 1), ("c", 2), ("d", 2))]
    for each in line:
        lockstep.add(each)
    line[2].close()

    await lockstep.wait_in_line()

    assert done == ["a0", "b0", "d0", "a1", "d1", "a2"]


async def test_work_that_raises_holds_no_other_up(caplog):
    lockstep, done = Lockstep(), []
    for each in (work("a", 2, done), work("b", 2, None), work("c", 2, done)):
        lockstep.add(each)

    await lockstep.wait_in_line()

    assert sorted(done) == ["a0", "a1", "c0", "c1"]
    assert [record.message for record in caplog.records] == ["A table's work failed"]
    caplog.clear()


async def test_a_long_line_lets_the_loop_turn_and_is_still_done_in_order():
    lockstep, done = Lockstep(), []
    for number in range(2_000):
        lockstep.add(work(f"{number}:", 1, done))
    assert lockstep.is_long

    await asyncio.sleep(0)
    assert 0 < len(done) < 1_000
    await lockstep.wait_in_line()

    assert done == [f"{number}:0" for number in range(2_000)]
    assert not lockstep.is_long
