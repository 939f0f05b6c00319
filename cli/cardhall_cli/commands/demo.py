"""`cardhall demo`"""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import click

from cardhall.v1.replay_pb2 import GetHistoryRequest
from cardhall.v1.view_pb2 import PHASE_WAITING
from cardhall_cli.disputes.comparing import Replayed, differences, histories
from cardhall_cli.disputes.reviewer import ReviewerClient
from cardhall_cli.locate import reach_hall
from cardhall_cli.options import DEFAULT_GAME, json_option
from cardhall_cli.terminal import drawing
from cardhall_cli.terminal.console import Console
from cardhall_cli.terminal.narrator import Narrator
from cardhall_client import Client, DealMismatch, Player, Table, Verdict
from cardhall_domain.games import installed_games
from cardhall_domain.refusal import Refusal
from cardhall_domain.rules import AnyGame
from cardhall_local.hall import LocalHall
from cardhall_rpc.channels import open_channel
from cardhall_runtime.auth.tokens import Role
from cardhall_tooling import loop
from cardhall_tooling.errors import CommandError
from cardhall_tooling.hall import Hall

_NAMES = ("Ada", "Ben", "Cleo", "Dev", "Elif", "Finn", "Gus", "Hana", "Ivo", "June")
_ROUNDS = 2
_THINKING_S = 0.06
_SHOW_S = 5
"""After this the bots stop pausing for effect, however long the game's rounds are."""
_BRISK = {
    "CARDHALL_ROUND_PAUSE_MS": "300",
    "CARDHALL_BOT_DELAY_MS": "0",
    "CARDHALL_ENTROPY_WAIT_MS": "10000",
    "CARDHALL_LOG_SYNC": "false",
}


class _Outcome(NamedTuple):
    table_id: str
    game: str
    scores: list[int]
    stacks: list[int]
    """By seat, like the scores. Empty unless it is a cash game."""
    deals: dict[str, int]
    """How many of the seats' checks reached each verdict."""
    records: int
    replay_matches: bool


@click.command()
@click.option("--game", default=DEFAULT_GAME, show_default=True, help="The game to play.")
@click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Play in this local hall, running or not, and keep the match. By default nothing is kept.",
)
@json_option
def demo(game: str, data: Path | None, as_json: bool) -> None:
    """Start a hall, watch bots play a short match through the SDK, and replay it from the log."""
    try:
        chosen = installed_games().find(game)
    except Refusal as refusal:
        raise CommandError(refusal.sentence) from None
    outcome = loop.run(_run(chosen, data, Console(quiet=as_json)))
    if as_json:
        click.echo(json.dumps(outcome._asdict()))
    if not outcome.replay_matches:
        raise CommandError("The replay differs from the stored result.")


async def _run(game: AnyGame, data: Path | None, console: Console) -> _Outcome:
    task = asyncio.create_task(_demonstrate(game, data, console))
    loop.on_stop_signal(task.cancel)
    try:
        return await task
    except asyncio.CancelledError:
        raise click.Abort from None
    except DealMismatch as mismatch:
        raise CommandError(str(mismatch)) from None


@asynccontextmanager
async def _hall(data: Path | None, console: Console) -> AsyncIterator[Hall]:
    if data:
        async with reach_hall(data, create=True) as hall:
            yield hall
        return
    console.say("Starting a hall: NATS JetStream, and the lobby, table and scoring services.")
    with TemporaryDirectory(prefix="cardhall-demo-") as folder:
        async with LocalHall(folder, env=_BRISK, services=("lobby", "table", "scoring")) as hall:
            yield hall


async def _demonstrate(game: AnyGame, data: Path | None, console: Console) -> _Outcome:
    async with (
        _hall(data, console) as hall,
        Client(hall.lobby, hall.table, hall.scoring, ca_file=hall.ca_file) as client,
    ):
        names = [*_NAMES, *(f"Bot{n}" for n in range(game.usual_seats))][: game.usual_seats]
        host, *guests = (client.player(hall.mint(name)) for name in names)
        opened = await host.create_table(game.name, options=_short_match(game))
        console.say(f"{game.title} at table {opened.id}, for {', '.join(names)}.", bold=True)
        watched = await host.watch(opened.id, opened.invite_code)
        joined = await asyncio.gather(*(g.join(invite_code=opened.invite_code) for g in guests))
        tables, calm_until = [opened, *joined], time.monotonic() + _SHOW_S
        await asyncio.gather(
            _show(console, host, watched),
            *(_play(table, calm_until) for table in tables),
            *map(leave_if_left_alone, tables),
        )

        verdicts = [check.verdict for table in tables for check in table.checks]
        deals = {
            verdict.value: verdicts.count(verdict) for verdict in Verdict if verdict in verdicts
        }
        counts = ", ".join(f"{count} {verdict}" for verdict, count in deals.items())
        console.say()
        console.say(f"Each player checked each deal against their receipt: {counts}.")
        stored, records = await host.result(opened.id), watched.view.table.version
        found, last = await _differences(hall, opened.id), watched.view
        matches = not found and last.scores == stored.result.totals
        verb = "matches" if matches else "DIFFERS FROM"
        console.say(f"Replayed from its {records} records, it {verb} the stored result.")
        for difference in found:
            console.say(difference)
        stacks = [seat.stack for seat in last.table.seats] if game.cash else []
        return _Outcome(opened.id, game.name, last.scores, stacks, deals, records, matches)


def _short_match(game: AnyGame) -> dict[str, str]:
    for option in game.options:
        if option.name == "rounds":
            with suppress(Refusal):
                return {option.name: option.read(str(_ROUNDS))}
    return {}


async def _play(table: Table, calm_until: float) -> None:
    async for turn in table.turns():
        if time.monotonic() < calm_until:
            await asyncio.sleep(_THINKING_S)
        await turn.play(turn.suggest())


async def leave_if_left_alone(table: Table) -> None:
    """Whoever wins every chip at a cash table would wait for new rivals."""
    view = await table.until(lambda view: view.table.round and view.table.phase == PHASE_WAITING)
    if not view.has_ended and view.seat is not None:
        await table.leave(forfeit=True)


async def _show(console: Console, player: Player, table: Table) -> None:
    narrator, drawn = Narrator(console, player, table), 0
    async for view in table.views():
        narrator.tell_of_pauses()
        await narrator.tell(view)
        if view.table.round > drawn and view.zones:
            drawn = view.table.round
            for line in drawing.board(view, narrator.names):
                console.say(f"  | {line}")
    narrator.tell_ending(table.view)


async def _differences(hall: Hall, table_id: str) -> list[str]:
    replayed = Replayed()
    async with open_channel(hall.scoring, hall.authorities) as channel:
        reviewer = ReviewerClient(channel, hall.mint("support", Role.REVIEWER))
        async for history in histories(reviewer, GetHistoryRequest(table_id=table_id)):
            replayed.note(history)
        return await differences(reviewer, table_id, replayed)
