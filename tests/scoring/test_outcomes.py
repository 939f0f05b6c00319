"""Results belong to players, not to seats."""

from datetime import UTC

import pytest

from cardhall.v1.scoring_pb2 import LedgerEntry, Outcome, Stake
from cardhall.v1.view_pb2 import END_REASON_COMPLETED, END_REASON_OPERATOR
from cardhall_cli.disputes.stays import summary
from cardhall_domain.table import commands as c
from cardhall_scoring import schema
from tests.scoring.helpers import after_round, call_off, forfeit, in_round, points_played
from tests.support.journal import START, check_down
from tests.support.scoring import id_of


async def stays(hall, player, **fields):
    return list((await hall.call("ListResults", by=player, **fields)).sittings)


def told(outcome):
    kind = Outcome.Kind.Name(outcome.kind).removeprefix("KIND_")
    return kind, outcome.place, outcome.rounds, outcome.score


async def outcomes(hall, journal):
    await hall.publish(journal)
    return [told(each) for each in (await hall.ended(journal)).outcomes]


def sit(journal, player, hold=""):
    assert not journal.run(c.Sit(journal.now, c.Entrant(player, hold=hold))).refusal
    return journal


@pytest.mark.parametrize("successor", ["cy", "bob"])
async def test_one_who_left_a_waiting_table_is_not_given_their_successors_place(hall, successor):
    journal = hall.table(None, 3, entrants=[c.Entrant("ann"), c.Entrant("bob")])
    await hall.call("SetDisplayName", by="ann", display_name="Ann")
    sit(sit(forfeit(journal, "bob"), successor), "di").play()
    played = [("FINISHED", x.place, 3, x.score) for x in journal.table.standings]

    assert await outcomes(hall, journal) == [played[0], ("LEFT_BEFORE_PLAY", 0, 0, 0), *played[1:]]
    gone = (await stays(hall, "bob"))[-1]
    assert (told(gone.outcome), gone.rivals) == (("LEFT_BEFORE_PLAY", 0, 0, 0), [])
    came = (await stays(hall, successor))[0]
    assert (came.seat, told(came.outcome)) == (gone.seat, played[1])
    assert [(x.player_id, x.display_name) for x in came.rivals] == [("ann", "Ann"), ("di", "")]
    assert (await hall.ended(journal)).outcomes[0].display_name == "Ann"


async def test_unstarted_void_abandoned_and_solo_tables_give_no_place(hall):
    def waiting():
        return hall.table(entrants=[c.Entrant("p0")])

    nothing = ("NOT_PLAYED", 0, 0, 0)
    assert await outcomes(hall, waiting().play()) == [nothing]
    assert await outcomes(hall, forfeit(waiting(), "p0")) == [("LEFT_BEFORE_PLAY", 0, 0, 0)]
    assert await outcomes(hall, call_off(hall.table().play(until=in_round(1)))) == [nothing] * 2
    abandoned = forfeit(hall.table(None, 1).play(until=in_round(2)), "p0")
    assert await outcomes(hall, abandoned) == [("LEFT", 0, 1, abandoned.table.seats[0].score)]
    solo = hall.table(None, 1).play()
    assert await outcomes(hall, solo) == [("FINISHED", 0, 3, solo.table.seats[0].score)]


async def test_a_match_that_was_ended_early_keeps_the_places_that_it_was_paid_by(hall):
    journal = call_off(hall.table().play(until=in_round(2)))
    wanted = [("CUT_SHORT", x.place, 1, x.score) for x in journal.table.standings]
    assert await outcomes(hall, journal) == wanted


