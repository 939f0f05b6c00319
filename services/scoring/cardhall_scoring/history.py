"""Reading the tables that one player has sat at."""

from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

from sqlalchemy import or_, select, tuple_
from sqlalchemy.ext.asyncio import AsyncConnection

from cardhall.v1.scoring_pb2 import ListResultsResponse, Outcome, Rival, Sitting, TableResult
from cardhall.v1.view_pb2 import END_REASON_FORFEIT
from cardhall_runtime.auth.tokens import Caller
from cardhall_scoring.accounts.identities import ids_of
from cardhall_scoring.outcomes import outcome_of, still_has_seat
from cardhall_scoring.players import names_of
from cardhall_scoring.requests import Page, page_token
from cardhall_scoring.results import RESULT, STAYS, payout_in, read_rounds, result_in, round_in
from cardhall_scoring.schema import rounds, sittings, tables
from cardhall_scoring.tallies import Stored, Tally, tallies_of

MAX_ROUNDS_OF_A_SITTING = 200
MAX_RIVALS_SHOWN = 20
MAX_STAYS_LOOKED_AT = 250

# Only a table's last round can be void, so a stay's first says whether it had any that were scored.
_BEGAN_SCORED = select(~rounds.c.void).where(
    rounds.c.table_id == sittings.c.table_id,
    rounds.c.round == sittings.c.first_round,
    rounds.c.round <= sittings.c.last_round,
)
_STAYS_WITH_RESULTS = STAYS.join(tables, tables.c.table_id == sittings.c.table_id).add_columns(
    *RESULT, _BEGAN_SCORED.scalar_subquery().label("has_scored")
)


class Wanted(NamedTuple):
    player_id: str
    start: int
    end: int
    skip_unplayed: bool
    skip_solo: bool


async def results_of(
    connection: AsyncConnection, wanted: Wanted, caller: Caller, page: Page
) -> ListResultsResponse:
    most = MAX_STAYS_LOOKED_AT if wanted.skip_unplayed or wanted.skip_solo else page.size
    stays = await stays_of(connection, wanted, page, most + 1)
    response = ListResultsResponse()
    for looked_at, stay in enumerate(stays):
        if looked_at == most or len(response.sittings) == page.size:
            last = stays[looked_at - 1]
            response.next_page_token = page_token(last["sat_at"], last["table_id"], last["record"])
            break
        result = result_in(stay, caller)
        if wanted.skip_solo and _is_solo(stay, result):
            continue
        if not (wanted.skip_unplayed and _is_unplayed(stay, result)):
            response.sittings.append(await _sitting(connection, stay, result, wanted))
    await _add_names(connection, response.sittings)
    return response


async def stays_of(
    connection: AsyncConnection, wanted: Wanted, page: Page, limit: int
) -> list[Stored]:
    """Theirs and their guests', the latest to begin first, each with its table's result."""
    stays: list[Stored] = []
    for player_id in await ids_of(connection, wanted.player_id):
        stays += await _stays(connection, wanted._replace(player_id=player_id), page, limit)
    return sorted(stays, key=itemgetter("sat_at", "table_id", "record"), reverse=True)[:limit]


async def _stays(
    connection: AsyncConnection, wanted: Wanted, page: Page, limit: int
) -> list[Stored]:
    key = sittings.c.sat_at, sittings.c.table_id, sittings.c.record
    theirs = (
        _STAYS_WITH_RESULTS.where(sittings.c.player_id == wanted.player_id)
        .order_by(*(column.desc() for column in key))
        .limit(limit)
    )
    if page.after:
        theirs = theirs.where(tuple_(*key) < tuple(page.after))
        newest = min(wanted.end, page.after[0])
    else:
        newest = wanted.end
    # Of the stays that began earlier than this, only one that is still open can touch the range.
    oldest = wanted.start - await _longest_stay(connection, wanted.player_id)
    is_open = sittings.c.left_at.is_(None)
    recent = theirs.where(
        sittings.c.sat_at.between(oldest, newest), or_(is_open, sittings.c.left_at >= wanted.start)
    )
    stays: list[Stored] = list((await connection.execute(recent)).mappings())
    if len(stays) < limit:
        earlier = sittings.c.sat_at <= min(oldest - 1, newest)
        stays += (await connection.execute(theirs.where(is_open, earlier))).mappings()
    return stays


