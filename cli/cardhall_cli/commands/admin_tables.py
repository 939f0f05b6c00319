"""The `cardhall admin` commands for live tables and their servers."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import UTC
from functools import partial
from pathlib import Path
from typing import Any

import click
from google.protobuf.json_format import MessageToDict

from cardhall.v1 import table_admin_pb2 as pb
from cardhall.v1 import view_pb2
from cardhall.v1.table_pb2 import GetViewRequest
from cardhall_cli.disputes.people import Person, names_of, whom
from cardhall_cli.operating import Operator, operating, partitions_to_move, show, tidy
from cardhall_cli.options import data_option, json_option
from cardhall_cli.terminal.drawing import columns
from cardhall_log import BadTableId, parse_table_id
from cardhall_rpc.errors import HallError
from cardhall_tooling import loop
from cardhall_tooling.errors import CommandError, printable

_POLL_S = 0.25
_NAMES_WAIT_S = 2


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
    loop.run(_call_and_show(data, as_json, partial(_view, table_id=table_id)))


@click.command()
@_table_argument
@data_option
@json_option
def end(table_id: str, data: Path | None, as_json: bool) -> None:
    """End a TABLE. An open round is void, and it is paid by its last scored one."""

    async def end_it(operator: Operator) -> Any:
        return (
            await operator.call("table", "EndTable", pb.EndTableRequest(table_id=table_id))
        ).table

    loop.run(_call_and_show(data, as_json, end_it))


@click.command()
@_table_argument
@click.argument("player")
@data_option
@json_option
def remove(table_id: str, player: str, data: Path | None, as_json: bool) -> None:
    """Count PLAYER out of a TABLE for good, as if they had forfeited."""
    loop.run(_call_and_show(data, as_json, partial(_remove, table_id=table_id, typed=player)))


async def _view(operator: Operator, table_id: str) -> Any:
    return (await operator.call("table", "GetView", GetViewRequest(table_id=table_id))).view.table


async def _remove(operator: Operator, table_id: str, typed: str) -> Any:
    async def seated() -> list[str]:
        return [
            seat.player_id for seat in (await _view(operator, table_id)).seats if seat.player_id
        ]

    person = Person(tidy(typed))
    if person.id not in await seated():  # An id needs no scoring, which may be down.
        person = await whom(operator, typed, may_be_new=True, among=seated)
    request = pb.RemovePlayerRequest(table_id=table_id, player_id=person.id)
    try:
        return (await operator.call("table", "RemovePlayer", request)).table
    except HallError as error:
        if error.reason != "NOT_SEATED":
            raise
        raise CommandError(printable(f"{person} has no seat at that table.")) from None


async def _call_and_show(
    data: Path | None, as_json: bool, call: Callable[[Operator], Awaitable[view_pb2.TableView]]
) -> None:
    async with operating(data, "table", "scoring") as operator:
        view, names = await call(operator), {}
        with suppress(HallError, CommandError, TimeoutError):  # Without scoring, ids will do.
            async with asyncio.timeout(_NAMES_WAIT_S):
                names = await names_of(operator, (x.player_id for x in view.seats if not as_json))
    _show(view, names, as_json)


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


def _show(view: view_pb2.TableView, names: dict[str, str], as_json: bool) -> None:
    terms = view.terms
    phase = view_pb2.Phase.Name(view.phase).removeprefix("PHASE_").lower()
    kinds = [kind for kind in ("private", "practice", "cash", "test") if getattr(terms, kind)]
    about = [f"{terms.game} (rules {terms.rules_version})", *kinds, f"stake {terms.stake:,}"]
    heading = ["Seat", "Player", "Stack" if terms.cash else "Score", "State"]
    seats = [
        [
            str(n + 1),
            _who(seat.player_id, names),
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


def _who(player_id: str, names: dict[str, str]) -> str:
    name = names.get(player_id, player_id)
    return str(Person(player_id, name if name != player_id else "")) or "-"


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
