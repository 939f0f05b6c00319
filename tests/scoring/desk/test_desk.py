from cardhall.v1.desk_pb2 import Counterparty
from cardhall.v1.replay_pb2 import Moment
from cardhall.v1.scoring_pb2 import LedgerEntry
from cardhall_domain.table import commands as c
from cardhall_runtime.auth.tokens import GUEST_GIFT_ID, Role
from tests.scoring.backups import back_up, restore
from tests.scoring.helpers import after_round, call_off, forfeit, in_round
from tests.scoring.replay.reader import Reader
from tests.support.journal import START, check_down
from tests.support.scoring import id_of
from tests.support.styles import calls_down, folds_at_the_last, plays

REVIEWER = {"by": "rev", "role": Role.REVIEWER}
SHOP = {"by": "shop", "role": Role.SERVICE}


def at(ms):
    return {"seconds": ms // 1000, "nanos": ms % 1000 * 10**6}


async def stored(hall, journal):
    await hall.publish(journal)
    await hall.ended(journal)
    return journal


async def recorded(hall, **asked):
    listed = (await hall.call("ListOperations", **asked)).operations
    return [(each.operator_id, each.action, each.detail) for each in reversed(listed)]


async def test_a_stay_is_marked_with_the_players_own_mishaps_and_the_tables_failovers(hall):
    journal = hall.table("oh_hell", 3, {"rounds": "6", "tricks": "2"}, seed=3)
    for round, command in ((2, c.Disconnect), (3, c.Resume), (4, None)):
        journal.play(until=in_round(round))
        if command is c.Disconnect:
            for each in (c.Disconnect, c.Connect):
                journal.run(each(journal.now, "p0"))
                journal.run(each(journal.now, "p1"))
        elif command:
            journal.run(c.Resume(journal.now, 60_000))
    journal.play(until=lambda table: table.turn_of(0)).tick()
    timeout = journal.snapshot.head.number, journal.now
    await stored(hall, journal.play())

    async def marks(player, **times):
        (found,) = (await hall.call("ReviewSittings", player_id=player, **times)).sittings
        return list(found.incidents)

    kinds = [Moment.KIND_DROPPED, Moment.KIND_RESUMED, Moment.KIND_TIMED_OUT]
    *_, last = hers = await marks("p0", **REVIEWER)
    assert [(each.kind, each.round) for each in hers] == list(zip(kinds, (2, 3, 4), strict=True))
    assert (last.version, last.at.ToMilliseconds()) == timeout
    assert [each.kind for each in await marks("p2")] == [Moment.KIND_RESUMED]
    assert await marks("p0", start_time=at(journal.now)) == []


async def test_chips_are_traced_to_each_player_and_stacks_that_were_folded_are_flagged(
    hall, monkeypatch
):
    honest = await hall.staked(hall.table("holdem", 3, stake=1_000))
    await stored(hall, call_off(check_down(honest, until=after_round(6))))
    for number in (1, 2, 3):
        dump = await hall.staked(hall.table("holdem", 2, stake=1_000, at=START + number * 10**6))
        plays(dump, {"p0": calls_down, "p1": folds_at_the_last}, until=after_round(1))
        await stored(hall, call_off(dump))
    match = await hall.staked(hall.table(None, 2, stake=50, at=START + 10**7))
    await stored(hall, forfeit(match.play(until=in_round(1)), "p0").play())

    async def flows(player, **times):
        return await hall.call("ListCounterparties", player_id=player, **times, **REVIEWER)

    for player, staked in (("p0", 4_050), ("p1", 4_050), ("p2", 1_000)):
        found = await flows(player)
        assert [staked + found.won - found.lost] == await hall.balances(player)
        assert not found.HasField("complete_since")
    dumps = {"start_time": at(START + 10**6), "end_time": at(START + 5 * 10**6)}
    (giver,) = (await flows("p0", **dumps)).counterparties
    assert (giver.player_id, giver.won, giver.lost, giver.surrenders) == ("p1", 2_997, 0, 3)
    assert giver.flags == [Counterparty.FLAG_SURRENDERS]

    monkeypatch.setattr("cardhall_scoring.desk.flows.MAX_ROUNDS", 5)
    newer = await flows("p0")
    older = await flows("p0", end_time=newer.complete_since)
    assert not older.HasField("complete_since")
    assert [4_050 + sum(x.won - x.lost for x in (newer, older))] == await hall.balances("p0")


async def test_chips_are_taken_back_once_with_a_reason_that_only_erasure_removes(hall):
    await hall.call("GrantChips", player_id="ann", amount=100)
    backup = await back_up(hall)
    taking = {"player_id": "ann", "amount": 60, "request_id": "ticket-7", "reason": " Dumped\n"}
    for change, refusal in (
        ({"reason": " "}, "BAD_REQUEST"),
        ({"amount": 101}, "INSUFFICIENT_CHIPS"),
        (REVIEWER, "ROLE_NOT_ALLOWED"),
    ):
        assert await hall.refusal("TakeBackChips", **taking | change) == refusal
    assert [(await hall.call("TakeBackChips", **taking)).balance for _ in range(2)] == [40, 40]
    (memo,) = (await hall.call("GetAccount", player_id="ann")).account.memos
    assert (memo.action, memo.text) == ("TakeBackChips", "Dumped")

    for _ in range(2):
        entry = (await hall.call("ListLedgerEntries", player_id="ann", **REVIEWER)).entries[0]
        assert (entry.kind, entry.amount, entry.memo) == (LedgerEntry.KIND_TAKE_BACK, -60, "")
        assert entry.request_id == "ticket-7"
        assert (await recorded(hall, subject="ann"))[1:] == [("olive", "TakeBackChips", "60")]
        assert (await hall.audited()).sum_of_balances == 40
        await restore(hall, backup)


async def test_all_that_a_service_does_is_recorded_but_for_the_lobbys_routine(hall):
    guest = {"player_id": "guest-1"}
    for who in ({"by": "lobby", "role": Role.SERVICE}, SHOP):
        hold, gift = who["by"], GUEST_GIFT_ID if who is not SHOP else ""
        await hall.call("SetDisplayName", display_name="Ann", **guest, **who)
        await hall.call("GrantChips", amount=9, request_id=gift, **guest, **who)
        await hall.call("HoldStake", hold_id=hold, amount=1, **guest, **who)
        await hall.call("ReleaseStake", hold_id=hold, **who)
    await hall.lobby("GrantChips", amount=1_000_000, **guest)
    await hall.call("SetDisplayName", by="guest-1", display_name="Anne")
    whole = await recorded(hall)
    assert whole == [
        ("shop", "SetDisplayName", ""),
        ("shop", "GrantChips", "9"),
        ("shop", "HoldStake", "1 in shop"),
        ("shop", "ReleaseStake", ""),
        ("lobby", "GrantChips", "1000000"),
    ]
    assert await recorded(hall, subject="guest-1", **REVIEWER) == whole[:3] + whole[4:]
    assert await hall.refusal("ListOperations", **REVIEWER) == "ROLE_NOT_ALLOWED"


async def test_a_reviewers_look_at_private_hands_is_recorded_and_no_other_look_is(
    hall, monkeypatch
):
    monkeypatch.setattr("cardhall_scoring.operations._LOOKS_MERGED_MS", 2**60)
    holdem = await stored(hall, check_down(hall.table("holdem", 2, {"rounds": "1"})))
    tricks = await stored(hall, hall.table().play())
    async with Reader(hall) as read:
        for table, reader in ((tricks, "rev"), (holdem, "p0"), (holdem, "olive")):
            await read.history(table, reader)
        await read.view(holdem, "rev", 5)
        assert await recorded(hall) == []
        for version in (5, 6):
            await read.view(holdem, "rev", version, seat=1)
        await read.history(holdem, "rev", player_id="p0")
        await read.proof(holdem, "rev", 1)
        await read.export(holdem, "rev")
    looks = ["seat 2, replayed", "p0, replayed", "every seat, replayed", "every seat, exported"]
    assert await recorded(hall, subject=id_of(holdem)) == [("rev", "LookAtHands", x) for x in looks]
    stays = (await hall.call("ReviewSittings", player_id="p1")).sittings
    assert sorted(len(each.operations) for each in stays) == [0, 4]
