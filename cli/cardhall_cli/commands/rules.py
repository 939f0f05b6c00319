"""`cardhall rules`"""

import copy
import dataclasses
import gzip
import io
import json
import sys
import traceback
import zlib
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

import click

from cardhall_cli.options import json_option
from cardhall_cli.progress import progress_bars
from cardhall_domain.games import working_games
from cardhall_domain.kit import (
    BrokenLaw,
    Difference,
    Law,
    RecordedRound,
    RecordError,
    check_laws,
    check_round,
)
from cardhall_domain.kit.laws import USUAL_MATCHES
from cardhall_domain.kit.laws.breach import Tally
from cardhall_domain.refusal import Refusal
from cardhall_domain.rules import AnyGame, Game
from cardhall_domain.rules.catalog import game_name
from cardhall_runtime.settings import load
from cardhall_runtime.time_limit import Overran, TimeLimitSettings, enforcing_time_limit, time_limit
from cardhall_tooling.errors import CommandError, printable

MAX_LINE_CHARACTERS = 1_000_000
MAX_FILE_CHARACTERS = 500_000_000
MAX_MATCHES = 100_000

_GZIP_MAGIC = b"\x1f\x8b"


@click.group()
def rules() -> None:
    """Check a game against recorded rounds, or against the engine's laws."""


@rules.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@json_option
def check(file: Path, as_json: bool) -> None:
    """Play the recorded rounds in FILE through the rules, and name each one that differs.

    FILE is UTF-8, plain or gzipped, with one round a line as JSON. Unpacked, it may hold 500
    million characters, and a line one million. The exit status is 0 only if every round agrees.
    """
    rounds = differ = 0
    for number, line in _lines(file):
        try:
            record = RecordedRound.parse(line)
            difference = check_round(_find(record.game), record)
        except (RecordError, Refusal) as error:
            raise CommandError(printable(f"{file}, line {number}: {error}")) from error
        rounds += 1
        if difference:
            differ += 1
            click.echo(_described(number, record, difference, as_json))
    if not rounds:
        raise CommandError(printable(f"{file} holds no rounds."))
    in_words = f"Rounds checked: {rounds}. " + (f"Differing: {differ}." if differ else "All agree.")
    click.echo(json.dumps({"rounds": rounds, "differ": differ}) if as_json else in_words)
    if differ:
        raise click.exceptions.Exit(1)


@rules.command()
@click.argument("name", metavar="GAME")
@click.option(
    "--matches",
    type=click.IntRange(1, MAX_MATCHES),
    default=USUAL_MATCHES,
    show_default=True,
    help="How many matches to play.",
)
@click.option("--seed", type=int, default=0, show_default=True, help="Which matches to play.")
@json_option
def test(name: str, matches: int, seed: int, as_json: bool) -> None:
    """Play random matches of an installed GAME, and check the engine's laws.

    A broken law is cut down to a short scene that you can paste into a test.
    """
    try:
        game = _find(name)
    except Refusal as refusal:
        raise CommandError(printable(refusal.sentence)) from refusal
    try:
        with progress_bars() as bars:
            task = bars.add_task("Playing matches", total=matches)
            tally = _check_laws_in_time(game, matches, seed, partial(bars.advance, task))
    except BrokenLaw as broken:
        if broken.__cause__:
            click.echo(printable("".join(traceback.format_exception(broken.__cause__))), err=True)
        found = {"law": broken.law.name.lower(), "sentence": broken.sentence, "scene": broken.scene}
        report = {"game": game.name, "passed": False, **found}
        click.echo(json.dumps(report) if as_json else printable(str(broken)))
        raise click.exceptions.Exit(1) from broken
    counts = dataclasses.asdict(tally)
    if as_json:
        click.echo(json.dumps({"game": game.name, "passed": True, **counts}))
        return
    click.echo(printable(f"{game.title} kept all {len(Law)} laws."))
    for what, count in counts.items():
        click.echo(f"{count:>9,}  {what.replace('_', ' ')}")


@cache
def _find(name: str) -> AnyGame:
    """Another plug-in's fault is only worth a warning."""
    games, faults = working_games()
    for entry, error in faults.items():
        sentence = printable(f"The plug-in {entry} cannot be loaded: {error!r}")
        if game_name(entry) == game_name(name):
            click.echo(printable("".join(traceback.format_exception(error))), err=True)
            raise CommandError(sentence)
        click.echo(f"Warning: {sentence}", err=True)
    return games.find(name)


def _check_laws_in_time(
    game: AnyGame, matches: int, seed: int, after_each: Callable[[], object]
) -> Tally:
    """Stops at the first call of the game's that a table server would stop."""
    if sys.platform == "win32":  # It has no interval timer.
        return check_laws(game, matches=matches, seed=seed, after_each=after_each)
    limit_ms, called = load(TimeLimitSettings).game_time_limit_ms, ""

    def in_time(
        name: str, method: Callable[..., object], *values: object, **named: object
    ) -> object:
        nonlocal called
        called = name
        with time_limit(game.name):
            return method(*values, **named)

    timed = copy.copy(game)
    for name, member in vars(Game).items():
        if callable(member) and not name.startswith("_"):
            vars(timed)[name] = partial(in_time, name, getattr(game, name))
    try:
        with enforcing_time_limit(limit_ms):
            return check_laws(timed, matches=matches, seed=seed, after_each=after_each)
    except Overran:
        raise CommandError(
            f"{game.name}'s {called} ran for over {limit_ms:,} ms, so a hall would end its table. "
            "Make it quicker, or raise CARDHALL_GAME_TIME_LIMIT_MS."
        ) from None


def _lines(file: Path) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, each with its number in the file."""
    number = characters = 0
    try:
        with file.open("rb") as raw:
            unpacked = gzip.GzipFile(fileobj=raw) if raw.peek().startswith(_GZIP_MAGIC) else raw
            with io.TextIOWrapper(unpacked, encoding="utf-8-sig") as text:
                while line := text.readline(MAX_LINE_CHARACTERS + 1):
                    number, characters = number + 1, characters + len(line)
                    _check_size(file, number, line, characters)
                    # Files that were joined end to end have a byte-order mark at each join.
                    if content := line.lstrip("\ufeff").strip():
                        yield number, content
    except UnicodeDecodeError as error:
        raise CommandError(printable(f"{file} is not UTF-8 text. Save it as UTF-8.")) from error
    except (OSError, EOFError, zlib.error) as error:
        raise CommandError(printable(f"{file} cannot be read: {error}")) from error


def _check_size(file: Path, number: int, line: str, characters: int) -> None:
    if len(line.rstrip("\n")) > MAX_LINE_CHARACTERS:
        limit = f"A line holds at most {MAX_LINE_CHARACTERS:,} characters."
        raise CommandError(printable(f"{file}, line {number}: {limit}"))
    if characters > MAX_FILE_CHARACTERS:
        limit = f"holds over {MAX_FILE_CHARACTERS:,} characters. Split it."
        raise CommandError(printable(f"{file} {limit}"))


def _described(line: int, record: RecordedRound, difference: Difference, as_json: bool) -> str:
    if as_json:
        return json.dumps({"line": line, **difference._asdict()})
    where = f"Line {line}"
    if difference.move:
        made = record.moves[difference.move - 1]
        where += f", move {difference.move} (seat {made.seat}: {made.text})"
    return printable(f"{where}: {difference.sentence}")
