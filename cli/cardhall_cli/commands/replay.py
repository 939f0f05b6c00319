"""`cardhall replay`"""

import json
from datetime import tzinfo
from pathlib import Path

import click

from cardhall.v1 import replay_pb2 as pb
from cardhall.v1.view_pb2 import Phase, TableTerms, View
from cardhall_cli.disputes.comparing import Replayed, differences, histories
from cardhall_cli.disputes.reviewer import as_dict, connect_as_reviewer
from cardhall_cli.disputes.timeline import TimelineFormatter, name_of
from cardhall_cli.disputes.times import local, zone_option
from cardhall_cli.options import data_option, json_option
from cardhall_cli.terminal import drawing
from cardhall_cli.terminal.console import Console
from cardhall_client.view import History
from cardhall_client.view import View as ReadView
from cardhall_domain.rules import Move
from cardhall_tooling import loop
from cardhall_tooling.errors import CommandError, printable

_MAX_NUMBER = 2**32 - 1


@click.command()
@click.argument("table")
@click.option(
    "--round",
    type=click.IntRange(0, _MAX_NUMBER),
    metavar="N",
    help="Only this round. 0 is all before the first deal.",
)
@click.option(
    "--at",
    "version",
    type=click.IntRange(1, _MAX_NUMBER),
    metavar="VERSION",
    help="Show the view that was sent at this version, the timeline's first column.",
)
@click.option(
    "--as",
    "reader",
    metavar="SEAT",
    help="Show only what this seat saw: its number, from 0, or its player's id.",
)
@zone_option
@data_option
@json_option
def replay(
    table: str,
    round: int | None,
    version: int | None,
    reader: str | None,
    zone: tzinfo,
    data: Path | None,
    as_json: bool,
) -> None:
    """Rebuild TABLE move by move, and fail if that differs from its stored result."""
    table, viewpoint = printable(table).strip().lower(), _viewpoint(reader)
    if version is None:
        request = pb.GetHistoryRequest(table_id=table, round=round, viewpoint=viewpoint)
        loop.run(_tell(request, zone, data, as_json=as_json))
        return
    at = pb.GetViewAtRequest(table_id=table, version=version, viewpoint=viewpoint)
    view = loop.run(_view_at(at, data))
    if round not in (None, view.table.round):
        raise CommandError(f"Version {version} is in round {view.table.round}, not {round}.")
    if as_json:
        click.echo(json.dumps(as_dict(view)))
    else:
        _draw(view, zone)


def _viewpoint(reader: str | None) -> pb.Viewpoint:
    if reader is None:
        return pb.Viewpoint()
    reader = printable(reader).strip()
    if not reader:
        raise CommandError("--as takes a seat's number or a player's id.")
    if reader.isdecimal() and len(reader) <= 2:
        return pb.Viewpoint(seat=int(reader))
    return pb.Viewpoint(player_id=reader)


async def _tell(
    request: pb.GetHistoryRequest, zone: tzinfo, data: Path | None, *, as_json: bool
) -> None:
    console, formatter, replayed = Console(quiet=as_json), TimelineFormatter(zone), Replayed()
    rounds, is_first = [], True
    async with connect_as_reviewer(data) as reviewer:
        async for history in histories(reviewer, request):
            if is_first:
                console.say(f"Table {request.table_id}: {_terms(history.terms)}", bold=True)
                console.say(f"Each line has its version, and the server's time in {zone}.")
                is_first = False
            console.say()
            console.say(f"Round {history.round}" if history.round else "Seating", bold=True)
            for line in formatter.lines(history):
                console.say(line)
            replayed.note(history)
            if as_json:
                rounds.append(as_dict(history))
        found = await differences(reviewer, request.table_id, replayed)
    if as_json:
        told = {"table_id": request.table_id, "rounds": rounds, "differences": found}
        click.echo(json.dumps(told | {"replay_matches": not found}))
    if found:
        lines = "The replay differs from the stored result.", *found
        raise CommandError(printable("\n".join(lines)))
    console.say()
    if replayed.rounds or replayed.ending:
        console.say("The replay matches the stored result.")
    else:
        console.say("No round ends here, so there is no result to compare.")


def _terms(terms: TableTerms) -> str:
    words = [terms.game, f"{terms.turn_timeout.ToMilliseconds() / 1000:g} s a turn"]
    if terms.stake:
        words.append(f"stake {terms.stake}")
    if terms.test:
        words.append("a test table")
    return ", ".join(words)


async def _view_at(request: pb.GetViewAtRequest, data: Path | None) -> View:
    async with connect_as_reviewer(data) as reviewer:
        return (await reviewer.ask(reviewer.replay.GetViewAt, request)).view


def _draw(sent: View, zone: tzinfo) -> None:
    async def too_late(turn: int, move: Move) -> bool:
        return False

    console, table = Console(), sent.table
    view = ReadView(table, sent.you, 0, History(table.round), too_late)
    names = [name_of(seat.player_id, number) for number, seat in enumerate(table.seats)]
    whose = "a spectator" if view.seat is None else f"{names[view.seat]} in seat {view.seat}"
    phase = Phase.Name(table.phase).removeprefix("PHASE_").lower()
    console.say(f"Version {table.version}, round {table.round}, {phase}, for {whose}", bold=True)
    for line in drawing.board(view, names):
        console.say(line)
    for name, seat in zip(names, table.seats, strict=True):
        if seat.to_act:
            by = f" by {local(seat.deadline, zone):%H:%M:%S}" if seat.HasField("deadline") else ""
            console.say(f"To act: {name}{by}")
    for offer in drawing.offers(view.choices):
        console.say(f"Offered: {offer}")
    if table.ending.message:
        console.say(table.ending.message)
