"""Spades: partners bid for tricks, and spades are always trumps."""

from types import MappingProxyType
from typing import NamedTuple

from cardhall_domain import rules
from cardhall_domain.cards import ACE_HIGH, Card, RandomSource, Suit
from cardhall_domain.rules import Cards, Choice, Fact, Happening, Move, Option, Setup, Sight, Step
from cardhall_domain.rules.tricks import Trick, following, hand_zones, with_entry, without
from cardhall_spades import bot

SEATS, TRICKS = 4, 13
NIL_POINTS, BAG_LIMIT, BAG_PENALTY, LOSING_SCORE = 100, 10, 100, -200
OPTIONS = (
    Option("target", "500", "The score that wins the match.", numbers=range(1, 10_001)),
    Option("rounds", "full", "The most rounds to play.", ("full",), range(1, 10_001)),
    Option("side_bids", "any", "Whether a side's bids are capped at 13.", ("any", "capped")),
    Option("nil_tricks", "bags", "What a failed nil's tricks count for.", ("bags", "contract")),
)


class Rule(rules.Foul):
    BID_OUT_OF_RANGE = "You must bid from 0, which is nil, to 13."
    SIDE_BIDS_TOO_MUCH = "You and your partner may bid 13 in all."
    CARD_NOT_HELD = "You do not hold that card."
    MUST_FOLLOW_SUIT = "You must follow suit."
    SPADES_NOT_BROKEN = "You may not lead a spade until one has been played."


class Round(NamedTuple):
    setup: Setup
    hands: tuple[Cards, ...]
    trick: Trick
    last_trick: Trick
    bids: tuple[int | None, ...] = (None,) * SEATS
    won: tuple[int, ...] = (0,) * SEATS
    gathered: Cards = ()
    spades_broken: bool = False

    @property
    def bags(self) -> tuple[int, ...]:
        """For each seat, its side's bags from earlier rounds."""
        return self.setup.carry.get("bags", (0,) * SEATS)


def partner(seat: int) -> int:
    return (seat + 2) % SEATS


def highest_bid(state: Round, seat: int) -> int:
    is_capped = state.setup.options["side_bids"] == "capped"
    return TRICKS - (state.bids[partner(seat)] or 0) if is_capped else TRICKS


def foul_in(state: Round, seat: int, card: Card) -> Rule | None:
    """The rule that playing this card would break, if any."""
    hand = state.hands[seat]
    if card not in hand:
        return Rule.CARD_NOT_HELD
    if card not in following(hand, state.trick):
        return Rule.MUST_FOLLOW_SUIT
    leads_spade = card.suit is Suit.SPADES and not state.trick.cards
    if leads_spade and not state.spades_broken and any(c.suit is not Suit.SPADES for c in hand):
        return Rule.SPADES_NOT_BROKEN
    return None


def score(state: Round, seat: int) -> tuple[int, int]:
    """The points of a seat's side, and the bags that it carries on."""
    side = [(state.bids[each] or 0, state.won[each]) for each in (seat, partner(seat))]
    contract, taken = sum(bid for bid, _ in side), sum(won for _, won in side)
    nil_helps = state.setup.options["nil_tricks"] == "contract"
    counted = sum(won for bid, won in side if bid or nil_helps)
    is_made = counted >= contract
    new_bags = taken - (contract if is_made else counted)
    penalties, bags = divmod(state.bags[seat] + new_bags, BAG_LIMIT)
    points = 10 * (contract if is_made else -contract) + new_bags - BAG_PENALTY * penalties
    nils = sum(-NIL_POINTS if won else NIL_POINTS for bid, won in side if not bid)
    return points + nils, bags


