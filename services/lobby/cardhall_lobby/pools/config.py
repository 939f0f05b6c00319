"""The waiting pools and private tables on offer: the operator's file, or the usual ones."""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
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
from cardhall_runtime.refusals import invalid, not_found, not_now
from cardhall_runtime.settings import SettingsError

USUAL_STAKE = 100
MAX_POOLS = 500
MAX_PRIVATE_OFFERS = 500
MAX_STAKES_OF_AN_OFFER = 100
MAX_FILE_BYTES = 1024 * 1024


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


def load_pools(games: Catalog, path: Path | None, *, by_lot: bool = True) -> Pools:
    usual = (pool for game in games for pool in _usual_pools(game))
    try:
        file = _File() if path is None else _read_file(path)
        pools = usual if file.pools is None else _pools(games, file.pools)
        private = [PrivateOffer()] if file.private is None else _offers(games, file.private)
    except _Mistake as mistake:
        raise SettingsError(f"CARDHALL_POOLS_FILE ({path}): {mistake}") from None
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


def _pools(games: Catalog, entries: Sequence[_Entry]) -> list[Pool]:
    pools: dict[str, Pool] = {}
    for index, entry in enumerate(entries):
        with _within(f"pools[{index}]"):
            pool = _pool(games, entry)
            if pools.setdefault(pool.name, pool) is not pool:
                raise _Mistake("name: An earlier pool has this name.")
    return list(pools.values())


def _offers(games: Catalog, entries: Sequence[_PrivateEntry]) -> list[PrivateOffer]:
    offers = []
    for index, entry in enumerate(entries):
        with _within(f"private[{index}]"):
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


def _read_file(path: Path) -> _File:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise _Mistake(f"it is longer than {MAX_FILE_BYTES:,} bytes.")
        read = _File.model_validate(tomllib.loads(content.decode("utf-8-sig")))
        if not read.model_fields_set:
            raise _Mistake("it has neither pools nor private.")
        return read
    except OSError as error:
        raise _Mistake(f"cannot read it: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise _Mistake("it is not UTF-8 text.") from None
    except tomllib.TOMLDecodeError as error:
        raise _Mistake(f"it is not TOML: {error}.") from None
    except ValidationError as error:
        problems = (f"{_key(each['loc'])}: {each['msg']}." for each in error.errors()[:10])
        raise _Mistake(" ".join(problems)) from None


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
def _within(entry: str) -> Iterator[None]:
    try:
        yield
    except _Mistake as mistake:
        raise _Mistake(f"{entry}.{mistake}") from None


@contextmanager
def _blaming(key: str) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        blamed = "seats" if refusal.reason is Reason.BAD_SEATS else key
        raise _Mistake(f"{blamed}: {refusal.sentence}") from None
