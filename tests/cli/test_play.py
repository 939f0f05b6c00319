import asyncio
import re
import signal
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from cardhall.v1.view_pb2 import ABSENCE_LEFT
from cardhall_cli.terminal.console import Console
from cardhall_client import Client, receipt_from_json
from cardhall_domain.games import installed_games
from cardhall_local.hall import LocalHall
from cardhall_wire.evidence.signatures import statement_in
from tests.support.cli import CARDHALL, cardhall, clean_env, complaint
from tests.support.halls import client_of, command, play_out

ONE_TRICK = ("--seats", "3", "-o", "rounds=1", "-o", "tricks=1")


def play(hall, *arguments, typed=""):
    return cardhall("play", *arguments, "--data", hall.folder.path, input=typed)


def receipt_named_in(printed):
    return receipt_from_json(Path(re.search("Your receipt is in (.*)", printed)[1]).read_bytes())


@asynccontextmanager
async def playing(hall, *arguments):
    """The command, with its input left open."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
    command = [*CARDHALL, "play", *arguments, "--data", hall.folder.path]
    process = await asyncio.create_subprocess_exec(*command, env=clean_env(), **pipes)
    try:
        yield process
    finally:
        if process.returncode is None:
            process.kill()
        await process.communicate()


async def read_to(process, words):
    return (await process.stdout.readuntil(words.encode())).decode()


@pytest.mark.parametrize("game", list(installed_games()), ids=lambda game: game.name)
def test_any_game_can_be_played_to_its_end(game, brisk_hall):
    short = {"rounds": "rounds=1", "grid": "grid=2x2", "catch_seconds": "catch_seconds=0"}
    options = [f"-o{short[option.name]}" for option in game.options if option.name in short]

    finished = play(brisk_hall, game.name, *options, "--as", game.name, typed="auto\n" * 2_000)

    assert (finished.returncode, finished.stderr) == (0, "")
    assert re.search(r"The deal of round 1 is (partly )?proved", finished.stdout)
    assert re.search(r"\d\.  You ", finished.stdout)
    kept = receipt_named_in(finished.stdout).rounds[0]
    assert statement_in(kept.signed).head == kept.head


def test_a_mistake_gets_its_sentence_and_the_end_of_input_leaves_cleanly(brisk_hall):
    typed = "\ufeffbid\r\n7\r\ndance\r\nhint\r\n B 1 \r\nb 0\r\n"  # a dealer may be barred 1

    finished = play(brisk_hall, "--seats", "3", "--as", "clumsy", "-otricks=2", typed=typed)

    assert (finished.returncode, finished.stderr) == (0, "")
    for words in ("Say how much", "You must bid from zero", "not 'dance'", "A bot would bid"):
        assert words in finished.stdout
    assert re.search(r"You bid [01]\n.*You have left the table\.", finished.stdout, re.DOTALL)


async def test_a_cash_player_can_sit_out_and_is_told_how_to_come_back(brisk_hall):
    arguments = "holdem", "--seats", "2", "--friends", "1", "--as", "restless"
    async with playing(brisk_hall, *arguments) as process, client_of(brisk_hall) as client:
        code = re.search(r"--invite (\S+)", await read_to(process, "You are playing"))[1]
        table = await (await client.guest()).join(invite_code=code)
        raising = asyncio.create_task(play_out(table, lambda turn: "raise 100"))
        await read_to(process, "Your turn")
        process.stdin.write(b"Sit  Out\ntop up 5\nfold\n")
        printed = await read_to(process, "Type 'sit in' to play again. Your seat is kept for 1")
        raising.cancel()

    assert "This table is free: give no amount" in printed
    assert table.view.table.seats[0].sitting_out


async def test_a_player_who_says_nothing_sees_a_countdown_and_what_the_server_played(brisk_hall):
    async with playing(brisk_hall, *ONE_TRICK, "--turn", "1", "--as", "idle") as process:
        printed = await read_to(process, "Your receipt")

    assert re.search(r"[01]s > ", printed)
    assert re.search(r"The server played for you: bid [01]\.", printed)  # a dealer may not even
    assert "The server played for you: play " in printed


async def test_ctrl_c_among_people_keeps_the_seat_and_the_receipt_for_a_return(brisk_hall):
    async with Client(brisk_hall.lobby, brisk_hall.table, brisk_hall.scoring) as client:
        host = await client.guest("Ann")
        table = await host.create_table("hearts", bots=2, options={"rounds": 1})
        async with playing(brisk_hall, "--invite", table.invite_code, "--as", "bob") as process:
            assert "| You " in await read_to(process, "Your turn:")
            process.send_signal(signal.SIGINT)
            assert f"--resume {table.id} --as bob" in await read_to(process, "Your receipt")
            assert await process.wait() == 0
        await table.until(lambda view: view.table.seats[1].absence == ABSENCE_LEFT)

        async with playing(brisk_hall, "--resume", table.id, "--as", "bob") as process:
            process.stdin.write(b"auto\n" * 20)
            async for turn in table.turns():
                await turn.play(turn.suggest())
            assert "The deal of round 1 is proved." in await read_to(process, "Your receipt")


@pytest.mark.slow
async def test_an_invitation_costs_only_the_stake_named_and_a_rematch_can_be_seen(brisk_hall):
    def run(*arguments):
        return asyncio.to_thread(play, brisk_hall, *arguments, "--as", "wary", typed="auto\n" * 9)

    for player in ("dear", "wary"):
        await command(brisk_hall, "admin", "grant", player, 500)
    async with client_of(brisk_hall) as client:
        host = client.player(brisk_hall.token("dear"))
        terms = {"seats": 2, "stake": 70, "options": {"rounds": 1}}
        table = await host.create_table("crazy_eights", **terms)
        invite = "--invite", table.invite_code

        looked = (await run(*invite, "--look")).stdout
        assert "crazy_eights: 2 seats, a stake of 70 chips, not rated." in looked
        assert "rounds=1" in looked and "Seated: dear.\nFree seats: 1." in looked
        assert "give --stake 70" in complaint(await run(*invite))
        async with playing(brisk_hall, *invite, "--stake", "70", "--as", "wary") as process:
            process.stdin.write(b"auto\n" * 500)
            await play_out(table)
            assert f"--rematch {table.id} --as wary" in await read_to(process, "Your receipt")
        assert "That table has ended." in complaint(await run(*invite))
        await told_of(brisk_hall, host, table)

        again = await host.rematch(table.id)
        looked = (await run("--rematch", table.id, "--look")).stdout
        assert "a stake of 70 chips" in looked and "Seated: dear." in looked
        async with playing(brisk_hall, "--rematch", table.id, "--as", "wary") as process:
            await read_to(process, f"at table {again.id}")


async def told_of(hall, host, table):
    """The SDK, `history` and the statement agree on what the host's stake of 70 came to."""
    own = next(x for x in (await host.result(table.id)).outcomes if x.player_id == "dear")
    await (await host.create_table("memory", seats=1)).leave(forfeit=True)
    (stay,) = await host.history(skip_solo=True)
    assert stay.outcome == own and (await host.statement()).balance == 500 + own.chips

    def printed(*words):
        return cardhall(*words, "--data", hall.folder.path).stdout

    listed = printed("history", "dear", "--skip-solo")
    assert "memory" not in listed and "With wary." in listed
    assert f"Place {own.place} of 2.\n  Score {own.score} in 1 round." in listed
    fate = {70: "paid 140 for 70", 0: "returned", -70: "lost"}[own.chips]
    line = rf"hold +-70 +{fate}: crazy_eights {table.id} \(completed\)"
    assert re.search(line, printed("admin", "statement", "dear"))


