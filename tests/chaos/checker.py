"""Holds a table's history against the promises."""

from collections import Counter
from enum import StrEnum
from typing import NamedTuple

from cardhall.v1.scoring_pb2 import LedgerEntry
from cardhall_domain.games import installed_games
from cardhall_domain.table import Ending, Phase
from cardhall_domain.table import events as e
from cardhall_rpc.tables import EncodedView
from cardhall_scoring.fold.effects import effect_of
from cardhall_wire import BadRecord, Replayer, encode_views, parse_record

_NATURAL_ENDINGS = (Ending.COMPLETED, Ending.NOBODY_TO_PLAY)


class Broken(StrEnum):
    LOST = "Acknowledged moves lost"
    TWICE = "Moves applied twice, or never sent"
    FORK = "Forks"
    STALLED = "Tables stalled"
    TIMED_OUT = "Players timed out"
    VOID = "Rounds void, or tables cut short"
    SCORED_TWICE = "Rounds or matches scored twice"
    UNSCORED = "Rounds missing from the results, or wrong"
    STAKES = "Stakes not taken once and paid once"
    FEED = "Events in the feed missing, repeated or not as stored"
    AUDIT = "Faults that `audit` names"


class Breach(NamedTuple):
    kind: Broken
    table_id: str
    detail: str


def breaches(histories, keyring, *, scored=True):
    """Everything that is wrong with these tables, which should all have been played out."""
    return [
        Breach(kind, table_id, detail)
        for table_id, history in histories.items()
        for kind, detail in _check(history, keyring, scored)
    ]


def audit_breaches(report):
    """What is wrong with the audit of a hall whose tables have all ended."""
    lists = ("problems", "frozen_table_ids", "stuck_hold_ids", "overdrawn_player_ids")
    found = [f"{name}: {each}" for name in lists for each in report[name]]
    found += [f"{name}: {report[name]}" for name in ("open_holds", "chips_held") if report[name]]
    return [Breach(Broken.AUDIT, "", detail) for detail in found]


def events_of(records, keyring):
    replayer = Replayer(installed_games(), keyring)
    return [event for data in records for step in replayer.feed(data) for event in step.events]


def _check(history, keyring, scored):
    # A replay skips a repeated number without looking at it, so this reads the raw entries.
    first_with = {}
    for data in history.records:
        number = parse_record(data).number
        if first_with.setdefault(number, data) != data:
            yield Broken.FORK, f"two different records are number {number}"

    replayer, steps = Replayer(installed_games(), keyring), []
    try:
        for data in history.records:
            steps += replayer.feed(data)
    except BadRecord as error:
        yield Broken.FORK, f"the log does not replay: {error}"
    events = [event for step in steps for event in step.events]

    yield from _check_views(history.views, steps)
    yield from _check_moves(history.moves, events)
    yield from _check_course(steps)
    if scored and steps:
        yield from _check_result(history, events, steps[-1].snapshot.table)
        if history.stake:
            yield from _check_stakes(history, steps)


def _check_views(told, steps):
    replayed = set()
    for step in steps:
        views = encode_views(step.snapshot)
        number = step.snapshot.head.number
        replayed.update(
            (number, hash(EncodedView(views.table, you))) for you in (b"", *views.seats)
        )
    for version in sorted({version for version, _ in told - replayed}):
        yield Broken.FORK, f"a client saw a version {version} that the log does not give"


def _check_moves(sent, events):
    acts = [event for event in events if isinstance(event, e.Acted)]
    logged = Counter((act.seat, act.turn, _in_any_order(act.move)) for act in acts)
    for seat, turn, move, acknowledged in sent:
        if acknowledged and not logged[seat, turn, _in_any_order(move)]:
            yield Broken.LOST, f"seat {seat}'s move for turn {turn} is not in the log"
    # A client sends one move a turn, so a retry that took the next turn too is left over here.
    for seat, turn, _ in logged - Counter((s.seat, s.turn, _in_any_order(s.move)) for s in sent):
        yield Broken.TWICE, f"the log has a move too many, for seat {seat}'s turn {turn}"


def _in_any_order(move):
    return move._replace(cards=tuple(sorted(card.code for card in move.cards)))


def _check_course(steps):
    events = [event for step in steps for event in step.events]
    # A bot that has won every chip leaves, since no rivals will come.
    last = steps[-1].before if steps else None
    was_won = last and last.round_number and last.phase is Phase.WAITING
    natural = (*_NATURAL_ENDINGS, Ending.ABANDONED) if was_won else _NATURAL_ENDINGS
    for event in events:
        if isinstance(event, e.TimedOut):
            yield Broken.TIMED_OUT, f"seat {event.seat} lost turn {event.turn}"
        elif isinstance(event, e.RoundVoided):
            yield Broken.VOID, f"round {event.round} is void"
        elif isinstance(event, e.Ended) and event.why not in natural:
            yield Broken.VOID, f"it ended as {event.why}"
    if not any(isinstance(event, e.Ended) for event in events):
        yield Broken.STALLED, "it never ended"


def _check_stakes(history, steps):
    effects = list(filter(None, map(effect_of, steps)))
    owners = {stake.hold_id: stake.player_id for each in effects for stake in each.stakes}
    owed = {owners[paid.hold_id]: paid.amount for each in effects for paid in each.payments}
    if sum(history.balances.values()) != history.stake * len(history.players):
        yield Broken.STAKES, "its players have more or fewer chips than they brought"
    for player in history.players:
        due, entries = owed.get(player), history.ledgers[player]
        moved = sorted(each.amount for each in entries if each.kind != LedgerEntry.KIND_GRANT)
        # Winning nothing leaves no entry.
        if moved != [-history.stake, *filter(None, [due])] or history.balances[player] != due:
            has = history.balances[player]
            yield Broken.STAKES, f"{player} is due {due}, and has {has} after {moved}"


def _check_result(history, events, table):
    if history.result is None:
        yield Broken.UNSCORED, "scoring has no result"
        return
    result, rounds = history.result.result, history.result.rounds
    logged = {x.round: (x.points, x.chips) for x in events if isinstance(x, e.RoundScored)}
    stored = {each.round: each for each in rounds if not each.void}
    if len(rounds) > len({each.round for each in rounds}) or result.round_count > len(rounds):
        yield Broken.SCORED_TWICE, f"{result.round_count} rounds counted, {len(rounds)} listed"
    if any(matches > 1 for matches in history.rated_matches.values()):
        yield Broken.SCORED_TWICE, "a player of this one match was rated for more"
    for number in sorted(logged.keys() ^ stored.keys()):
        yield Broken.UNSCORED, f"round {number} is in only one of the log and the results"
    for number in sorted(logged.keys() & stored.keys()):
        (points, chips), kept = logged[number], stored[number]
        if tuple(kept.points) != points or (any(chips) and tuple(kept.chips) != chips):
            yield Broken.UNSCORED, f"round {number} has another score than the log's"
    if not table.terms.game.cash and list(result.totals) != [seat.score for seat in table.seats]:
        yield Broken.UNSCORED, "the totals are not the table's"
    if result.frozen or not result.HasField("ending"):
        yield Broken.UNSCORED, f"the result is not final: {result.frozen_reason or 'no ending'}"
