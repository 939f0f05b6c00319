"""`cardhall history`"""

import json
from collections.abc import Iterator
from datetime import datetime, timedelta, tzinfo
from pathlib import Path

import click

from cardhall.v1.scoring_pb2 import ListResultsRequest, Outcome, ScoredRound, Sitting
from cardhall_cli.disputes.people import Person, whom
from cardhall_cli.disputes.reviewer import as_dict, connect_as_reviewer
from cardhall_cli.disputes.times import clock_of, day_of, local, read_span, zone_option
from cardhall_cli.options import data_option, json_option
from cardhall_cli.terminal.console import Console
from cardhall_tooling import loop
from cardhall_tooling.errors import CommandError

AROUND = timedelta(hours=1)

_FROZEN = "Its result is frozen for an operator."


@click.command()
@click.argument("player")
@click.option("--around", metavar="TIME", help="Within an hour of this, such as 'yesterday 9pm'.")
@click.option("--from", "since", metavar="TIME", help="From this time, or the start of this day.")
@click.option("--to", "until", metavar="TIME", help="To this time, or the end of this day.")
@click.option(
    "--limit",
    type=click.IntRange(1, 10_000),
    default=50,
    show_default=True,
    help="The most tables to list.",
)
@click.option("--skip-unplayed", is_flag=True, help="Leave out tables where nothing counted.")
@click.option("--skip-solo", is_flag=True, help="Leave out tables with nobody else but bots.")
@zone_option
@data_option
@json_option
def history(
    player: str,
    around: str | None,
    since: str | None,
    until: str | None,
    limit: int,
    skip_unplayed: bool,
    skip_solo: bool,
    zone: tzinfo,
    data: Path | None,
    as_json: bool,
) -> None:
    """List the tables and rounds of PLAYER, a name or an id, the latest table first."""
    start, end = _range(around, since, until, datetime.now(zone))
    request = ListResultsRequest(page_size=50, skip_unplayed=skip_unplayed, skip_solo=skip_solo)
    if start:
        request.start_time.FromDatetime(start)
    if end:
        request.end_time.FromDatetime(end)
    person, sittings = loop.run(_sittings(player, request, limit + 1, data))
    sittings, has_more = sittings[:limit], len(sittings) > limit
    if as_json:
        listed = list(map(as_dict, sittings))
        click.echo(json.dumps({"player_id": person.id, "sittings": listed, "more": has_more}))
        return
    console = Console()
    edges = (f" {word} {_when(at, zone)}" for word, at in (("from", start), ("to", end)) if at)
    console.say(f"{'Tables' if sittings else 'No tables'} of {person}{''.join(edges)} ({zone})")
    for sitting in sittings:
        console.say()
        console.say(_heading(sitting, zone), bold=True)
        for line in _details(sitting, zone):
            console.say(f"  {line}")
    if has_more:
        console.say()
        console.say("There are older tables. Narrow the range, or raise --limit.")


def _range(
    around: str | None, since: str | None, until: str | None, now: datetime
) -> tuple[datetime | None, datetime | None]:
    if around is not None:
        if since is not None or until is not None:
            raise click.UsageError("Give either --around, or --from and --to.")
        span = read_span(around, now)
        return span.start - AROUND, span.end + AROUND
    start = None if since is None else read_span(since, now).start
    end = None if until is None else read_span(until, now).end
    if start and end and start > end:
        since, until = (_when(each, now.tzinfo) for each in (start, end))
        raise CommandError(f"--from ({since}) is after --to ({until}).")
    return start, end


async def _sittings(
    player: str, request: ListResultsRequest, most: int, data: Path | None
) -> tuple[Person, list[Sitting]]:
    found: list[Sitting] = []
    async with connect_as_reviewer(data) as reviewer:
        person = await whom(reviewer, player)
        request.player_id = person.id
        while True:
            page = await reviewer.ask(reviewer.scoring.ListResults, request)
            found += page.sittings
            if len(found) >= most or not page.next_page_token:
                return person, found
            request.page_token = page.next_page_token


def _when(moment: datetime, zone: tzinfo | None) -> str:
    moment = moment.astimezone(zone)
    return f"{day_of(moment)} {clock_of(moment, '%H:%M')}"


def _heading(sitting: Sitting, zone: tzinfo) -> str:
    result, sat_at = sitting.result, _when(local(sitting.sat_at, zone), zone)
    return f"{result.table_id}  {result.terms.game}, seat {sitting.seat + 1}, {sat_at}"


def _details(sitting: Sitting, zone: tzinfo) -> Iterator[str]:
    result, day = sitting.result, local(sitting.sat_at, zone).date()
    if sitting.rivals:
        yield f"With {', '.join(each.display_name or each.player_id for each in sitting.rivals)}."
    for each in sitting.rounds:
        start, end = local(each.started_at, zone), local(each.ended_at, zone)
        if start.date() != day:
            day = start.date()
            yield day_of(start)
        change = _change(each, sitting)
        yield f"round {each.round:<3} {clock_of(start, '%T')} to {clock_of(end, '%T')}  {change}"
    if sitting.more_rounds:
        yield "There are more rounds. Narrow the range to see them."
    outcome = sitting.outcome
    yield _ending(sitting, zone)
    if result.frozen and outcome.kind != Outcome.KIND_FROZEN:
        yield _FROZEN
    if outcome.rounds:
        total = f"Chips {outcome.chips:+}" if result.terms.cash else f"Score {outcome.score}"
        yield f"{total} in {outcome.rounds} round{'s' * (outcome.rounds > 1)}."
    if sitting.HasField("payout"):
        stake, paid = sitting.payout.stake, sitting.payout.paid
        added = paid - stake - outcome.chips
        top_ups = f", added {added}" if added else ""
        yield f"Staked {stake}{top_ups}, and was paid {paid}."
    elif outcome.stake:
        yield f"Staked {outcome.stake}."


def _ending(sitting: Sitting, zone: tzinfo) -> str:
    outcome, ending = sitting.outcome, sitting.result.ending
    match outcome.kind:
        case Outcome.KIND_FROZEN:
            return _FROZEN
        case Outcome.KIND_SEATED:
            return "Still seated. A round is listed once it is over."
        case Outcome.KIND_LEFT:
            return f"Left {_when(local(sitting.left_at, zone), zone)}."
        case Outcome.KIND_LEFT_BEFORE_PLAY:
            return f"Left {_when(local(sitting.left_at, zone), zone)}, before playing."
        case Outcome.KIND_NOT_PLAYED:
            return f"Nothing was played. {ending.message}"
    place = f" Place {outcome.place} of {len(ending.standings)}." if outcome.place else ""
    return ending.message + place


def _change(scored: ScoredRound, sitting: Sitting) -> str:
    seat = sitting.seat
    if scored.void:
        return "void"
    if not scored.player_ids[seat]:
        return "not dealt in"
    if sitting.result.terms.cash:
        return f"chips {scored.chips[seat]:+}"
    return f"points {scored.points[seat]:+}"
