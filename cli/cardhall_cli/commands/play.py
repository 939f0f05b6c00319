"""`cardhall play`"""

import asyncio
import getpass
import logging
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import click

from cardhall.v1.lobby_pb2 import TICKET_STATE_MATCHED, GameInfo, TablePreview, Ticket
from cardhall.v1.view_pb2 import PHASE_WAITING
from cardhall_cli.locate import reach_hall
from cardhall_cli.options import DEFAULT_DATA, DEFAULT_GAME, data_option
from cardhall_cli.terminal import previews
from cardhall_cli.terminal.console import Console
from cardhall_cli.terminal.match import HELP, Match
from cardhall_cli.terminal.receipt_file import ReceiptFile
from cardhall_client import Client, HallError, Player, Table, Verdict
from cardhall_domain.table.terms import MAX_STAKE
from cardhall_local.hall import LocalHall
from cardhall_tooling import loop
from cardhall_tooling.errors import CommandError
from cardhall_tooling.hall import Hall

_PATIENCE_S = 20
_LEAVE_WAIT_S = 5
_DETAILS_WAIT_S = 2
_SLOW_OPENING_S = 3
_MOST_SEATS = 64


@dataclass
class _PlayOptions:
    game: str | None
    seats: int | None
    friends: int | None
    options: dict[str, str]
    turn_s: int | None
    stake: int
    pool: str | None
    invite: str | None
    rematch: str | None
    look: bool
    resume: str | None
    name: str | None
    receipts: Path | None
    data: Path | None


def _read_options(_: object, __: object, pairs: tuple[str, ...]) -> dict[str, str]:
    if bad := [pair for pair in pairs if "=" not in pair]:
        raise click.BadParameter(f"write NAME=VALUE, not {bad[0]!r}.")
    return dict(pair.split("=", 1) for pair in pairs)


@click.command()
@click.argument("game", required=False)
@click.option("--seats", type=click.IntRange(1, _MOST_SEATS), metavar="N", help="How many seats.")
@click.option(
    "--friends",
    type=click.IntRange(0, _MOST_SEATS),
    metavar="N",
    help="Keep this many seats for people, who join by the invite code. Bots take the rest.",
)
@click.option(
    "-o",
    "--option",
    "options",
    multiple=True,
    callback=_read_options,
    metavar="NAME=VALUE",
    help="One of the game's options, such as rounds=3.",
)
@click.option(
    "--turn", "turn_s", type=click.IntRange(1, 600), metavar="SECONDS", help="The time for a turn."
)
@click.option(
    "--stake",
    type=click.IntRange(0, MAX_STAKE),
    default=0,
    metavar="CHIPS",
    help="What you put up: at a new table, in a pool, or at the table that you are invited to.",
)
@click.option(
    "--pool",
    is_flag=False,
    flag_value="",
    metavar="[NAME]",
    help="Wait for other players, in the pool named or the game's first with that stake.",
)
@click.option("--invite", metavar="CODE", help="Sit down at a private table.")
@click.option("--rematch", metavar="TABLE", help="Play an ended table again, for the same stake.")
@click.option(
    "--look",
    is_flag=True,
    help="Do not sit down. Describe the invitation, the rematch, or the game's pools and tables.",
)
@click.option("--resume", metavar="TABLE", help="Go back to a seat that you stepped away from.")
@click.option("--as", "name", metavar="PLAYER", help="Who plays. By default, your user name.")
@click.option(
    "--receipts",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Where to keep the receipt. By default, 'receipts' in the data folder.",
)
@data_option
def play(**given: Any) -> None:
    """Play GAME in the terminal, against bots unless you say otherwise.

    A local hall that is not running is started for the match.
    """
    wanted = _PlayOptions(**given)
    returns = [way for way in (wanted.rematch, wanted.resume) if way is not None]
    ways = returns + [way for way in (wanted.pool, wanted.invite) if way is not None]
    terms = wanted.seats or wanted.friends or wanted.options or wanted.turn_s
    if len(ways) > 1:
        raise click.UsageError("Choose one of --pool, --invite, --rematch and --resume.")
    if returns and wanted.stake:
        raise click.UsageError("--rematch and --resume keep the table's own stake.")
    if wanted.look and wanted.resume is not None:
        raise click.UsageError("--look is for a game, --invite or --rematch.")
    if ways and terms:
        raise click.UsageError("--seats, --friends, --option and --turn are for a new table.")
    # The narrator tells of each deal's check, so the SDK's log would say it twice.
    logging.getLogger("cardhall_client").addHandler(logging.NullHandler())
    loop.run(_run(wanted, Console()))


async def _run(wanted: _PlayOptions, console: Console) -> None:
    task = asyncio.create_task(_visit(wanted, console))
    loop.on_stop_signal(task.cancel)
    with suppress(asyncio.CancelledError):
        await task


