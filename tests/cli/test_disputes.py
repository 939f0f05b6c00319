"""The ticket of docs/disputes.md: "your server played my card for me, and the deal was rigged"."""

import asyncio
import json
import os
import re
import shlex
import sqlite3
import subprocess
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import pytest
import pytest_asyncio
from google.protobuf.json_format import ParseDict

from cardhall.v1.table_admin_pb2 import EndTableRequest
from cardhall.v1.table_admin_pb2_grpc import TableAdminServiceStub
from cardhall.v1.view_pb2 import PHASE_PLAYING, View
from cardhall_client import Client, receipt_to_json
from cardhall_local.hall import LocalHall
from cardhall_rpc.channels import bearer, open_channel
from cardhall_wire.export.file import MAX_FILE_BYTES
from tests.support.cli import CARDHALL, cardhall, clean_env, complaint
from tests.support.exports import records_file
from tests.support.journal import Journal

pytestmark = [pytest.mark.slow, pytest.mark.asyncio(loop_scope="module")]

PAGE = Path(__file__).parents[2] / "docs" / "disputes.md"


class Ticket(NamedTuple):
    hall: LocalHall
    table_id: str
    void_table_id: str
    card: str
    """What the timeout played for Ann."""
    views: list
    """As her client got them."""
    receipt: str


async def play_promptly(table):
    async for turn in table.turns():
        await turn.play(turn.suggest())


async def play_a_card_too_late(table):
    card = None
    async for turn in table.turns():
        if card is None and turn.choices[0].cards:
            view = await table.until(lambda v, n=turn.you.turn: v.you.played_for_you.turn == n)
            card = view.you.played_for_you.move.cards[0]
        await turn.play(turn.suggest())
    return card


async def recorded(table):
    return [View(table=view.table, you=view.you) async for view in table.views()]


