"""The laws about where cards lie."""

from collections import Counter
from collections.abc import Iterable

from cardhall_domain.cards import Card
from cardhall_domain.deal import hand_positions
from cardhall_domain.kit.laws.breach import BrokenLaw, Law, Tally
from cardhall_domain.kit.laws.replay import played_rounds
from cardhall_domain.kit.scene import Scene
from cardhall_domain.table import sight_of
from cardhall_domain.table.play import open_round


def check_cards(scene: Scene, tally: Tally) -> None:
    for round in played_rounds(scene):
        deck = Counter(round.deal.order)
        for table in round.tables:
            zones = scene.game.layout(open_round(table).state).zones
            if len({(zone.name, zone.seat) for zone in zones}) < len(zones):
                raise BrokenLaw(Law.CARDS, "Two zones have the same name and seat.")
            laid = Counter([card for zone in zones for card in zone.cards])
            if laid != deck:
                sides = ("In no zone", deck - laid), ("Laid out too often", laid - deck)
                found = (f"{side}: {_codes(cards.elements())}." for side, cards in sides if cards)
                raise BrokenLaw(Law.CARDS, " ".join(found))


def check_private_hands(scene: Scene, tally: Tally) -> None:
    """A player's export opens the cards of their hand and their happenings, and no others."""
    if not scene.game.private_hands:
        return
    for round in played_rounds(scene):
        deal = open_round(round.dealt).deal
        order = deal.order
        if len(set(order)) < len(order):
            raise BrokenLaw(Law.PRIVATE_HANDS, "The deck holds a card twice.")
        for seat in deal.playing:
            hand = {order[at] for at in hand_positions(deal.playing, deal.hand_size, seat)}
            for table in round.tables:
                sight = sight_of(table, seat)
                shown = hand.union(*(happening.cards for happening in sight.history))
                for zone in sight.zones:
                    if strays := [card for card in zone.cards if card and card not in shown]:
                        raise BrokenLaw(
                            Law.PRIVATE_HANDS,
                            f"Seat {seat} sees {_codes(strays)} in the zone {zone.name!r}, "
                            "but in no happening.",
                        )


def _codes(cards: Iterable[Card]) -> str:
    return " ".join(sorted(card.code for card in cards))
