"""The `cardhall admin` commands for live tables and their servers."""

import asyncio
import time
from datetime import UTC
from pathlib import Path

import click
from google.protobuf.json_format import MessageToDict

from cardhall.v1 import table_admin_pb2 as pb
from cardhall.v1 import view_pb2
from cardhall.v1.table_pb2 import GetViewRequest
from cardhall_cli.operating import call_once, operating, partitions_to_move, show, tidy
from cardhall_cli.options import data_option, json_option
from cardhall_cli.terminal.drawing import columns
from cardhall_log import BadTableId, parse_table_id
from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.tokens import require_player_id
from cardhall_tooling import loop
from cardhall_tooling.errors import CommandError

_POLL_S = 0.25


def _table_id(_context: click.Context, _parameter: click.Parameter, text: str) -> str:
    try:
        return parse_table_id(text).text
    except BadTableId as error:
        raise click.BadParameter(str(error)) from None


_table_argument = click.argument("table_id", metavar="TABLE", callback=_table_id)


@click.command()
@_table_argument
@data_option
@json_option
def table(table_id: str, data: Path | None, as_json: bool) -> None:
    """Show a TABLE's public state. It never holds a hidden card."""
    _show(
        call_once(data, "table", "GetView", GetViewRequest(table_id=table_id)).view.table, as_json
    )


@click.command()
@_table_argument
@data_option
@json_option
def end(table_id: str, data: Path | None, as_json: bool) -> None:
    """End a TABLE. An open round is void, and it is paid by its last scored one."""
    _show(
        call_once(data, "table", "EndTable", pb.EndTableRequest(table_id=table_id)).table, as_json
    )


@click.command()
@_table_argument
@click.argument("player")
@data_option
@json_option
def remove(table_id: str, player: str, data: Path | None, as_json: bool) -> None:
    """Count PLAYER out of a TABLE for good, as if they had forfeited."""
    request = pb.RemovePlayerRequest(table_id=table_id, player_id=require_player_id(tidy(player)))
    try:
        _show(call_once(data, "table", "RemovePlayer", request).table, as_json)
    except HallError as error:
        if error.reason != "NOT_SEATED":
            raise
        raise CommandError(f"{request.player_id} has no seat at that table.") from None


@click.command()
@click.argument("server")
@click.option("--undo", is_flag=True, help="Have it take its share of the tables again.")
@click.option(
    "--wait",
    "wait_s",
    type=click.IntRange(0, 3_600),
    default=300,
    show_default=True,
    metavar="SECONDS",
    help="How long to wait for the tables to move.",
)
@data_option
@json_option
def drain(server: str, undo: bool, wait_s: int, data: Path | None, as_json: bool) -> None:
    """Move every table off a table SERVER, named by its address in `status`.

    It goes on relaying calls, and stays drained until it restarts.
    """
    request = pb.DrainServerRequest(address=tidy(server), undo=undo)
    loop.run(_drain(data, request, wait_s))
    sentence = f"{request.address} {'takes tables again' if undo else 'is drained'}."
    show({"address": request.address, "drained": not undo} if as_json else None, sentence)


async def _drain(data: Path | None, request: pb.DrainServerRequest, wait_s: int) -> None:
    async with operating(data, "table") as operator:
        await operator.call("table", "DrainServer", request)
        give_up_at = time.monotonic() + wait_s
        while not request.undo:
            listed = await operator.call("table", "ListServers", pb.ListServersRequest())
            if not (moving := partitions_to_move(listed, leaving=request.address)):
                return
            if time.monotonic() >= give_up_at:
                raise CommandError(f"The drain goes on: {moving} partitions have yet to move.")
            await asyncio.sleep(_POLL_S)


def _show(view: view_pb2.TableView, as_json: bool) -> None:
    terms = view.terms
    phase = view_pb2.Phase.Name(view.phase).removeprefix("PHASE_").lower()
    kinds = [kind for kind in ("private", "practice", "cash", "test") if getattr(terms, kind)]
    about = [f"{terms.game} (rules {terms.rules_version})", *kinds, f"stake {terms.stake:,}"]
    heading = ["Seat", "Player", "Stack" if terms.cash else "Score", "State"]
    seats = [
        [
            str(n),
            seat.player_id or "-",
            f"{seat.stack if terms.cash else seat.score:,}",
            _state(seat),
        ]
        for n, seat in enumerate(view.seats)
    ]
    show(
        MessageToDict(view, preserving_proto_field_name=True) if as_json else None,
        f"Table {view.table_id}: {', '.join(about)}.",
        f"Round {view.round}, {phase}, at record {view.version}. {view.ending.message}".rstrip(),
        *columns([heading, *seats]),
    )


def _state(seat: view_pb2.Seat) -> str:
    words = ["bot"] if seat.bot else [] if seat.player_id else ["free"]
    if seat.absence:
        words.append(view_pb2.Absence.Name(seat.absence).removeprefix("ABSENCE_").lower())
    if seat.dropped:
        words.append("dropped")
    if seat.to_act:
        until = f" by {seat.deadline.ToDatetime(UTC):%H:%M:%S} UTC"
        words.append("to act" + until * seat.HasField("deadline"))
    return ", ".join(words)
