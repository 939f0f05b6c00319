"""The waiting pools and private tables on offer: the operator's file, or the usual ones."""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from cardhall_domain.refusal import Reason, Refusal, quoted
from cardhall_domain.rules import AnyGame, Catalog
from cardhall_domain.table.terms import (
    check_buy_in,
    check_stake,
    check_turn_timeout,
    settle_game,
    settle_season,
)
from cardhall_lobby.tickets import RETENTION_MS, Ticket
from cardhall_runtime.refusals import invalid, not_found, not_now

USUAL_STAKE = 100
MAX_POOLS = 500
MAX_PRIVATE_OFFERS = 500
MAX_STAKES_OF_AN_OFFER = 100
MAX_FILE_BYTES = 1024 * 1024
MAX_MISTAKES_TOLD = 10


class Level(NamedTuple):
    """How far from its own rating a ticket looks for opponents."""

    start: float
    widening_per_s: float

    def reach(self, waited_ms: int) -> float:
        return self.start + self.widening_per_s * max(waited_ms, 0) / 1000


class Pool(NamedTuple):
    name: str
    game: AnyGame
    seats: int
    options: Mapping[str, str]
    stake: int = 0
    turn_ms: int | None = None
    level: Level | None = None
    bots_after_ms: int | None = None
    rated: bool = True
    season: str = ""
    rival_parties: bool = False
    by_lot: bool = True
    """Only a seeded hall seats players in the order that they came."""

    @property
    def queue(self) -> str:
        """Tickets meet only under this key, so editing the file never mixes two stakes."""
        return f"{self.name}:{self.game.name}:{self.stake}"

    @property
    def most_partners(self) -> int:
        """The seats of one side."""
        return self.seats // self.game.teams if self.game.teams else 1

    @property
    def largest_party(self) -> int:
        return self.seats if self.rival_parties else self.most_partners


class PrivateOffer(NamedTuple):
    """Private tables that players may open."""

    game: str = ""
    """Empty for every game."""
    stakes: tuple[int, ...] = ()
    """Empty for any."""
    rated: bool = False


class Pools:
    def __init__(
        self, games: Catalog, pools: Sequence[Pool], private: Sequence[PrivateOffer]
    ) -> None:
        self.games = games
        self.revision = 0
        self.changed_at: dict[str, int] = {}
        """By queue, when this replica saw its pool changed or removed."""
        self._offer(pools, private)

    def take(self, newer: "Pools", now: int) -> None:
        """Offer what `newer` does, from now on."""
        recent = {x: at for x, at in self.changed_at.items() if at > now - RETENTION_MS}
        changed = (x for x, pool in self.by_queue.items() if newer.by_queue.get(x) != pool)
        self.changed_at = recent | dict.fromkeys(changed, now)
        self.revision += 1
        self._offer([*newer.by_queue.values()], newer._private)

    def has_outdated(self, ticket: Ticket, now: int) -> bool:
        """Whether the pool that a ticket joined is gone, or has other terms."""
        changed_at = self.changed_at.get(ticket.queue)
        if ticket.queue in self.by_queue:
            return changed_at is not None and ticket.created_at <= changed_at
        # One that was never known here may be from a newer file, which another replica has.
        return changed_at is not None or ticket.expires_at <= now

    def _offer(self, pools: Sequence[Pool], private: Sequence[PrivateOffer]) -> None:
        self._private = private
        self.by_queue = {pool.queue: pool for pool in pools}
        self._by_name = {pool.name: pool for pool in pools}
        self._by_game: dict[str, list[Pool]] = {}
        for pool in pools:
            self._by_game.setdefault(pool.game.name, []).append(pool)

    def of(self, game: AnyGame) -> Sequence[Pool]:
        return self._by_game.get(game.name, ())

    def private_offers(self, game: AnyGame) -> list[PrivateOffer]:
        return [offer for offer in self._private if offer.game in ("", game.name)]

    def private_offer(self, game: AnyGame, stake: int) -> PrivateOffer:
        """The first that allows such a table."""
        offers = self.private_offers(game)
        if not offers:
            sentence = f"This hall has no private tables of {game.title}."
            raise not_now("NO_PRIVATE_TABLES", sentence)
        for offer in offers:
            if not offer.stakes or stake in offer.stakes:
                return offer
        stakes = ", ".join(map(str, sorted({each for offer in offers for each in offer.stakes})))
        sentence = f"A private table of {game.title} cannot have a stake of {stake}."
        raise invalid(Reason.BAD_STAKE, f"{sentence} Its stakes are: {stakes}.")

    def choose(self, game_name: str, stake: int, name: str) -> Pool:
        """The pool with that name or, with none, the game's first with that stake."""
        if name := name.strip().lower():
            pool = self._by_name.get(name)
            if pool is None or (game_name.strip() and self.games.find(game_name) is not pool.game):
                raise not_found("UNKNOWN_POOL", f"There is no pool {quoted(name)} for that game.")
            if stake not in (0, pool.stake):
                raise invalid(Reason.BAD_STAKE, f"The stake in that pool is {pool.stake} chips.")
            return pool
        game = self.games.find(game_name)
        for pool in self.of(game):
            if pool.stake == stake:
                return pool
        stakes = ", ".join(map(str, sorted({pool.stake for pool in self.of(game)}))) or "none"
        sentence = f"{game.title} has no pool with a stake of {stake}. Its stakes are: {stakes}."
        raise not_found("UNKNOWN_POOL", sentence)


