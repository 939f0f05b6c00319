"""A guest who signs in to an account keeps what they had."""

import asyncio
from datetime import timedelta

import pytest

from cardhall.v1.scoring_pb2 import LedgerEntry
from cardhall_domain.table import commands as c
from cardhall_log import LogUnavailable
from cardhall_log.journal import Journal, Place
from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.tokens import Role
from cardhall_runtime.clock import now_ms
from cardhall_scoring.accounts import linking
from cardhall_scoring.journals import accounts, copier
from tests.scoring.backups import back_up, restore
from tests.scoring.helpers import in_round
from tests.scoring.replay.reader import Reader
from tests.support.feed import Consumer, balances
from tests.support.scoring import eventually, id_of

GUEST = "guest-1"


def token_of(hall, guest=GUEST, ttl_s=3_600):
    return hall.tokens.mint(guest, Role.PLAYER, ttl_s)


async def link(hall, guest=GUEST, to="ann"):
    return (await hall.call("LinkGuest", by=to, guest_token=token_of(hall, guest))).chips


async def play(hall, *players, stake=0, **terms):
    table_id = hall.new_table_id()
    entrants = [c.Entrant(x, hold=f"{table_id} {x}" if stake else "") for x in players]
    journal = hall.table(
        None, len(players), entrants=entrants, table_id=table_id, stake=stake, **terms
    )
    await hall.staked(journal)
    await hall.publish(journal.play())
    await hall.ended(journal)
    return id_of(journal)


async def profile(hall, player):
    return (await hall.call("GetPlayers", player_ids=[player])).players[0]


async def test_an_account_takes_a_guests_chips_rating_name_and_history(hall):
    await hall.call("SetDisplayName", by=GUEST, display_name="Zoë")
    await hall.lobby("GrantChips", player_id=GUEST, amount=500)
    tables = [await play(hall, GUEST, "bo", invite_digest=b"x"), await play(hall, GUEST)]
    before = await profile(hall, GUEST)

    assert [await link(hall), await link(hall)] == [500, 500]

    before.player_id = "ann"
    assert await profile(hall, "ann") == before
    assert await hall.balances(GUEST) == [0]
    await hall.audited()
    (entry,) = (await hall.call("ListLedgerEntries", by="ann")).entries
    assert (entry.kind, entry.amount) == (LedgerEntry.KIND_LINK, 500)
    assert await hall.refusal("GetPlayers", by=GUEST) == "GUEST_LINKED"
    assert await hall.refusal("LinkGuest", by="bo", guest_token=token_of(hall)) == "ALREADY_LINKED"

    tables.append(await play(hall, "ann"))
    listed, token = [], ""
    for _ in tables:
        page = await hall.call("ListResults", by="ann", page_size=1, page_token=token)
        listed, token = [*listed, page.sittings[0].result.table_id], page.next_page_token
    assert (sorted(listed), token) == (sorted(tables), "")
    private = await hall.call("GetResult", by="ann", table_id=tables[0])
    assert private.outcomes[0].display_name == "Zoë"
    async with Reader(hall) as read:
        assert (await read.view(tables[0], "ann", 5)).you.zones
        assert await read.refusal("GetHistory", tables[0], "cy") == "NOT_SEATED"
    assert (await hall.call("FindPlayers", query=GUEST)).candidates[0].player_id == "ann"


@pytest.mark.parametrize(("guests", "accounts"), [(2, 1), (1, 2), (1, 1)])
async def test_when_both_have_some_chips_add_up_and_the_longer_record_stays(hall, guests, accounts):
    for player, matches in ((GUEST, guests), ("ann", accounts)):
        await hall.lobby("SetDisplayName", player_id=player, display_name=player[-3:])
        await hall.lobby("GrantChips", player_id=player, amount=100)
        await play(hall, player)
        for _ in range(matches):
            await play(hall, player, "bo")
    guest, account = await profile(hall, GUEST), await profile(hall, "ann")

    await link(hall)

    after = await profile(hall, "ann")
    assert (after.display_name, after.balance) == ("ann", 200)
    assert after.ratings == (guest if guests > accounts else account).ratings
    assert after.solo_bests[0].points == max(x.solo_bests[0].points for x in (guest, account))
    board = await hall.call("GetLeaderboard", game="in_turn")
    assert sorted(each.player_id for each in board.leaders) == ["ann", "bo"]