def test_a_look_at_a_game_lists_its_pools_and_private_tables(brisk_hall):
    assert play(brisk_hall, "oh_hell", "--look").stdout == (
        "Pool short: 6 seats, no stake, rated.\nPrivate tables: any stake, not rated.\n"
    )


def test_a_replay_calls_the_bots_by_the_names_that_the_player_saw(brisk_hall):
    seen = play(brisk_hall, *ONE_TRICK, "--as", "namer", typed="auto\nauto\n").stdout
    table_id = re.search(r"at table (\S+)\.", seen)[1]

    told = cardhall("replay", table_id, "--data", brisk_hall.folder.path).stdout

    plays = re.findall(r"Bot \d played \w+\S", seen)
    assert len(plays) == 2 and all(each in told for each in plays)


def test_a_pool_is_joined_by_its_name(brisk_hall):
    finished = play(brisk_hall, "--pool", "memory", "--as", "pooled", typed="1\nquit\n")
    assert re.search(r"You flipped .* at 1\n.*You have left", finished.stdout, re.DOTALL)


@pytest.mark.slow
async def test_ctrl_c_in_a_pool_tells_of_any_seat_that_the_player_has(brisk_hall):
    async with (
        Client(brisk_hall.lobby, brisk_hall.table, brisk_hall.scoring) as client,
        playing(brisk_hall, "--pool", "short", "--as", "torn") as process,
    ):
        await read_to(process, "Waiting in the pool")
        table = await client.player(brisk_hall.token("torn")).create_table("hearts")
        process.send_signal(signal.SIGINT)

        assert f"cardhall play --resume {table.id} --as torn" in await read_to(process, "--data")
        assert await process.wait() == 0


@pytest.mark.slow
async def test_a_player_who_waits_at_a_full_hall_is_told_and_then_seated(tmp_path):
    async with (
        LocalHall(tmp_path, env={"CARDHALL_MAX_TABLES": "1"}) as hall,
        Client(hall.lobby, hall.table, hall.scoring) as client,
    ):
        only_table = await (await client.guest("first")).create_table("hearts")
        async with playing(hall, *ONE_TRICK, "--as", "host") as process:
            await read_to(process, "The hall has not opened your table yet.")
        async with playing(hall, "--pool", "memory", "--as", "pooled") as process:
            await read_to(process, "You are matched. Waiting for the hall")

            assert cardhall("admin", "end", only_table.id, "--data", tmp_path).returncode == 0

            assert "You are matched" not in await read_to(process, "You are playing memory")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["snap"], "The games are: "),
        (["--invite", "!"], "INVITE_CODE"),
        pytest.param(["-o", "colour=red"], "no option 'colour'", marks=pytest.mark.slow),
        pytest.param(["--seats", "3", "--friends", "3"], "more than 3", marks=pytest.mark.slow),
    ],
)
def test_a_bad_request_is_refused_in_one_line(brisk_hall, arguments, cause):
    assert cause in complaint(play(brisk_hall, *arguments))


@pytest.mark.slow
def test_a_hall_that_is_not_running_is_started_for_the_match(tmp_path):
    finished = cardhall("play", *ONE_TRICK, cwd=tmp_path, input="auto\nauto\n")
    assert (finished.returncode, finished.stderr) == (0, "")
    assert len(list((tmp_path / ".cardhall" / "receipts").glob("*.json"))) == 1


def test_other_peoples_text_cannot_steer_the_terminal_or_forge_a_line(capfd):
    Console().say("a\x1b[2Jb\x9b31mc\u202ed\re\nThe deal is proved.\x07")
    assert capfd.readouterr().out == "a [2Jb 31mc d e The deal is proved. \n"
