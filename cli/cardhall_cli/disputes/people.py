"""Getting from what staff type to a player, and from ids back to names."""

from collections.abc import Awaitable, Callable, Collection, Iterable
from datetime import UTC
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import click

from cardhall.v1.accounts_pb2 import Candidate, FindPlayersRequest, FindPlayersResponse
from cardhall.v1.scoring_pb2 import GetPlayersRequest, GetResultRequest
from cardhall_cli.operating import operating, tidy
from cardhall_cli.terminal.drawing import columns
from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.tokens import is_player_id, require_player_id
from cardhall_tooling import loop
from cardhall_tooling.errors import CommandError, printable

ID_PREFIX = "id:"
"""What follows it is an id, even if it is also somebody's name or nobody has it yet."""

_MOST_CANDIDATES = 100
_MOST_LISTED = 20
_IDS_IN_A_CALL = 500


class Staff(Protocol):
    async def ask_scoring(self, rpc: str, request: Any) -> Any: ...


class Person(NamedTuple):
    id: str
    name: str = ""
    is_known: bool = True

    def __str__(self) -> str:
        return f"{self.name} ({self.id})" if self.name else self.id


async def whom(
    staff: Staff,
    typed: str,
    *,
    may_be_new: bool = False,
    among: Callable[[], Awaitable[Collection[str]]] | None = None,
) -> Person:
    """The one player with that id or name. Anything less certain is an error that lists who fits.

    Of several with the name, one who is alone `among` some, such as a table's players, is taken.
    """
    text = tidy(typed)
    if is_id := text.startswith(ID_PREFIX):
        text = require_player_id(text.removeprefix(ID_PREFIX))
    if not text:
        raise click.UsageError("Name the player by their name or id.")
    request = FindPlayersRequest(query=text, limit=_MOST_CANDIDATES)
    try:
        found: FindPlayersResponse = await staff.ask_scoring("FindPlayers", request)
    except HallError as error:
        if error.reason != "ROLE_NOT_ALLOWED":
            raise
        return Person(require_player_id(text))  # A player's own token, which may not search.
    fitting = [each for each in found.candidates if each.fit != Candidate.FIT_START]
    if fitting and fitting[0].fit == Candidate.FIT_ID:
        if fitting[1:] and not is_id:
            warning = f"{text} is taken as an id. It is also the name of:"
            click.echo(printable("\n".join([warning, *described(fitting[1:])])), err=True)
        return _person(fitting[0])
    if is_id or (may_be_new and not fitting and is_player_id(text)):
        return Person(text, is_known=False)
    if len(fitting) > 1 and among:
        present = await among()
        fitting = [each for each in fitting if each.player_id in present] or fitting
    if len(fitting) == 1 and fitting[0].fit == Candidate.FIT_NAME:
        return _person(fitting[0])
    raise CommandError(printable("\n".join(_doubts(text, fitting, found))))


async def whom_at(staff: Staff, table_id: str, typed: str) -> Person:
    async def sat_there() -> set[str]:
        request, players = GetResultRequest(table_id=table_id, page_size=1_000), set[str]()
        while (page := await staff.ask_scoring("GetResult", request)).outcomes:
            players.update(each.player_id for each in page.outcomes)
            if not page.next_page_token:
                break
            request.page_token = page.next_page_token
        return players

    return await whom(staff, typed, among=sat_there)


def call_about(
    data: Path | None, typed: str, rpc: str, request: Any, *, may_be_new: bool = False
) -> tuple[Person, Any]:
    """As the operator, call scoring with the player whom `typed` means in `request.player_id`."""

    async def call() -> tuple[Person, Any]:
        async with operating(data, "scoring") as operator:
            person = await whom(operator, typed, may_be_new=may_be_new)
            request.player_id = person.id
            return person, await operator.ask_scoring(rpc, request)

    return loop.run(call())


async def names_of(staff: Staff, player_ids: Iterable[str]) -> dict[str, str]:
    """What to call each: their name, or else their id."""
    ids, names = sorted(set(filter(None, player_ids))), {}
    for start in range(0, len(ids), _IDS_IN_A_CALL):
        request = GetPlayersRequest(player_ids=ids[start : start + _IDS_IN_A_CALL])
        for each in (await staff.ask_scoring("GetPlayers", request)).players:
            names[each.player_id] = each.display_name or each.player_id
    return names


def described(candidates: Iterable[Candidate]) -> list[str]:
    return [f"  {line}" for line in columns(map(_cells, candidates))]


def _person(candidate: Candidate) -> Person:
    return Person(candidate.player_id, candidate.display_name)


def _doubts(text: str, fitting: list[Candidate], found: FindPlayersResponse) -> list[str]:
    listed = fitting or list(found.candidates)
    if len(fitting) > 1:
        heading = f'Several players fit "{text}". Name one by their id:'
    else:
        heading = f'No player has the name or id "{text}".' + " These are like it:" * bool(listed)
    lines = [heading, *described(listed[:_MOST_LISTED])]
    if found.more or len(listed) > _MOST_LISTED:
        lines.append(
            'There are more. Add the name\'s tag, such as "#4821", or more of its letters.'
        )
    if not fitting and is_player_id(text):
        lines.append(f"For an id that has not played yet, write {ID_PREFIX}{text}.")
    return lines


def _cells(candidate: Candidate) -> list[str]:
    seen = "has not played"
    if candidate.HasField("last_sat_at"):
        seen = (
            f"last played {candidate.last_game}, {candidate.last_sat_at.ToDatetime(UTC):%F %R} UTC"
        )
    if candidate.fit == Candidate.FIT_LOOK_ALIKE:
        seen += "; the name only looks the same"
    return [candidate.player_id, candidate.display_name or "-", seen]
