"""Euchre's rules."""

from enum import Enum, auto
from functools import partial
from types import MappingProxyType
from typing import NamedTuple

from cardhall_domain.cards import Card, RandomSource, Suit
from cardhall_domain.games import target
from cardhall_domain.games.euchre import bot
from cardhall_domain.games.euchre.trumps import DECK, arranged, power, strength, suit_of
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
from cardhall_domain.rules.tricks import (
    Trick,
    following,
    hand_zones,
    with_entry,
    without,
)

SEATS = 4
TRICKS = 5
TRICKS_TO_MAKE = 3


class Rule(Foul):
    CARD_NOT_HELD = "You do not hold that card."
    MUST_FOLLOW_SUIT = "You must follow the suit led. The left bower is a trump."
    SUIT_WAS_TURNED_DOWN = "You may not name the suit that was turned down."
    MUST_KEEP_THE_TURNED_CARD = "You may not discard the card that you picked up."


class Stage(Enum):
    ORDERING = auto()
    NAMING = auto()
    DISCARDING = auto()
    DECLARING = auto()
    PLAYING = auto()


class Round(NamedTuple):
    setup: Setup
    hands: tuple[Cards, ...]
    turned: Card
    out_of_play: Cards
    stage: Stage
    asking: tuple[int, ...]
    """Before play, the seats that have yet to speak, in order."""
    trick: Trick
    last_trick: Trick
    trump: Suit | None = None
    maker: int = 0
    alone: tuple[int, ...] = ()
    won: tuple[int, ...] = (0,) * SEATS

    def playable(self, seat: int) -> Cards:
        return following(self.hands[seat], self.trick, partial(suit_of, self.trump))

    def discardable(self) -> Cards:
        hand = self.hands[self.setup.dealer]
        return hand if self.setup.options["discard"] == "any" else without(hand, self.turned)


def partner(seat: int) -> int:
    return (seat + 2) % SEATS


