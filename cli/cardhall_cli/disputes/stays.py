"""A player's stays at tables: asking for a range of them, and telling each in words."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta, tzinfo

import click

from cardhall.v1.scoring_pb2 import Outcome, ScoredRound, Sitting
from cardhall_cli.disputes.times import clock_of, day_of, local, read_span
from cardhall_tooling.errors import CommandError

AROUND = timedelta(hours=1)

_FROZEN = "Its result is frozen for an operator."
_RANGE_OPTIONS = {
    ("--around",): "Within an hour of this, such as 'yesterday 9pm'.",
    ("--from", "since"): "From this time, or the start of this day.",
    ("--to", "until"): "To this time, or the end of this day.",
}


def range_options(command: Callable[..., None]) -> Callable[..., None]:
    for names, meaning in reversed(_RANGE_OPTIONS.items()):
        command = click.option(*names, metavar="TIME", help=meaning)(command)
    return command


def read_range(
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
        since, until = (when(each, now.tzinfo) for each in (start, end))
        raise CommandError(f"--from ({since}) is after --to ({until}).")
    return start, end


def range_in_words(start: datetime | None, end: datetime | None, zone: tzinfo) -> str:
    edges = (f" {word} {when(at, zone)}" for word, at in (("from", start), ("to", end)) if at)
    return f"{''.join(edges)} ({zone})"


def when(moment: datetime, zone: tzinfo | None) -> str:
    moment = moment.astimezone(zone)
    return f"{day_of(moment)} {clock_of(moment, '%H:%M')}"


def heading(sitting: Sitting, zone: tzinfo) -> str:
    result, sat_at = sitting.result, when(local(sitting.sat_at, zone), zone)
    return f"{result.table_id}  {result.terms.game}, seat {sitting.seat + 1}, {sat_at}"


def company(sitting: Sitting) -> Iterator[str]:
    if sitting.rivals:
        yield f"With {', '.join(each.display_name or each.player_id for each in sitting.rivals)}."


def rounds(sitting: Sitting, zone: tzinfo) -> Iterator[str]:
    day = local(sitting.sat_at, zone).date()
    for each in sitting.rounds:
        start, end = local(each.started_at, zone), local(each.ended_at, zone)
        if start.date() != day:
            day = start.date()
            yield day_of(start)
        change = _change(each, sitting)
        yield f"round {each.round:<3} {clock_of(start, '%T')} to {clock_of(end, '%T')}  {change}"
    if sitting.more_rounds:
        yield "There are more rounds. Narrow the range to see them."


def summary(sitting: Sitting, zone: tzinfo) -> Iterator[str]:
    result, outcome = sitting.result, sitting.outcome
    yield _ending(sitting, zone)
    if result.frozen and outcome.kind != Outcome.KIND_FROZEN:
        yield _FROZEN
    if result.pruned:
        yield "Its records were deleted for their age, so it has no replay, timeouts or drops."
    if outcome.rounds:
        total = f"Chips {outcome.chips:+,}" if result.terms.cash else f"Score {outcome.score}"
        yield f"{total} in {outcome.rounds} round{'s' * (outcome.rounds > 1)}."
    if sitting.HasField("payout"):
        stake, paid = sitting.payout.stake, sitting.payout.paid
        added = paid - stake - outcome.chips
        top_ups = f", added {added:,}" if added else ""
        yield f"Staked {stake:,}{top_ups}, and was paid {paid:,}."
    elif outcome.stake:
        yield f"Staked {outcome.stake:,}."


def _ending(sitting: Sitting, zone: tzinfo) -> str:
    outcome, ending = sitting.outcome, sitting.result.ending
    match outcome.kind:
        case Outcome.KIND_FROZEN:
            return _FROZEN
        case Outcome.KIND_SEATED:
            return "Still seated. A round is listed once it is over."
        case Outcome.KIND_LEFT:
            return f"Left {when(local(sitting.left_at, zone), zone)}."
        case Outcome.KIND_LEFT_BEFORE_PLAY:
            return f"Left {when(local(sitting.left_at, zone), zone)}, before playing."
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
