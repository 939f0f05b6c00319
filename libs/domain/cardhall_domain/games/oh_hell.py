"""Oh Hell: bid the exact number of tricks that you will take."""

from collections.abc import Mapping
from functools import cache
from itertools import count
from typing import NamedTuple

from cardhall_domain.cards import ACE_HIGH, Card, RandomSource, Suit
from cardhall_domain.games import oh_hell_bot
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
)
from cardhall_domain.rules.tricks import Trick, following, hand_zones, with_entry, without

EXACT_BID_BONUS = 10
CUSTOMARY_MOST_TRICKS = 10


class Rule(Foul):
    BID_OUT_OF_RANGE = "You must bid from zero up to the number of cards in your hand."
    DEALER_MAY_NOT_EVEN_THE_BIDS = "The dealer may not make the bids add up to the tricks."
    CARD_NOT_HELD = "You do not hold that card."
    MUST_FOLLOW_CLUBS = "You must follow clubs."
    MUST_FOLLOW_DIAMONDS = "You must follow diamonds."
    MUST_FOLLOW_HEARTS = "You must follow hearts."
    MUST_FOLLOW_SPADES = "You must follow spades."


MUST_FOLLOW: Mapping[Suit | None, str] = {
    suit: Rule[f"MUST_FOLLOW_{suit.name}"].value for suit in Suit
}


class Round(NamedTuple):
    tricks: int
    hands: tuple[Cards, ...]
    turned: Card
    out_of_play: Cards
    bids: tuple[int | None, ...]
    won: tuple[int, ...]
    trick: Trick
    last_trick: Trick

    @property
    def bids_made(self) -> int:
        return len(self.bids) - self.bids.count(None)

    @property
    def is_bidding(self) -> bool:
        return None in self.bids

    @property
    def forbidden_bid(self) -> int | None:
        """The bid that the dealer, who bids last, may not make."""
        if self.bids.count(None) != 1:
            return None
        evening = self.tricks - sum(bid or 0 for bid in self.bids)
        return evening if evening >= 0 else None


def most_tricks(seats: int) -> int:
    return 51 // seats  # one card is turned for trumps


def opening_tricks(seats: int) -> int:
    return min(CUSTOMARY_MOST_TRICKS, most_tricks(seats))


# Cached, because every view of every table states some of the same few.
@cache
def round_facts(tricks: int, turned: Card) -> tuple[Fact, ...]:
    return Fact("tricks", tricks), Fact(
        "trump", turned.suit.name.lower() if turned.suit else "none"
    )


@cache
def seat_facts(seat: int, bid: int | None, won: int) -> tuple[Fact, ...]:
    return () if bid is None else (Fact("bid", bid, seat), Fact("won", won, seat))


@cache
def trump_zone(turned: Card) -> Zone:
    return Zone("trump", ZoneKind.ROW, (turned,), EVERYONE)


