"""Holding a replay against the result that scoring stored."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field

from cardhall.v1.replay_pb2 import GetHistoryRequest, GetHistoryResponse
from cardhall.v1.scoring_pb2 import GetResultRequest, GetResultResponse
from cardhall.v1.view_pb2 import Ending, RoundResult
from cardhall_cli.disputes.reviewer import ReviewerClient
from cardhall_rpc.errors import HallError

CATCH_UP_S = 15
"""How long scoring is given to store what the log already has."""

_ROUNDS_A_PAGE = 1_000


@dataclass
class Replayed:
    """What the rules gave."""

    rounds: dict[int, RoundResult] = field(default_factory=dict)
    ending: Ending | None = None
    last_round: int = 0

    def note(self, history: GetHistoryResponse) -> None:
        self.last_round = history.round
        for moment in history.moments:
            if moment.HasField("result"):
                self.rounds[history.round] = moment.result
            if moment.HasField("ending"):
                self.ending = moment.ending


async def histories(
    reviewer: ReviewerClient, first: GetHistoryRequest
) -> AsyncIterator[GetHistoryResponse]:
    """The round asked for or, if none is, every round, as scoring replays it from the records."""
    yield (history := await reviewer.ask(reviewer.replay.GetHistory, first))
    while history.next_round and not first.HasField("round"):
        request = GetHistoryRequest(
            table_id=first.table_id, round=history.next_round, viewpoint=first.viewpoint
        )
        yield (history := await reviewer.ask(reviewer.replay.GetHistory, request))


async def differences(reviewer: ReviewerClient, table_id: str, replayed: Replayed) -> list[str]:
    loop = asyncio.get_running_loop()
    deadline = loop.time() + CATCH_UP_S
    while True:
        stored = await _page(reviewer, table_id)
        if (stored and _has_caught_up(stored, replayed)) or loop.time() > deadline:
            break
        await asyncio.sleep(0.2)
    if stored is None:
        return ["No result is stored."]
    token = stored.next_page_token
    # After an ending, a stored round beyond the replay's last is a difference too.
    while token and (replayed.ending or stored.rounds[-1].round < replayed.last_round):
        page = await _page(reviewer, table_id, token) or GetResultResponse()
        stored.rounds.extend(page.rounds)
        token = page.next_page_token
    return list(_differences(stored, replayed))


async def _page(
    reviewer: ReviewerClient, table_id: str, token: str = ""
) -> GetResultResponse | None:
    request = GetResultRequest(table_id=table_id, page_size=_ROUNDS_A_PAGE, page_token=token)
    try:
        page: GetResultResponse = await reviewer.ask(reviewer.scoring.GetResult, request)
    except HallError as error:
        if error.reason == "UNKNOWN_TABLE":
            return None
        raise
    return page


def _has_caught_up(stored: GetResultResponse, replayed: Replayed) -> bool:
    result = stored.result
    if result.frozen or result.HasField("ending"):
        return True
    return replayed.ending is None and result.round_count >= replayed.last_round


def _differences(stored: GetResultResponse, replayed: Replayed) -> Iterator[str]:
    result, rounds = stored.result, {each.round: each for each in stored.rounds}
    if result.frozen:
        yield f"Scoring has frozen the table. {result.frozen_reason}".strip()
    for number, ruled in replayed.rounds.items():
        if number not in rounds:
            yield f"Round {number} is not stored."
            continue
        for name in ("void", "points", "chips"):
            kept, found = getattr(rounds[number], name), getattr(ruled, name)
            if kept != found:
                yield f"Round {number}: the replay gives {name} {found}, and {kept} is stored."
    if ending := replayed.ending:
        if result.ending != ending:
            yield "The stored ending or standings are not the replay's."
        if max([result.round_count, *rounds]) != replayed.last_round:
            yield f"The table had {replayed.last_round} rounds, and another number is stored."
        seated = dict(enumerate(result.player_ids)).items()  # Not those who got up earlier.
        totals = {
            each.seat: each.score
            for each in ending.standings
            if (each.seat, each.player_id) in seated and (each.player_id or not each.left)
        }
    elif not result.terms.cash and 0 < len(replayed.rounds) == result.round_count:
        by_seat = zip(*(each.points for each in replayed.rounds.values()), strict=True)
        totals = dict(enumerate(map(sum, by_seat)))
    else:
        return
    if not totals.items() <= dict(enumerate(result.totals)).items():
        yield f"The replay gives the totals {[*totals.values()]}, and {result.totals} are stored."
