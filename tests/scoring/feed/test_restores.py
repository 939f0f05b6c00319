"""After SQL goes back, a consumer misses nothing, and has nothing again under another id."""

import pytest

from cardhall.v1.feed_pb2 import FeedEvent
from cardhall_rpc.errors import HallError
from cardhall_runtime.clock import now_ms
from cardhall_scoring.feed import pages
from cardhall_scoring.store import Store
from tests.scoring.backups import back_up, restore
from tests.scoring.helpers import in_round
from tests.support.feed import Consumer, balances, differences, stored
from tests.support.scoring import id_of


async def grant(hall, *request_ids):
    for request_id in request_ids:
        await hall.lobby("GrantChips", player_id="ann", amount=1, request_id=request_id)


def requests_in(events):
    return "".join(each.entry.request_id for each in events)


async def test_what_scoring_reads_again_keeps_its_ids(hall):
    consumer, lagging = Consumer(hall), Consumer(hall)
    straddling = await hall.staked(hall.table(stake=10, at=now_ms()))
    await hall.publish(straddling.play(until=in_round(2)))
    await hall.caught_up()
    await consumer.catch_up()
    await lagging.catch_up()
    await grant(hall, "stored but not yet published")
    backup = await back_up(hall)
    later = await hall.staked(hall.table(stake=20, at=now_ms()))
    for journal in (straddling, hall.table(None, 1), later):
        await hall.publish(journal.play())
    await hall.ended(later)
    await hall.lobby("SpendChips", player_id="ann", amount=1, request_id="hat")
    await hall.call("ErasePlayer", player_id="ann")
    first_time = await consumer.catch_up()

    await restore(hall, backup)
    await hall.ended(later)
    second_time = await consumer.catch_up()

    assert sorted(x.id for x in second_time) == sorted(x.id for x in first_time)
    await lagging.catch_up()
    assert (consumer.rewinds, lagging.rewinds) == (1, 0)
    facts = await stored(hall.engine)
    assert differences(lagging.events, facts) == []
    assert differences(consumer.events, facts) != []
    assert differences({x.id: x for x in consumer.events}.values(), facts) == []


@pytest.mark.parametrize("other_stake", ["sound", "wrong"])
async def test_a_stake_that_a_restore_gives_back_and_takes_again_still_adds_up(hall, other_stake):
    table = hall.table(stake=10, at=now_ms())
    first, second = (seat.hold for seat in table.table.seats)
    await hall.stake(table, "p1", second, 10 if other_stake == "sound" else 7)
    await hall.lobby("GrantChips", player_id="p0", amount=10)
    await hall.lobby("HoldStake", hold_id=first, player_id="p0", amount=10)
    consumer, backup = Consumer(hall), await back_up(hall)
    await hall.lobby("BindStakes", table_id=id_of(table), hold_ids=[first])
    await hall.publish(table.play())
    await hall.result(table, lambda x: x.result.frozen or x.result.HasField("ending"))
    await consumer.catch_up()

    await restore(hall, backup)
    if other_stake == "sound":
        await hall.ended(table)
    else:
        await hall.frozen(table)
        await hall.call("ResolveSettlement", table_id=id_of(table))
    await consumer.catch_up()

    assert [balances(consumer.events)[x] for x in ("p0", "p1")] == await hall.balances("p0", "p1")
    assert differences(await Consumer(hall).catch_up(), await stored(hall.engine)) == []


async def test_a_cursor_goes_back_to_what_it_shares_with_whichever_backup_is_restored(hall):
    consumer, backups = Consumer(hall), {}
    for request_id in "abc":
        await grant(hall, request_id)
        await consumer.catch_up()
        backups[request_id] = await back_up(hall)
    asleep = Consumer(hall, consumer.cursor)

    # The same one twice, then a later one of the history that was given up, then an earlier one.
    for latest, again in (("a", "bc"), ("a", "bc"), ("c", "bc"), ("b", "c")):
        await restore(hall, backups[latest])
        assert await hall.balances("ann") == [3]
        assert requests_in(await consumer.catch_up()) == again
    assert consumer.rewinds == 4

    for _ in range(10):  # Until the pages' numbers are well past its own.
        await hall.lobby("SetDisplayName", player_id="ann", display_name="Ann")
        await pages.publish(Store(hall.engine))
    asleep.fields["kinds"] = [FeedEvent.KIND_LEDGER_ENTRY]
    assert (requests_in(await asleep.catch_up()), asleep.rewinds) == ("c", 1)


async def test_a_database_that_went_back_undeclared_refuses_a_cursor_that_it_never_gave(hall):
    consumer, backup = Consumer(hall), await back_up(hall)
    await grant(hall, "a")
    await consumer.catch_up()
    await restore(hall, backup, declared=False)
    for request_id in "bc":
        with pytest.raises(HallError, match="gone back"):
            await consumer.catch_up()
        await grant(hall, request_id)
    assert requests_in(await Consumer(hall).catch_up()) == "abc"
