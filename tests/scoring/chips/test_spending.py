"""Chips leave play once, never overdraw, and stay spent after a restore."""

import asyncio

import pytest

from cardhall.v1.scoring_pb2 import LedgerEntry
from cardhall_log import LogUnavailable
from cardhall_log.journal import Journal
from cardhall_rpc.errors import HallError
from cardhall_runtime.clock import now_ms
from cardhall_scoring import schema
from cardhall_scoring.fold.shares import Shares
from cardhall_scoring.journals import copier, grants, spends
from cardhall_scoring.store import Store
from tests.scoring.backups import back_up, restore
from tests.support.scoring import eventually


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    monkeypatch.setattr(copier, "_COPY_INTERVAL_S", 0.05)


async def spend(hall, amount, request_id="hat", player="ann", **fields):
    """The balance, or the reason for a refusal."""
    request = {"player_id": player, "amount": amount, "request_id": request_id, **fields}
    try:
        return (await hall.call("SpendChips", **request)).balance
    except HallError as error:
        return error.reason


async def statement(hall):
    found = await hall.call("ListLedgerEntries", by="ann")
    return [(x.kind, x.amount, x.memo, x.request_id) for x in found.entries]


async def test_a_spend_is_taken_once_and_outlives_a_restore_that_loses_its_memo(hall):
    backup = await back_up(hall)
    assert await spend(hall, 30) == "INSUFFICIENT_CHIPS"
    await hall.lobby("GrantChips", player_id="ann", amount=100, memo="Welcome")
    assert await spend(hall, 30, memo="\ufeff Cafe\u0301  hat\r\n") == 70
    assert await spend(hall, 30, memo="Another") == 70
    assert await spend(hall, 31) == "REQUEST_ID_REUSED"
    assert await spend(hall, 71, "coat") == "INSUFFICIENT_CHIPS"
    await hall.lobby("GrantChips", player_id="ann", amount=5, request_id="hat", memo="👩\u200d🚀")
    for amount, request_id, memo in ((1, "", ""), (1, "x", "x" * 141), (1, "x", "\x1b[2J")):
        assert await spend(hall, amount, request_id, memo=memo) == "BAD_REQUEST"
    assert {await spend(hall, amount, "x") for amount in (0, -5)} == {"BAD_AMOUNT"}

    for memos in (["👩\u200d🚀", "Café hat", "Welcome"], [""] * 3):
        assert await statement(hall) == [
            (LedgerEntry.KIND_GRANT, 5, memos[0], "hat"),
            (LedgerEntry.KIND_SPEND, -30, memos[1], "hat"),
            (LedgerEntry.KIND_GRANT, 100, memos[2], ""),
        ]
        assert await spend(hall, 30) == 75
        report = await hall.audited()
        assert (report.chips_granted, report.chips_spent, report.sum_of_balances) == (105, 30, 75)
        recorded = (await hall.call("ListOperations")).operations
        assert [x.detail for x in recorded if x.action == "SpendChips"] == ["30"]
        await restore(hall, backup)


async def test_spends_and_stakes_that_race_for_one_balance_never_overdraw_it(hall):
    await hall.lobby("GrantChips", player_id="ann", amount=30)
    await hall.start()

    async def race(number):
        hall.replicas.reverse()
        if number % 3:
            return await spend(hall, 10, str(number % 6))
        staking = hall.lobby("HoldStake", hold_id=str(number), player_id="ann", amount=10)
        return await asyncio.gather(staking, return_exceptions=True)

    await asyncio.gather(*map(race, range(12)))
    report = await hall.audited()
    assert (report.sum_of_balances, report.chips_spent + report.chips_held) == (0, 30)


async def test_winnings_that_were_spent_are_not_there_to_spend_again_after_a_restore(
    hall, monkeypatch
):
    for player in ("p0", "p1"):
        await hall.lobby("GrantChips", player_id=player, amount=10)
    backup, table = await back_up(hall), hall.table(stake=10, at=now_ms()).play()
    for seat in table.table.seats:
        await hall.hold_and_bind(table, seat.player, seat.hold, 10)
    await hall.publish(table)
    loser, winner = sorted((await hall.ended(table)).payouts, key=lambda each: each.paid)
    assert await spend(hall, 20, player=winner.player_id) == 0

    with monkeypatch.context() as patch:
        patch.setattr(Shares, "run", lambda _: asyncio.Event().wait())
        await restore(hall, backup)
        assert await hall.balances(loser.player_id) == [10]
        assert await spend(hall, 10, player=loser.player_id) == "CATCHING_UP"
    await hall.stop()
    await hall.start()
    await hall.ended(table)

    assert await spend(hall, 10, player=loser.player_id) == "INSUFFICIENT_CHIPS"
    assert await hall.balances("p0", "p1") == [0, 0]
    assert not (await hall.audited()).overdrawn_player_ids


@pytest.mark.parametrize("retried", [True, False])
async def test_a_spend_whose_call_failed_halfway_still_reaches_the_journal(
    hall, monkeypatch, retried
):
    async def fail(*_):
        raise LogUnavailable("as if the replica had died")

    await hall.lobby("GrantChips", player_id="ann", amount=9)
    backup = await back_up(hall)
    monkeypatch.setattr(spends, "_NOTED_AGAIN_AFTER_MS", 10**9 if retried else 0)
    with monkeypatch.context() as patch:
        patch.setattr(Journal, "append", fail)
        assert [await spend(hall, 4) for _ in range(2)] == ["LOG_UNAVAILABLE"] * 2
    if retried:
        assert await spend(hall, 4) == 5

    async def is_journaled():
        return not await hall.rows(schema.unjournaled.select())

    await eventually(is_journaled)
    await restore(hall, backup)
    assert await hall.balances("ann") == [5]


async def test_a_journal_that_is_refilled_from_sql_has_spends(hall):
    await hall.lobby("GrantChips", player_id="ann", amount=9, memo="Welcome")
    await spend(hall, 4, memo="A hat")
    (note,) = [grants.parse(x) async for x in grants.stored_notes(Store(hall.engine), 0)]
    assert [x.amount for x in note.grants] == [9]
    assert [(x.amount, x.request_id) for x in note.spends] == [(4, "hat")]
