"""The rules of Last Card."""

from typing import NamedTuple

from cardhall_domain.cards import Card, RandomSource, shuffled
from cardhall_domain.games import target
from cardhall_domain.games.last_card import bot
from cardhall_domain.games.last_card.cards import (
    CARDS_DRAWN,
    COLOURS,
    DECK,
    FACES,
    arranged,
    colour_of,
    is_wild,
    points_in,
    symbol_of,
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
    without,
)

HAND_SIZE = 7
PENALTY = 2
MOST_RESHUFFLES = 3
"""Few enough that no way of playing reaches the engine's cap on a round's moves."""


class Rule(Foul):
    CARD_NOT_HELD = "You do not hold that card."
    MUST_MATCH = "You must match the colour or the symbol, or play a wild."
    ONLY_THE_DRAWN_CARD = "After drawing, you may play only the card that you drew."
    HOLDS_THE_COLOUR = "You may play a draw four only if you hold no card of the colour to match."
    MUST_NAME_A_COLOUR = "With a wild you must name red, yellow, green or blue."


class Round(NamedTuple):
    hands: tuple[Cards, ...]
    stock: Cards
    """Top first. It is refilled as it runs out, so it is empty only if it cannot be."""
    discards: Cards
    """Top last."""
    colour: str
    seat: int
    catch_ms: int
    direction: int = 1
    drawn: Card | None = None
    """By the seat to act, in this turn."""
    called: frozenset[int] = frozenset()
    exposed: int | None = None
    """The seat that is down to one card, has not called it, and can still be caught."""
    is_paused: bool = False
    reshuffles_left: int = MOST_RESHUFFLES
    idle_passes: int = 0
    """Passes in a row with nothing to draw."""

    @property
    def is_finished(self) -> bool:
        return not all(self.hands) or self.idle_passes == len(self.hands)

    def foul_in(self, card: Card) -> Rule | None:
        """The rule that the seat to act would break by playing this card, if any."""
        hand = self.hands[self.seat]
        if card not in hand:
            return Rule.CARD_NOT_HELD
        if self.drawn and card is not self.drawn:
            return Rule.ONLY_THE_DRAWN_CARD
        if is_wild(card):
            is_barred = symbol_of(card) == "draw4" and self.colour in map(colour_of, hand)
            return Rule.HOLDS_THE_COLOUR if is_barred else None
        matches = colour_of(card) == self.colour or symbol_of(card) == symbol_of(self.discards[-1])
        return None if matches else Rule.MUST_MATCH

    def next_turn(self) -> "Round":
        return self._replace(seat=(self.seat + self.direction) % len(self.hands), drawn=None)


