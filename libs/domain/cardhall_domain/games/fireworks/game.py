"""The rules of Fireworks."""

from typing import NamedTuple

from cardhall_domain.cards import Card, RandomSource
from cardhall_domain.games.fireworks import bot
from cardhall_domain.games.fireworks.cards import (
    COLOURS,
    DECK,
    FACES,
    FUSES,
    HIGHEST,
    HINTS,
    MOST_HINTS,
    colour_of,
    is_touched,
    number_of,
)
from cardhall_domain.rules import (
    EVERYONE,
    Audience,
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
    with_entry,
)

PERFECT_SCORE = len(COLOURS) * HIGHEST
SMALL_HANDS_FROM_SEATS = 4


class Rule(Foul):
    NO_SUCH_PLACE = "You must pick one of the places in your hand."
    NO_HINT_TO_YOURSELF = "You may give a hint only to another seat."
    HINT_MUST_MATCH = "A hint must name a colour or a number that is in that hand."


class Held(NamedTuple):
    card: Card
    hints: frozenset[str] = frozenset()

    @property
    def note(self) -> str:
        return " ".join(hint for hint in HINTS if hint in self.hints)


class Round(NamedTuple):
    hands: tuple[tuple[Held, ...], ...]
    stock: Cards
    """Top first."""
    seat: int
    turns_left: int
    """It counts down once the stock is empty."""
    played: Cards = ()
    discards: Cards = ()
    hints: int = MOST_HINTS
    fuses: int = FUSES

    def pile(self, colour: str) -> Cards:
        return tuple([card for card in self.played if colour_of(card) == colour])

    def hints_for(self, seat: int) -> tuple[str, ...]:
        hand = self.hands[seat]
        return tuple(hint for hint in HINTS if any(is_touched(held.card, hint) for held in hand))


def hand_size(seats: int) -> int:
    return 4 if seats >= SMALL_HANDS_FROM_SEATS else 5


def others(seat: int, seats: int) -> Audience:
    """Spectators are left out, or a second tab would show a player their own hand."""
    return sum(only(other) for other in range(seats) if other != seat)


