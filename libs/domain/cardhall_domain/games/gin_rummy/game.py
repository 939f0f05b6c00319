"""Gin Rummy's rules."""

from enum import Enum, auto
from types import MappingProxyType
from typing import NamedTuple

from cardhall_domain.cards import ACE_LOW, Card, RandomSource
from cardhall_domain.games import target
from cardhall_domain.games.gin_rummy import bot
from cardhall_domain.games.gin_rummy.melds import (
    MOST_DEADWOOD_TO_KNOCK,
    Melds,
    arranged,
    best_answer,
    best_discard,
    deadwood,
    is_meld,
    laid_off,
    less,
    splits,
)
from cardhall_domain.rules import (
    EVERYONE,
    NOBODY,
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
    hand_zones,
    with_entry,
)

HAND_SIZE = 10
MOST_MELDS = 3
BONUS = 25
"""For gin, and for an undercut."""
WALL = 2
"""The last cards of the stock, which are never drawn."""
MOST_TAKES = 50
"""Without it, two players could trade discards for ever."""


class Rule(Foul):
    CARD_NOT_HELD = "You do not hold that card."
    MUST_KEEP_THE_CARD_TAKEN = "You may not discard the card that you have just taken."
    NOT_A_MELD = (
        "A meld is three or four of a rank, or a run of three or more in a suit. Aces are low."
    )
    TOO_MUCH_DEADWOOD = "To knock, the cards outside your melds may count 10 at most."
    NO_LAY_OFF_AFTER_GIN = "You may not lay off against gin."
    DOES_NOT_LAY_OFF = "A card that you lay off must extend one of the knocker's melds."


class Stage(Enum):
    OFFERING = auto()
    """The first upcard, to each seat in turn."""
    OPENING = auto()
    """Both have passed it, so the first seat must draw."""
    DRAWING = auto()
    DISCARDING = auto()
    AT_THE_WALL = auto()
    KNOCKING = auto()
    """After a take at the wall."""
    ANSWERING = auto()
    SHOWN = auto()
    DEAD = auto()


class Round(NamedTuple):
    setup: Setup
    hands: tuple[Cards, ...]
    stock: Cards
    """Top first."""
    discards: Cards
    """Top last."""
    seat: int
    stage: Stage = Stage.OFFERING
    taken: Card | None = None
    """From the discards, in this turn."""
    takes: int = 0
    was_given_back: bool = False
    """The last turn discarded the card that it took."""
    melds: tuple[Melds, ...] = ((), ())
    knocked_with: Cards = ()

    @property
    def hand(self) -> Cards:
        return self.hands[self.seat]

    @property
    def rival(self) -> int:
        return 1 - self.seat

    def discardable(self, hand: Cards, taken: Card | None) -> Cards:
        is_free = taken is None or self.setup.options["discard_taken"] == "yes"
        return hand if is_free else tuple(card for card in hand if card is not taken)

    def best_knock(self, hand: Cards, taken: Card | None) -> Move | None:
        card, rest = best_discard(hand, self.discardable(hand, taken))
        can_knock = deadwood(rest.loose) <= MOST_DEADWOOD_TO_KNOCK
        return Move("knock", (card,), groups=rest.melds) if can_knock else None

    def with_hand(self, hand: Cards) -> "Round":
        return self._replace(hands=with_entry(self.hands, self.seat, arranged(hand)))


