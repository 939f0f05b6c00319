"""`cardhall history`"""

import json
from datetime import datetime, tzinfo
from itertools import chain
from pathlib import Path

import click

from cardhall.v1.scoring_pb2 import ListResultsRequest, Sitting
from cardhall_cli.disputes import stays
from cardhall_cli.disputes.people import Person, whom
from cardhall_cli.disputes.reviewer import as_dict, connect_as_reviewer
from cardhall_cli.disputes.times import zone_option
from cardhall_cli.options import data_option, json_option
from cardhall_cli.terminal.console import Console
from cardhall_tooling import loop


@click.command()
@click.argument("player")
@stays.range_options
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
    start, end = stays.read_range(around, since, until, datetime.now(zone))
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
    span = stays.range_in_words(start, end, zone)
    console.say(f"{'Tables' if sittings else 'No tables'} of {person}{span}")
    for sitting in sittings:
        console.say()
        console.say(stays.heading(sitting, zone), bold=True)
        for line in chain(
            stays.company(sitting), stays.rounds(sitting, zone), stays.summary(sitting, zone)
        ):
            console.say(f"  {line}")
    if has_more:
        console.say()
        console.say("There are older tables. Narrow the range, or raise --limit.")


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
