"""Dou Dizhu's rules."""

from types import MappingProxyType
from typing import NamedTuple

from cardhall_domain.cards import WITH_JOKERS, RandomSource
from cardhall_domain.games.dou_dizhu import bot
from cardhall_domain.games.dou_dizhu.plays import Play, arranged, reading, to_beat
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
from cardhall_domain.rules.tricks import (
    hand_zones,
    with_entry,
)

SEATS = 3
HAND_SIZE = 17
HIGHEST_BID = 3
SUGGESTIONS = 5


class Rule(Foul):
    MUST_OUTBID = "You must bid more than the last bid, and 3 at most."
    NOT_A_PLAY = "Those cards are not a single, pair, trio, chain, airplane or bomb."
    DOES_NOT_BEAT = "You must play the same kind and length but higher, or a bomb or the rocket."


class Round(NamedTuple):
    setup: Setup
    hands: tuple[Cards, ...]
    kitty: Cards
    """The landlord's three cards, until the bidding is over."""
    seat: int
    bid: int = 0
    landlord: int = 0
    """During the bidding, the highest bidder."""
    passes: int = 0
    last: Play | None = None
    """What must be beaten."""
    last_cards: Cards = ()
    last_seat: int = 0
    out_of_play: Cards = ()
    plays: tuple[int, ...] = (0,) * SEATS
    doublings: int = 0

    @property
    def is_bidding(self) -> bool:
        return bool(self.kitty)

    @property
    def is_spring(self) -> bool:
        if self.hands[self.landlord]:
            return not all(self.hands) and self.plays[self.landlord] == 1
        return self.plays[self.landlord] == sum(self.plays)

    @property
    def stake(self) -> int:
        return self.bid << self.doublings + self.is_spring