class GinRummy(Game[Round]):
    name = "gin_rummy"
    title = "Gin Rummy"
    how_to_play = """
        Turn your ten cards into melds: three or four of a rank, or a run of three or more in a
        suit. Cards outside your melds are deadwood. An ace is low and counts 1, a court card 10.

        First, each of you may take the upcard. After that, a turn is to draw from the stock or
        take the top discard, and then discard.

        With 10 deadwood or less you may knock as you discard, and lay down your melds. Your rival
        lays down theirs, and may lay off cards on yours. You score the difference in deadwood. If
        theirs is no higher, they undercut you, and score the difference and 25.

        No deadwood at all is gin: it scores 25 more, and nothing may be laid off. If the stock
        falls to two cards, nobody scores. The first to the target, usually 100, wins.
    """
    seats = range(2, 3)
    usual_seats = 2
    open_verbs = frozenset({"pass", "take", "draw", "discard"})
    options = (
        Option(
            "discard_taken",
            "no",
            "Whether the card just taken from the discards may be discarded again.",
            ("no", "yes"),
        ),
        Option(
            "equal_deadwood",
            "undercut",
            "Whether equal deadwood is an undercut, or scores nothing.",
            ("undercut", "nothing"),
        ),
        Option(
            "wall",
            "dead",
            "With two cards left: the round is dead, or the last discard may be taken to knock.",
            ("dead", "last_take"),
        ),
        *target.options(100),
    )
    recorded = MappingProxyType(
        {"discard_taken": "yes", "equal_deadwood": "nothing", "wall": "last_take"}
    )

    def hand_size(self, setup: Setup) -> int:
        return HAND_SIZE

    def start(self, setup: Setup, hands: tuple[Cards, ...], stock: Cards) -> Step[Round]:
        state = Round(setup, tuple(map(arranged, hands)), stock[1:], stock[:1], setup.playing[0])
        return state, (Happening("turned up", setup.dealer, stock[:1], EVERYONE),)

    def to_act(self, state: Round) -> tuple[int, ...]:
        return () if state.stage in (Stage.SHOWN, Stage.DEAD) else (state.seat,)

    def choices(self, state: Round, seat: int) -> tuple[Choice, ...]:
        if state.stage is Stage.ANSWERING:
            return (_showing(state),)
        if state.stage in (Stage.DISCARDING, Stage.KNOCKING):
            return _discarding(state)
        top = state.discards[-1]
        draw, decline = Choice("draw", label="Draw from the stock"), Choice("pass", label="Pass")
        take = Choice("take", label=f"Take {top.pretty}")
        if state.stage is Stage.AT_THE_WALL and not state.best_knock((*state.hand, top), top):
            return (decline,)
        return {Stage.OPENING: (draw,), Stage.DRAWING: (draw, take)}.get(
            state.stage, (decline, take)
        )

    def turn_prompt(self, state: Round, seat: int) -> str:
        if state.stage is Stage.ANSWERING:
            if state.hands[state.rival]:
                return "Your rival has knocked. Lay off what you can, and show your melds."
            return "Your rival has gin. Show your melds."
        if state.stage in (Stage.DISCARDING, Stage.KNOCKING):
            _, rest = best_discard(state.hand, state.discardable(state.hand, state.taken))
            return f"Your best discard leaves {deadwood(rest.loose)} deadwood."
        return f"You have {deadwood(splits(state.hand)[0].loose)} deadwood."

    def objection(self, state: Round, seat: int, move: Move) -> Foul | None:
        if any(card not in state.hand for card in move.cards):
            return Rule.CARD_NOT_HELD
        if less(move.cards, state.discardable(state.hand, state.taken)):
            return Rule.MUST_KEEP_THE_CARD_TAKEN
        return None

    def judge(self, sight: Sight, move: Move) -> Foul | None:
        if not all(map(is_meld, move.groups)):
            return Rule.NOT_A_MELD
        if move.verb == "show":
            rival = 1 - sight.seat
            if move.cards and not sight.zone("hand", rival).size:
                return Rule.NO_LAY_OFF_AFTER_GIN
            names = (zone.name for zone in sight.zones if zone.name.startswith("meld"))
            melds = [sight.cards(name, rival) for name in names]
            return Rule.DOES_NOT_LAY_OFF if laid_off(move.cards, melds)[1] else None
        if sight.options["discard_taken"] == "no" and sight.text("taken") == move.cards[0].pretty:
            return Rule.MUST_KEEP_THE_CARD_TAKEN
        loose = less(sight.cards("hand", sight.seat), move.all_cards)
        return Rule.TOO_MUCH_DEADWOOD if deadwood(loose) > MOST_DEADWOOD_TO_KNOCK else None

    def play(self, state: Round, seat: int, move: Move, chance: RandomSource) -> Step[Round]:
        match move.verb:
            case "pass":
                return _pass(state)
            case "draw":
                drawn, stock = state.stock[:1], state.stock[1:]
                state = state.with_hand(state.hand + drawn)._replace(
                    stock=stock, stage=Stage.DISCARDING
                )
                return state, (Happening("drew", seat, drawn, only(seat)),)
            case "take":
                return _take(state)
            case "discard":
                return _discard(state, move.cards)
            case "knock":
                return _knock(state, move)
        return _show(state, move)

    def outcome(self, state: Round) -> Outcome | None:
        if state.stage is Stage.DEAD:
            return Outcome((0, 0), next_dealer=state.setup.dealer)
        if state.stage is not Stage.SHOWN:
            return None
        winner, points = _result(state)
        return Outcome(with_entry((0, 0), winner, points), next_dealer=1 - winner)

    def is_over(self, setup: Setup) -> bool:
        return target.is_over(setup)

    def layout(self, state: Round) -> Layout:
        shown = {Stage.ANSWERING: (state.rival,), Stage.SHOWN: (0, 1)}.get(state.stage, ())
        zones = hand_zones(state.hands, ordered=True)
        facts = [Fact("taken", state.taken.pretty)] if state.taken else []
        for seat in shown:
            zones[seat] = zones[seat]._replace(seen_by=EVERYONE)
            facts.append(Fact("deadwood", deadwood(state.hands[seat]), seat))
            zones += (
                Zone(f"meld {number}", ZoneKind.ROW, meld, EVERYONE, seat, ordered=True)
                for number, meld in enumerate(state.melds[seat], 1)
            )
        if state.stage is Stage.AT_THE_WALL:
            facts.append(Fact("last turn", "take to knock, or pass"))
        pile = state.discards + state.knocked_with
        top_only = tuple(EVERYONE if card is pile[-1] and not shown else NOBODY for card in pile)
        zones += (
            Zone("stock", ZoneKind.PILE, state.stock[::-1]),
            Zone("discards", ZoneKind.PILE, pile, top_only, places=1),
        )
        return Layout(tuple(zones), tuple(facts))

    def default_move(self, sight: Sight) -> Move:
        """Leave the hand as it was, if that is allowed."""
        choice, latest = sight.choices[0], sight.history[-1].cards
        if choice.verb != "discard":
            return choice.first()
        if sight.history[-1].verb == "drew":
            return Move("discard", latest)
        return Move("discard", (best_discard(sight.cards("hand", sight.seat), choice.cards)[0],))

    def bot_move(self, sight: Sight, chance: RandomSource) -> Move:
        return bot.move(sight)


