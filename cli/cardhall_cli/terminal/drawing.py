"""A view as lines of text."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby

from rich.cells import cell_len, set_cell_size

from cardhall.v1 import view_pb2
from cardhall_client import View
from cardhall_domain.cards import Card
from cardhall_domain.rules import Choice, Fact, Happening, Move, Mover, SeenZone, ZoneKind
from cardhall_domain.table import wording

_ABSENCES = {
    view_pb2.ABSENCE_AWAY: "away",
    view_pb2.ABSENCE_LEFT: "stepped away",
    view_pb2.ABSENCE_OUT: "gone",
}
_PROXIES = {
    Mover.TIMEOUT: " (time ran out, so the server moved)",
    Mover.POLICY: " (away, so the server moved)",
}
_BLANKS = re.compile(r"\{(seat|target|cards)\}")


def board(view: View, names: Sequence[str]) -> list[str]:
    """Every seat on a line, then the middle of the table, then the reader's own hand."""
    seats = [n for n, seat in enumerate(view.table.seats) if seat.player_id or seat.bot]
    lines = columns([names[n], *_about_seat(view, n, names)] for n in seats)
    if facts := [_fact(fact) for fact in view.facts if fact.seat is None]:
        lines.append(", ".join(facts))
    middle = [zone for zone in view.zones if zone.seat is None]
    own = [zone for zone in view.zones if zone.seat == view.seat is not None]
    rows = []
    for zone in (*middle, *own):
        if zone.places or (zone.size and (zone.cards or zone.kind is not ZoneKind.TRICK)):
            title = zone.name if zone.seat is None else f"your {zone.name}"
            first, *rest = _zone(zone, names)
            rows += [[title, first], *(["", line] for line in rest)]
    return lines + columns(rows)


def offers(choices: Sequence[Choice], names: Sequence[str]) -> list[str]:
    """Each choice's wording and what to type for it, and then the suggestions."""
    if any(choice.label for choice in choices):
        rows = ([f"{c.label or c.verb.capitalize()}:", _what_to_type(c, names)] for c in choices)
        lines = columns(rows)
    else:
        lines = [_what_to_type(choice, names) for choice in choices]
    suggestions = enumerate((made for choice in choices for made in choice.suggestions), 1)
    return lines + [f"Type ={n} to {move(made, choices, names)}" for n, made in suggestions]


def move(made: Move, choices: Sequence[Choice], names: Sequence[str] = ()) -> str:
    """Only the choices can tell an amount of 0 from none."""
    takes_amount = any(choice.amounts and choice.verb == made.verb for choice in choices)
    return wording.move(made, has_amount=takes_amount, names=names)


def happening(told: Happening, hidden_cards: int, names: Sequence[str]) -> str:
    hidden = "a card" if hidden_cards == 1 else f"{hidden_cards} cards" if hidden_cards else ""
    if told.sentence:
        return _filled_in(told, cards(told.cards) or hidden, names) + _PROXIES.get(told.by, "")
    words = [told.verb] if told.seat is None else [names[told.seat], told.verb]
    words += _mid_sentence(told.target, names), cards(told.cards), "" if told.positions else hidden
    words += "" if told.amount is None else str(told.amount), told.word
    if told.suit:
        words.append(f"and named {told.suit.name.lower()}")
    if told.positions:
        places = " and ".join(str(position + 1) for position in told.positions)
        words.append(f"(place {places})" if told.zone else f"at {places}")
    return " ".join(filter(None, words)) + _PROXIES.get(told.by, "")


def _filled_in(told: Happening, its_cards: str, names: Sequence[str]) -> str:
    def blank(found: re.Match[str]) -> str:
        seat = told.seat if found[1] == "seat" else told.target
        if found[1] == "cards":
            return its_cards
        return _mid_sentence(seat, names) if found.start() or seat is None else names[seat]

    return _BLANKS.sub(blank, told.sentence)


def _mid_sentence(seat: int | None, names: Sequence[str]) -> str:
    return "" if seat is None else "you" if names[seat] == "You" else names[seat]


def round_result(view: View, names: Sequence[str]) -> list[str]:
    table, result = view.table, view.table.last_result
    if result.void:
        return [f"Round {result.round} is void."]
    changes = result.chips if table.terms.cash else result.points
    rows = [
        [f"  {names[n]}", f"{change:+}" if change else "0", _standing(view, seat)]
        for n, (seat, change) in enumerate(zip(table.seats, changes, strict=True))
        if seat.player_id or seat.bot or change
    ]
    lines = [f"Round {result.round} is over.", *columns(rows)]
    if len(table.seats) == 1:  # Alone, there is only the clock and the game's own count to beat.
        tallies = [*map(_fact, view.facts), f"time: {result.duration.ToSeconds()} s"]
        lines.append(f"  {', '.join(tallies)}")
    return lines


def standings(view: View, name_of: Callable[[view_pb2.Standing], str]) -> list[str]:
    ranked = sorted(view.table.ending.standings, key=lambda standing: standing.place)
    return columns(
        [f"  {each.place}.", name_of(each), _standing(view, each), "left" if each.left else ""]
        for each in ranked
    )