class OhHell(Game[Round]):
    name = "oh_hell"
    title = "Oh Hell"
    how_to_play = """
        Bid how many tricks you will take, and then take exactly that many.

        A card is turned for trumps. Bidding starts at the dealer's left. The dealer bids last, and
        may not make the bids add up to the number of tricks.

        Follow the suit led if you can, and otherwise play any card. The highest trump takes the
        trick, or else the highest card of the suit led. Aces are high. The winner leads next.

        Each trick scores 1, and an exact bid 10 more. The highest total wins.
    """
    seats = range(3, 8)
    usual_seats = 6
    open_verbs = frozenset({"bid", "play"})
    options = (
        Option(
            "tricks",
            "countdown",
            "Tricks in every round, or a countdown from the most (ten at most) to one.",
            words=("countdown",),
            numbers=range(1, 18),
        ),
        Option(
            "rounds",
            "full",
            "Rounds in the match. A full match is as long as one countdown.",
            words=("full",),
            numbers=range(1, 10_001),
        ),
    )

    def check(self, options: Mapping[str, str], seats: int) -> str | None:
        if options["tricks"] != "countdown" and int(options["tricks"]) > most_tricks(seats):
            return f"The deck allows {seats} seats at most {most_tricks(seats)} tricks."
        return None

    def hand_size(self, setup: Setup) -> int:
        if setup.options["tricks"] != "countdown":
            return int(setup.options["tricks"])
        most = opening_tricks(setup.seats)
        return most - (setup.round - 1) % most

    def start(self, setup: Setup, hands: tuple[Cards, ...], stock: Cards) -> Step[Round]:
        opening = Trick(setup.playing[0], setup.seats)
        state = Round(
            tricks=len(hands[0]),
            hands=tuple(ACE_HIGH.sort(hand) for hand in hands),
            turned=stock[0],
            out_of_play=stock[1:],
            bids=(None,) * setup.seats,
            won=(0,) * setup.seats,
            trick=opening,
            last_trick=opening,
        )
        return state, (Happening("turned up", setup.dealer, stock[:1], EVERYONE),)

    def to_act(self, state: Round) -> tuple[int, ...]:
        if state.is_bidding:
            return ((state.trick.leader + state.bids_made) % len(state.bids),)
        seat = state.trick.next_seat
        return (seat,) if state.hands[seat] else ()

    def choices(self, state: Round, seat: int) -> tuple[Choice, ...]:
        if not state.is_bidding:
            hand = state.hands[seat]
            legal = following(hand, state.trick)
            barred = MUST_FOLLOW[legal[0].suit] if len(legal) < len(hand) else ""
            return (Choice("play", legal, barred=barred),)
        forbidden, beyond = state.forbidden_bid, state.tricks + 1
        if forbidden is None:
            return (Choice("bid", amounts=range(beyond)),)
        spans = range(forbidden), range(forbidden + 1, beyond)
        barred = f"You may not bid {forbidden}. {Rule.DEALER_MAY_NOT_EVEN_THE_BIDS.value}"
        return tuple(Choice("bid", amounts=span, barred=barred) for span in spans if span)

    def objection(self, state: Round, seat: int, move: Move) -> Foul | None:
        if move.verb == "bid":
            if not 0 <= move.amount <= state.tricks:
                return Rule.BID_OUT_OF_RANGE
            return Rule.DEALER_MAY_NOT_EVEN_THE_BIDS if move.amount == state.forbidden_bid else None
        hand, led = state.hands[seat], state.trick.suit_led
        if any(card not in hand for card in move.cards):
            return Rule.CARD_NOT_HELD
        if led and any(card not in following(hand, state.trick) for card in move.cards):
            return Rule[f"MUST_FOLLOW_{led.name}"]
        return None

    def play(self, state: Round, seat: int, move: Move, chance: RandomSource) -> Step[Round]:
        if move.verb == "bid":
            state = state._replace(bids=with_entry(state.bids, seat, move.amount))
            return state, (Happening("bid", seat, amount=move.amount),)
        (card,) = move.cards
        hands = with_entry(state.hands, seat, without(state.hands[seat], card))
        trick = state.trick.plus(card)
        played = Happening("played", seat, move.cards, EVERYONE)
        if not trick.is_complete:
            return state._replace(hands=hands, trick=trick), (played,)
        winner = trick.winner(state.turned.suit)
        state = state._replace(
            hands=hands,
            won=with_entry(state.won, winner, state.won[winner] + 1),
            trick=Trick(winner, trick.seats),
            last_trick=trick,
            out_of_play=state.out_of_play + state.last_trick.cards,
        )
        return state, (played, Happening("took the trick", winner))

    def earns_another_turn(self, state: Round) -> bool:
        return True  # Leading is a new decision.

    def outcome(self, state: Round) -> Outcome | None:
        if any(state.hands):
            return None
        results = zip(state.won, state.bids, strict=True)
        return Outcome(tuple(won + EXACT_BID_BONUS * (won == bid) for won, bid in results))

    def is_over(self, setup: Setup) -> bool:
        rounds = setup.options["rounds"]
        return setup.round >= (opening_tricks(setup.seats) if rounds == "full" else int(rounds))

    def layout(self, state: Round) -> Layout:
        zones = (
            *hand_zones(state.hands),
            state.trick.zone(),
            state.last_trick.zone("last trick"),
            trump_zone(state.turned),
            Zone("out of play", ZoneKind.PILE, state.out_of_play),
        )
        facts = round_facts(state.tricks, state.turned)
        return Layout(zones, sum(map(seat_facts, count(), state.bids, state.won), facts))

    def default_move(self, sight: Sight) -> Move:
        choice = sight.choices[0]
        if choice.verb == "bid":
            return choice.first()
        return Move("play", (min(choice.cards, key=ACE_HIGH.strength),))

    def bot_move(self, sight: Sight, chance: RandomSource) -> Move:
        return oh_hell_bot.move(sight)
