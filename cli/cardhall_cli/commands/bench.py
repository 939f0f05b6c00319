"""`cardhall bench`"""

import asyncio
import json
from functools import partial
from pathlib import Path

import click

from cardhall_bench.crowd import SEATS
from cardhall_bench.framing import Framing
from cardhall_bench.measuring import Figures
from cardhall_bench.probe import allow_sockets, own_hall
from cardhall_bench.report import report
from cardhall_bench.run import WARM_UP_S, Load, run
from cardhall_cli.locate import remote_hall
from cardhall_cli.options import json_option
from cardhall_local.folder import DataFolder
from cardhall_tooling import loop
from cardhall_tooling.hall import Hall

MAX_TABLES = 100_000
MAX_SECONDS = 600
MAX_THINK_MS = 120_000

_say = partial(click.echo, err=True)


@click.command(context_settings={"show_default": True})
@click.option(
    "--tables", type=click.IntRange(1, MAX_TABLES), default=50, metavar="N", help="Of six seats."
)
@click.option(
    "--seconds",
    type=click.IntRange(1, MAX_SECONDS),
    default=10,
    metavar="S",
    help="How long to measure for.",
)
@click.option(
    "--think-ms",
    type=click.IntRange(0, MAX_THINK_MS),
    default=0,
    metavar="M",
    help="The mean pause between a table's actions. 0 is flat out.",
)
@click.option(
    "--via",
    type=click.Choice(["grpc", "websocket"], case_sensitive=False),
    default="grpc",
    help="Links to the table service, or a WebSocket for each seat with the card room's frames.",
)
@click.option("--changes", is_flag=True, help="Send each WebSocket changes, not deltas.")
@click.option("--whole-views", is_flag=True, help="Send each WebSocket whole views, not deltas.")
@click.option("--json-frames", is_flag=True, help="Speak JSON: changes, unless --whole-views.")
@click.option("--compression", is_flag=True, help="Use permessage-deflate on each WebSocket.")
@click.option(
    "--warm-up-seconds",
    type=click.IntRange(0, 60),
    default=WARM_UP_S,
    metavar="S",
    help="How long to play flat out first.",
)
@click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help=(
        "Load this local hall, running or not. Without it: the hall that the CARDHALL_* variables "
        "name, else a new one that is not kept."
    ),
)
@json_option
def bench(
    tables: int,
    seconds: int,
    think_ms: int,
    via: str,
    changes: bool,
    whole_views: bool,
    json_frames: bool,
    compression: bool,
    warm_up_seconds: int,
    data: Path | None,
    as_json: bool,
) -> None:
    """Load a hall with bots that play six-seat Oh Hell, and measure it.

    It fails if the log or scoring does not account for the actions that it counted. CPU and memory
    are measured only in a hall that it starts. A hall that is kept also keeps the bots' results.
    """
    if (changes or whole_views or json_frames or compression) and via != "websocket":
        flags = "--changes, --whole-views, --json-frames and --compression"
        raise click.UsageError(f"{flags} are for --via websocket.")
    if changes and whole_views:
        raise click.UsageError("Give --changes or --whole-views, not both.")
    if via == "websocket":
        allow_sockets(tables * SEATS)
    watch = "watch_changes" if changes or json_frames else "watch_deltas"
    framing = Framing("watch" if whole_views else watch, json_frames, compression)
    figures = loop.run(_run(Load(tables, seconds, think_ms, via, framing, warm_up_seconds), data))
    if as_json:
        click.echo(json.dumps(figures))
    else:
        pace = f"an action every {think_ms:,} ms" if think_ms else "flat out"
        route = f"{via} ({framing})" if via == "websocket" else via
        click.echo(f"\n{tables:,} tables by {route}, {pace}\n\n{report(figures)}")


async def _run(load: Load, data: Path | None) -> Figures:
    task = asyncio.create_task(_load_hall(load, data))
    loop.on_stop_signal(task.cancel)
    try:
        return await task
    except asyncio.CancelledError:
        raise click.Abort from None


async def _load_hall(load: Load, data: Path | None) -> Figures:
    announced = DataFolder(data).announced() if data else None
    if running := Hall(announced) if announced else remote_hall(data):
        _say(f"Loading the hall at {running.table}.")
        return await run(running, load, _say)
    _say("Starting a hall.")
    settings = {"CARDHALL_MAX_TABLES": str(2 * MAX_TABLES)}
    if load.framing.compression:
        settings["CARDHALL_WEBSOCKET_COMPRESSION"] = "true"
    async with own_hall(data, settings) as hall:
        return await run(hall, load, _say)