def standby(view: View) -> str:
    """What a player must do to be dealt in again at a cash table, if anything."""
    if view.seat is None or view.has_ended or not view.table.terms.cash:
        return ""
    seat = view.table.seats[view.seat]
    if not seat.HasField("return_by") or view.table.phase == view_pb2.PHASE_SCORING:
        return ""
    if not seat.stack:
        return "You have no chips left. Type 'top up' to buy in again, or 'quit'."
    return "You are sitting out. Type 'sit in' to play again." if seat.sitting_out else ""


def cards(faces: Iterable[Card | None]) -> str:
    return " ".join(card.pretty if card else "??" for card in faces)


def columns(rows: Iterable[list[str]]) -> list[str]:
    """Line up rows of equal length, by the width that each script takes on a screen."""
    rows = list(rows)
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    padded = ([set_cell_size(*cell) for cell in zip(row, widths, strict=True)] for row in rows)
    return ["  ".join(filter(None, row)).rstrip() for row in padded]


def _what_to_type(choice: Choice, names: Sequence[str]) -> str:
    words = [choice.verb]
    if choice.targets:
        words.append(" or ".join(_seat_to_type(seat, names) for seat in choice.targets))
    if choice.cards and choice.counts[-1]:
        is_forced = len(choice.cards) == choice.count
        words += [] if is_forced else [_some(choice.counts), "of"]
        words.append(cards(choice.cards))
    if choice.positions:
        words.append(f"{_some(choice.counts)} of {_spans(p + 1 for p in choice.positions)}")
    if amounts := choice.amounts:
        words.append(f"{amounts[0]}-{amounts[-1]}" if amounts[1:] else str(amounts[0]))
    if choice.suits:
        words.append(f"and a suit ({', '.join(suit.name.lower() for suit in choice.suits)})")
    if choice.words:
        words.append(f"{'and ' if words[1:] else ''}one of: {', '.join(choice.words)}")
    if choice.groups:
        words.append(f"then | before each {choice.group_label.lower() or 'group'}")
    return " ".join(words)


def _seat_to_type(seat: int, names: Sequence[str]) -> str:
    is_plain = names[seat] == f"Bot {seat + 1}"
    return names[seat].lower() if is_plain else f"seat {seat + 1} ({names[seat]})"


def _about_seat(view: View, number: int, names: Sequence[str]) -> list[str]:
    seat = view.table.seats[number]
    facts = ", ".join(_fact(fact) for fact in view.facts if fact.seat == number)
    zones = (zone for zone in view.zones if zone.seat == number != view.seat and zone.size)
    held = ", ".join(f"{zone.name}: {' / '.join(_zone(zone, names))}" for zone in zones)
    notes = [_ABSENCES.get(seat.absence, "offline" if seat.dropped else "")]
    if number == view.table.dealer and len(view.table.seats) > 1:
        notes.append("dealer")
    score = "" if view.table.terms.cash else _standing(view, seat)
    return [score, facts, held, ", ".join(filter(None, notes))]


def _standing(view: View, seat: view_pb2.Seat | view_pb2.Standing) -> str:
    return f"chips: {seat.stack}" if view.table.terms.cash else f"score: {seat.score}"


def _fact(fact: Fact) -> str:
    return fact.name if fact.value == "" else f"{fact.name}: {fact.value}"


def _zone(zone: SeenZone, names: Sequence[str]) -> list[str]:
    if zone.kind is ZoneKind.GRID:
        places = [card.pretty if card else f"[{n}]" for n, card in enumerate(zone.cards, 1)]
        across = zone.columns or len(places)
        rows = (places[start : start + across] for start in range(0, len(places), across))
        return [" ".join(f"{place:>4}" for place in row) for row in rows]
    count = "1 card" if zone.size == 1 else f"{zone.size} cards"
    if not zone.size:
        return ["-"]
    if zone.notes:
        noted = zip(zone.cards or [None] * zone.size, zone.notes, strict=False)
        return [" ".join(_noted(n, card, note) for n, (card, note) in enumerate(noted, 1))]
    if not zone.cards or (zone.kind is ZoneKind.PILE and not zone.cards[-1]):
        return [count]
    if zone.kind is ZoneKind.PILE:
        return [f"{cards(zone.cards[-1:])} on top ({count})"]
    if zone.cards[1:] and len(set(zone.played_by)) == 1:
        return [f"{cards(zone.cards)} {names[zone.played_by[0]]}"]
    if len(zone.played_by) == len(zone.cards):
        played = zip(zone.cards, zone.played_by, strict=True)
        return [", ".join(f"{cards([card])} {names[seat]}" for card, seat in played)]
    return [cards(zone.cards)]


def _noted(number: int, card: Card | None, note: str) -> str:
    if card is None:
        return f"[{number}: {note}]" if note else f"[{number}]"
    return f"{card.pretty}({note})" if note else card.pretty


def _some(counts: range) -> str:
    if counts[1:]:
        return f"{counts[0]} to {counts[-1]}"
    return "one" if counts[0] == 1 else str(counts[0])


def _spans(numbers: Iterable[int]) -> str:
    """1-3, 5, 8-9"""
    runs = groupby(enumerate(sorted(numbers)), key=lambda pair: pair[1] - pair[0])
    spans = ([number for _, number in run] for _, run in runs)
    return ", ".join(f"{span[0]}-{span[-1]}" if span[1:] else str(span[0]) for span in spans)
