import pytest
from sqlalchemy import insert, select

from cardhall.v1.scoring_pb2 import LedgerEntry
from cardhall_domain.table import Phase
from cardhall_domain.table import commands as c
from cardhall_log import new_table_id
from cardhall_scoring import schema
from cardhall_scoring.chips import unopened
from cardhall_scoring.store import Store
from tests.scoring.helpers import (
    Partners,
    after_round,
    alarms,
    call_off,
    forfeit,
    forged,
    in_round,
    inflate_round,
)
from tests.support.journal import START
from tests.support.scoring import eventually, id_of

FOUR = ("p0", "p1", "p2", "p3")


async def settled(hall, journal):
    await hall.publish(journal)
    answer = await hall.ended(journal)
    report = await hall.audited()
    assert (report.open_holds, report.sum_of_balances) == (0, report.chips_granted)
    assert not (await hall.call("Rebuild")).differences
    return answer


async def has(hall, player, chips):
    async def look():
        return await hall.balances(player) == [chips]

    await eventually(look)


def without_ties(hall, *table, **terms):
    """A table, not yet played, whose match will end with no two sides level."""
    for seed in range(1, 100):
        terms["table_id"] = hall.new_table_id()
        played = hall.table(*table, seed=seed, **terms).play().table
        if len({each.place for each in played.standings}) == (played.terms.game.teams or 4):
            return hall.table(*table, seed=seed, **terms)
    raise AssertionError("every match was tied")


async def test_the_pot_is_paid_by_final_place(hall):
    journal = await hall.staked(without_ties(hall, None, 4, stake=100))
    answer = await settled(hall, journal.play())

    by_place = {1: 201, 2: 133, 3: 66, 4: 0}
    expected = [by_place[standing.place] for standing in journal.table.standings]
    assert await hall.balances(*FOUR) == expected
    assert [(x.player_id, x.stake, x.paid) for x in answer.payouts] == [
        (player, 100, paid) for player, paid in zip(FOUR, expected, strict=True)
    ]
    winner = FOUR[expected.index(201)]
    entries = (await hall.call("ListLedgerEntries", by=winner)).entries
    assert [(entry.kind, entry.amount, entry.table_id) for entry in entries] == [
        (LedgerEntry.KIND_PAYOUT, 201, id_of(journal)),
        (LedgerEntry.KIND_HOLD, -100, id_of(journal)),
        (LedgerEntry.KIND_GRANT, 100, ""),
    ]


async def test_winning_partners_share_the_pot(hall):
    journal = await hall.staked(without_ties(hall, Partners(), stake=100))
    await settled(hall, journal.play())
    expected = [200 if standing.place == 1 else 0 for standing in journal.table.standings]
    assert await hall.balances(*FOUR) == expected
    assert expected[:2] == expected[2:]


async def test_a_leaver_wins_nothing_however_well_the_bot_plays(hall):
    journal = await hall.staked(hall.table(stake=100, options={"rounds": "6"}))
    journal.play(until=after_round(1))
    leader = max(journal.table.seats, key=lambda seat: seat.score).player
    await settled(hall, forfeit(journal, leader).play())
    assert await hall.balances(leader, "p1" if leader == "p0" else "p0") == [0, 200]


async def test_a_table_that_ends_early_settles_from_its_last_scored_round(hall):
    journal = await hall.staked(hall.table(stake=100))
    answer = await settled(hall, call_off(journal.play(until=in_round(2))))
    first, second = answer.rounds[0].points
    assert [each.void for each in answer.rounds] == [False, True]
    assert first != second
    assert await hall.balances("p0", "p1") == ([200, 0] if first > second else [0, 200])


async def test_with_no_round_scored_and_no_leaver_everyone_gets_their_stake_back(hall):
    journal = await hall.staked(hall.table(None, 3, stake=100))
    await settled(hall, call_off(journal.play(until=in_round(1))))
    assert await hall.balances("p0", "p1", "p2") == [100, 100, 100]


async def test_with_no_round_scored_those_who_stayed_share_a_leavers_stake(hall):
    journal = await hall.staked(hall.table(None, 3, stake=100))
    await settled(hall, call_off(forfeit(journal.play(until=in_round(1)), "p1")))
    assert await hall.balances("p0", "p1", "p2") == [150, 0, 150]


