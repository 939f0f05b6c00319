"""Hearts: take no hearts and dodge the queen of spades, or take them all."""

from types import MappingProxyType
from typing import NamedTuple

from cardhall_domain.cards import ACE_HIGH, Card, RandomSource, Rank, Suit
from cardhall_domain.games import hearts_bot, target
from cardhall_domain.games.hearts_cards import ALL_POINTS, CARDS_PASSED, points_in
from cardhall_domain.rules import (
    EVERYONE,
    Cards,
    Choice,
    Fact,
    Foul,
    Game,
    Happening,
    Layout,
    Move,
    Option,
    Outcome,
    Setup,
    Sight,
    Step,
    Zone,
    ZoneKind,
    only,
)
from cardhall_domain.rules.tricks import Trick, following, hand_zones, with_entry, without

SEATS = 4
HAND_SIZE = 13
TWO_OF_CLUBS = Card(Rank.TWO, Suit.CLUBS)


class Direction(NamedTuple):
    seats_to_the_left: int
    wording: str


DIRECTIONS = {
    "left": Direction(1, "to the left"),
    "right": Direction(3, "to the right"),
    "across": Direction(2, "across"),
    "none": Direction(0, "none"),
}
"""In the order in which they rotate."""


class Rule(Foul):
    CARD_NOT_HELD = "You do not hold that card."
    MUST_PASS_THREE = "You must pass three different cards."
    MUST_PLAY_ONE = "You must play one card."
    MUST_LEAD_TWO_OF_CLUBS = "You must lead the two of clubs."
    HEARTS_NOT_BROKEN = "You may not lead a heart until hearts are broken."
    NO_POINTS_ON_FIRST_TRICK = "You may not play a heart or the queen of spades on the first trick."
    MUST_FOLLOW_CLUBS = "You must follow clubs."
    MUST_FOLLOW_DIAMONDS = "You must follow diamonds."
    MUST_FOLLOW_HEARTS = "You must follow hearts."
    MUST_FOLLOW_SPADES = "You must follow spades."


class Round(NamedTuple):
    direction: Direction
    queen_breaks_hearts: bool
    hands: tuple[Cards, ...]
    passed: tuple[Cards, ...] = ()
    """What each seat has put face down. Empty when there is no pass, or it is over."""
    taken: tuple[int, ...] = (0,) * SEATS
    hearts_broken: bool = False
    trick: Trick = Trick(0, SEATS)
    last_trick: Trick = Trick(0, SEATS)
    gathered: Cards = ()

    @property
    def is_passing(self) -> bool:
        return bool(self.passed)

    @property
    def is_first_trick(self) -> bool:
        return not self.last_trick.cards


def objection_to(card: Card, hand: Cards, state: Round) -> Rule | None:
    """The rule that playing this card from this hand would break, if any."""
    led = state.trick.suit_led
    if led is None:
        if state.is_first_trick and card is not TWO_OF_CLUBS:
            return Rule.MUST_LEAD_TWO_OF_CLUBS
        too_soon = card.suit is Suit.HEARTS and not state.hearts_broken
        if too_soon and any(held.suit is not Suit.HEARTS for held in hand):
            return Rule.HEARTS_NOT_BROKEN
        return None
    if card.suit is not led and card not in following(hand, state.trick):
        return Rule[f"MUST_FOLLOW_{led.name}"]
    # A hand of nothing but penalty cards must still have a legal play.
    if state.is_first_trick and points_in(card) and not all(map(points_in, hand)):
        return Rule.NO_POINTS_ON_FIRST_TRICK
    return None