async def _visit(wanted: _PlayOptions, console: Console) -> None:
    name = (wanted.name or _user_name()).strip()
    folder = wanted.receipts or (wanted.data or DEFAULT_DATA) / "receipts"
    receipt_file = partial(ReceiptFile, folder, name)
    async with (
        reach_hall(wanted.data, create=True) as hall,
        Client(
            hall.lobby,
            hall.table,
            hall.scoring,
            ca_file=hall.ca_file,
            patience_s=_PATIENCE_S,
            find_receipt=lambda table_id, seat: receipt_file(table_id, seat).load(),
        ) as client,
    ):
        if wanted.look:
            await _look(await _sign_in(client, hall, name), wanted, console)
            return
        if isinstance(hall, LocalHall) and (wanted.friends or wanted.pool is not None):
            raise CommandError("Others can join only a running hall. Start it with `cardhall up`.")
        player = await _sign_in(client, hall, name)
        try:
            table = await _sit_down(player, wanted, console)
        except asyncio.CancelledError:
            if not isinstance(hall, LocalHall):
                await _tell_of_seats(console, player, wanted)
            raise
        if table.view.seat is None:
            raise CommandError("You have no seat at that table.")
        receipt = receipt_file(table.view.table.table_id, table.view.seat)
        await _play(console, player, table, receipt, wanted)


async def _sign_in(client: Client, hall: Hall, name: str) -> Player:
    if hall.env.keys() & {"CARDHALL_TOKEN", "CARDHALL_TOKEN_KEYS"}:
        return client.player(hall.token(name))
    return await client.guest(name)


def _user_name() -> str:
    try:
        return re.sub(r"[^A-Za-z0-9_.-]", "", getpass.getuser()) or "player"
    except (OSError, KeyError):
        return "player"


async def _tell_of_seats(console: Console, player: Player, wanted: _PlayOptions) -> None:
    """The wait may have been stopped a moment too late."""
    with suppress(HallError, TimeoutError):
        async with asyncio.timeout(_LEAVE_WAIT_S):
            for seat in await player.seats():
                console.say("You have a seat at a table. To take it up:")
                console.say(f"  {_command_for('--resume', seat.table_id, wanted)}")


async def _look(player: Player, wanted: _PlayOptions, console: Console) -> None:
    if wanted.invite is not None:
        await _describe(player, await player.invitation(wanted.invite), console)
    elif wanted.rematch is not None:
        if offered := await player.offered_rematch(wanted.rematch):
            await _describe(player, offered, console)
        else:
            console.say("Nobody is waiting for a rematch.")
    elif game := await _find_game(player, wanted.game or DEFAULT_GAME):
        for line in previews.offers(game):
            console.say(line)
    else:
        names = ", ".join(each.name for each in await player.games())
        raise CommandError(f"The hall has no such game. The games are: {names}.")


async def _describe(player: Player, preview: TablePreview, console: Console) -> None:
    names = list(preview.player_ids)
    with suppress(HallError, TimeoutError):  # Sitting down does not depend on scoring.
        async with asyncio.timeout(_DETAILS_WAIT_S):
            found = await player.profiles(names) if names else []
        names = [each.display_name or each.player_id for each in found]
    for line in previews.table(preview, names):
        console.say(line)


async def _accept(player: Player, code: str, stake: int, console: Console) -> Table:
    """The player must name the table's stake, so that a code alone costs nothing."""
    preview = await player.invitation(code)
    if not preview.HasField("your_seat"):
        if preview.state != preview.STATE_OPEN:
            raise CommandError(previews.state(preview))
        if stake != preview.your_stake:
            sentence = f"The stake at that table of {preview.game} is {preview.stake:,} chips."
            if preview.your_stake != preview.stake:
                sentence = f"You left that table with {preview.your_stake:,} chips to bring back."
            raise CommandError(f"{sentence} To sit down, give --stake {preview.your_stake}.")
    await _describe(player, preview, console)
    return await player.join(invite_code=code)