async def test_getting_up_from_a_waiting_table_gives_the_stake_back(hall):
    entrants = [c.Entrant("ann", hold="a"), c.Entrant("bob", hold="b")]
    journal = await hall.staked(hall.table(None, 3, stake=100, entrants=entrants))
    await hall.publish(forfeit(journal, "ann"))
    await has(hall, "ann", 100)
    assert (await hall.audited()).chips_held == 100


async def test_a_player_turned_away_in_mid_round_gets_their_stake_back_at_once(hall):
    journal = (await hall.staked(hall.table(stake=100))).play(until=in_round(1))
    await hall.stake(journal, "late", "late-hold", 100)
    assert journal.run(c.Sit(journal.now, c.Entrant("late", hold="late-hold"))).refusal
    await hall.publish(journal)
    await has(hall, "late", 100)

    await hall.stop()
    await hall.start()
    await settled(hall, journal.play())
    assert await hall.balances("late") == [100]


async def test_being_turned_away_frees_no_hold_of_another_table(hall):
    await hall.stake(hall.new_table_id(), "late", "elsewhere", 100)
    journal = hall.table()
    for hold in ("elsewhere", "unknown", "nul\0"):
        journal.run(c.Sit(journal.now, c.Entrant("late", hold=hold)))
    await hall.publish(journal.play())
    assert not (await hall.ended(journal)).result.frozen
    assert await hall.balances("late") == [0]


async def test_a_hold_that_was_bound_and_never_seated_comes_back_at_the_end(hall):
    journal = await hall.staked(hall.table(stake=100))
    await hall.stake(journal, "late", "late-hold", 100)
    await settled(hall, journal.play())
    assert await hall.balances("late") == [100]

    await hall.lobby("HoldStake", hold_id="later", player_id="late", amount=100)
    binding = {"table_id": id_of(journal), "hold_ids": ["later"]}
    assert await hall.refusal("BindStakes", **binding) == "TABLE_ENDED"

    # As if the check above had run an instant before the table's end was committed.
    raced = schema.holds.update().where(schema.holds.c.hold_id == "later")
    await hall.tamper(raced.values(state="bound", table_id=id_of(journal)))
    await has(hall, "late", 100)


async def test_cash_players_take_their_stacks_when_they_go(hall):
    entrants = [c.Entrant(player, hold=f"{player}-hold") for player in FOUR[:3]]
    journal = await hall.staked(hall.table("holdem", 4, stake=100_000, entrants=entrants))
    journal.play(until=in_round(1, moves=0))
    await hall.stake(journal, "p3", "p3-hold", 100_000)
    journal.run(c.Sit(journal.now, c.Entrant("p3", hold="p3-hold")))
    forfeit(journal, "p1").play(until=after_round(1))
    stacks = {seat.player: seat.stack for seat in journal.table.seats}
    assert 0 < stacks["p1"] < 100_000
    await hall.publish(journal.play(until=in_round(2, moves=0)))
    await has(hall, "p1", stacks["p1"])
    await hall.audited()

    (sitting,) = (await hall.call("ListResults", by="p1")).sittings
    assert (sitting.payout.paid, [x.round for x in sitting.rounds]) == (stacks["p1"], [1])
    assert sitting.HasField("left_at") and not sitting.result.HasField("ending")

    answer = await settled(hall, call_off(journal))
    assert await hall.balances(*FOUR) == [stacks[player] for player in FOUR]
    assert answer.rounds[0].player_ids == ["p0", "p1", "p2", ""]
    (newcomer,) = (await hall.call("ListResults", by="p3")).sittings
    assert [x.round for x in newcomer.rounds] == [2]
    assert not (await hall.call("GetPlayers", by="p1")).players[0].ratings


async def test_practice_tables_and_tables_without_a_stake_touch_no_ledger(hall):
    practice = hall.table("holdem", 2, entrants=[c.Entrant("p0"), c.Entrant("")])
    for journal in (hall.table().play(), call_off(practice.play(until=after_round(1)))):
        assert not (await settled(hall, journal)).payouts
    assert await hall.rows(select(schema.entries)) == []