def _discarding(state: Round) -> tuple[Choice, ...]:
    choices, cards = [], state.discardable(state.hand, state.taken)
    if state.stage is Stage.DISCARDING:
        barred = "" if cards == state.hand else Rule.MUST_KEEP_THE_CARD_TAKEN.value
        choices.append(Choice("discard", cards, label="Discard", barred=barred))
    if best := state.best_knock(state.hand, state.taken):
        knock = Choice(
            "knock", state.hand, label="Knock, discarding", judged=True, suggestions=(best,)
        )
        choices.append(knock._replace(groups=MOST_MELDS, group_label="Meld"))
    return tuple(choices)


def _showing(state: Round) -> Choice:
    is_gin = not state.hands[state.rival]
    lay_offs, melds = best_answer(state.hand, () if is_gin else state.melds[state.rival])
    return Choice(
        "show",
        state.hand,
        count=0,
        most=0 if is_gin else HAND_SIZE,
        label="Show your melds" if is_gin else "Show, laying off",
        groups=MOST_MELDS,
        group_label="Meld",
        judged=True,
        suggestions=(Move("show", lay_offs, groups=melds),),
    )


def _dead(state: Round, *told: Happening) -> Step[Round]:
    ended = Happening(
        "ended the round", state.seat, sentence="The round is dead, and nobody scores"
    )
    return state._replace(stage=Stage.DEAD), (*told, ended)