class BadPools(Exception):
    """Its arguments are the file's mistakes, each a sentence."""

    def __str__(self) -> str:
        return " ".join(self.args)


def read_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise BadPools(f"cannot read it: {error.strerror}.") from None
    if len(content) > MAX_FILE_BYTES:
        raise BadPools(f"it is longer than {MAX_FILE_BYTES:,} bytes.")
    return content


def parse_pools(games: Catalog, content: bytes | None, *, by_lot: bool = True) -> Pools:
    """With no content, the usual ones."""
    usual = (pool for game in games for pool in _usual_pools(game))
    file = _File() if content is None else _parsed(content)
    mistakes: list[str] = []
    pools = usual if file.pools is None else _pools(games, file.pools, mistakes)
    private = [PrivateOffer()] if file.private is None else _offers(games, file.private, mistakes)
    if mistakes:
        raise BadPools(*mistakes[:MAX_MISTAKES_TOLD])
    return Pools(games, [pool._replace(by_lot=by_lot) for pool in pools], private)


def _usual_pools(game: AnyGame) -> Iterator[Pool]:
    seats, options = settle_game(game, 0, {})
    yield Pool(game.name, game, seats, {}, rival_parties=True)
    if game.seats[-1] > 1 and game.teams != 1:
        stake = game.buy_in(options) if game.cash else USUAL_STAKE
        rivals = next(count for count in game.seats if count >= max(seats, 2))
        yield Pool(f"{game.name}-{stake}", game, rivals, {}, stake)


class _Mistake(Exception):
    pass


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    name: str
    game: str
    stake: int = 0
    seats: int | None = Field(default=None, ge=1)
    options: dict[str, object] = Field(default_factory=dict)
    turn_timeout_s: float | None = Field(default=None, ge=0, le=86_400)
    bots_after_s: float | None = Field(default=None, ge=0, le=3_600)
    by_level: bool = False
    level_range: float = Field(default=2, ge=0, le=1_000)
    level_widening_per_s: float = Field(default=0.5, ge=0, le=1_000)
    rated: bool = True
    season: str = ""
    rival_parties: bool = False