class LastCard(Game[Round]):
    name = "last_card"
    title = "Last Card"
    how_to_play = """
        Be the first to get rid of your cards. Match the top discard's colour or symbol, or play a
        wild and name a colour. Or draw a card, which you may play at once if it fits.

        A skip makes the next player miss their turn. A reverse turns the order of play round, and
        with two players is a skip. A draw two makes the next player draw two cards and miss their
        turn. A wild draw four does the same with four, but only if you hold no card of the colour
        to match.

        Call "last card" just before or just after you play down to one card. If someone catches
        you first, and before the next player has moved, you draw two.

        Whoever goes out scores the cards that the others hold: a wild 50, a skip, reverse or draw
        two 20, and the others their number. The first to the target, usually 500, wins.
    """
    seats = range(2, 9)
    usual_seats = 4
    card_faces = FACES
    open_verbs = frozenset({"play", "draw", "pass", "call", "catch"})
    options = (
        Option(
            "catch_seconds",
            "3",
            "How long play waits for someone to call or catch a last card.",
            numbers=range(11),
        ),
        *target.options(500),
    )

    def deck(self, setup: Setup) -> Cards:
        return DECK

    def hand_size(self, setup: Setup) -> int:
        return HAND_SIZE

    def start(self, setup: Setup, hands: tuple[Cards, ...], stock: Cards) -> Step[Round]:
        first = next(place for place, card in enumerate(stock) if symbol_of(card).isdigit())
        state = Round(
            hands=tuple(map(arranged, hands)),
            stock=stock[first + 1 :],
            discards=stock[: first + 1],
            colour=colour_of(stock[first]),
            seat=setup.playing[0],
            catch_ms=1_000 * int(setup.options["catch_seconds"]),
        )
        return state, tuple(
            Happening("turned up", setup.dealer, (card,), EVERYONE) for card in state.discards
        )

    def to_act(self, state: Round) -> tuple[int, ...]:
        return () if state.is_finished or state.is_paused else (state.seat,)

    def choices(self, state: Round, seat: int) -> tuple[Choice, ...]:
        fouls = {card: state.foul_in(card) for card in state.hands[seat]}
        playable, choices = [card for card, foul in fouls.items() if not foul], []
        if plain := tuple(card for card in playable if not is_wild(card)):
            choices.append(Choice("play", plain))
        if wilds := tuple(filter(is_wild, playable)):
            choices.append(
                Choice("play", wilds, words=COLOURS, label="Play a wild and name a colour")
            )
        if state.stock and not state.drawn:
            choices.append(Choice("draw", label="Draw a card"))
        else:
            choices.append(Choice("pass", label="Keep it and pass" if state.drawn else "Pass"))
        barred = " ".join(dict.fromkeys(foul.value for foul in fouls.values() if foul))
        return (choices[0]._replace(barred=barred), *choices[1:])

    def turn_prompt(self, state: Round, seat: int) -> str:
        if state.drawn:
            return (
                "That card does not fit."
                if state.foul_in(state.drawn)
                else "Play that card, or keep it."
            )
        return f"The colour is {state.colour}."

    def optional_choices(self, state: Round, seat: int) -> tuple[Choice, ...]:
        hand, offers = state.hands[seat], []
        if state.exposed is not None and state.exposed != seat:
            offers.append(Choice("catch", targets=(state.exposed,), label="Catch"))
        is_about_to = seat == state.seat and len(hand) == 2 and not all(map(state.foul_in, hand))
        if seat == state.exposed or (is_about_to and seat not in state.called):
            offers.append(Choice("call", label='Call "last card"'))
        return tuple(offers)

    def objection(self, state: Round, seat: int, move: Move) -> Foul | None:
        if move.verb != "play" or len(move.cards) != 1:
            return None
        lacks_colour = is_wild(move.cards[0]) and move.word not in COLOURS
        return state.foul_in(move.cards[0]) or (Rule.MUST_NAME_A_COLOUR if lacks_colour else None)

    def play(self, state: Round, seat: int, move: Move, chance: RandomSource) -> Step[Round]:
        if move.verb == "call":
            state = state._replace(called=state.called | {seat})
            return _safe(state) if seat == state.exposed else state, (
                Happening("called last card", seat),
            )
        state = _safe(state)
        if move.target is not None:
            sentence = "{seat} caught {target} with one card"
            state, told = _draw(state, move.target, PENALTY, chance)
            return state, (Happening("caught", seat, target=move.target, sentence=sentence), *told)
        if move.verb == "draw":
            drawn = state.stock[0]
            return _draw(state._replace(drawn=drawn), seat, 1, chance)
        if move.verb == "pass":
            idle_passes = 0 if state.drawn else state.idle_passes + 1
            state = state._replace(idle_passes=idle_passes, called=_without_call(state, seat))
            return state.next_turn(), (Happening("passed", seat),)
        return _discard(state, seat, move, chance)

    def earns_another_turn(self, state: Round) -> bool:
        return state.drawn is None

    def is_new_decision(self, before: Round, after: Round, seat: int) -> bool:
        return False  # A call or a catch changes nothing for the seat that is to act.

    def pause_ms(self, state: Round) -> int:
        return state.catch_ms if state.is_paused else 0

    def after_pause(self, state: Round) -> Step[Round]:
        return state._replace(is_paused=False), ()

    def outcome(self, state: Round) -> Outcome | None:
        if not state.is_finished:
            return None
        points = sum(points_in(card) for hand in state.hands for card in hand)
        return Outcome(tuple(0 if hand else points for hand in state.hands))

    def is_over(self, setup: Setup) -> bool:
        return target.is_over(setup)

    def layout(self, state: Round) -> Layout:
        top_only = (NOBODY,) * (len(state.discards) - 1) + (EVERYONE,)
        zones = (
            *hand_zones(state.hands, ordered=True),
            Zone("stock", ZoneKind.PILE, state.stock[::-1], places=1),
            Zone("discards", ZoneKind.PILE, state.discards, top_only),
        )
        facts = [Fact("colour", state.colour)]
        if len(state.hands) > 2:
            facts.append(Fact("play goes", "left" if state.direction > 0 else "right"))
        facts += (Fact("called last card", "", seat) for seat in sorted(state.called))
        return Layout(zones, tuple(facts))

    def bot_move(self, sight: Sight, chance: RandomSource) -> Move:
        return bot.move(sight)

    def bot_optional_move(self, sight: Sight, chance: RandomSource) -> Move | None:
        return bot.optional_move(sight, chance)