class Fireworks(Game[Round]):
    name = "fireworks"
    title = "Fireworks"
    how_to_play = """
        You are all one team. Build a pile from 1 to 5 in each of five colours. You see every hand
        but your own. Each colour has three 1s, two each of 2, 3 and 4, and one 5.

        On your turn, play a card, discard one or give a hint. A hint costs one of the team's eight
        tokens, and shows another player all their cards of one colour or one number. A discard
        wins a token back, and so does playing a 5. With all eight, you may not discard.

        A card that is not the next of its colour is lost, and burns a fuse. The third fuse loses
        the game, with a score of 0. Once the last card is drawn, everyone has one more turn. The
        team scores a point for each card on the piles.

        Bots take a hint to mean "play the newest card that this touches for the first time", if
        that card could be playable, and their hints mean the same. The newest card is the last.
    """
    seats = range(2, 6)
    usual_seats = 3
    teams = 1
    card_faces = FACES
    open_verbs = frozenset({"play", "discard", "hint"})
    revealing_verbs = frozenset({"hinted"})
    options = (
        Option("goal", "1", "The least score that wins.", numbers=range(1, PERFECT_SCORE + 1)),
    )

    def deck(self, setup: Setup) -> Cards:
        return DECK

    def hand_size(self, setup: Setup) -> int:
        return hand_size(setup.seats)

    def start(self, setup: Setup, hands: tuple[Cards, ...], stock: Cards) -> Step[Round]:
        held = tuple(tuple(map(Held, hand)) for hand in hands)
        return Round(held, stock, setup.playing[0], turns_left=setup.seats), ()

    def to_act(self, state: Round) -> tuple[int, ...]:
        goes_on = state.fuses and state.turns_left and len(state.played) < PERFECT_SCORE
        return (state.seat,) if goes_on else ()

    def choices(self, state: Round, seat: int) -> tuple[Choice, ...]:
        seats, places = len(state.hands), tuple(range(len(state.hands[seat])))
        play = Choice("play", positions=places, zone="hand", zone_seat=seat, label="Play")
        targets = [(seat + step) % seats for step in range(1, seats)] if state.hints else []
        hints = (
            Choice("hint", targets=(n,), words=state.hints_for(n), label="Hint") for n in targets
        )
        if state.hints == MOST_HINTS:
            return (*hints, play._replace(barred="You may not discard with all eight hint tokens."))
        barred = "" if state.hints else "You have no hint tokens left."
        return (play._replace(verb="discard", label="Discard", barred=barred), play, *hints)

    def turn_prompt(self, state: Round, seat: int) -> str:
        if state.hints == MOST_HINTS:
            return "Play a card, or give a hint."
        return (
            "Play a card, discard one, or give a hint."
            if state.hints
            else "Play or discard a card."
        )

    def objection(self, state: Round, seat: int, move: Move) -> Foul | None:
        if move.verb != "hint":
            is_one = len(move.positions) == 1 and move.positions[0] in range(len(state.hands[seat]))
            return None if is_one else Rule.NO_SUCH_PLACE
        if move.target == seat:
            return Rule.NO_HINT_TO_YOURSELF
        if move.target is not None and move.word not in state.hints_for(move.target):
            return Rule.HINT_MUST_MATCH
        return None

    def play(self, state: Round, seat: int, move: Move, chance: RandomSource) -> Step[Round]:
        state = state._replace(
            seat=(seat + 1) % len(state.hands), turns_left=state.turns_left - (not state.stock)
        )
        if move.target is not None:
            return _hint(state, seat, move.target, move.word)
        (place,) = move.positions
        hand, drawn = state.hands[seat], state.stock[:1]
        state, verb = _lay(state, hand[place].card, is_discard=move.verb == "discard")
        hand_after = (*hand[:place], *hand[place + 1 :], *map(Held, drawn))
        state = state._replace(
            hands=with_entry(state.hands, seat, hand_after), stock=state.stock[1:]
        )
        laid = Happening(
            verb,
            seat,
            (hand[place].card,),
            EVERYONE,
            positions=(place,),
            zone="hand",
            zone_seat=seat,
        )
        drew = Happening("drew", seat, drawn, others(seat, len(state.hands)))
        return state, (laid, drew) if drawn else (laid,)

    def outcome(self, state: Round) -> Outcome | None:
        score = len(state.played) if state.fuses else 0
        return None if self.to_act(state) else Outcome((score,) * len(state.hands))

    def is_over(self, setup: Setup) -> bool:
        return True

    def is_won_together(self, setup: Setup) -> bool:
        return setup.scores[0] >= int(setup.options["goal"])

    def layout(self, state: Round) -> Layout:
        seats = len(state.hands)
        hands = (
            Zone(
                "hand",
                ZoneKind.HAND,
                tuple(held.card for held in hand),
                others(seat, seats),
                seat,
                ordered=True,
                places=hand_size(seats),
                notes=tuple(held.note for held in hand),
            )
            for seat, hand in enumerate(state.hands)
        )
        zones = (
            *hands,
            *(Zone(name, ZoneKind.PILE, state.pile(name), EVERYONE, places=1) for name in COLOURS),
            Zone("discards", ZoneKind.ROW, state.discards, EVERYONE, ordered=True),
            Zone("stock", ZoneKind.PILE, state.stock[::-1]),
        )
        facts = [Fact("hints", state.hints), Fact("fuses", state.fuses)]
        if not state.stock:
            facts.append(Fact("turns left", state.turns_left))
        return Layout(zones, tuple(facts))

    def bot_move(self, sight: Sight, chance: RandomSource) -> Move:
        return bot.move(sight)


def _hint(state: Round, seat: int, target: int, word: str) -> Step[Round]:
    hand = state.hands[target]
    places = tuple(place for place, held in enumerate(hand) if is_touched(held.card, word))
    hand = tuple(
        held._replace(hints=held.hints | {word}) if n in places else held
        for n, held in enumerate(hand)
    )
    numbers = ", ".join(str(place + 1) for place in places)
    cards = f"cards {numbers} are" if places[1:] else f"card {numbers} is"
    what = word if word in COLOURS else f"{word}s" if places[1:] else f"a {word}"
    told = Happening(
        "hinted",
        seat,
        positions=places,
        target=target,
        word=word,
        zone="hand",
        zone_seat=target,
        sentence=f"{{seat}} told {{target}} that {cards} {what}",
    )
    return state._replace(hands=with_entry(state.hands, target, hand), hints=state.hints - 1), (
        told,
    )


def _lay(state: Round, card: Card, *, is_discard: bool) -> tuple[Round, str]:
    """Also gives the word for what became of the card."""
    if not is_discard and number_of(card) == len(state.pile(colour_of(card))) + 1:
        hints = min(MOST_HINTS, state.hints + (number_of(card) == HIGHEST))
        return state._replace(played=(*state.played, card), hints=hints), "played"
    state = state._replace(discards=tuple(sorted((*state.discards, card), key=DECK.index)))
    if is_discard:
        return state._replace(hints=state.hints + 1), "discarded"
    return state._replace(fuses=state.fuses - 1), "burnt a fuse with"