class DouDizhu(Game[Round]):
    name = "dou_dizhu"
    title = "Dou Dizhu"
    how_to_play = """
        One of you is the landlord, against the other two. The first to play all their cards wins
        for their side. Cards rise from 3 to ace, then 2, the black joker and the red joker. Suits
        mean nothing.

        Bid 1, 2 or 3, or pass. The highest bidder is the landlord, takes three more cards and
        leads.

        A play is a single, a pair or a trio; a trio with a single or a pair; a chain of five or
        more singles, three or more pairs, or two or more trios (an airplane); an airplane with a
        single, or a pair, for each trio; or usually four of a rank with two singles or two pairs.
        Chains stop at the ace.

        Pass, or beat the last play with a higher one of the same kind and length. Four of a rank
        is a bomb, and beats any other kind. Both jokers are the rocket, and beat everything. After
        two passes, the last to play leads.

        The landlord wins the bid from each of the others, or pays it to each. It doubles for each
        bomb or rocket, and for a spring: the others never played, or the landlord only once.
    """
    seats = range(SEATS, SEATS + 1)
    usual_seats = SEATS
    open_verbs = frozenset({"bid", "pass", "play"})
    options = (
        Option(
            "kickers",
            "distinct",
            "Whether the single kickers of one play must differ in rank, or may be any.",
            ("distinct", "any"),
        ),
        Option(
            "four_with_two",
            "yes",
            "Whether four of a rank may take two singles or two pairs. That is no bomb.",
            ("yes", "no"),
        ),
        Option("rounds", "6", "Rounds in the match.", numbers=range(1, 10_001)),
    )
    recorded = MappingProxyType({"kickers": "any", "four_with_two": "no"})

    def deck(self, setup: Setup) -> Cards:
        return WITH_JOKERS.cards

    def hand_size(self, setup: Setup) -> int:
        return HAND_SIZE

    def start(self, setup: Setup, hands: tuple[Cards, ...], stock: Cards) -> Step[Round]:
        return Round(setup, tuple(map(arranged, hands)), stock, setup.playing[0]), ()

    def to_act(self, state: Round) -> tuple[int, ...]:
        return (state.seat,) if all(state.hands) and state.passes < SEATS else ()

    def choices(self, state: Round, seat: int) -> tuple[Choice, ...]:
        decline, hand = Choice("pass", label="Pass"), state.hands[seat]
        if state.is_bidding:
            return decline, Choice(
                "bid", amounts=range(state.bid + 1, HIGHEST_BID + 1), label="Bid"
            )
        best = bot.best_first(hand, state.setup.options, state.last)[:SUGGESTIONS]
        if not best:
            return (decline._replace(barred="You have nothing that beats the last play."),)
        suggestions = tuple(Move("play", cards) for cards in best)
        play = Choice(
            "play", hand, most=len(hand), label="Play", judged=True, suggestions=suggestions
        )
        return (decline, play) if state.last else (play,)

    def turn_prompt(self, state: Round, seat: int) -> str:
        if state.is_bidding:
            return "Bid to be the landlord, or pass."
        return f"Beat the {state.last.kind.name}, or pass." if state.last else "Lead any play."

    def objection(self, state: Round, seat: int, move: Move) -> Foul | None:
        is_wrong_bid = move.verb == "bid" and not state.bid < move.amount <= HIGHEST_BID
        return Rule.MUST_OUTBID if is_wrong_bid else None

    def judge(self, sight: Sight, move: Move) -> Foul | None:
        if reading(move.cards, sight.options, to_beat(sight)):
            return None
        return Rule.DOES_NOT_BEAT if reading(move.cards, sight.options) else Rule.NOT_A_PLAY

    def play(self, state: Round, seat: int, move: Move, chance: RandomSource) -> Step[Round]:
        state = state._replace(
            seat=(seat + 1) % SEATS, passes=state.passes + 1 if move.verb == "pass" else 0
        )
        if move.verb == "play":
            return _play(state, seat, arranged(move.cards))
        told = Happening("passed", seat)
        if move.verb == "bid":
            told = Happening("bid", seat, amount=move.amount)
            state = state._replace(bid=move.amount, landlord=seat)
        have_both_passed = state.passes == SEATS - 1
        if not state.is_bidding:
            return state._replace(last=None) if have_both_passed else state, (told,)
        if state.bid == HIGHEST_BID or (state.bid and have_both_passed):
            return _take_the_kitty(state, told)
        return state, (told,)

    def earns_another_turn(self, state: Round) -> bool:
        return True  # Leading after a bid of 3 is a new decision.

    def outcome(self, state: Round) -> Outcome | None:
        if self.to_act(state):
            return None
        each = -state.stake if state.hands[state.landlord] else state.stake
        return Outcome(with_entry((-each,) * SEATS, state.landlord, 2 * each))

    def is_over(self, setup: Setup) -> bool:
        return setup.round >= int(setup.options["rounds"])

    def layout(self, state: Round) -> Layout:
        played_by = (state.last_seat,) * len(state.last_cards)
        zones = (
            *hand_zones(state.hands, ordered=True),
            Zone(
                "last play", ZoneKind.ROW, state.last_cards, EVERYONE, None, played_by, ordered=True
            ),
            Zone("kitty", ZoneKind.ROW, state.kitty),
            Zone("out of play", ZoneKind.PILE, state.out_of_play),
        )
        if state.is_bidding:
            return Layout(zones, (Fact("bid", state.bid, state.landlord),) if state.bid else ())
        facts = [Fact("stake", state.stake), Fact("role", "landlord", state.landlord)]
        if state.last:
            facts.append(Fact("to beat", state.last.kind.name))
        return Layout(zones, tuple(facts))

    def default_move(self, sight: Sight) -> Move:
        choice = sight.choices[0]
        return Move(choice.verb, choice.cards[:1])

    def bot_move(self, sight: Sight, chance: RandomSource) -> Move:
        return bot.move(sight)


def _take_the_kitty(state: Round, told: Happening) -> Step[Round]:
    seat, sentence = state.landlord, "{seat} became the landlord, and took {cards}"
    took = Happening("took", seat, arranged(state.kitty), EVERYONE, sentence=sentence)
    hands = with_entry(state.hands, seat, arranged(state.hands[seat] + state.kitty))
    return state._replace(hands=hands, kitty=(), seat=seat, passes=0), (told, took)


def _play(state: Round, seat: int, cards: Cards) -> Step[Round]:
    play = reading(cards, state.setup.options, state.last)
    assert play is not None
    hand = tuple(card for card in state.hands[seat] if card not in cards)
    state = state._replace(
        hands=with_entry(state.hands, seat, hand),
        last=play,
        last_cards=cards,
        last_seat=seat,
        out_of_play=state.out_of_play + state.last_cards,
        plays=with_entry(state.plays, seat, state.plays[seat] + 1),
        doublings=state.doublings + play.explodes,
    )
    told = [Happening("played", seat, cards, EVERYONE)]
    if play.explodes:
        told.append(Happening(f"doubled the stake with a {play.kind.name}", seat))
    if not hand:
        told.append(Happening("went out in a spring" if state.is_spring else "went out", seat))
    return state, tuple(told)
