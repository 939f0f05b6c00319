"""`cardhall desk`"""

import shlex
from collections.abc import Iterable, Iterator
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any, NamedTuple

import click
from google.protobuf.timestamp_pb2 import Timestamp

from cardhall.v1 import desk_pb2 as pb
from cardhall.v1 import scoring_pb2 as scoring
from cardhall.v1.accounts_pb2 import Account, GetAccountRequest
from cardhall.v1.replay_pb2 import Moment
from cardhall_cli.disputes import stays
from cardhall_cli.disputes.ledger import ledger_lines
from cardhall_cli.disputes.people import ID_PREFIX, Person, whom
from cardhall_cli.disputes.reviewer import ReviewerClient, as_dict, connect_as_reviewer
from cardhall_cli.disputes.times import clock_of, day_of, local, zone_option
from cardhall_cli.operating import show, tidy
from cardhall_cli.options import data_option, json_option
from cardhall_cli.terminal.drawing import columns
from cardhall_log import BadTableId, parse_table_id
from cardhall_tooling import loop

_INCIDENTS = {
    Moment.KIND_TIMED_OUT: "timed out",
    Moment.KIND_DROPPED: "lost the connection",
    Moment.KIND_WENT_AWAY: "was marked away",
    Moment.KIND_RESUMED: "failover",
}
_FLAGS = {
    pb.Counterparty.FLAG_ONE_WAY: "one way beyond chance",
    pb.Counterparty.FLAG_SURRENDERS: "keeps giving up stakes",
    pb.Counterparty.FLAG_RING: "one of a ring",
}


class _Page(NamedTuple):
    """What the page of a player is made of."""

    account: Account
    tables: pb.ReviewSittingsResponse
    flows: pb.ListCounterpartiesResponse
    ledger: scoring.ListLedgerEntriesResponse
    staff: scoring.ListOperationsResponse


@click.command()
@click.argument("query")
@stays.range_options
@click.option(
    "--last",
    type=click.IntRange(1, 500),
    default=20,
    show_default=True,
    metavar="N",
    help="The most lines of each list.",
)
@zone_option
@data_option
@json_option
def desk(
    query: str,
    around: str | None,
    since: str | None,
    until: str | None,
    last: int,
    zone: tzinfo,
    data: Path | None,
    as_json: bool,
) -> None:
    """Show the player or the table that QUERY names: a name, an id or a table's id.

    A player's page has their tables, with timeouts, drops and failovers; whom their chips went to
    and came from; their ledger; and what staff did to them. A range narrows the first two.
    """
    start, end = stays.read_range(around, since, until, datetime.now(zone))

    async def look() -> None:
        async with connect_as_reviewer(data) as reviewer:
            if table_id := _table_id_in(query):
                await _show_table(reviewer, table_id, last, zone, as_json=as_json)
                return
            person = await whom(reviewer, query)
            page = await _read(reviewer, person.id, start, end, last)
        described = {name: as_dict(part) for name, part in page._asdict().items()}
        span, command = stays.range_in_words(start, end, zone), _replay_command(person, zone, data)
        show(
            described if as_json else None,
            *_section(str(person), _standing(page.account, zone)),
            *_section(f"Tables{span}", _tables(page.tables, zone, command)),
            *_section("Chips won and lost at those times", _flows(page.flows, last, zone)),
            *_section("Ledger", ledger_lines(page.ledger, zone)),
            *_section("What staff did", _operations(page.staff.operations, zone)),
            *_section("Their reasons", _memos(page.account.memos[:last], zone))[:-1],
        )

    loop.run(look())


def _table_id_in(query: str) -> str:
    try:
        return parse_table_id(tidy(query)).text
    except BadTableId:
        return ""


async def _read(
    reviewer: ReviewerClient,
    player_id: str,
    start: datetime | None,
    end: datetime | None,
    last: int,
) -> _Page:
    asked: dict[str, Any] = {"player_id": player_id, "start_time": start, "end_time": end}
    tables = pb.ReviewSittingsResponse()
    while wanted := last - len(tables.sittings):
        token = tables.next_page_token
        request = pb.ReviewSittingsRequest(**asked, page_size=wanted, page_token=token)
        tables.next_page_token = ""
        tables.MergeFrom(await reviewer.ask(reviewer.desk.ReviewSittings, request))
        if not tables.next_page_token:
            break
    ledger = scoring.ListLedgerEntriesRequest(player_id=player_id, page_size=last)
    staff = scoring.ListOperationsRequest(subject=player_id, page_size=last)
    return _Page(
        (await reviewer.ask_scoring("GetAccount", GetAccountRequest(player_id=player_id))).account,
        tables,
        await reviewer.ask(reviewer.desk.ListCounterparties, pb.ListCounterpartiesRequest(**asked)),
        await reviewer.ask_scoring("ListLedgerEntries", ledger),
        await reviewer.ask_scoring("ListOperations", staff),
    )


