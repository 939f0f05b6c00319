"""Bans, name locks and revocations, at scoring."""

from datetime import timedelta

from cardhall_log.journal import Place
from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.tokens import Role, Tokens
from cardhall_runtime.clock import now_ms
from cardhall_scoring import schema
from tests.scoring.backups import back_up, restore
from tests.support.scoring import eventually

WEEK = timedelta(days=7)


async def answer_to(hall, token):
    try:
        await hall.call("GetPlayers", bearing=token)
    except HallError as error:
        return error.reason
    return "OK"


def token_of(hall, who, role=Role.PLAYER, age_ms=0, **more):
    return Tokens(hall.keys, lambda: now_ms() - age_ms).mint(who, role, 3_600, **more)


async def test_a_ban_lasts_for_its_time_or_until_lifted_and_spares_other_roles(hall):
    player, service = token_of(hall, "lobby"), token_of(hall, "lobby", Role.SERVICE)
    banned = await hall.call("BanPlayer", player_id="lobby", duration=WEEK)
    assert abs(banned.account.banned_until.seconds - now_ms() / 1000 - WEEK.total_seconds()) < 60
    assert [await answer_to(hall, x) for x in (player, service)] == ["BANNED", "OK"]
    await hall.call("BanPlayer", player_id="lobby", duration=timedelta())
    assert await answer_to(hall, player) == "OK"

    await hall.call("BanPlayer", player_id="lobby", duration=timedelta(milliseconds=50))
    await eventually(lambda: hall.call("GetPlayers", bearing=player))
    for duration in (None, -WEEK, 6_000 * WEEK):
        assert await hall.refusal("BanPlayer", player_id="x", duration=duration) == "BAD_REQUEST"


async def test_one_token_or_all_older_ones_are_revoked_and_renewing_does_not_escape(hall):
    lost, other = (token_of(hall, "rita", Role.REVIEWER, age) for age in (1_000, 2_000))
    await hall.call("RevokeTokens", token=f"{lost}\n")
    assert [await answer_to(hall, x) for x in (lost, other)] == ["TOKEN_REVOKED", "OK"]

    await hall.call("RevokeTokens", player_id="rita")
    renewed = token_of(hall, "rita", Role.REVIEWER, -1_000, renewing=hall.tokens.read(other))
    fresh = token_of(hall, "rita", Role.REVIEWER, -1_000)
    answers = [await answer_to(hall, x) for x in (other, renewed, fresh)]
    assert answers == ["TOKEN_REVOKED", "TOKEN_REVOKED", "OK"]
    await hall.call("RevokeTokens", player_id="rita", undo=True)
    assert [await answer_to(hall, x) for x in (lost, other)] == ["TOKEN_REVOKED", "OK"]

    first, second = (token_of(hall, "guest-1", age_ms=age) for age in (1_000, 2_000))
    await hall.lobby("RevokeTokens", token=first)
    assert await answer_to(hall, second) == "TOKEN_REVOKED"


async def test_a_revocation_that_would_do_harm_or_nothing_is_refused(hall):
    as_service = {"by": "shop", "role": Role.SERVICE}
    assert await hall.refusal("RevokeTokens", player_id="olive", **as_service) == "ROLE_NOT_ALLOWED"
    assert await hall.refusal("RevokeTokens", token="a.b.c") == "BAD_TOKEN"
    own = token_of(hall, "lobby", Role.SERVICE)
    assert await hall.refusal("RevokeTokens", token=own) == "BAD_REQUEST"
    await hall.call("RevokeTokens", player_id="lobby")
    assert await answer_to(hall, own) == "OK"


async def test_a_locked_name_is_changed_only_by_staff_and_erasure_lifts_no_lock(hall):
    await hall.call("SetDisplayName", by="ann", display_name="Rude")
    renaming = {"player_id": "ann", "display_name": "Player"}
    account = (await hall.call("RenamePlayer", lock=True, memo="Was\nRude", **renaming)).account
    assert (account.display_name, account.name_locked) == ("Player", True)
    assert [(x.operator_id, x.text) for x in account.memos] == [("olive", "Was Rude")]
    for who in ({"by": "ann"}, {"by": "shop", "role": Role.SERVICE}):
        assert await hall.refusal("SetDisplayName", **renaming, **who) == "NAME_LOCKED"

    await hall.call("ErasePlayer", player_id="ann")
    assert await hall.refusal("SetDisplayName", by="ann", display_name="Rude") == "NAME_LOCKED"
    assert "Rude" not in repr(await back_up(hall))
    await hall.call("RenamePlayer", player_id="ann")
    await hall.call("SetDisplayName", by="ann", display_name="Ann")


async def test_restrictions_outlive_a_restore_and_their_journal_has_no_name_or_memo(hall):
    await hall.call("SetDisplayName", by="ann", display_name="Rude")
    backup, stolen = await back_up(hall), token_of(hall, "otto", Role.OPERATOR)
    await hall.call("BanPlayer", player_id="ann", duration=WEEK, memo="Secret")
    await hall.call("RenamePlayer", player_id="ann", display_name="Polite", lock=True)
    await hall.call("RevokeTokens", token=stolen)
    recorded = list((await hall.call("ListOperations")).operations)
    assert [each.action for each in recorded] == ["RevokeTokens", "RenamePlayer", "BanPlayer"]

    await restore(hall, backup, declared=False)

    account = (await hall.call("GetAccount", player_id="ann")).account
    assert (account.display_name, account.name_locked) == ("", True)
    answers = [await answer_to(hall, x) for x in (token_of(hall, "ann"), stolen)]
    assert answers == ["BANNED", "TOKEN_REVOKED"]
    assert list((await hall.call("ListOperations")).operations) == recorded
    noted = b"".join((await hall.log.journal("accounts").read(Place())).notes)
    assert b"ann" in noted
    assert not [x for x in (b"Rude", b"Polite", b"Secret", stolen.encode()) if x in noted]


async def test_a_journal_that_was_lost_is_filled_again_and_changes_nothing(hall):
    await hall.call("RenamePlayer", player_id="ann", display_name="Polite", lock=True)
    await hall.stop()
    await hall.tamper(schema.journals.update().values(refills_due=1))
    await hall.start()

    async def is_written_again():
        return len((await hall.log.journal("accounts").read(Place())).notes) > 1

    await eventually(is_written_again)
    await hall.call("BanPlayer", player_id="bo", duration=WEEK)
    assert (await hall.call("GetAccount", player_id="ann")).account.display_name == "Polite"
    assert len((await hall.call("ListOperations")).operations) == 2