async def test_a_record_delivered_twice_pays_once_also_after_the_end(hall):
    journal = (await hall.staked(hall.table(stake=100))).play()
    for data in journal.records:
        await hall.append(journal, data, data)
    answer = await hall.ended(journal)
    paid = await hall.balances("p0", "p1")
    archive = await hall.rows(select(schema.chunks))

    await hall.append(journal, *journal.records)
    await hall.caught_up()
    assert await hall.result(journal) == answer
    assert (await hall.balances("p0", "p1"), sum(paid)) == (paid, 200)
    theirs = select(schema.chunks).where(schema.chunks.c.table_id == id_of(journal))
    assert await hall.rows(theirs) == archive


async def test_two_causes_that_end_one_table_give_one_result_and_one_payout(hall):
    journal = (await hall.staked(hall.table(stake=100))).play(until=in_round(2))
    rival = hall.table(stake=100, seed=2, table_id=id_of(journal))
    rival.records, rival.snapshots, rival.now = (
        [*journal.records],
        [*journal.snapshots],
        journal.now,
    )
    rival.run(c.Resume(rival.now + 10**9, 60_000))
    assert rival.table.phase is Phase.ENDED

    answer = await settled(hall, call_off(journal))
    await hall.append(journal, rival.records[-1])
    await hall.caught_up()
    assert await hall.result(journal) == answer
    assert sum(await hall.balances("p0", "p1")) == 200


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("unknown", "is unknown"),
        ("amount", "is worth 60 chips, not 100"),
        ("unbound", "is not bound to this table"),
        ("owner", "is another player's"),
    ],
)
async def test_a_seat_with_a_bad_hold_freezes_the_table(hall, caplog, fault, words):
    journal = hall.table(stake=100, entrants=[c.Entrant("p0", hold="a"), c.Entrant("p1", hold="b")])
    await hall.stake(journal, "p0", "a", 100)
    if fault == "unbound":
        await hall.stake(hall.new_table_id(), "p1", "b", 100)
    elif fault != "unknown":
        await hall.stake(journal, *(("p1", "b", 60) if fault == "amount" else ("p9", "b", 100)))
    await hall.publish(journal.play())

    answer = await hall.frozen(journal)
    await hall.caught_up()
    assert words in answer.result.frozen_reason
    assert not (await hall.result(journal)).rounds
    assert await hall.balances("p0", "p1") == [0, 0]
    assert (await hall.audited()).frozen_table_ids == [id_of(journal)]
    assert alarms(caplog, "frozen") == [id_of(journal)]
    assert not (await hall.call("Rebuild")).differences

    await hall.call("ResolveSettlement", table_id=id_of(journal))
    assert await hall.balances("p0") == [100]
    assert not (await hall.audited()).frozen_table_ids


async def test_a_frozen_cash_table_is_resolved_at_its_last_believed_stacks(hall):
    journal = await hall.staked(hall.table("holdem", 3, stake=100_000))
    assert await hall.refusal("ResolveSettlement", table_id=id_of(journal)) == "UNKNOWN_TABLE"
    await hall.publish(journal.play(until=after_round(1)))
    stacks = [seat.stack for seat in journal.table.seats]
    await hall.result(journal, lambda answer: answer.rounds)
    assert await hall.refusal("ResolveSettlement", table_id=id_of(journal)) == "NOT_FROZEN"
    await hall.append(journal, b"\xff damaged")
    await hall.frozen(journal)

    resolving = {"table_id": id_of(journal), "note": "ticket 12"}
    first, again = [await hall.call("ResolveSettlement", **resolving) for _ in range(2)]
    assert (first.holds, first.chips, again.holds) == (3, 300_000, 0)
    assert await hall.balances("p0", "p1", "p2") == stacks != [100_000] * 3
    assert (await hall.audited()).open_holds == 0
    latest = (await hall.call("ListOperations")).operations[0]
    assert (latest.operator_id, latest.action) == ("olive", "ResolveSettlement")
    assert (latest.subject, latest.detail) == (id_of(journal), "ticket 12")