async def test_linking_new_guests_is_no_way_to_collect_their_gifts(hall, monkeypatch):
    monkeypatch.setattr(linking, "MAX_GUESTS", 3)
    guests = [f"guest-{n}" for n in range(3)]
    for guest in guests:
        await hall.lobby("GrantChips", player_id=guest, amount=1_000, request_id="guest")
        await hall.lobby("GrantChips", player_id=guest, amount=7)
    assert sorted(await asyncio.gather(*(link(hall, each) for each in guests))) == [7, 7, 1_007]
    with pytest.raises(HallError, match="TOO_MANY_GUESTS"):
        await link(hall, "guest-3")


async def test_a_grant_to_a_linked_guest_is_paid_to_the_account_once(hall):
    async def grant(player, request_id, amount=5):
        asked = {"player_id": player, "amount": amount, "request_id": request_id}
        return (await hall.lobby("GrantChips", **asked)).balance

    await grant(GUEST, "before")
    await link(hall)

    # After a restore, the feed repeats the guest's events with the account's id.
    assert [await grant(x, "before") for x in ("ann", GUEST)] == [5, 5]
    assert [await grant(x, "after") for x in (GUEST, GUEST, "ann")] == [10, 10, 10]
    with pytest.raises(HallError, match="REQUEST_ID_REUSED"):
        await grant("ann", "before", 6)
    await grant(GUEST, "guest", 1_000)  # The hall's gift, come late.
    assert await hall.balances("ann", GUEST) == [10, 1_000]
    await hall.audited()


async def test_a_linked_guest_is_not_said_to_be_banned_renamed_or_erased(hall):
    await link(hall)
    for rpc, fields in (
        ("BanPlayer", {"duration": timedelta(days=1)}),
        ("RenamePlayer", {"display_name": "Player 7"}),
        ("ErasePlayer", {}),
    ):
        with pytest.raises(HallError, match=r"the account ann.*PLAYER_LINKED"):
            await hall.call(rpc, player_id=GUEST, **fields)


async def test_a_guest_who_is_in_play_banned_or_not_proved_is_not_linked(hall):
    await hall.stake(hall.new_table_id(), "guest-staked", "hold", 5)
    seated = hall.table(None, 1, entrants=[c.Entrant("guest-seated")]).play(in_round(2))
    await hall.publish(seated)
    await hall.result(seated)
    await hall.call("BanPlayer", player_id="guest-banned", duration=timedelta(days=1))
    for guest in ("guest-staked", "guest-seated"):
        refusal = await hall.refusal("LinkGuest", by="ann", guest_token=token_of(hall, guest))
        assert refusal == "GUEST_IN_PLAY"
    for token in (
        token_of(hall, "guest-banned"),
        token_of(hall, "bo"),
        token_of(hall, ttl_s=-1),
        "",
    ):
        assert await hall.refusal("LinkGuest", by="ann", guest_token=token) == "BAD_GUEST_TOKEN"
    refusal = await hall.refusal("LinkGuest", by="guest-2", guest_token=token_of(hall))
    assert refusal == "NOT_AN_ACCOUNT"


async def test_a_link_outlives_a_restore_from_before_the_guest_played(hall):
    await play(hall, "bo", "cy")
    backup = await back_up(hall)
    await play(hall, GUEST, "bo", stake=50, at=now_ms() - 60_000)
    await hall.lobby("GrantChips", player_id=GUEST, amount=1)
    await link(hall)
    before = await profile(hall, "ann")

    await restore(hall, backup)
    await hall.caught_up()

    assert (await profile(hall, "ann"), await hall.balances(GUEST)) == (before, [0])
    assert not (await hall.audited()).overdrawn_player_ids
    assert await hall.refusal("GetPlayers", by=GUEST) == "GUEST_LINKED"