def _safe(state: Round) -> Round:
    return state._replace(exposed=None, is_paused=False)


def _without_call(state: Round, seat: int) -> frozenset[int]:
    """A call lasts only while the seat has one card."""
    return state.called if len(state.hands[seat]) == 1 else state.called - {seat}


def _draw(state: Round, seat: int, count: int, chance: RandomSource) -> Step[Round]:
    drawn: Cards = ()
    told: tuple[Happening, ...] = ()
    while state.stock and len(drawn) < count:
        drawn += state.stock[:1]
        state, reshuffled = _restocked(state._replace(stock=state.stock[1:]), chance)
        told += reshuffled
    if not drawn:
        return state, ()
    hands = with_entry(state.hands, seat, arranged(state.hands[seat] + drawn))
    state = state._replace(hands=hands, called=state.called - {seat})
    return state, (Happening("drew", seat, drawn, only(seat)), *told)


def _restocked(state: Round, chance: RandomSource) -> Step[Round]:
    spent = state.discards[:-1]
    if state.stock or not spent or not state.reshuffles_left:
        return state, ()
    state = state._replace(
        stock=shuffled(spent, chance),
        discards=state.discards[-1:],
        reshuffles_left=state.reshuffles_left - 1,
    )
    return state, (Happening("The discards were shuffled into a new stock"),)


def _discard(state: Round, seat: int, move: Move, chance: RandomSource) -> Step[Round]:
    (card,), is_duel = move.cards, len(state.hands) == 2
    hand, symbol = without(state.hands[seat], card), symbol_of(card)
    is_exposed = len(hand) == 1 and seat not in state.called
    state = state._replace(
        hands=with_entry(state.hands, seat, hand),
        discards=(*state.discards, card),
        colour=move.word or colour_of(card),
        direction=-state.direction if symbol == "reverse" else state.direction,
        exposed=seat if is_exposed else None,
        is_paused=is_exposed and state.catch_ms > 0,
        idle_passes=0,
    )
    sentence = move.word and f"{{seat}} played {{cards}} and named {move.word}"
    state, told = _restocked(state.next_turn(), chance)
    told = (
        Happening("played", seat, move.cards, EVERYONE, word=move.word, sentence=sentence),
        *told,
    )
    state, drew = _draw(state, state.seat, CARDS_DRAWN.get(symbol, 0), chance)
    if not hand:
        return state, (*told, *drew, Happening("went out", seat))
    if symbol == "skip" or symbol in CARDS_DRAWN or (symbol == "reverse" and is_duel):
        return state.next_turn(), (*told, *drew, Happening("missed a turn", state.seat))
    return state, told
