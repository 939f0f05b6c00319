"""The six tickets of docs/disputes.md, on one hall, each settled from a display name alone."""

import asyncio
import json
import re
import shlex

import pytest
from click.testing import CliRunner

from cardhall_cli.main import main
from cardhall_cli.terminal import drawing
from cardhall_client import receipt_to_json
from cardhall_local.hall import LocalHall
from cardhall_rpc.errors import HallError
from tests.support.halls import GIFT, client_of, profile
from tests.support.scoring import eventually
from tests.support.tickets import five_guests_dump_on, forfeits, times_out_with_an_ace

ENV = {
    "CARDHALL_GUEST_CHIPS": str(GIFT),
    "CARDHALL_ROUND_PAUSE_MS": "0",
    "CARDHALL_ENTROPY_WAIT_MS": "30000",
}


class Agent:
    def __init__(self, hall):
        self._data = hall.folder.path

    async def __call__(self, line, fails=False):
        words = shlex.split(line)
        words += ["--data", str(self._data)] * (words[0] != "verify" and "--data" not in words)
        done = await asyncio.to_thread(CliRunner().invoke, main, words, catch_exceptions=False)
        print(f"$ cardhall {line}\n{done.output}")
        assert bool(done.exit_code) == fails
        return done.output


async def the_server_folded_my_aces(run, hand):
    page = await run("desk 'zoe adams' --around now --tz Asia/Tokyo")
    clock = re.search(r"! ([\d:]+) +round \d+, version \d+ +timed out", page)[1]
    told = await run(re.search(r"\$ cardhall (replay .*)", page)[1])
    assert f"Zoë Adams's hand: {drawing.cards(hand)}" in told
    assert "Otto's hand" not in told
    assert re.search(rf"{clock}\.\d  Zoë Adams missed the deadline", told)
    assert "the timeout folded for Zoë Adams" in told
    assert re.search(r"LookAtHands .* replayed", await run("desk 'zoe adams'"))


async def where_did_my_500_chips_go(run):
    page = await run("desk DANA")
    table = re.search(r"hold +-500 +lost: crazy_eights (\S+) \(forfeit\)", page)[1]
    assert re.search(rf"Eli \(\S+\) +-500 +in 1, 1 given up +most at {table}", page)
    assert "FLAGGED" not in page
    assert re.search(r"Eli \(\S+\) +chips \+500", await run(f"desk {table}"))


async def those_two_are_colluding(run):
    page = await run("desk kingpin")
    assert len(re.findall(r"Mule \d \(\S+\) +\+10,000 .* FLAGGED: one of a ring", page)) == 5
    taken = await run("admin take-back kingpin 50000 --reason 'Five guests dumped these'")
    assert "now has 10,000 chips" in taken
    page = await run("desk kingpin")
    assert re.search(r"(?s)take back +-50,000.*TakeBackChips.*Five guests dumped these", page)
    assert "The ledger is sound." in await run("admin audit")


async def ban_that_name(run, player):
    await run("admin ban 'rude name' --for 7d --note 'An abusive name'")
    await run("admin rename 'rude name' 'Player 7'")
    page = await run("desk 'player 7'")
    assert re.search(r"(?s)Banned until.*name is locked.*RenamePlayer.*BanPlayer", page)

    async def refusal():
        try:
            await player.seats()
        except HallError as error:
            return error.reason

    assert await eventually(refusal) == "BANNED"


async def delete_my_data(run, player, folder):
    await player.avoid("pest")
    await run(f"admin export-player dana -o {folder}/dana.json")
    exported = json.loads((folder / "dana.json").read_text())
    assert exported["profile"]["display_name"] == "Dana"
    assert [each["result"]["terms"]["game"] for each in exported["sittings"]] == ["crazy_eights"]
    assert exported["avoided_player_ids"] == ["pest"]
    await run("admin erase dana")
    assert "No player has the name" in await run("desk dana", fails=True)
    assert "Dana" not in await run("desk eli")
    assert (await profile(player)).display_name == ""


async def you_forged_the_history(run, receipt, folder):
    table = re.search(r"(\S+)  holdem", await run("desk 'zoe adams'"))[1]
    await run(f"export {table} --as 'zoe adams' -o {folder}/zoe.jsonl")
    (folder / "keys.txt").write_text(await run("keys"))
    verify = f"verify {folder}/zoe.jsonl --key {folder}/keys.txt --receipt {folder}/receipt.json"
    (folder / "receipt.json").write_text(receipt_to_json(receipt))
    assert (await run(verify)).startswith("Verified")
    receipt.rounds[-1].hand[:] = "KS", "KH"
    (folder / "receipt.json").write_text(receipt_to_json(receipt))
    assert "hand" in await run(verify, fails=True)


@pytest.mark.slow
async def test_each_ticket_is_settled_from_a_display_name(tmp_path):
    async with LocalHall(tmp_path / "hall", env=ENV) as hall, client_of(hall) as client:
        dana, eli, rude = [await client.guest(name) for name in ("Dana", "Eli", "Rude Name")]
        (table, hand), *_ = await asyncio.gather(
            times_out_with_an_ace(client, "Zoë Adams"),
            forfeits(dana, eli, 500),
            five_guests_dump_on(client, "Kingpin"),
        )
        run = Agent(hall)
        assert "No changes have been made" in await run("admin operations")
        await the_server_folded_my_aces(run, hand)
        await where_did_my_500_chips_go(run)
        await those_two_are_colluding(run)
        await ban_that_name(run, rude)
        await delete_my_data(run, dana, tmp_path)
        await you_forged_the_history(run, table.receipt, tmp_path)
