"""The `cardhall admin` commands that find players and act on their accounts."""

import json
import re
from collections.abc import Callable
from datetime import UTC, timedelta
from pathlib import Path
from typing import Any, TextIO

import click
from google.protobuf.duration_pb2 import Duration

from cardhall.v1 import accounts_pb2 as pb
from cardhall.v1.lobby_pb2 import ListAvoidedRequest
from cardhall.v1.scoring_pb2 import ErasePlayerRequest
from cardhall_cli.disputes import people
from cardhall_cli.disputes.people import ID_PREFIX, Person, call_about, whom
from cardhall_cli.disputes.reviewer import as_dict
from cardhall_cli.operating import call_once, operating, show, tidy
from cardhall_cli.options import data_option, json_option
from cardhall_client.exporting import merged
from cardhall_runtime.auth.tokens import MAX_TOKEN_CHARACTERS, Role
from cardhall_tooling import loop

_LENGTH = re.compile(r"([1-9]\d{0,5}) ?([a-z]+?)s?")
_UNITS = {
    "minute": timedelta(minutes=1),
    "hour": timedelta(hours=1),
    "day": timedelta(days=1),
    "week": timedelta(weeks=1),
    "year": timedelta(days=365),
}
_FOR_EVER = 100 * _UNITS["year"]

_memo_option = click.option(
    "--note", default="", help="Why. It is in the player's export, and is erased with them."
)


def _about_a_player(command: Callable[..., None]) -> click.Command:
    return click.command()(click.argument("player")(data_option(json_option(command))))


def _length(_context: click.Context, _parameter: click.Parameter, text: str) -> timedelta:
    if (text := text.strip().lower()) in ("ever", "good"):
        return _FOR_EVER
    if typed := _LENGTH.fullmatch(text):
        for name, unit in _UNITS.items():
            if name.startswith(typed[2]):
                return min(int(typed[1]) * unit, _FOR_EVER)
    raise click.BadParameter("write it like 30min, 12h, 7d, 2w, 1y or ever.")


@click.command()
@click.argument("name")
@click.option("--limit", type=click.IntRange(1, 100), default=20, show_default=True, metavar="N")
@data_option
@json_option
def find(name: str, limit: int, data: Path | None, as_json: bool) -> None:
    """List the players whose name is NAME, looks like it or begins with it, or whose id it is."""
    request = pb.FindPlayersRequest(query=tidy(name), limit=limit)
    found = call_once(data, "scoring", "FindPlayers", request)
    lines = people.described(found.candidates) or ["Nobody fits."]
    show(as_dict(found) if as_json else None, *lines, *["There are more."] * found.more)


@_about_a_player
@click.option(
    "--for",
    "length",
    required=True,
    callback=_length,
    metavar="TIME",
    help="How long: 30min, 12h, 7d, 2w, 1y or ever.",
)
@_memo_option
def ban(player: str, length: timedelta, note: str, data: Path | None, as_json: bool) -> None:
    """Shut PLAYER out of the hall, within seconds. Their chips and history stay."""
    request = pb.BanPlayerRequest(
        duration=Duration(seconds=int(length.total_seconds())), memo=tidy(note)
    )
    person, done = call_about(data, player, "BanPlayer", request)
    until = done.account.banned_until.ToDatetime(UTC)
    _show(done, as_json, f"{person} is banned until {until:%F %R} UTC.")


@_about_a_player
@_memo_option
def unban(player: str, note: str, data: Path | None, as_json: bool) -> None:
    """Lift PLAYER's ban."""
    request = pb.BanPlayerRequest(duration=Duration(), memo=tidy(note))
    person, done = call_about(data, player, "BanPlayer", request)
    _show(done, as_json, f"{person} is not banned.")