async def sit_down(client, hall, **terms):
    ann, *others = (client.player(hall.mint(name)) for name in ("ann", "bob", "cy"))
    options = {"rounds": 1, "tricks": 3}
    hers = await ann.create_table("oh_hell", seats=3, options=options, **terms)
    return ann, hers, [await other.join(invite_code=hers.invite_code) for other in others]


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def ticket(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dispute")
    env = {"CARDHALL_ENTROPY_WAIT_MS": "30000"}
    async with (
        LocalHall(folder / "hall", env=env) as hall,
        Client(hall.lobby, hall.table, hall.scoring) as client,
        open_channel(hall.table) as channel,
    ):
        ann, void, _ = await sit_down(client, hall)
        await void.until(lambda view: view.table.phase == PHASE_PLAYING)
        operator = bearer(hall.mint("olive", "operator"))
        end = EndTableRequest(table_id=void.id)
        await TableAdminServiceStub(channel).EndTable(end, metadata=operator)
        await ann.result(void.id)

        ann, hers, others = await sit_down(client, hall, turn_timeout_s=2)
        card, views, *_ = await asyncio.gather(
            play_a_card_too_late(hers), recorded(hers), *map(play_promptly, others)
        )
        await ann.result(hers.id)
        (folder / "receipt.json").write_text(receipt_to_json(hers.receipt))
        yield Ticket(hall, hers.id, void.id, card, views, folder / "receipt.json")


def run(ticket, *arguments, **env):
    return cardhall(*arguments, "--data", ticket.hall.folder.path, env=env)


def output(finished):
    assert (finished.returncode, finished.stderr) == (0, "")
    return finished.stdout


async def test_history_finds_her_tables_by_the_time_on_her_clock(ticket):
    hours_ahead = (21 - datetime.now(UTC).hour + 12) % 24 - 12
    zone = f"Etc/GMT{-hours_ahead:+}"

    listed = output(run(ticket, "history", "ann", "--around", "today 9pm", TZ=zone))
    assert listed.index(ticket.table_id) < listed.index(ticket.void_table_id)
    assert re.search(r"round 1 +2[01]:\d\d:\d\d to 2[01]:\d\d:\d\d  points", listed)
    assert re.search(r"round 1 .* void", listed)
    earlier = run(ticket, "history", "ann", "--to", "yesterday 9pm", "--tz", zone, "--json")
    assert json.loads(output(earlier))["sittings"] == []


async def test_replay_tells_who_played_her_card_and_how_late_her_move_was(ticket):
    told = output(run(ticket, "replay", ticket.table_id, "--round", 1, "--as", "ann"))

    card = ticket.card.replace("T", "10").translate(str.maketrans("CDHS", "♣♦♥♠"))
    assert f"the timeout played {card} for ann" in told
    late = r"the deadline was \d\d:\d\d:\d\d\.\d; the move arrived [\d.]+ m?s later; the timeout"
    assert re.search(f"{late} played {card}", told)
    assert re.findall(r"(\w+)'s hand", told) == ["ann"]
    assert told.endswith("The replay matches the stored result.\n")


async def test_replay_shows_exactly_the_view_that_her_client_got(ticket):
    on_turn = next(view for view in ticket.views if view.you.turn and view.you.choices[0].cards)
    played_for_her = next(view for view in ticket.views if view.you.HasField("played_for_you"))
    at = "replay", ticket.table_id, "--as", "seat 1", "--at"

    for view in (on_turn, played_for_her):
        shown = output(run(ticket, *at, view.table.version, "--json"))
        assert ParseDict(json.loads(shown), View()) == view
    assert "To act: ann by" in output(run(ticket, *at, on_turn.table.version))


async def test_she_exports_from_afar_and_her_receipt_proves_the_deal(ticket, tmp_path):
    hall, file = ticket.hall, tmp_path / "table.jsonl"
    remote = {"CARDHALL_SCORING_ADDRESS": hall.scoring, "CARDHALL_TOKEN": hall.mint("ann")}
    output(cardhall("export", ticket.table_id, "-o", file, env=remote))
    whole = file.read_bytes()

    remote["CARDHALL_TOKEN"] = hall.mint("stranger")
    assert "NOT_SEATED" in complaint(cardhall("export", ticket.table_id, "-o", file, env=remote))
    assert (list(tmp_path.iterdir()), file.read_bytes()) == ([file], whole)
    report = output(cardhall("verify", file, "--receipt", ticket.receipt))
    assert "The deal of round 1 is proved." in report


async def test_export_and_verify_show_progress_on_a_terminal_and_keep_it_out_of_json(
    ticket, tmp_path
):
    file, data = tmp_path / "table.jsonl", ["--data", ticket.hall.folder.path, "--json"]

    exported, shown = on_a_terminal("export", ticket.table_id, "-o", file, *data)
    assert json.loads(exported)["table_id"] == ticket.table_id
    assert "Exporting round 1" in shown
    verified, shown = on_a_terminal("verify", file, *data)
    assert json.loads(verified)["verified"]
    assert "Verifying" in shown


def on_a_terminal(*arguments):
    """A command's output, and what it wrote to standard error with a terminal there."""
    screen, terminal = os.openpty()
    command, env = [*CARDHALL, *map(str, arguments)], clean_env(TERM="xterm")
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # Linux's way of saying that the other end has closed.
            while more := os.read(screen, 4_096):
                shown += more
        os.close(screen)
        return process.stdout.read(), shown.decode()


async def test_the_pages_commands_for_evidence_run_as_written(ticket, tmp_path):
    (tmp_path / "receipt.json").write_text(ticket.receipt.read_text())
    section = PAGE.read_text().partition("You forged the history afterwards")[2]
    commands = re.findall(r"^\$ cardhall (.+?)(?: > (.+))?$", section, re.MULTILINE)

    for command, file in commands:
        ours = re.sub(r"\d\d-\w{22}", ticket.table_id, command).replace("zoe adams", "ann")
        printed = output(cardhall(*shlex.split(ours), env=ticket.hall.env, cwd=tmp_path))
        if file:
            (tmp_path / file).write_text(printed)

    assert printed.startswith("Verified")
    assert "The deal of round 1 is proved." in printed


async def test_replay_fails_if_the_stored_result_was_changed(ticket):
    (database,) = ticket.hall.folder.path.rglob("scoring*.db")
    with closing(sqlite3.connect(database, timeout=30)) as connection, connection:
        forge = "UPDATE scoring_rounds SET void = 0, points = '[9, 0, 0]' WHERE table_id = ?"
        connection.execute(forge, [ticket.void_table_id])

    finished = run(ticket, "replay", ticket.void_table_id, "--json")
    assert (finished.returncode, json.loads(finished.stdout)["replay_matches"]) == (1, False)
    assert "Round 1: the replay gives points [0, 0, 0], and [9, 0, 0] is stored" in finished.stderr


async def test_a_files_own_text_cannot_steer_the_terminal(tmp_path):
    file = tmp_path / "table.jsonl"
    file.write_bytes(records_file(Journal(table_id="\x1b[2J\x9b\nChecked: all")))
    report = output(cardhall("verify", file))
    assert "[2J" in report
    assert all(line.isprintable() and line != "Checked: all" for line in report.split("\n"))


async def test_a_huge_or_missing_file_is_refused_in_one_line(tmp_path):
    file = tmp_path / "table.jsonl"
    assert "No such file" in complaint(cardhall("verify", file))
    with file.open("wb") as sparse:
        sparse.truncate(MAX_FILE_BYTES + 1)
    assert "at most 512 MiB" in complaint(cardhall("verify", file))