class Hearts(Game[Round]):
    name = "hearts"
    title = "Hearts"
    how_to_play = """
        Avoid taking hearts, which cost 1 each, and the queen of spades, which costs 13.

        In most rounds, everyone first passes three cards. The two of clubs leads. Follow the suit
        led if you can. Its highest card takes the trick and leads next. Aces are high.

        No heart or queen of spades may go on the first trick, and no heart may be led until hearts
        are broken, unless you hold nothing else.

        Take all 26 points to shoot the moon: you score 0 and the others 26 each. The match ends
        when someone reaches the target, usually 100. The lowest total wins.
    """
    seats = range(SEATS, SEATS + 1)
    usual_seats = SEATS
    lowest_wins = True
    open_verbs = frozenset({"play"})
    options = (
        Option(
            "pass",
            "rotate",
            "Where three cards are passed: left, right, across and none in turn, or always one.",
            words=("rotate", *DIRECTIONS),
        ),
        Option(
            "queen_breaks_hearts",
            "no",
            "Whether hearts may be led once the queen of spades has been played.",
            words=("no", "yes"),
        ),
        *target.options(100),
    )
    recorded = MappingProxyType({"queen_breaks_hearts": "yes"})

    def hand_size(self, setup: Setup) -> int:
        return HAND_SIZE

    def start(self, setup: Setup, hands: tuple[Cards, ...], stock: Cards) -> Step[Round]:
        in_turn = tuple(DIRECTIONS.values())[(setup.round - 1) % len(DIRECTIONS)]
        state = Round(
            direction=DIRECTIONS.get(setup.options["pass"], in_turn),
            queen_breaks_hearts=setup.options["queen_breaks_hearts"] == "yes",
            hands=tuple(ACE_HIGH.sort(hand) for hand in hands),
        )
        if state.direction.seats_to_the_left:
            return state._replace(passed=((),) * SEATS), ()
        return _open_play(state)

    def to_act(self, state: Round) -> tuple[int, ...]:
        if state.is_passing:
            return tuple(seat for seat, cards in enumerate(state.passed) if not cards)
        seat = state.trick.next_seat
        return (seat,) if state.hands[seat] else ()

    def choices(self, state: Round, seat: int) -> tuple[Choice, ...]:
        hand = state.hands[seat]
        if state.is_passing:
            label = f"Pass three cards {state.direction.wording}"
            return (Choice("pass", hand, count=CARDS_PASSED, label=label),)
        fouls = [objection_to(card, hand, state) for card in hand]
        legal = tuple([card for card, foul in zip(hand, fouls, strict=True) if not foul])
        barred = next(filter(None, fouls), None)
        return (Choice("play", legal, barred=barred.value if barred else ""),)

    def objection(self, state: Round, seat: int, move: Move) -> Foul | None:
        hand = state.hands[seat]
        if any(card not in hand for card in move.cards):
            return Rule.CARD_NOT_HELD
        if state.is_passing:
            is_three = len(move.cards) == len(set(move.cards)) == CARDS_PASSED
            return None if is_three else Rule.MUST_PASS_THREE
        if len(move.cards) != 1:
            return Rule.MUST_PLAY_ONE
        return objection_to(move.cards[0], hand, state)

    def play(self, state: Round, seat: int, move: Move, chance: RandomSource) -> Step[Round]:
        if state.is_passing:
            return _pass(state, seat, ACE_HIGH.sort(move.cards))
        return _play(state, seat, move.cards[0])

    def earns_another_turn(self, state: Round) -> bool:
        return True  # Leading is a new decision.

    def outcome(self, state: Round) -> Outcome | None:
        if any(state.hands):
            return None
        if ALL_POINTS in state.taken:
            return Outcome(tuple(ALL_POINTS - points for points in state.taken))
        return Outcome(state.taken)

    def is_over(self, setup: Setup) -> bool:
        return target.is_over(setup)

    def layout(self, state: Round) -> Layout:
        zones = (
            *hand_zones(state.hands),
            *(
                Zone("passed", ZoneKind.ROW, cards, only(seat), seat)
                for seat, cards in enumerate(state.passed)
            ),
            state.trick.zone(),
            state.last_trick.zone("last trick"),
            Zone("out of play", ZoneKind.PILE, state.gathered),
        )
        facts = [Fact("pass", state.direction.wording)]
        if not state.is_passing:
            facts.append(Fact("hearts", "broken" if state.hearts_broken else "not broken"))
            facts += (Fact("points taken", taken, seat) for seat, taken in enumerate(state.taken))
        return Layout(zones, tuple(facts))

    def default_move(self, sight: Sight) -> Move:
        choice = sight.choices[0]
        rising = tuple(sorted(choice.cards, key=ACE_HIGH.strength))
        return Move(choice.verb, rising[-CARDS_PASSED:] if choice.verb == "pass" else rising[:1])

    def bot_move(self, sight: Sight, chance: RandomSource) -> Move:
        return hearts_bot.move(sight)


def _pass(state: Round, seat: int, cards: Cards) -> Step[Round]:
    kept = tuple(card for card in state.hands[seat] if card not in cards)
    hands, passed = with_entry(state.hands, seat, kept), with_entry(state.passed, seat, cards)
    told = Happening("passed", seat, cards, only(seat))
    if not all(passed):
        return state._replace(hands=hands, passed=passed), (told,)
    gifts = [passed[(taker - state.direction.seats_to_the_left) % SEATS] for taker in range(SEATS)]
    hands = tuple(ACE_HIGH.sort(hand + gift) for hand, gift in zip(hands, gifts, strict=True))
    received = (Happening("received", taker, gift, only(taker)) for taker, gift in enumerate(gifts))
    state, opening = _open_play(state._replace(hands=hands, passed=()))
    return state, (told, *received, *opening)


def _open_play(state: Round) -> Step[Round]:
    leader = next(seat for seat, hand in enumerate(state.hands) if TWO_OF_CLUBS in hand)
    # Whose turn it is gives this card away, so everyone is told.
    told = Happening("got the lead with", leader, (TWO_OF_CLUBS,), EVERYONE)
    return state._replace(trick=Trick(leader, SEATS)), (told,)


def _play(state: Round, seat: int, card: Card) -> Step[Round]:
    told = [Happening("played", seat, (card,), EVERYONE)]
    breaks = points_in(card) > 0 if state.queen_breaks_hearts else card.suit is Suit.HEARTS
    if breaks and not state.hearts_broken:
        told.append(Happening("broke hearts", seat))
    trick = state.trick.plus(card)
    state = state._replace(
        hands=with_entry(state.hands, seat, without(state.hands[seat], card)),
        hearts_broken=state.hearts_broken or breaks,
        trick=trick,
    )
    if not trick.is_complete:
        return state, tuple(told)
    winner, points = trick.winner(), sum(map(points_in, trick.cards))
    taken = state.taken[winner] + points
    told.append(Happening("took the trick", winner))
    if points and taken == ALL_POINTS:
        told.append(Happening("shot the moon", winner))
    state = state._replace(
        taken=with_entry(state.taken, winner, taken),
        trick=Trick(winner, SEATS),
        last_trick=trick,
        gathered=state.gathered + state.last_trick.cards,
    )
    return state, tuple(told)