async def _longest_stay(connection: AsyncConnection, player_id: str) -> int:
    length = sittings.c.left_at - sittings.c.sat_at
    ended = select(length).where(sittings.c.player_id == player_id, length > 0)
    return await connection.scalar(ended.order_by(length.desc()).limit(1)) or 0


def _is_solo(stay: Stored, result: TableResult) -> bool:
    has_company = any(each not in ("", stay["player_id"]) for each in result.player_ids)
    return not has_company and (result.terms.practice or len(result.player_ids) == 1)


def _is_unplayed(stay: Stored, result: TableResult) -> bool:
    if stay["left_at"] is None or stay["has_scored"]:
        return False
    outcome = outcome_of(stay, result, Tally())
    was_decided = result.ending.reason == END_REASON_FORFEIT and still_has_seat(stay, result)
    return not (outcome.chips or was_decided)


async def _sitting(
    connection: AsyncConnection, stay: Stored, result: TableResult, wanted: Wanted
) -> Sitting:
    sitting = Sitting(result=result, seat=stay["seat"])
    sitting.sat_at.FromMilliseconds(stay["sat_at"])
    table_id, first, last = stay["table_id"], stay["first_round"], result.round_count
    if stay["left_at"] is not None:
        sitting.left_at.FromMilliseconds(stay["left_at"])
        last = stay["last_round"]
    if wanted.start > stay["sat_at"]:
        first = await first_round_ending_from(connection, table_id, wanted.start, first, last)
    in_range = (
        rounds.c.round.between(first, min(last, first + MAX_ROUNDS_OF_A_SITTING)),
        rounds.c.ended_at >= wanted.start,
        rounds.c.started_at <= wanted.end,
    )
    played = await read_rounds(connection, table_id, MAX_ROUNDS_OF_A_SITTING + 1, *in_range)
    sitting.rounds.extend(map(round_in, played[:MAX_ROUNDS_OF_A_SITTING]))
    sitting.more_rounds = len(played) > MAX_ROUNDS_OF_A_SITTING
    if stay["paid"] is not None:
        sitting.payout.CopyFrom(payout_in(stay))
    (tally,) = await tallies_of(connection, [stay], result.round_count, played)
    sitting.outcome.CopyFrom(outcome_of(stay, result, tally))
    for player_id in _rivals(stay, sitting)[:MAX_RIVALS_SHOWN]:
        sitting.rivals.add(player_id=player_id)
    return sitting


def _rivals(stay: Stored, sitting: Sitting) -> list[str]:
    """Whoever sat down after the player had gone is no rival of theirs."""
    met = list(sitting.result.player_ids) if still_has_seat(stay, sitting.result) else []
    met += (player_id for each in reversed(sitting.rounds) for player_id in each.player_ids)
    return [each for each in dict.fromkeys(met) if each not in ("", stay["player_id"])]


async def _add_names(connection: AsyncConnection, listed: Sequence[Sitting]) -> None:
    people: list[Outcome | Rival] = [each.outcome for each in listed]
    people += (rival for each in listed for rival in each.rivals)
    named = await names_of(connection, {each.player_id for each in people})
    for each in people:
        each.display_name = named.get(each.player_id, "")


async def first_round_ending_from(
    connection: AsyncConnection, table_id: str, moment: int, low: int, high: int
) -> int:
    """The first from `low` that had not ended before the moment, or else `high`."""
    ended_at = select(rounds.c.ended_at).where(rounds.c.table_id == table_id)
    while low < high:
        middle = (low + high) // 2
        if (await connection.scalar(ended_at.where(rounds.c.round == middle)) or moment) < moment:
            low = middle + 1
        else:
            high = middle
    return low