async def _show_table(
    reviewer: ReviewerClient, table_id: str, last: int, zone: tzinfo, *, as_json: bool
) -> None:
    found = await reviewer.ask_scoring("GetResult", scoring.GetResultRequest(table_id=table_id))
    asked = scoring.ListOperationsRequest(subject=table_id, page_size=last)
    staff, result = await reviewer.ask_scoring("ListOperations", asked), found.result
    about = f"Opened {_time(result.opened_at, zone)} ({zone}). Rounds: {result.round_count:,}."
    players = columns(
        [
            f"seat {each.seat + 1}",
            str(Person(each.player_id, each.display_name)),
            f"chips {each.chips:+,}" if each.HasField("chips") else f"score {each.score}",
        ]
        for each in found.outcomes
    )
    show(
        {"table": as_dict(found), "staff": as_dict(staff)} if as_json else None,
        *_section(f"{table_id}  {result.terms.game}", [about, result.ending.message or "Open."]),
        *_section("Players" + ", the first of more" * bool(found.next_page_token), players),
        *_section("What staff did", _operations(staff.operations, zone))[:-1],
    )


def _section(heading: str, lines: Iterable[str]) -> list[str]:
    return [heading, *(f"  {line}".rstrip() for line in [*lines] or ["None."]), ""]


def _standing(account: Account, zone: tzinfo) -> list[str]:
    times = {
        "banned_until": "Banned until",
        "tokens_revoked_at": "Tokens revoked",
        "erased_at": "Erased",
    }
    lines = [
        f"{words} {_time(getattr(account, name), zone)}."
        for name, words in times.items()
        if account.HasField(name)  # type: ignore[arg-type]
    ]
    lines += ["The name is locked."] * account.name_locked
    lines += [f"Linked to {account.linked_to}."] * bool(account.linked_to)
    lines += (f"Played as the guest {each}." for each in account.guest_ids)
    return lines or ["In good standing."]


def _replay_command(person: Person, zone: tzinfo, data: Path | None) -> str:
    options = ["--as", ID_PREFIX + person.id, "--tz", str(zone)]
    return shlex.join(options + ["--data", str(data)] * bool(data))


def _tables(found: pb.ReviewSittingsResponse, zone: tzinfo, options: str) -> Iterator[str]:
    for each in found.sittings:
        sitting = each.sitting
        lines = [*stays.company(sitting), *stays.summary(sitting, zone)]
        lines += columns(
            [
                f"! {clock_of(local(incident.at, zone), '%T')}",
                f"round {incident.round}, version {incident.version}",
                _INCIDENTS.get(incident.kind, "something went wrong"),
            ]
            for incident in each.incidents
        )
        if each.more_incidents or sitting.more_rounds:
            lines.append("Later rounds were not searched. Narrow the range.")
        if each.incidents:
            timeouts = (x for x in each.incidents if x.kind == Moment.KIND_TIMED_OUT)
            round = next(timeouts, each.incidents[0]).round
            lines.append(f"$ cardhall replay {sitting.result.table_id} --round {round} {options}")
        yield stays.heading(sitting, zone)
        yield from (f"  {line}" for line in (*lines, *_operations(each.operations, zone)))
    if found.next_page_token:
        yield "There are older tables. Narrow the range, or raise --last."


def _flows(found: pb.ListCounterpartiesResponse, last: int, zone: tzinfo) -> Iterator[str]:
    yield from columns(
        [
            str(Person(each.player_id, each.display_name)),
            f"{each.won - each.lost:+,}",
            f"in {each.transfers:,}" + f", {each.surrenders} given up" * bool(each.surrenders),
            f"most at {each.table_id} round {each.round}",
            f"FLAGGED: {', '.join(_FLAGS.get(x, 'other') for x in each.flags)}" * bool(each.flags),
        ]
        for each in found.counterparties[:last]
    )
    yield f"In all, won {found.won:,} and lost {found.lost:,}."
    if found.folds_pruned:
        yield "Some tables' records were deleted for their age, so folds there raise no flag."
    if found.HasField("complete_since"):
        yield f"Play before {_time(found.complete_since, zone)} is left out. See it with --to."


def _operations(done: Iterable[scoring.Operation], zone: tzinfo) -> list[str]:
    return columns([_time(x.at, zone), x.operator_id, x.action, x.subject, x.detail] for x in done)


def _memos(memos: Iterable[Account.Memo], zone: tzinfo) -> list[str]:
    return columns([_time(x.at, zone), x.operator_id, x.action, x.text] for x in memos)


def _time(stamp: Timestamp, zone: tzinfo) -> str:
    moment = local(stamp, zone)
    return f"{day_of(moment)} {clock_of(moment, '%T')}"