def _pass(state: Round) -> Step[Round]:
    passed = Happening("passed", state.seat)
    if state.stage is Stage.AT_THE_WALL:
        return _dead(state, passed)
    stage = Stage.OPENING if state.seat == state.setup.dealer else Stage.OFFERING
    return state._replace(seat=state.rival, stage=stage), (passed,)


def _take(state: Round) -> Step[Round]:
    top = state.discards[-1]
    state = state.with_hand((*state.hand, top))._replace(
        discards=state.discards[:-1],
        taken=top,
        takes=state.takes + (state.stage is Stage.DRAWING),
        stage=Stage.KNOCKING if state.stage is Stage.AT_THE_WALL else Stage.DISCARDING,
    )
    took = Happening("took", state.seat, (top,), EVERYONE)
    return _dead(state, took) if state.takes == MOST_TAKES else (state, (took,))


def _discard(state: Round, card: Cards) -> Step[Round]:
    told, is_given_back = Happening("discarded", state.seat, card, EVERYONE), state.taken in card
    is_stalled, is_at_the_wall = is_given_back and state.was_given_back, len(state.stock) == WALL
    state = state.with_hand(less(state.hand, card))._replace(
        discards=state.discards + card, taken=None, was_given_back=is_given_back
    )
    if is_stalled or (is_at_the_wall and state.setup.options["wall"] == "dead"):
        return _dead(state, told)
    stage = Stage.AT_THE_WALL if is_at_the_wall else Stage.DRAWING
    return state._replace(seat=state.rival, stage=stage), (told,)


def _laid_down(state: Round, move: Move) -> tuple[Round, list[Happening]]:
    seat, loose = state.seat, less(state.hand, move.all_cards)
    melds = tuple(map(ACE_LOW.sort, move.groups))
    told = [Happening("melded", seat, meld, EVERYONE) for meld in melds]
    if loose:
        sentence = f"{{seat}} kept {{cards}}, for {deadwood(loose)} deadwood"
        told.append(Happening("kept", seat, loose, EVERYONE, sentence=sentence))
    hands = with_entry(state.hands, seat, loose)
    return state._replace(hands=hands, melds=with_entry(state.melds, seat, melds)), told


def _knock(state: Round, move: Move) -> Step[Round]:
    state, told = _laid_down(state, move)
    verb = "knocked" if state.hand else "went gin"
    sentence = f"{{seat}} {verb}, discarding {{cards}}"
    knocked = Happening(verb, state.seat, move.cards, only(state.seat), sentence=sentence)
    state = state._replace(
        seat=state.rival, stage=Stage.ANSWERING, taken=None, knocked_with=move.cards
    )
    return state, (knocked, *told)


def _show(state: Round, move: Move) -> Step[Round]:
    state, told = _laid_down(state, move)
    grown, _ = laid_off(move.cards, state.melds[state.rival])
    state = state._replace(melds=with_entry(state.melds, state.rival, grown), stage=Stage.SHOWN)
    if move.cards:
        told.insert(0, Happening("laid off", state.seat, move.cards, EVERYONE))
    if _result(state)[0] == state.seat:
        told.append(Happening("undercut the knock", state.seat))
    return state, tuple(told)


def _result(state: Round) -> tuple[int, int]:
    """The winner and their points, once the defender has shown."""
    knocker, defender = deadwood(state.hands[state.rival]), deadwood(state.hand)
    if not knocker:
        return state.rival, defender + BONUS
    ties_undercut = state.setup.options["equal_deadwood"] == "undercut"
    if defender < knocker + ties_undercut:
        return state.seat, knocker - defender + BONUS
    return state.rival, defender - knocker