async def test_a_guests_match_that_is_read_again_for_their_account_keeps_its_ids_in_the_feed(hall):
    consumer, backup = Consumer(hall), await back_up(hall)
    await hall.lobby("GrantChips", player_id=GUEST, amount=500)
    for players in ((GUEST, "bo"), (GUEST,)):
        await play(hall, *players)
    await link(hall)
    first_time = await consumer.catch_up()
    assert [balances(first_time)[x] for x in (GUEST, "ann")] == [0, 500]

    await restore(hall, backup)
    await hall.caught_up()
    markers = {x.table_id for x in await consumer.catch_up()} - {x.table_id for x in first_time}
    again = [x for x in consumer.events[len(first_time) :] if x.table_id not in markers]
    assert sorted(x.id for x in again) == sorted(x.id for x in first_time)
    assert {x.player_id for x in again if x.change.HasField("solo_best")} == {"ann"}


async def test_a_link_whose_note_was_not_stored_is_noted_later(hall, monkeypatch):
    async def fail(self, note):
        raise LogUnavailable("away")

    monkeypatch.setattr(accounts, "_NOTED_AGAIN_AFTER_MS", 0)
    monkeypatch.setattr(copier, "_COPY_INTERVAL_S", 0.05)
    with monkeypatch.context() as away:
        away.setattr(Journal, "append", fail)
        refusal = await hall.refusal("LinkGuest", by="ann", guest_token=token_of(hall))
        assert refusal == "LOG_UNAVAILABLE"
        await hall.stop()
    await hall.start()

    async def is_blocked():
        (outcome,) = await asyncio.gather(hall.call("GetPlayers", by=GUEST), return_exceptions=True)
        return getattr(outcome, "reason", "") == "GUEST_LINKED"

    await eventually(is_blocked)


async def test_delete_my_data(hall):
    await hall.call("SetDisplayName", by=GUEST, display_name="Zoë Secret")
    await hall.lobby("GrantChips", player_id=GUEST, amount=9, request_id="gift", memo="Secret gift")
    await hall.lobby("SpendChips", player_id=GUEST, amount=1, request_id="hat", memo="Secret hat")
    await hall.call("RenamePlayer", player_id=GUEST, memo="Secret complaint")
    tables = [await play(hall, GUEST) for _ in range(11)]
    await link(hall)

    export = await hall.call("ExportPlayer", by="ann")
    assert (export.profile.display_name, export.account.guest_ids) == ("Zoë Secret", [GUEST])
    assert sorted(each.result.table_id for each in export.sittings) == sorted(tables)
    changes = [(x.amount, x.memo) for x in export.entries]
    assert changes == [(8, ""), (-8, ""), (-1, "Secret hat"), (9, "Secret gift")]
    assert [(x.text, x.operator_id) for x in export.memos] == [("Secret complaint", "")]
    assert len(export.solo_bests) == 1
    assert await hall.lobby("ExportPlayer", player_id="ann") == export
    for rpc in ("ExportPlayer", "ErasePlayer"):
        assert await hall.refusal(rpc, by="bo", player_id="ann") == "NOT_YOURS"

    await hall.call("ErasePlayer", by="ann", player_id="ann")
    await hall.lobby("GrantChips", player_id=GUEST, amount=9, request_id="gift", memo="Secret gift")

    assert "Secret" not in repr(await back_up(hall))
    for journal in ("grants", "accounts", "erasures", "operations"):
        assert b"Secret" not in b"".join((await hall.log.journal(journal).read(Place())).notes)


async def test_an_account_does_not_pay_again_for_what_its_guest_bought(hall):
    await hall.lobby("GrantChips", player_id=GUEST, amount=50)
    await hall.lobby("SpendChips", player_id=GUEST, amount=20, request_id="hat")
    await link(hall)

    for item, left in (("hat", 30), ("coat", 10)):
        spent = await hall.lobby("SpendChips", player_id="ann", amount=20, request_id=item)
        assert spent.balance == left
    with pytest.raises(HallError, match="REQUEST_ID_REUSED"):
        await hall.lobby("SpendChips", player_id="ann", amount=1, request_id="hat")
    await hall.audited()