async def test_a_leaver_has_their_own_rounds_and_loss_and_none_of_the_bots(hall):
    journal = await hall.staked(hall.table(None, 3, stake=100))
    await hall.publish(journal.play(until=in_round(2)))
    live = await hall.result(journal, lambda answer: answer.rounds)
    assert {(x.kind, x.rounds, x.stake, x.HasField("chips")) for x in live.outcomes} == {
        (Outcome.KIND_SEATED, 1, 100, False)
    }

    await outcomes(hall, forfeit(journal, "p0").play())
    (stay,) = await stays(hall, "p0")
    own_points = sum(points[0] for points in points_played(journal)[:2])
    assert (told(stay.outcome), stay.outcome.chips) == (("LEFT", 0, 2, own_points), -100)
    assert own_points != stay.result.totals[0]

    statement = await hall.call("ListLedgerEntries", by="p0")
    hold, grant = statement.entries
    assert (hold.kind, hold.amount, hold.table_id) == (LedgerEntry.KIND_HOLD, -100, id_of(journal))
    assert hold.stake == Stake(
        hold_id=hold.hold_id,
        amount=100,
        state=Stake.STATE_LOST,
        table_id=id_of(journal),
        game="in_turn",
        end_reason=END_REASON_COMPLETED,
    )
    assert not grant.HasField("stake")
    winner = max((await hall.ended(journal)).outcomes, key=lambda each: each.chips)
    entries = (await hall.call("ListLedgerEntries", by=winner.player_id)).entries[:2]
    assert {(x.stake.state, x.stake.paid) for x in entries} == {
        (Stake.STATE_PAID, 100 + winner.chips)
    }


async def test_a_statement_has_what_is_held_now_and_then_how_it_came_back(hall):
    journal = await hall.staked(hall.table(stake=100))
    await hall.lobby("GrantChips", player_id="p0", amount=50)
    await hall.lobby("HoldStake", hold_id="ticket", player_id="p0", amount=30)
    await hall.publish(journal.play(until=in_round(1)))
    await hall.result(journal)

    now = await hall.call("ListLedgerEntries", by="p0", page_size=1)
    assert (now.balance, now.held) == (20, 130)
    assert [(x.state, x.worth, x.table_id) for x in now.open_stakes] == [
        (Stake.STATE_AT_TABLE, 100, id_of(journal)),
        (Stake.STATE_HELD, 30, ""),
    ]

    await hall.lobby("ReleaseStake", hold_id="ticket")
    await outcomes(hall, call_off(journal))
    then = await hall.call("ListLedgerEntries", by="p0")
    assert (then.balance, then.held, then.open_stakes) == (150, 0, [])
    assert {(x.table_id, x.stake.state, x.stake.end_reason) for x in then.entries if x.hold_id} == {
        (id_of(journal), Stake.STATE_RETURNED, END_REASON_OPERATOR),
        ("", Stake.STATE_RETURNED, 0),
    }


async def test_a_cash_tables_result_has_everyone_who_sat_there_however_long(hall, monkeypatch):
    monkeypatch.setattr("cardhall_scoring.tallies.SAVED_EVERY_ROUNDS", 2)
    monkeypatch.setattr("cardhall_scoring.results.OUTCOMES_IN_A_PAGE", 3)
    journal = await hall.staked(hall.table("holdem", 3, stake=1_000))
    await hall.publish(check_down(journal, until=after_round(3)))
    await hall.result(journal, lambda answer: len(answer.rounds) == 3)
    stacks = {seat.player: seat.stack for seat in journal.table.seats}
    winner = max(stacks, key=stacks.get)
    assert (await hall.call("ListLedgerEntries", by=winner)).held == stacks[winner] > 1_000

    check_down(forfeit(journal, winner), until=in_round(4, moves=0))
    await hall.stake(journal, "new", "new-hold", 1_000)
    await hall.publish(check_down(sit(journal, "new", "new-hold"), until=after_round(7)))
    await hall.result(journal, lambda answer: len(answer.rounds) == 7)
    await hall.publish(call_off(journal))
    first = await hall.ended(journal)
    rest = await hall.call("GetResult", table_id=id_of(journal), page_token=first.next_page_token)

    assert (rest.rounds, rest.next_page_token) == ([], "")
    found = {each.player_id: each for each in (*first.outcomes, *rest.outcomes)}
    assert [1_000 + x.chips for x in found.values()] == await hall.balances(*found)
    assert sum(x.chips for x in found.values()) == 0 and not any(x.place for x in found.values())
    assert (found[winner].kind, found[winner].rounds) == (Outcome.KIND_LEFT, 3)
    stayer = next(player for player in stacks if player != winner)
    assert (found[stayer].kind, found[stayer].rounds) == (Outcome.KIND_FINISHED, 7)
    (stay,) = await stays(hall, winner)
    assert stay.outcome == found[winner]
    assert {each.player_id for each in stay.rivals} == stacks.keys() - {winner}

    assert max(row.tallied_through for row in await hall.rows(schema.sittings.select())) == 6
    assert not (await hall.call("Rebuild")).differences
    await hall.tamper(schema.sittings.update().values(chips=1))
    (difference,) = (await hall.call("Rebuild", repair=True)).differences
    assert difference.repaired and await hall.ended(journal) == first
    # As a release that kept no totals left them.
    await hall.tamper(
        schema.sittings.update().values(tallied_through=0, rounds=0, score=0, chips=0)
    )
    assert await hall.ended(journal) == first
    assert not (await hall.call("Rebuild")).differences


