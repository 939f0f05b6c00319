import asyncio
import json
import os
import subprocess
from contextlib import suppress

import pytest
from click.testing import CliRunner

from cardhall_cli import operating
from cardhall_cli.main import main
from cardhall_runtime.auth.keys import KeyList
from cardhall_runtime.clock import now_ms
from cardhall_runtime.database import open_engine
from cardhall_scoring import schema
from cardhall_scoring.chips import audit
from cardhall_scoring.store import Store
from tests.support.cli import CARDHALL, clean_env
from tests.support.scoring import id_of, scoring_hall

KEYS = "test:" + "A" * 43 + "="


@pytest.fixture
async def hall(nats_url, database_url):
    async with scoring_hall(nats_url, database_url, token_keys=KeyList.parse(KEYS)) as hall:
        yield hall


async def admin(hall, *arguments):
    """The command's exit code and what it printed."""
    env = {
        "CARDHALL_SCORING_ADDRESS": hall.replicas[0].address,
        "CARDHALL_TOKEN_KEYS": KEYS,
        "LOGNAME": "on call",
    }
    done = await asyncio.to_thread(
        CliRunner().invoke, main, ["admin", *arguments], env=env, catch_exceptions=False
    )
    return done.exit_code, json.loads(done.stdout) if "--json" in arguments else done.output


async def test_an_operator_grants_erases_and_resolves_and_each_change_bears_their_login(hall):
    for new in (" That is nobody's name, and no player with that id has played yet.", ""):
        granted = await admin(hall, "grant", " ann ", "1500", "--request-id", "ticket-7")
        assert granted == (0, f"ann now has 1,500 chips.{new}\n")
    assert (await admin(hall, "erase", "ann"))[0] == 0

    journal = hall.table(stake=10)
    await hall.stake(journal, "p0", journal.table.seats[0].hold, 10)
    await hall.publish(journal)
    await hall.frozen(journal)
    assert id_of(journal) in (await admin(hall, "audit"))[1]
    resolved = await admin(hall, "resolve", id_of(journal), "--note", "no hold", "--json")
    assert resolved == (0, {"holds": 1, "chips": 10})

    _, listed = await admin(hall, "operations", "--json")
    assert [(x["operator_id"], x["action"], x["detail"]) for x in listed["operations"]] == [
        ("on_call", "ResolveSettlement", "no hold"),
        ("lobby", "GrantChips", "10"),
        ("on_call", "ErasePlayer", ""),
        ("on_call", "GrantChips", "1500"),
    ]
    unknown = await admin(hall, "resolve", "--hold", "x")
    assert unknown == (1, "Error: No hold has that id. (UNKNOWN_HOLD)\n")
    assert (await admin(hall, "resolve"))[0] == 2


@pytest.mark.postgres
async def test_an_audits_statements_have_no_time_limit(postgres):
    store, limits = Store(open_engine(postgres.new_database())), []
    for at_length in (False, True):
        async with store.reading(at_length=at_length) as connection:
            limits.append((await connection.exec_driver_sql("SHOW statement_timeout")).scalar())
    await store.engine.dispose()
    assert limits == ["15s", "0"]


async def test_an_audit_outlasts_any_deadline_and_is_exact_while_chips_move(hall, monkeypatch):
    monkeypatch.setattr(operating, "LONG_PATIENCE_S", 0)
    monkeypatch.setattr(audit, "_PROGRESS_INTERVAL_S", 0.001)
    check_accounts = audit._check_accounts

    async def check_after_more_play(*arguments):
        await hall.stake(hall.new_table_id(), "bob", "later", 7)
        return await check_accounts(*arguments)

    monkeypatch.setattr(audit, "_check_accounts", check_after_more_play)
    await hall.stake(hall.new_table_id(), "ann", "first", 5)

    code, report = await admin(hall, "audit", "--json")
    assert (code, report["chips_granted"], report["chips_held"]) == (0, 5, 5)


async def test_audit_lists_a_stake_bound_for_a_minute_to_a_table_that_has_not_opened(hall):
    opened = await hall.staked(hall.table(stake=10))
    for hold_id in ("unopened", "recent"):
        await hall.stake(hall.new_table_id(), "ann", hold_id, 10)
    not_recent = schema.holds.update().where(schema.holds.c.hold_id != "recent")
    await hall.tamper(not_recent.values(due_at=now_ms() - 61_000))
    await hall.caught_up()
    # Scoring stops reading, so only the log knows that this table has opened.
    await hall.stop()
    await hall.tamper(schema.cursors.update().values(identity="another log"))
    await hall.publish(opened)
    await hall.start()

    assert (await admin(hall, "audit", "--json"))[1]["stuck_hold_ids"] == ["unopened"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("audit", "Checking ended tables"),
        ("rebuild", "Tables replayed: 1"),
        ("settle-lost", "Tables settled: 0"),
    ],
)
async def test_a_long_command_shows_its_progress_on_a_terminal_apart_from_its_json(
    nats_url, tmp_path, command, shown
):
    url = f"sqlite:///{tmp_path / 'scoring.db'}"
    async with scoring_hall(nats_url, url, token_keys=KeyList.parse(KEYS)) as hall:
        await hall.caught_up()
        address = hall.replicas[0].address
        env = clean_env(CARDHALL_SCORING_ADDRESS=address, CARDHALL_TOKEN_KEYS=KEYS, TERM="xterm")
        printed, drawn = await asyncio.to_thread(on_a_terminal, env, "admin", command, "--json")
    assert json.loads(printed) and shown in drawn


def on_a_terminal(env, *arguments):
    """What a command prints, and what it draws on the terminal that is its standard error."""
    screen, terminal = os.openpty()
    command, drawn = [*CARDHALL, *arguments], b""
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=terminal) as process:
        os.close(terminal)
        with (
            os.fdopen(screen, "rb", buffering=0) as reading,
            suppress(OSError),
        ):  # Its end of file.
            while some := reading.read(4_096):
                drawn += some
        return process.stdout.read(), drawn.decode()


async def test_audit_and_rebuild_exit_1_once_something_has_been_tampered_with(hall):
    journal = await hall.staked(hall.table(stake=10))
    await hall.publish(journal.play())
    await hall.ended(journal)
    code, report = await admin(hall, "audit", "--json")
    figures = [report[name] for name in ("open_holds", "chips_granted", "sum_of_balances")]
    assert (code, figures, report["problems"]) == (0, [0, 20, 20], [])
    assert await admin(hall, "rebuild") == (0, "Tables: 1. Rounds: 3. Differences: 0.\n")

    await hall.tamper(schema.entries.update().where(schema.entries.c.id == 2).values(amount=9))
    await hall.tamper(schema.rounds.update().values(void=True))
    code, printed = await admin(hall, "audit")
    assert code == 1 and "The entries of 'player:p0' add up to" in printed
    code, printed = await admin(hall, "rebuild")
    assert code == 1 and f"{id_of(journal)}: Round 1 has void True" in printed
    assert (await admin(hall, "rebuild", "--repair"))[0] == 0
    assert (await admin(hall, "rebuild", "--json"))[1]["differences"] == []