class Euchre(Game[Round]):
    name = "euchre"
    title = "Euchre"
    how_to_play = """
        Partners sit opposite. With five cards each, nine to ace, the side that names trumps must
        take three tricks.

        A card is turned. In turn, pass or order it up: its suit is then trumps, and the dealer
        takes it and discards. If all pass, each may name another suit. Whoever makes trumps may go
        alone, and their partner sits out.

        The jack of trumps, or right bower, is highest. Next is the other jack of that colour, the
        left bower, which counts as a trump. Then come A, K, Q, 10 and 9. Follow suit if you can.

        The makers score 1 for three or four tricks, 2 for all five, and 4 for five alone. With
        fewer than three they are euchred, and the others score 2. The first side to the target,
        usually 10, wins.
    """
    seats = range(SEATS, SEATS + 1)
    usual_seats = SEATS
    teams = 2
    open_verbs = frozenset({"pass", "order", "name", "alone", "partner", "play"})
    options = (
        Option("stick", "yes", "Whether the dealer must name trumps if nobody has.", ("yes", "no")),
        Option(
            "defend_alone",
            "no",
            "Whether a defender may go alone: never, against a lone maker, or always.",
            ("no", "against_alone", "yes"),
        ),
        Option(
            "discard",
            "any",
            "Whether the dealer may discard any card, or only one that was dealt.",
            ("any", "dealt"),
        ),
        *target.options(10),
    )
    recorded = MappingProxyType({"discard": "dealt"})

    def deck(self, setup: Setup) -> Cards:
        return DECK

    def hand_size(self, setup: Setup) -> int:
        return TRICKS

    def start(self, setup: Setup, hands: tuple[Cards, ...], stock: Cards) -> Step[Round]:
        hands, trick = tuple(arranged(None, hand) for hand in hands), Trick(setup.playing[0], SEATS)
        state = Round(
            setup, hands, stock[0], stock[1:], Stage.ORDERING, setup.playing, trick, trick
        )
        return state, (Happening("turned up", setup.dealer, stock[:1], EVERYONE),)

    def to_act(self, state: Round) -> tuple[int, ...]:
        if state.stage is not Stage.PLAYING:
            return state.asking[:1]
        return (state.trick.next_seat,) if sum(state.won) < TRICKS else ()

    def choices(self, state: Round, seat: int) -> tuple[Choice, ...]:
        is_dealer = seat == state.setup.dealer
        match state.stage:
            case Stage.ORDERING:
                label = f"{'Pick' if is_dealer else 'Order'} up {state.turned.pretty}"
                return Choice("pass", label="Pass"), Choice("order", label=label)
            case Stage.NAMING:
                suits = tuple(suit for suit in Suit if suit is not state.turned.suit)
                barred = Rule.SUIT_WAS_TURNED_DOWN.value
                naming = Choice("name", suits=suits, label="Name trumps", barred=barred)
                return (naming,) if _is_stuck(state) else (Choice("pass", label="Pass"), naming)
            case Stage.DISCARDING:
                cards = state.discardable()
                barred = "" if state.turned in cards else Rule.MUST_KEEP_THE_TURNED_CARD.value
                return (Choice("discard", cards, label="Discard", barred=barred),)
            case Stage.DECLARING:
                return Choice("partner", label="Keep your partner"), Choice(
                    "alone", label="Go alone"
                )
        cards = state.playable(seat)
        barred = "" if cards == state.hands[seat] else Rule.MUST_FOLLOW_SUIT.value
        return (Choice("play", cards, barred=barred),)

    def turn_prompt(self, state: Round, seat: int) -> str:
        match state.stage:
            case Stage.ORDERING:
                return f"Do you want {_named(state.turned.suit)} as trumps?"
            case Stage.NAMING:
                return "You must name trumps." if _is_stuck(state) else "Name trumps, or pass."
            case Stage.DISCARDING:
                return f"You picked up {state.turned.pretty}. Discard a card."
            case Stage.DECLARING:
                return f"Will you {'play' if seat == state.maker else 'defend'} alone?"
        return (
            f"Trumps are {_named(state.trump)}. {'Play' if state.trick.cards else 'Lead'} a card."
        )

    def objection(self, state: Round, seat: int, move: Move) -> Foul | None:
        if any(card not in state.hands[seat] for card in move.cards):
            return Rule.CARD_NOT_HELD
        if move.verb == "name" and move.suit is state.turned.suit:
            return Rule.SUIT_WAS_TURNED_DOWN
        if move.verb == "discard" and not {*move.cards} <= {*state.discardable()}:
            return Rule.MUST_KEEP_THE_TURNED_CARD
        if move.verb == "play" and not {*move.cards} <= {*state.playable(seat)}:
            return Rule.MUST_FOLLOW_SUIT
        return None

    def play(self, state: Round, seat: int, move: Move, chance: RandomSource) -> Step[Round]:
        match move.verb:
            case "pass":
                return _pass(state, seat)
            case "order":
                return _order(state, seat)
            case "name":
                sentence = f"{{seat}} named {_named(move.suit)} as trumps"
                told = Happening("made trumps", seat, suit=move.suit, sentence=sentence)
                return _ask_maker(_with_trump(state, seat, move.suit)), (told,)
            case "discard":
                state = state._replace(
                    hands=with_entry(state.hands, seat, without(state.hands[seat], move.cards[0])),
                    out_of_play=state.out_of_play + move.cards,
                )
                return _ask_maker(state), (Happening("discarded", seat, move.cards, only(seat)),)
            case "play":
                return _play(state, seat, move.cards[0])
        return _declare(state, seat, is_alone=move.verb == "alone")

    def earns_another_turn(self, state: Round) -> bool:
        return True  # Each of a seat's moves in a row is a new decision.

    def outcome(self, state: Round) -> Outcome | None:
        if self.to_act(state):
            return None
        if state.trump is None:
            return Outcome((0,) * SEATS)
        taken, side = state.won[state.maker] + state.won[partner(state.maker)], state.maker % 2
        if taken < TRICKS_TO_MAKE:
            side = 1 - side
        is_alone = any(seat % 2 == side for seat in state.alone)
        points = 1 if TRICKS_TO_MAKE <= taken < TRICKS else 4 if is_alone else 2
        return Outcome(tuple(points if seat % 2 == side else 0 for seat in range(SEATS)))

    def is_over(self, setup: Setup) -> bool:
        return target.is_over(setup)

    def layout(self, state: Round) -> Layout:
        is_turned = state.stage is Stage.ORDERING
        zones = (
            *hand_zones(state.hands, ordered=True),
            state.trick.zone(),
            state.last_trick.zone("last trick"),
            Zone("turned", ZoneKind.ROW, (state.turned,) * is_turned, EVERYONE),
            Zone("out of play", ZoneKind.PILE, state.out_of_play),
        )
        if state.trump is None:
            return Layout(zones, () if is_turned else (Fact("turned down", state.turned.pretty),))
        made = "alone" if state.maker in state.alone else "with partner"
        facts = [Fact("trump", _named(state.trump)), Fact("maker", made, state.maker)]
        for seat in range(SEATS):
            is_out = partner(seat) in state.alone
            facts.append(
                Fact("sitting out", "", seat) if is_out else Fact("won", state.won[seat], seat)
            )
        return Layout(zones, tuple(facts))

    def default_move(self, sight: Sight) -> Move:
        choice = sight.choices[0]
        if choice.cards:
            return Move(choice.verb, (min(choice.cards, key=partial(power, bot.trump_in(sight))),))
        return choice.first()

    def bot_move(self, sight: Sight, chance: RandomSource) -> Move:
        return bot.move(sight)