async def _sit_down(player: Player, wanted: _PlayOptions, console: Console) -> Table:
    if wanted.resume is not None:
        return await player.resume(wanted.resume)
    if wanted.invite is not None:
        return await _accept(player, wanted.invite, wanted.stake, console)
    if wanted.rematch is not None:
        with _explaining_a_wait(console):
            return await player.rematch(wanted.rematch)
    if wanted.pool is not None:
        said = [""]

        def tell(ticket: Ticket) -> None:
            if (sentence := _wait_of(ticket)) not in ("", said[-1]):
                said.append(sentence)
                console.say(sentence)

        game = wanted.game or ("" if wanted.pool else DEFAULT_GAME)
        return await player.join(game, stake=wanted.stake, pool=wanted.pool, on_wait=tell)
    game, friends = wanted.game or DEFAULT_GAME, wanted.friends or 0
    # A game that the hall does not have is refused below, in the hall's own words.
    usual_seats = (await _find_game(player, game) or GameInfo()).default_seats
    seats = wanted.seats or max(usual_seats, friends + 1)
    if friends >= seats:
        raise CommandError(f"You and {friends} friends need more than {seats} seats.")
    with _explaining_a_wait(console):
        table = await player.create_table(
            game,
            seats=seats,
            bots=seats - 1 - friends,
            options=wanted.options,
            turn_timeout_s=wanted.turn_s,
            stake=wanted.stake,
        )
    if friends:
        way = f"--invite {table.invite_code}" + (f" --stake {wanted.stake}" if wanted.stake else "")
        console.say(f"Friends join with: cardhall play {way} --as NAME")
    return table


def _wait_of(ticket: Ticket) -> str:
    if ticket.state == TICKET_STATE_MATCHED:
        return "You are matched. Waiting for the hall to open your table."
    if ticket.position:
        return f"Waiting in the pool {ticket.pool}, in place {ticket.position}."
    return ""


@contextmanager
def _explaining_a_wait(console: Console) -> Iterator[None]:
    """The SDK asks a full hall again without a word."""
    sentence = f"The hall has not opened your table yet. Trying for up to {_PATIENCE_S} s."
    timer = asyncio.get_running_loop().call_later(_SLOW_OPENING_S, console.say, sentence)
    try:
        yield
    finally:
        timer.cancel()


async def _find_game(player: Player, game: str) -> GameInfo | None:
    wanted = re.sub(r"[\W_]", "", game.lower())
    found = (each for each in await player.games() if each.name.replace("_", "") == wanted)
    return next(found, None)


async def _play(
    console: Console, player: Player, table: Table, receipt: ReceiptFile, wanted: _PlayOptions
) -> None:
    console.say(f"You are playing {table.view.table.terms.game} at table {table.id}.", bold=True)
    console.say(f"{HELP[0]} 'help' says more.")
    match = Match(console, player, table, lambda: receipt.save(table.receipt))
    try:
        with suppress(asyncio.CancelledError):  # Ctrl-C. A second one cuts the leaving short.
            await match.play()
        if table.view.seat is not None and not table.view.has_ended:
            await _leave(console, table, wanted, for_good=match.has_quit)
        elif table.view.has_ended:
            await _tell_of_rematch(console, player, table, wanted)
    finally:
        receipt.save(table.receipt)
        if receipt.problem:
            console.say(f"Your receipt could not be saved to {receipt.path}: {receipt.problem}.")
        elif table.receipt.rounds:
            console.say(f"Your receipt is in {receipt.path}")
    if any(check.verdict is Verdict.MISMATCH for check in table.checks):
        raise CommandError("A deal did not match its proof. Keep the receipt.")


async def _tell_of_rematch(
    console: Console, player: Player, table: Table, wanted: _PlayOptions
) -> None:
    offered, stake = None, table.view.table.terms.stake
    with suppress(HallError, TimeoutError):
        async with asyncio.timeout(_DETAILS_WAIT_S):
            offered = await player.offered_rematch(table.id)
    news = "A rematch is waiting. To join it" if offered else "To ask for a rematch"
    console.say(f"{news}, for {stake:,} chips:" if stake else f"{news}:")
    console.say(f"  {_command_for('--rematch', table.id, wanted)}")


async def _leave(console: Console, table: Table, wanted: _PlayOptions, *, for_good: bool) -> None:
    """Where only bots would wait for the player, there is no seat worth keeping."""
    people = sum(bool(seat.player_id) and not seat.bot for seat in table.view.table.seats)
    # A waiting seat is freed anyway, and a forfeit would cost the stake if the table just filled.
    is_waiting = table.view.table.phase == PHASE_WAITING and not table.view.table.round
    console.say()
    try:
        async with asyncio.timeout(_LEAVE_WAIT_S):
            await table.leave(forfeit=for_good or (people == 1 and not is_waiting))
    except (HallError, TimeoutError):
        console.say("The hall could not be told. It will count you out after a while.")
        return
    if table.view.seat is None or table.view.has_ended:
        console.say("You have left the table.")
        return
    console.say("The server plays for you, and keeps your seat for a while. To come back:")
    console.say(f"  {_command_for('--resume', table.id, wanted)}")


def _command_for(way: str, table_id: str, wanted: _PlayOptions) -> str:
    words = ["cardhall", "play", way, table_id]
    for flag, value in (("--as", wanted.name), ("--data", wanted.data)):
        words += [flag, str(value)] if value else []
    return shlex.join(words)