class Spades(rules.Game[Round]):
    name = "spades"
    title = "Spades"
    how_to_play = """
        Partners sit opposite, and each bids tricks. Follow suit if you can. Spades are trumps.

        A side that makes its bids scores 10 for each, and otherwise loses as much. Each extra trick
        is a bag, and ten bags cost 100. A bid of 0, or nil, wins or loses 100.
    """
    seats = range(SEATS, SEATS + 1)
    usual_seats = SEATS
    teams = 2
    options = OPTIONS
    open_verbs = frozenset({"bid", "play"})
    recorded = MappingProxyType({"side_bids": "capped", "nil_tricks": "contract"})

    def hand_size(self, setup: Setup) -> int:
        return TRICKS

    def start(self, setup: Setup, hands: tuple[Cards, ...], stock: Cards) -> Step[Round]:
        opening = Trick(leader=setup.playing[0], seats=SEATS)
        return Round(setup, tuple(ACE_HIGH.sort(hand) for hand in hands), opening, opening), ()

    def to_act(self, state: Round) -> tuple[int, ...]:
        for seat in state.setup.playing:
            if state.bids[seat] is None:
                return (seat,)
        return (state.trick.next_seat,) if any(state.hands) else ()

    def choices(self, state: Round, seat: int) -> tuple[Choice, ...]:
        if None in state.bids:
            bids = range(highest_bid(state, seat) + 1)
            return (Choice("bid", amounts=bids, label="Bid (0 is nil)"),)
        legal = tuple(card for card in state.hands[seat] if not foul_in(state, seat, card))
        return (Choice("play", cards=legal),)

    def objection(self, state: Round, seat: int, move: Move) -> Rule | None:
        if move.verb == "play":
            return foul_in(state, seat, move.cards[0]) if move.cards else None
        if not 0 <= move.amount <= TRICKS:
            return Rule.BID_OUT_OF_RANGE
        return Rule.SIDE_BIDS_TOO_MUCH if move.amount > highest_bid(state, seat) else None

    def play(self, state: Round, seat: int, move: Move, chance: RandomSource) -> Step[Round]:
        if move.verb == "bid":
            state = state._replace(bids=with_entry(state.bids, seat, move.amount))
            return state, (Happening("bid", seat, amount=move.amount),)
        (card,) = move.cards
        played = Happening("played", seat, move.cards, rules.EVERYONE)
        state = state._replace(
            hands=with_entry(state.hands, seat, without(state.hands[seat], card)),
            trick=state.trick.plus(card),
            spades_broken=state.spades_broken or card.suit is Suit.SPADES,
        )
        if not state.trick.is_complete:
            return state, (played,)
        winner = state.trick.winner(trump=Suit.SPADES)
        state = state._replace(
            won=with_entry(state.won, winner, state.won[winner] + 1),
            trick=Trick(winner, SEATS),
            last_trick=state.trick,
            gathered=state.gathered + state.last_trick.cards,
        )
        return state, (played, Happening("took the trick", winner))

    def earns_another_turn(self, state: Round) -> bool:
        return True  # Leading is a new decision, with a fresh clock.

    def outcome(self, state: Round) -> rules.Outcome | None:
        if any(state.hands):
            return None
        points, bags = zip(*(score(state, seat) for seat in range(SEATS)), strict=True)
        return rules.Outcome(points, carry={"bags": bags})

    def is_over(self, setup: Setup) -> bool:
        low, high = min(setup.scores), max(setup.scores)
        is_decided = low < high and (high >= int(setup.options["target"]) or low <= LOSING_SCORE)
        return is_decided or setup.options["rounds"] == str(setup.round)

    def layout(self, state: Round) -> rules.Layout:
        zones = (
            *hand_zones(state.hands),
            state.trick.zone(),
            state.last_trick.zone("last trick"),
            rules.Zone("gathered", rules.ZoneKind.PILE, state.gathered),
        )
        facts = [Fact("trump", "spades")]
        for seat, bid in enumerate(state.bids):
            facts.append(Fact("bags", state.bags[seat], seat))
            if bid is not None:
                facts += Fact("bid", bid, seat), Fact("won", state.won[seat], seat)
        return rules.Layout(zones, tuple(facts))

    def default_move(self, sight: Sight) -> Move:
        choice = sight.choices[0]
        if choice.amounts:
            # The first bid on offer is nil, which would put the partner's score at risk.
            return Move("bid", amount=min(2, choice.amounts[-1]))
        return Move("play", (min(choice.cards, key=bot.power),))

    def bot_move(self, sight: Sight, chance: RandomSource) -> Move:
        return bot.move(sight)