@_about_a_player
@click.argument("name", required=False)
@click.option(
    "--lock/--unlock",
    default=True,
    show_default=True,
    help="Whether to keep them from changing it.",
)
@_memo_option
def rename(
    player: str, name: str | None, lock: bool, note: str, data: Path | None, as_json: bool
) -> None:
    """Give PLAYER a new NAME, or none with "". With no NAME, only lock or unlock theirs."""
    request = pb.RenamePlayerRequest(lock=lock, memo=tidy(note))
    if name is not None:
        request.display_name = tidy(name)
    person, done = call_about(data, player, "RenamePlayer", request)
    called = (
        f"is called {done.account.display_name}" if done.account.display_name else "has no name"
    )
    _show(done, as_json, f"{person} now {called}, and {'cannot' if lock else 'can'} change that.")


@click.command()
@click.argument("who", required=False)
@click.option(
    "--role",
    type=click.Choice([role.value for role in Role], case_sensitive=False),
    default=Role.PLAYER.value,
    show_default=True,
    help="For staff, WHO is the name that their token was made with.",
)
@click.option(
    "--token-file",
    type=click.File(errors="replace"),
    help="In place of WHO, revoke only the token in this file. - is standard input.",
)
@click.option("--undo", is_flag=True, help="Accept again what the same command revoked.")
@_memo_option
@data_option
@json_option
def revoke(
    who: str | None,
    role: str,
    token_file: TextIO | None,
    undo: bool,
    note: str,
    data: Path | None,
    as_json: bool,
) -> None:
    """Refuse every token that WHO has now, within seconds. Later ones are good.

    A guest cannot sign in again, so this takes their account from them.
    """
    request = pb.RevokeTokensRequest(role=role, undo=undo, memo=tidy(note))
    if (who is None) == (token_file is None):
        raise click.UsageError("Name either WHO or a --token-file.")
    if token_file:
        request.token = tidy(token_file.read(2 * MAX_TOKEN_CHARACTERS))
        done = call_once(data, "scoring", "RevokeTokens", request)
        what = f"That token of {done.player_id} is"
    else:
        typed = ID_PREFIX * (role != Role.PLAYER) + tidy(who or "")
        person, done = call_about(data, typed, "RevokeTokens", request)
        what = f"The {role} tokens of {person} are"
    _show(done, as_json, f"{what} {'good again' if undo else 'revoked'}.")


@_about_a_player
def erase(player: str, data: Path | None, as_json: bool) -> None:
    """Forget PLAYER's name, ratings, bests, memos and avoid list. Replays and chips stay."""
    person, _ = call_about(data, player, "ErasePlayer", ErasePlayerRequest())
    sentence = f"{person} now has no name, ratings or solo bests."
    if not person.is_known:
        sentence = f"The hall had nothing of {person}."
    show({"player_id": person.id} if as_json else None, sentence)


@_about_a_player
@click.option(
    "-o",
    "--output",
    type=click.File("w", encoding="utf-8", atomic=True),
    required=True,
    metavar="FILE",
    help="The JSON file to write.",
)
def export_player(player: str, output: TextIO, data: Path | None, as_json: bool) -> None:
    """Write all that the hall keeps about PLAYER to one file."""
    person, whole = loop.run(_export(player, data))
    json.dump(as_dict(whole), output, ensure_ascii=False, indent=2)
    counts = {"sittings": len(whole.sittings), "entries": len(whole.entries)}
    sentence = "Wrote the data of {}. Tables: {sittings:,}. Ledger entries: {entries:,}."
    show({"player_id": person.id, **counts} if as_json else None, sentence.format(person, **counts))


async def _export(player: str, data: Path | None) -> tuple[Person, pb.ExportPlayerResponse]:
    async with operating(data, "scoring", "lobby") as operator:
        person = await whom(operator, player)
        request = pb.ExportPlayerRequest(player_id=person.id)
        whole = await operator.call_at_length("scoring", "ExportPlayer", request, merged)
        avoided = await operator.call(
            "lobby", "ListAvoided", ListAvoidedRequest(player_id=person.id)
        )
        whole.avoided_player_ids.extend(avoided.player_ids)
        return person, whole


def _show(response: Any, as_json: bool, sentence: str) -> None:
    show(as_dict(response) if as_json else None, sentence)