@pytest.mark.parametrize("stake", [0, 100])
async def test_a_forfeit_in_the_first_round_is_a_real_win_and_a_real_loss(hall, stake):
    journal = await hall.staked(hall.table(stake=stake))
    forfeit(journal.play(until=in_round(1)), "p0")

    assert await outcomes(hall, journal) == [("LEFT", 0, 0, 0), ("FINISHED", 1, 0, 0)]
    for player, chips in (("p0", -stake), ("p1", stake)):
        (stay,) = await stays(hall, player, skip_unplayed=True, skip_solo=True)
        assert stay.outcome.chips == chips


async def test_a_top_up_is_held_with_the_stack_and_is_neither_a_loss_nor_a_win(hall):
    journal = await hall.staked(hall.table("holdem", 2, stake=1_000))
    check_down(journal, folder="p0", until=after_round(2))
    lost = 1_000 - journal.table.seats[0].stack
    await hall.stake(journal, "p0", "more", lost)
    assert not journal.run(c.TopUp(journal.now, "p0", "more", lost)).refusal
    await hall.publish(journal)
    await hall.caught_up()

    statement = await hall.call("ListLedgerEntries", by="p0")
    assert (statement.balance, statement.held) == (0, 1_000)
    added = statement.entries[0]
    assert (added.amount, added.stake.state) == (-lost, Stake.STATE_ADDED_TO_STACK)
    await outcomes(hall, call_off(journal))
    (stay,) = await stays(hall, "p0")
    assert (stay.outcome.chips, stay.payout.paid) == (-lost, 1_000)
    assert list(summary(stay, UTC))[-1] == f"Staked 1,000, added {lost:,}, and was paid 1,000."


async def test_a_stay_at_a_frozen_table_says_so(hall):
    journal = await hall.staked(hall.table(stake=10))
    await hall.publish(journal.play(until=in_round(2)))
    await hall.append(journal, b"damaged")
    assert {each.kind for each in (await hall.frozen(journal)).outcomes} == {Outcome.KIND_FROZEN}


async def test_abandoned_solo_games_need_not_bury_a_real_match(hall, monkeypatch):
    monkeypatch.setattr("cardhall_scoring.history.MAX_STAYS_LOOKED_AT", 3)
    minutes = iter(range(START, START + 10**7, 60_000))

    def table(*terms, **more):
        return hall.table(*terms, at=next(minutes), **more)

    match, solo = table().play(), table(None, 1).play()
    practice = table(entrants=[c.Entrant("p0"), c.Entrant("")]).play()
    unstarted = table(entrants=[c.Entrant("p0")]).play()
    abandoned = [forfeit(table(None, 1).play(until=in_round(1)), "p0") for _ in range(4)]
    for journal in (match, solo, practice, unstarted, *abandoned):
        await outcomes(hall, journal)

    async def listed(**fields):
        found, token = [], ""
        for _ in range(8):
            page = await hall.call("ListResults", by="p0", page_token=token, **fields)
            found += (each.result.table_id for each in page.sittings)
            if not (token := page.next_page_token):
                return found
        raise AssertionError("The pages do not end.")

    assert len(await listed()) == 8
    assert await listed(skip_unplayed=True, page_size=1) == [*map(id_of, (practice, solo, match))]
    assert await listed(skip_solo=True) == [id_of(unstarted), id_of(match)]
    assert await listed(skip_solo=True, skip_unplayed=True) == [id_of(match)]
