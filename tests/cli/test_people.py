"""Staff's commands, given only a display name and a rough time."""

import asyncio
import json
import re
from datetime import UTC, datetime

import pytest
from click.testing import CliRunner

from cardhall_cli.main import main
from cardhall_domain.table import commands as c
from cardhall_runtime.auth.tokens import Role
from tests.support.scoring import id_of, scoring_hall


@pytest.fixture
async def hall(nats_url, tmp_path):
    async with scoring_hall(nats_url, f"sqlite:///{tmp_path / 'scoring.db'}") as hall:
        await hall.call("SetDisplayName", by="p0", display_name="Zoë Øst")
        yield hall


async def run(hall, *arguments, fails=False, given=None):
    env = {
        "CARDHALL_SCORING_ADDRESS": hall.replicas[0].address,
        "CARDHALL_TOKEN_KEYS": hall.keys.reveal(),
    }
    invoke = CliRunner().invoke
    done = await asyncio.to_thread(
        invoke, main, list(map(str, arguments)), given, env, catch_exceptions=False
    )
    assert bool(done.exit_code) == fails, done.output
    return done.output


async def played(hall, when="2026-06-01 12:00", **terms):
    at = int(datetime.fromisoformat(when).replace(tzinfo=UTC).timestamp() * 1000)
    journal = hall.table("oh_hell", 3, {"rounds": "1", "tricks": "1"}, at=at, **terms).play()
    await hall.publish(journal)
    await hall.ended(journal)
    return id_of(journal)


async def test_a_name_in_any_case_and_without_accents_reaches_the_player(hall, tmp_path):
    table = await played(hall)
    listed = await run(hall, "history", "zoe ost")
    assert listed.startswith("Tables of Zoë Øst (p0)")
    assert f"{table}  oh_hell, seat 1," in listed
    assert await run(hall, "admin", "grant", "ZOE OST", 500) == "Zoë Øst (p0) now has 500 chips.\n"
    assert "Balance: 500 chips" in await run(hall, "admin", "statement", "zoeost")
    await run(hall, "export", table, "--as", "zoe ost", "-o", tmp_path / "hers")

    await run(hall, "admin", "erase", "Zoe Ost")
    assert (await hall.call("GetPlayers", by="p0")).players[0].display_name == ""
    for command in (["admin", "erase"], ["history"], ["admin", "unban"]):
        assert "No player has the name or id" in await run(hall, *command, "ZoeOst", fails=True)


async def test_when_several_fit_nothing_is_done_and_they_are_listed(hall):
    table = await played(hall)
    await hall.call("SetDisplayName", by="twin", display_name="Zoë Øst")
    refusal = await run(hall, "admin", "grant", "zoe ost", 500, fails=True)
    assert re.search(r"p0 +Zoë Øst +last played oh_hell, 2026-06-01 12:00 UTC\n +twin", refusal)
    assert await hall.balances("p0", "twin") == [0, 0]
    tagged = re.search(r"Zoë Øst #\d+", refusal)[0]
    assert "(twin) now has 5 chips" in await run(hall, "admin", "grant", tagged, 5)
    assert "These are like it:\n  p0" in await run(hall, "admin", "erase", "zo", fails=True)
    assert "Zoë Øst's hand" in await run(hall, "replay", table, "--as", "zoe ost")


async def test_taking_an_id_as_a_name_diverts_no_grant(hall):
    await played(hall)
    for thief, name in (("thief", "p1"), ("other", "newcomer")):
        await hall.call("SetDisplayName", by=thief, display_name=name)
    assert "also the name of:\n  thief" in await run(hall, "admin", "grant", "p1", 5)
    assert "has played yet" in await run(hall, "admin", "grant", "id:newcomer", 7)
    assert await hall.balances("p1", "newcomer", "thief", "other") == [5, 7, 0, 0]


async def test_a_timeline_has_names_and_counts_seats_as_the_players_saw_them(hall):
    table = await played(hall, entrants=[c.Entrant("p0"), c.Entrant("p1"), c.Entrant("")])
    told = await run(hall, "replay", table)
    assert all(each in told for each in ("Zoë Øst (seat 1)", "p1 (seat 2)", "Bot 3 (seat 3)"))
    assert not re.search(r"\bp0\b|seat 0", told)
    first = await run(hall, "replay", table, "--as", "Seat 1")
    assert re.findall(r"  (\w[\w ]*)'s hand", first) == ["Zoë Øst"]
    for unclear in ("0", "1", "seat 0"):
        assert "'seat 1' is the first" in await run(
            hall, "replay", table, "--as", unclear, fails=True
        )
    assert "has no seat 4" in await run(hall, "replay", table, "--as", "seat 4", fails=True)


@pytest.mark.parametrize(
    ("around", "games_in_utc", "shown"),
    [
        ("2026-10-25 02:30", ["10-24 23:45", "10-25 02:15"], "01:30 to Sun 25 Oct 2026 03:30"),
        ("2026-10-25 03:10", ["10-25 01:15"], "02:10 CET to Sun 25 Oct 2026 04:10"),
        ("2026-03-29 03:10", ["03-29 00:20"], "01:10 to Sun 29 Mar 2026 04:10"),
        ("2026-03-29 01:50", ["03-29 01:40"], "00:50 to Sun 29 Mar 2026 03:50"),
    ],
)
async def test_history_finds_games_around_a_change_of_the_clocks(hall, around, games_in_utc, shown):
    tables = [await played(hall, f"2026-{when}") for when in games_in_utc]
    listed = await run(hall, "history", "p0", "--around", around, "--tz", "Europe/Berlin")
    assert shown in listed
    assert [table for table in tables if table not in listed] == []


async def test_ban_that_name(hall):
    assert "is banned until" in await run(hall, "admin", "ban", "zoe ost", "--for", "7 days")
    assert await hall.refusal("GetPlayers", by="p0") == "BANNED"
    renamed = await run(hall, "admin", "rename", "zoe ost", "Player", "--note", "Rude", "--json")
    assert json.loads(renamed)["account"]["memos"][0]["text"] == "Rude"
    await run(hall, "admin", "unban", "player")
    assert await hall.refusal("SetDisplayName", by="p0", display_name="Zoë") == "NAME_LOCKED"
    await run(hall, "admin", "rename", "player", "--unlock")
    assert "p0  Player" in await run(hall, "admin", "find", "pla")
    await hall.call("SetDisplayName", by="p0", display_name="Zoë")
    assert "7d" in await run(hall, "admin", "ban", "zoe", "--for", "1 month", fails=True)


async def test_a_member_of_staffs_tokens_are_revoked_and_not_those_of_a_namesake(hall):
    await hall.call("SetDisplayName", by="p0", display_name="Rita")
    hers, players = (hall.tokens.mint(*x, 60) for x in [("rita", "reviewer"), ("p0", Role.PLAYER)])
    await run(hall, "admin", "revoke", "rita", "--role", "reviewer")
    assert await hall.refusal("GetPlayers", bearing=hers) == "TOKEN_REVOKED"
    await hall.call("GetPlayers", bearing=players)
    await run(hall, "admin", "revoke", "--token-file", "-", given=f"{players}\n")
    assert await hall.refusal("GetPlayers", bearing=players) == "TOKEN_REVOKED"
