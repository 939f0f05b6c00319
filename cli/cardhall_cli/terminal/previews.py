"""What the lobby offers, in words for a player who has not sat down yet."""

from collections.abc import Iterator, Sequence

from cardhall.v1.lobby_pb2 import GameInfo, TablePreview

_CLOSED = {
    TablePreview.STATE_FULL: "That table is full. A seat may come free.",
    TablePreview.STATE_PLAYING: "That table is playing, and takes no more players.",
    TablePreview.STATE_ENDED: "That table has ended.",
}


def table(preview: TablePreview, names: Sequence[str]) -> Iterator[str]:
    bots = f", {preview.bots} of them for bots" if preview.bots else ""
    terms = f"{_stake(preview.stake)}, {_rating(preview.rated)}"
    yield f"{preview.game}: {preview.seats} seats{bots}, {terms}."
    settings = [f"{name}={value}" for name, value in sorted(preview.options.items())]
    if preview.HasField("turn_timeout"):
        settings.append(f"{preview.turn_timeout.seconds} s a turn")
    if settings:
        yield f"Options: {', '.join(settings)}."
    if names:
        yield f"Seated: {', '.join(names)}."
    yield state(preview)


def state(preview: TablePreview) -> str:
    if preview.HasField("your_seat"):
        return "You have a seat there."
    return _CLOSED.get(preview.state, f"Free seats: {len(preview.free_seats)}.")


def offers(game: GameInfo) -> Iterator[str]:
    for pool in game.pools:
        yield f"Pool {pool.name}: {pool.seats} seats, {_stake(pool.stake)}, {_rating(pool.rated)}."
    for offer in game.private_tables:
        listed = " or ".join(f"{stake:,}" for stake in offer.stakes)
        stakes = f"a stake of {listed}" if listed else "any stake"
        yield f"Private tables: {stakes}, {_rating(offer.rated)}."
    if not game.private_tables:
        yield f"This hall has no private tables of {game.title}."


def _stake(chips: int) -> str:
    return f"a stake of {chips:,} chips" if chips else "no stake"


def _rating(is_rated: bool) -> str:
    return "rated" if is_rated else "not rated"
