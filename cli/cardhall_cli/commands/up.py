"""`cardhall up`"""

import asyncio
import json
import shlex
import shutil
import sys
from contextlib import suppress
from pathlib import Path

import click

from cardhall_cli.options import DEFAULT_DATA, json_option
from cardhall_local.hall import LocalHall
from cardhall_tooling import loop
from cardhall_tooling.services import SERVICE_NAMES

DEFAULT_PORT = 7400
MAX_TABLE_SERVERS = 32
MAX_SEED = 2**64 - 1


@click.command()
@click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    default=DEFAULT_DATA,
    show_default=True,
    metavar="DIR",
    help="Where the hall keeps its tables, results, keys and logs.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65536 - len(SERVICE_NAMES)),
    default=DEFAULT_PORT,
    show_default=True,
    metavar="N",
    help="The lobby's port; the other services take those after it. 0 picks free ports.",
)
@click.option(
    "--table-servers",
    type=click.IntRange(1, MAX_TABLE_SERVERS),
    default=1,
    show_default=True,
    metavar="N",
    help="How many table servers share the tables.",
)
@click.option(
    "--seed",
    type=click.IntRange(0, MAX_SEED),
    metavar="N",
    help="For testing a client: deals and bots' moves repeat, and tables are marked as tests.",
)
@json_option
def up(data: Path, port: int, table_servers: int, seed: int | None, as_json: bool) -> None:
    """Run a whole hall on loopback until Ctrl-C.

    nats-server and each service is a process of its own, and is restarted if it dies.
    """
    hall = LocalHall(data, port=port, table_servers=table_servers, seed=seed)
    loop.run(_run(hall, data, as_json))


async def _run(hall: LocalHall, data: Path, as_json: bool) -> None:
    async def keep_open() -> None:
        async with hall:
            click.echo(_as_json(hall) if as_json else _welcome(hall, data))
            await asyncio.Event().wait()

    # The first signal stops the hall in order, and a second cuts that short.
    task = asyncio.create_task(keep_open())
    loop.on_stop_signal(task.cancel)
    with suppress(asyncio.CancelledError):
        await task


def _as_json(hall: LocalHall) -> str:
    return json.dumps(
        {
            **{name: hall.address(name) for name in SERVICE_NAMES},
            "table_servers": hall.table_servers,
            "nats": hall.env["CARDHALL_NATS_URL"],
            "metrics": hall.metrics,
            "pids": hall.pids,
        }
    )


def _welcome(hall: LocalHall, data: Path) -> str:
    places = {name: hall.address(name) for name in SERVICE_NAMES}
    places |= {"table": ", ".join(hall.table_servers), "logs": str(hall.folder.logs)}
    if hall.seed is not None:
        places["seed"] = f"{hall.seed}: every new table is a test, and anyone can know its cards"
    cardhall = _how_to_call_cardhall()
    here = "" if data == DEFAULT_DATA else f" --data {shlex.quote(str(data))}"
    suggestions = {
        f"{cardhall} play{here}": "play a match in the terminal",
        f"{cardhall} demo": "watch bots play a match, then replay it",
        f"{cardhall} token ann{here}": "a token for your own client",
        f"grpcurl -plaintext {hall.lobby} list": "explore the API",
    }
    width = max(map(len, suggestions))
    return "\n".join(
        [
            f"The hall is open. Play at http://{hall.gateway}/\n",
            *(f"  {name:<8} {place}" for name, place in places.items()),
            "\nTry, in another terminal:\n",
            *(f"  {command:<{width}}  # {what}" for command, what in suggestions.items()),
            "\nCtrl-C stops it.",
        ]
    )


def _how_to_call_cardhall() -> str:
    """After `make run` the command is in a virtual environment that is not on PATH."""
    program = Path(sys.argv[0])
    if program.name != "cardhall":
        return shlex.join([sys.executable, "-m", "cardhall_cli"])
    on_path = shutil.which("cardhall")
    return "cardhall" if on_path and program.samefile(on_path) else shlex.quote(sys.argv[0])
