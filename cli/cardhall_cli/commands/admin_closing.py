"""`cardhall admin close` and `cardhall admin open`"""

import asyncio
import time
from pathlib import Path

import click

from cardhall.v1 import table_admin_pb2 as pb
from cardhall_cli.operating import call_once, operating, partitions_to_move, show, tidy
from cardhall_cli.options import data_option, json_option
from cardhall_tooling import loop
from cardhall_tooling.errors import CommandError

_POLL_S = 0.5
# A server counts a partition's tables only once it has adopted them.
_EMPTY_LOOKS = 3


@click.command()
@click.argument("message", default="")
@click.option(
    "--wait",
    "wait_s",
    type=click.IntRange(1, 86_400),
    metavar="SECONDS",
    help="Wait until every table has ended. Exits 1 if that takes longer than this.",
)
@data_option
@json_option
def close(message: str, wait_s: int | None, data: Path | None, as_json: bool) -> None:
    """Refuse new tables until `open`, and tell players MESSAGE, in up to 200 characters.

    Matches in play finish, and a cash table ends after its round. Tickets, and tables that wait for
    players, end at once and give their stakes back.
    """
    told = loop.run(_close(data, pb.CloseHallRequest(message=tidy(message)), wait_s))
    lines = [f"The hall is closed to new tables. Players are told: {told}"]
    lines += ["Every table has ended."] if wait_s else []
    show({"closed": True, "message": told} if as_json else None, *lines)


async def _close(data: Path | None, request: pb.CloseHallRequest, wait_s: int | None) -> str:
    async with operating(data, "table") as operator:
        closure = (await operator.call("table", "CloseHall", request)).closure
        give_up_at, empty_looks = time.monotonic() + (wait_s or 0), 0
        while wait_s and empty_looks < _EMPTY_LOOKS:
            await asyncio.sleep(_POLL_S)
            listed = await operator.call("table", "ListServers", pb.ListServersRequest())
            if not listed.HasField("closure"):
                raise CommandError("Somebody has opened the hall again.")
            tables = sum(server.tables for server in listed.servers)
            is_whole = all(x.answered for x in listed.servers) and not partitions_to_move(listed)
            empty_looks = empty_looks + 1 if is_whole and not tables else 0
            if not empty_looks and time.monotonic() >= give_up_at:
                count = f"{tables:,}" if is_whole else "unknown, since a server is away"
                raise CommandError(f"The hall is closed. Tables still in play: {count}.")
        return str(closure.message)


@click.command()
@data_option
@json_option
def open(data: Path | None, as_json: bool) -> None:  # noqa: A001 - It names the command.
    """Take new tables again, after `close`."""
    call_once(data, "table", "OpenHall", pb.OpenHallRequest())
    show({"closed": False} if as_json else None, "The hall is open.")
