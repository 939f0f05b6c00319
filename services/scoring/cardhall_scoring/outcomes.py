"""What became of one player's stay in a seat. No I/O."""

from cardhall.v1.scoring_pb2 import Outcome, TableResult
from cardhall.v1.view_pb2 import END_REASON_COMPLETED, END_REASON_FORFEIT, Standing
from cardhall_scoring.tallies import Stored, Tally


def outcome_of(stay: Stored, result: TableResult, tally: Tally) -> Outcome:
    """`stay` is a row of `results.STAYS`."""
    outcome = Outcome(
        player_id=stay["player_id"],
        seat=stay["seat"],
        rounds=tally.rounds,
        score=tally.score,
        stake=stay["amount"],
    )
    if result.terms.cash:
        outcome.chips = tally.chips
    elif stay["paid"] is not None:
        outcome.chips = stay["paid"] - stay["amount"]

    standing = _standing_of(stay, result)
    # A forfeit can decide a match, or cost a stake, before any round is scored.
    counts = bool(tally.rounds or outcome.chips)
    if standing and not result.terms.cash:
        counts |= result.ending.reason == END_REASON_FORFEIT

    if stay["left_at"] is None:
        outcome.kind = Outcome.KIND_FROZEN if result.frozen else Outcome.KIND_SEATED
    elif standing is None or standing.left:
        has_begun = counts or _had_begun(stay, result)
        outcome.kind = Outcome.KIND_LEFT if has_begun else Outcome.KIND_LEFT_BEFORE_PLAY
    elif not counts:
        outcome.kind = Outcome.KIND_NOT_PLAYED
    elif result.terms.cash:
        outcome.kind = Outcome.KIND_FINISHED
    else:
        is_whole = result.ending.reason in (END_REASON_COMPLETED, END_REASON_FORFEIT)
        outcome.kind = Outcome.KIND_FINISHED if is_whole else Outcome.KIND_CUT_SHORT
        has_rivals = len(result.ending.standings) > 1 and result.terms.teams != 1
        outcome.place = standing.place if has_rivals else 0
    return outcome


def still_has_seat(stay: Stored, result: TableResult) -> bool:
    """Whether the result's seat is this stay's, as it is while a bot stands in for a leaver."""
    return not stay["has_successor"] and result.player_ids[stay["seat"]] == stay["player_id"]


def _standing_of(stay: Stored, result: TableResult) -> Standing | None:
    if not still_has_seat(stay, result):
        return None
    return next((each for each in result.ending.standings if each.seat == stay["seat"]), None)


def _had_begun(stay: Stored, result: TableResult) -> bool:
    if result.terms.cash:
        return bool(stay["first_round"] <= stay["last_round"])
    # A waiting table frees a leaver's seat. A full one plays on, with a bot in it.
    is_unstarted = result.HasField("ending") and not result.round_count
    return still_has_seat(stay, result) and not is_unstarted