async def test_a_wrong_score_pays_nobody_until_an_operator_gives_the_stakes_back(hall):
    journal = (await hall.staked(hall.table(stake=100))).play()
    await hall.append(journal, *forged(journal.records, inflate_round(2)))
    await hall.frozen(journal)
    await hall.caught_up()
    assert await hall.balances("p0", "p1") == [0, 0]
    await hall.call("ResolveSettlement", table_id=id_of(journal))
    assert await hall.balances("p0", "p1") == [100, 100]


async def test_an_operator_frees_a_stuck_hold_but_not_one_with_a_seat(hall):
    entrants = [c.Entrant(player, hold=player) for player in ("p0", "p1")]
    journal = await hall.staked(hall.table("holdem", 4, stake=1_000, entrants=entrants))
    for player in ("sitting", "stuck"):
        await hall.stake(journal, player, player, 1_000)
    journal.play(until=in_round(1, moves=0))
    journal.run(c.Sit(journal.now, c.Entrant("sitting", hold="sitting")))
    await hall.publish(journal)
    await hall.result(journal)

    for hold_id in ("p0", "sitting"):
        assert await hall.refusal("ResolveSettlement", hold_id=hold_id) == "HOLD_IN_PLAY"
    assert await hall.refusal("ResolveSettlement", hold_id="other") == "UNKNOWN_HOLD"
    long_ago = schema.holds.update().where(schema.holds.c.hold_id == "stuck").values(due_at=1)
    await hall.tamper(long_ago)
    assert (await hall.audited()).stuck_hold_ids == ["stuck"]

    assert (await hall.call("ResolveSettlement", hold_id="stuck")).chips == 1_000
    assert await hall.balances("stuck") == [1_000]
    rebound = await hall.lobby("BindStakes", table_id=id_of(journal), hold_ids=["stuck"])
    assert rebound.bad_hold_ids == ["stuck"]


async def test_stakes_bound_to_a_table_that_never_opened_come_back_once_it_no_longer_can(
    hall, monkeypatch
):
    never, recent, trimmed = hall.new_table_id(), new_table_id(START + 2, b"8 bytes!"), hall.table()
    await hall.publish(trimmed)
    await hall.result(trimmed)
    await hall.log.trim(0, 10**9, 2**60)
    unread = hall.table()
    tables = {"never": never, "recent": recent, "trimmed": trimmed, "unread": unread}
    for player, table in tables.items():
        await hall.stake(table, player, player, 100)
    await hall.tamper(schema.holds.update().values(due_at=START))
    await hall.stop()
    await hall.publish(unread)

    later = START + unopened.GIVE_UP_AFTER_MS + 1
    await unopened.refund_unopened(Store(hall.engine), hall.log, later)
    monkeypatch.setattr(unopened, "_INTERVAL_S", 0.01)
    await hall.start()
    assert await hall.balances(*tables) == [100, 0, 0, 0]

    async def refunded():
        return await hall.balances(*tables) == [100, 100, 0, 0]

    monkeypatch.setattr(unopened, "now_ms", lambda: later + 2)
    await eventually(refunded)
    assert (await hall.audited()).open_holds == 2


async def test_the_audit_catches_each_planted_fault(hall):
    journal = await hall.staked(hall.table(stake=100))
    await settled(hall, journal.play())
    entries, holds, balances = schema.entries, schema.holds, schema.balances
    stray = {"at": 1, "kind": "payout", "debit": "table:x", "credit": "player:p0", "amount": 5}
    first_hold = holds.c.hold_id == journal.table.seats[0].hold

    def by(change):
        held = entries.update().where(entries.c.kind == "hold")
        return [
            held.values(amount=entries.c.amount + change),
            balances.update().values(balance=balances.c.balance + change),
            holds.update().where(first_hold).values(paid=holds.c.paid + change),
        ]

    faults = [
        *zip(by(1), by(-1), ["'hold:", "200 chips were granted", "1 chips more"], strict=True),
        (insert(entries).values(stray), entries.delete().where(entries.c.at == 1), "'table:x'"),
        (holds.update().values(state="seated"), holds.update().values(state="settled"), "ended"),
    ]
    for plant, undo, words in faults:
        await hall.tamper(plant)
        assert words in " ".join((await hall.call("Audit")).problems)
        await hall.tamper(undo)
        await hall.audited()