class _PrivateEntry(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    game: str | None = None
    stakes: list[int] | None = Field(default=None, min_length=1, max_length=MAX_STAKES_OF_AN_OFFER)
    rated: bool = False


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    pools: list[_Entry] | None = Field(default=None, max_length=MAX_POOLS)
    private: list[_PrivateEntry] | None = Field(default=None, max_length=MAX_PRIVATE_OFFERS)


def _pools(games: Catalog, entries: Sequence[_Entry], mistakes: list[str]) -> list[Pool]:
    pools: dict[str, Pool] = {}
    for index, entry in enumerate(entries):
        with _within(f"pools[{index}]", mistakes):
            pool = _pool(games, entry)
            if pools.setdefault(pool.name, pool) is not pool:
                raise _Mistake("name: An earlier pool has this name.")
    return list(pools.values())


def _offers(
    games: Catalog, entries: Sequence[_PrivateEntry], mistakes: list[str]
) -> list[PrivateOffer]:
    offers = []
    for index, entry in enumerate(entries):
        with _within(f"private[{index}]", mistakes):
            with _blaming("game"):
                game = None if entry.game is None else games.find(entry.game)
            stakes = tuple(sorted(set(entry.stakes or ())))
            with _blaming("stakes"):
                for stake in stakes:
                    check_stake(stake, practice=False)
            if game:
                _check_rated(game, entry)
            offers.append(PrivateOffer(game.name if game else "", stakes, entry.rated))
    return offers


def _check_rated(game: AnyGame, entry: _Entry | _PrivateEntry) -> None:
    if game.cash and entry.rated and "rated" in entry.model_fields_set:
        raise _Mistake("rated: A cash table is never rated.")


def _parsed(content: bytes) -> _File:
    try:
        read = _File.model_validate(tomllib.loads(content.decode("utf-8-sig")))
        if not read.model_fields_set:
            raise BadPools("it has neither pools nor private.")
        return read
    except UnicodeDecodeError:
        raise BadPools("it is not UTF-8 text.") from None
    except ValidationError as error:
        problems = (f"{_key(each['loc'])}: {each['msg']}." for each in error.errors())
        raise BadPools(*islice(problems, MAX_MISTAKES_TOLD)) from None
    except ValueError as error:  # TOML's own, or Python's for a number of thousands of digits
        raise BadPools(f"it is not TOML: {error}.") from None
    except RecursionError:
        raise BadPools("it is nested too deeply.") from None


def _key(path: Sequence[int | str]) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{repr(step)[1:-1]}" for step in path)
    return "".join(steps).removeprefix(".")


def _pool(games: Catalog, entry: _Entry) -> Pool:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", entry.name.strip()):
        rule = "up to 64 letters, digits, dots, dashes and underscores, first a letter or digit"
        raise _Mistake(f"name: A pool's name has {rule}.")
    written = {name: str(value).strip().lower() for name, value in entry.options.items()}
    turn_ms, bots_after_ms = _ms(entry.turn_timeout_s), _ms(entry.bots_after_s)
    with _blaming("game"):
        game = games.find(entry.game)
    with _blaming("options"):
        seats, options = settle_game(game, entry.seats or 0, written)
    with _blaming("stake"):
        check_stake(entry.stake, practice=False)
    with _blaming("stake" if entry.stake else "options"):
        check_buy_in(game, options, entry.stake)
    with _blaming("turn_timeout_s"):
        if turn_ms is not None:
            check_turn_timeout(turn_ms)
    if entry.stake and bots_after_ms is not None:
        raise _Mistake("bots_after_s: A pool with a stake never fills with bots.")
    if entry.by_level and game.cash:
        raise _Mistake("by_level: A cash table takes players as they come.")
    _check_rated(game, entry)
    for key in ("level_range", "level_widening_per_s"):
        if key in entry.model_fields_set and not entry.by_level:
            raise _Mistake(f"{key}: It needs by_level = true.")
    return Pool(
        name=entry.name.strip().lower(),
        game=game,
        seats=seats,
        options={o.name: options[o.name] for o in game.options if options[o.name] != o.default},
        stake=entry.stake,
        turn_ms=turn_ms,
        level=Level(entry.level_range, entry.level_widening_per_s) if entry.by_level else None,
        bots_after_ms=bots_after_ms,
        rated=entry.rated,
        rival_parties=entry.rival_parties,
        season=_season(entry, can_be_rated=entry.rated and not game.cash and seats > 1),
    )


def _season(entry: _Entry, *, can_be_rated: bool) -> str:
    try:
        season = settle_season(entry.season)
    except ValueError as error:
        raise _Mistake(f"season: {error}") from None
    if season and not can_be_rated:
        raise _Mistake("season: Only a pool whose matches are rated can have one.")
    return season


def _ms(seconds: float | None) -> int | None:
    return None if seconds is None else round(seconds * 1000)


@contextmanager
def _within(entry: str, mistakes: list[str]) -> Iterator[None]:
    try:
        yield
    except _Mistake as mistake:
        mistakes.append(f"{entry}.{mistake}")


@contextmanager
def _blaming(key: str) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        blamed = "seats" if refusal.reason is Reason.BAD_SEATS else key
        raise _Mistake(f"{blamed}: {refusal.sentence}") from None