def _named(suit: Suit | None) -> str:
    return suit.name.lower() if suit else ""


def _is_stuck(state: Round) -> bool:
    return len(state.asking) == 1 and state.setup.options["stick"] == "yes"


def _with_trump(state: Round, maker: int, trump: Suit | None) -> Round:
    hands = tuple(arranged(trump, hand) for hand in state.hands)
    return state._replace(hands=hands, trump=trump, maker=maker)


def _ask_maker(state: Round) -> Round:
    return state._replace(stage=Stage.DECLARING, asking=(state.maker,))


def _pass(state: Round, seat: int) -> Step[Round]:
    passed, state = Happening("passed", seat), state._replace(asking=state.asking[1:])
    if state.asking:
        return state, (passed,)
    if state.stage is Stage.NAMING:
        return state, (passed, Happening("threw the cards in", seat))
    state = state._replace(
        stage=Stage.NAMING,
        asking=state.setup.playing,
        out_of_play=(*state.out_of_play, state.turned),
    )
    return state, (passed, Happening("turned down", seat, (state.turned,), EVERYONE))


def _order(state: Round, seat: int) -> Step[Round]:
    dealer, turned = state.setup.dealer, (state.turned,)
    state = state._replace(
        hands=with_entry(state.hands, dealer, state.hands[dealer] + turned),
        stage=Stage.DISCARDING,
        asking=(dealer,),
    )
    ordered = Happening(f"made {_named(state.turned.suit)} trumps", seat)
    picked_up = Happening("picked up", dealer, turned, EVERYONE)
    return _with_trump(state, seat, state.turned.suit), (ordered, picked_up)


def _declare(state: Round, seat: int, *, is_alone: bool) -> Step[Round]:
    told = Happening("went alone" if is_alone else "did not go alone", seat)
    alone, asking = state.alone + (seat,) * is_alone, () if is_alone else state.asking[1:]
    may_defend = {"no": False, "against_alone": is_alone, "yes": True}
    if seat == state.maker and may_defend[state.setup.options["defend_alone"]]:
        asking = tuple(other for other in state.setup.playing if (other - seat) % 2)
    state = state._replace(
        alone=alone,
        asking=asking,
        stage=Stage.DECLARING if asking else Stage.PLAYING,
        trick=state.trick._replace(skipping=tuple(map(partner, alone))),
    )
    return state, (told,)


def _play(state: Round, seat: int, card: Card) -> Step[Round]:
    played, trick = Happening("played", seat, (card,), EVERYONE), state.trick.plus(card)
    hands = with_entry(state.hands, seat, without(state.hands[seat], card))
    if not trick.is_complete:
        return state._replace(hands=hands, trick=trick), (played,)
    winner = trick.winner(
        state.trump, partial(suit_of, state.trump), partial(strength, state.trump)
    )
    state = state._replace(
        hands=hands,
        won=with_entry(state.won, winner, state.won[winner] + 1),
        trick=trick._replace(leader=winner, cards=()),
        last_trick=trick,
        out_of_play=state.out_of_play + state.last_trick.cards,
    )
    return state, (played, Happening("took the trick", winner))
