"""The SDK against a whole hall."""

import asyncio
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from cardhall.v1.view_pb2 import END_REASON_COMPLETED
from cardhall_client import Client, HallError, Verdict, receipt_from_json, receipt_to_json
from cardhall_local.hall import LocalHall
from tests.support.cli import clean_env

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "play_a_match.py"


def client_of(hall, **settings):
    return Client(hall.lobby, hall.table, hall.scoring, **settings)


@pytest.fixture
async def client(brisk_hall):
    async with client_of(brisk_hall) as connected:
        yield connected


async def play_out(table):
    async for turn in table.turns():
        assert await turn.play(turn.suggest())
    return table


async def test_six_clients_join_through_the_lobby_and_scoring_stores_their_match(brisk_hall):
    async def visit(name):
        async with client_of(brisk_hall) as client:
            player = client.player(brisk_hall.token(name))
            table = await play_out(await player.join("oh_hell"))
            return table, await player.result(table.id)

    visits = await asyncio.gather(*(visit(f"sixth-{n}") for n in range(6)))

    assert sorted(table.view.seat for table, _ in visits) == list(range(6))
    assert len({table.id for table, _ in visits}) == 1
    for table, stored in visits:
        assert stored.result.ending == table.view.table.ending
        assert stored.result.ending.reason == END_REASON_COMPLETED
        assert (list(stored.result.totals), len(stored.rounds)) == (table.view.scores, 2)
        assert [check.verdict for check in table.checks] == [Verdict.PROVED] * 2


async def test_friends_meet_by_invite_code_find_their_seats_and_have_a_rematch(client):
    ann, bob = await client.guest("Ann"), await client.guest("Bob")
    options = {"rounds": 1, "tricks": 1}
    host = await ann.create_table("Oh Hell", seats=3, bots=1, options=options, turn_timeout_s=90)
    invitation = await bob.invitation(host.invite_code)
    assert (invitation.table_id, invitation.free_seats, invitation.bots) == (host.id, [1], 1)
    guest = await bob.join(invite_code=host.invite_code.lower())

    assert [seat.table_id for seat in await bob.seats()] == [host.id]
    assert host.view.table.terms.turn_timeout.seconds == 90
    ids = [seat.player_id for seat in guest.view.table.seats[:2]]
    assert [each.display_name for each in await ann.profiles(ids)] == ["Ann", "Bob"]
    await asyncio.gather(play_out(host), play_out(guest))
    withdrawn = await ann.rematch(host.id)
    assert (await bob.offered_rematch(host.id)).table_id == withdrawn.id
    await withdrawn.leave(forfeit=True)
    assert await bob.offered_rematch(host.id) is None
    again = [await ann.rematch(host.id), await bob.rematch(host.id)]
    assert again[0].id == again[1].id != host.id


async def test_cancelling_a_join_gives_the_ticket_up(client):
    tickets, waiting = [], asyncio.Event()

    async def join_and_think_again():
        waiting.clear()
        player = await client.guest()
        joining = asyncio.create_task(
            player.join(pool="short", on_wait=lambda t: (tickets.append(t), waiting.set()))
        )
        await waiting.wait()
        joining.cancel()
        with pytest.raises(asyncio.CancelledError):
            await joining

    await join_and_think_again()
    await join_and_think_again()

    assert {ticket.position for ticket in tickets} == {1}


async def test_a_join_that_stops_while_the_lobby_answers_or_in_on_wait_leaves_no_ticket(client):
    hasty, clumsy, last = [await client.guest() for _ in range(3)]
    joining = asyncio.create_task(hasty.join(pool="short"))
    await asyncio.sleep(0)
    joining.cancel()
    with pytest.raises(asyncio.CancelledError):
        await joining

    def stumble(ticket):
        raise KeyError(ticket.position)

    for player in (clumsy, last):
        with pytest.raises(KeyError, match=r"^1$"):
            await player.join(pool="short", on_wait=stumble)


async def test_a_join_that_is_cancelled_too_late_says_where_the_seat_is(client, caplog):
    player = await client.guest()
    joining = asyncio.create_task(player.join(pool="memory"))
    await asyncio.sleep(0)
    joining.cancel()
    with pytest.raises(asyncio.CancelledError):
        await joining

    (seat,) = await player.seats()
    assert f"has a seat at table {seat.table_id!r}" in caplog.text


async def test_a_refusal_reaches_the_caller_with_its_reason(client):
    with pytest.raises(HallError, match="UNKNOWN_GAME"):
        await (await client.guest()).join("snap")


def test_the_example_plays_a_match_and_is_the_one_in_the_docs(brisk_hall):
    env = {name: value for name, value in brisk_hall.env.items() if name.endswith("_ADDRESS")}

    printed = subprocess.check_output([sys.executable, EXAMPLE], env=clean_env(**env), text=True)

    assert re.search(r"The deal of round 2 is proved\.\nScores: \d+ \d+ \d+\n$", printed)
    code = EXAMPLE.read_text().split('"""\n\n', 1)[1]
    assert f"```python\n{code}```" in (ROOT / "docs" / "clients.md").read_text(encoding="utf-8")


async def test_a_proof_that_was_missed_is_fetched_from_the_replay_service(brisk_hall):
    token, options = brisk_hall.token("absentee"), {"rounds": 2, "tricks": 1}
    async with client_of(brisk_hall) as client:
        player = client.player(token)
        table = await player.create_table("oh_hell", seats=3, bots=2, options=options)
        await table.until(lambda view: view.choices)
        saved = receipt_to_json(table.receipt)
        await play_out(table)

    async with client_of(brisk_hall, find_receipt=lambda *_: receipt_from_json(saved)) as client:
        again = await play_out(await client.player(token).resume(table.id))

    assert again.view.you.proof.round == 2
    assert {check.round: check.verdict for check in again.checks}[1] is Verdict.PROVED


@pytest.mark.slow
async def test_the_example_plays_on_unchanged_when_the_table_server_and_nats_are_killed(tmp_path):
    settings = {"CARDHALL_BOT_DELAY_MS": "100", "CARDHALL_ROUND_PAUSE_MS": "0"}
    async with LocalHall(tmp_path, env=settings) as hall:
        env = {name: value for name, value in hall.env.items() if name.endswith("_ADDRESS")}
        example = await asyncio.create_subprocess_exec(
            sys.executable, "-u", EXAMPLE, env=clean_env(**env), stdout=subprocess.PIPE
        )
        for victim in ("table", "nats"):
            for _ in range(5):
                await example.stdout.readuntil(b"My hand")
            os.kill(hall.pids[victim][0], signal.SIGKILL)
        printed, _ = await example.communicate()

    assert example.returncode == 0
    assert b"round 1 is proved.\nThe deal of round 2 is proved.\nScores:" in printed
