"""`cardhall replay`"""

import json
import re
from datetime import tzinfo
from pathlib import Path

import click

from cardhall.v1 import replay_pb2 as pb
from cardhall.v1.view_pb2 import Phase, TableTerms, View
from cardhall_cli.disputes.comparing import Replayed, differences, histories
from cardhall_cli.disputes.people import names_of, whom_at
from cardhall_cli.disputes.reviewer import ReviewerClient, as_dict, connect_as_reviewer
from cardhall_cli.disputes.timeline import TimelineFormatter, name_of, players_in
from cardhall_cli.disputes.times import local, zone_option
from cardhall_cli.options import data_option, json_option
from cardhall_cli.terminal import drawing
from cardhall_cli.terminal.console import Console
from cardhall_client.view import History
from cardhall_client.view import View as ReadView
from cardhall_domain.rules import Move
from cardhall_rpc.errors import HallError
from cardhall_tooling import loop
from cardhall_tooling.errors import CommandError, printable

_MAX_NUMBER = 2**32 - 1
_SEAT = re.compile(r"(?P<word>seat[ :-]?)?(?P<number>[0-9]{1,2})", re.IGNORECASE)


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
    metavar="PLAYER",
    help="Show only what this player saw: a name, an id, or 'seat 1' for the first seat.",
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
    table = printable(table).strip().lower()
    try:
        if version is None:
            request = pb.GetHistoryRequest(table_id=table, round=round)
            loop.run(_tell(request, reader, zone, data, as_json=as_json))
            return
        at = pb.GetViewAtRequest(table_id=table, version=version)
        view, called = loop.run(_view_at(at, reader, data))
    except HallError as error:
        if error.reason != "BAD_SEATS":
            raise
        # The hall's own sentence counts from 0.
        raise CommandError(printable(f"That table has no {reader}.")) from None
    if round not in (None, view.table.round):
        raise CommandError(f"Version {version} is in round {view.table.round}, not {round}.")
    if as_json:
        click.echo(json.dumps(as_dict(view)))
    else:
        _draw(view, called, zone)


async def _viewpoint(reviewer: ReviewerClient, table_id: str, reader: str | None) -> pb.Viewpoint:
    if reader is None:
        return pb.Viewpoint()
    if not (seat := _SEAT.fullmatch(reader.strip())):
        return pb.Viewpoint(player_id=(await whom_at(reviewer, table_id, reader)).id)
    # The API counts seats from 0 and people count them from 1, so a number alone could be either.
    if not (seat["word"] and int(seat["number"])):
        raise click.UsageError(
            "--as takes a player's name or id, or a seat as the timeline shows it: "
            "'seat 1' is the first."
        )
    return pb.Viewpoint(seat=int(seat["number"]) - 1)


async def _tell(
    request: pb.GetHistoryRequest,
    reader: str | None,
    zone: tzinfo,
    data: Path | None,
    *,
    as_json: bool,
) -> None:
    console, formatter, replayed = Console(quiet=as_json), TimelineFormatter(zone), Replayed()
    rounds, is_first = [], True
    async with connect_as_reviewer(data) as reviewer:
        request.viewpoint.CopyFrom(await _viewpoint(reviewer, request.table_id, reader))
        async for history in histories(reviewer, request):
            unnamed = set(players_in(history)) - formatter.called.keys()
            formatter.called |= await names_of(reviewer, unnamed)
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
        click.echo(json.dumps(told | {"names": formatter.called, "replay_matches": not found}))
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


async def _view_at(
    request: pb.GetViewAtRequest, reader: str | None, data: Path | None
) -> tuple[View, dict[str, str]]:
    async with connect_as_reviewer(data) as reviewer:
        request.viewpoint.CopyFrom(await _viewpoint(reviewer, request.table_id, reader))
        view = (await reviewer.ask(reviewer.replay.GetViewAt, request)).view
        return view, await names_of(reviewer, (seat.player_id for seat in view.table.seats))


def _draw(sent: View, called: dict[str, str], zone: tzinfo) -> None:
    async def too_late(turn: int, move: Move, offer: int) -> bool:
        return False

    console, table = Console(), sent.table
    view = ReadView(table, sent.you, 0, History(table.round), too_late)
    names = [name_of(seat.player_id, number, called) for number, seat in enumerate(table.seats)]
    whose = "a spectator" if view.seat is None else f"{names[view.seat]} in seat {view.seat + 1}"
    phase = Phase.Name(table.phase).removeprefix("PHASE_").lower()
    console.say(f"Version {table.version}, round {table.round}, {phase}, for {whose}", bold=True)
    for line in drawing.board(view, names):
        console.say(line)
    for name, seat in zip(names, table.seats, strict=True):
        if seat.to_act:
            by = f" by {local(seat.deadline, zone):%H:%M:%S}" if seat.HasField("deadline") else ""
            console.say(f"To act: {name}{by}")
    for offer in drawing.offers(view.choices + view.offers, names):
        console.say(f"Offered: {offer}")
    if table.ending.message:
        console.say(table.ending.message)
