"""The law that every move can be typed, and that a client can show all that a game names."""

import re
from collections.abc import Iterator

from cardhall_domain.kit.laws.breach import BrokenLaw, Law, Tally
from cardhall_domain.kit.laws.replay import played_rounds
from cardhall_domain.kit.scene import Scene
from cardhall_domain.notation import is_verb, is_word
from cardhall_domain.refusal import quoted
from cardhall_domain.rules import Choice, Happening, Zone
from cardhall_domain.rules.moves import MAX_WORD_CHARACTERS
from cardhall_domain.table import Table
from cardhall_domain.table.state import MOST_HAPPENINGS_SHOWN
from cardhall_domain.table.views import layout_of, offers_at

_SPELLING = f"at most {MAX_WORD_CHARACTERS} small letters, digits, hyphens and underscores"
_UNKNOWN_BLANK = re.compile(r"\{(?!(seat|target|cards)\})\w*\}")


def check_wording(scene: Scene, tally: Tally) -> None:
    declared = {face.card for face in scene.game.card_faces}
    for round in played_rounds(scene):
        for card in round.deal.order:
            if not card.is_standard and card not in declared:
                raise BrokenLaw(Law.WORDING, f"The card {card} is not in `card_faces`.")
        known = len(round.before.happenings)
        for table in round.tables:
            for sentence in _faults(table, table.happenings[known:]):
                raise BrokenLaw(Law.WORDING, sentence)
            known = len(table.happenings)


def _faults(table: Table, told: tuple[Happening, ...]) -> Iterator[str]:
    zones = layout_of(table).zones
    for zone in zones:
        if zone.notes and len(zone.notes) != len(zone.cards):
            yield f"The zone {zone.name!r} has {len(zone.notes)} notes for {len(zone.cards)} cards."
    for turn in (*table.turns, *offers_at(table)):
        for choice in turn.choices:
            yield from _faults_in(choice, zones, table.terms.seats)
    if len(told) > MOST_HAPPENINGS_SHOWN:
        yield f"One move has {len(told)} happenings, and a view holds {MOST_HAPPENINGS_SHOWN}."
    for each in told:
        if not {each.seat, each.target} <= {None, *range(table.terms.seats)}:
            yield f"The happening {each.verb!r} names a seat that the table does not have."
        if blank := _UNKNOWN_BLANK.search(each.sentence):
            yield f"Clients fill in only {{seat}}, {{target}} and {{cards}}, not {blank[0]}."


def _faults_in(choice: Choice, zones: tuple[Zone, ...], seats: int) -> Iterator[str]:
    if not is_verb(choice.verb):
        yield f"The verb {quoted(choice.verb)} must be {_SPELLING}. Put wording in its `label`."
    for word in choice.words:
        if not is_word(word):
            yield f"The word {quoted(word)} must be {_SPELLING}."
    if not {*choice.targets} <= {*range(seats)}:
        yield f"A choice to {choice.verb} aims at a seat that the table does not have."
    if choice.zone:
        sizes = [len(z.cards) for z in zones if (z.name, z.seat) == (choice.zone, choice.zone_seat)]
        if not sizes or not {*choice.positions} <= {*range(sizes[0])}:
            where = f"{choice.zone!r} with the seat {choice.zone_seat}"
            yield f"A choice to {choice.verb} has places that no zone {where} has."
