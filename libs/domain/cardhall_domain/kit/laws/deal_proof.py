"""The law that a player who checks an honest deal raises no alarm, whenever they first look."""

from collections import Counter

from cardhall_domain.deal import dealt_out
from cardhall_domain.deal_checks import expected_deck, looks_as_dealt
from cardhall_domain.kit.laws.breach import BrokenLaw, Law, Tally, blaming
from cardhall_domain.kit.laws.replay import PlayedRound, played_rounds
from cardhall_domain.kit.scene import Scene
from cardhall_domain.rules import Cards, ZoneKind
from cardhall_domain.rules.sight import faces_seen, insiders, sees
from cardhall_domain.table import Table
from cardhall_domain.table.play import open_round
from cardhall_domain.table.state import HAPPENINGS_SHOWN
from cardhall_domain.table.views import layout_of


def check_deal_proof(scene: Scene, tally: Tally) -> None:
    for round in played_rounds(scene):
        check_deck(round.dealt)
        _check_cards_told(round)
        deal = open_round(round.dealt).deal
        hands, _ = dealt_out(deal.order, deal.playing, deal.hand_size, len(round.dealt.seats))
        reach = _reach(round)
        for table in round.tables:
            if _told(table) > reach and open_round(table).moves:
                break  # From here on, no view passes for one of the deal.
            for seat in deal.playing:
                _check_hands(table, seat, hands)


def _told(table: Table) -> int:
    return len(table.happenings) - open_round(table).first_happening


def _reach(round: PlayedRound) -> int:
    """Up to how many happenings a view still holds the round's first. A long move stays whole."""
    opening = next(filter(None, map(_told, round.tables)), 0)
    return opening + HAPPENINGS_SHOWN - 1 if opening > HAPPENINGS_SHOWN else HAPPENINGS_SHOWN


def check_deck(table: Table) -> None:
    terms, opened = table.terms, open_round(table)
    with blaming(Law.DEAL_PROOF, "Asking for the deck without scores, stacks or carry"):
        number, playing = opened.setup.round, opened.deal.playing
        expected = expected_deck(terms.game, terms.options, terms.seats, number, playing)
    if Counter(expected) != Counter(opened.deal.order):
        raise BrokenLaw(
            Law.DEAL_PROOF,
            f"The deck of round {number} depends on the scores, stacks or carry, which a receipt "
            "does not hold. Deal the whole deck, and set cards aside in the round.",
        )


def _check_cards_told(round: PlayedRound) -> None:
    first, deck = open_round(round.dealt).first_happening, round.deal.order
    told = round.tables[-1].happenings[first:]
    if strangers := [card for each in told for card in each.cards if card not in deck]:
        raise BrokenLaw(Law.DEAL_PROOF, f"A happening shows {strangers[0]}, which is in no deck.")


def _check_hands(table: Table, seat: int, dealt: tuple[Cards, ...]) -> None:
    """A seat goes by its own hand or, if it cannot see that, by the others'."""
    round = open_round(table)
    heard = [each for each in table.happenings[round.first_happening :] if sees(seat, each.seen_by)]
    told = [card for each in heard for card in each.cards]
    is_untouched = not round.moves and not any(insiders(each.seen_by) for each in heard)
    shown = [
        (zone.seat, zone.cards)
        for zone in layout_of(table).zones
        if zone.kind is ZoneKind.HAND and zone.cards and faces_seen(zone, seat) == zone.cards
    ]
    for owner, cards in [each for each in shown if each[0] == seat] or shown:
        if owner is None or Counter(cards) == Counter(dealt[owner]):
            continue
        if looks_as_dealt(cards, len(dealt[owner]), told, is_untouched=is_untouched):
            raise BrokenLaw(
                Law.DEAL_PROOF,
                f"Seat {seat} would take {' '.join(map(str, cards))} for the hand that seat "
                f"{owner} was dealt. Name each card that enters a hand in a happening, which in "
                "`start` must not be public. Better, exchange cards only after a pause or a move.",
            )
