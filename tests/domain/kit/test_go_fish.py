"""A game in which an answer tells of hidden cards keeps the laws as an author would write it."""

from typing import NamedTuple

from cardhall_domain.cards import ACE_HIGH
from cardhall_domain.kit import Scene, check_laws, check_scene
from cardhall_domain.rules import (
    EVERYONE,
    Choice,
    Game,
    Happening,
    Layout,
    Move,
    Outcome,
    Zone,
    ZoneKind,
    only,
)
from cardhall_domain.rules.tricks import hand_zones, with_entry


class Round(NamedTuple):
    hands: tuple
    stock: tuple
    books: tuple
    seat: int

    def moving(self, seat, gained=(), lost=()):
        kept = [card for card in self.hands[seat] if card not in lost]
        return self._replace(hands=with_entry(self.hands, seat, ACE_HIGH.sort([*kept, *gained])))

    def of_rank(self, seat, word):
        return tuple(card for card in self.hands[seat] if rank_of(card) == word)


def rank_of(card):
    return card.rank.name.lower()


def settled(state, *told):
    """Books are laid down, an empty hand draws, and the turn passes over one that cannot."""
    for seat, hand in enumerate(state.hands):
        for word in dict.fromkeys(map(rank_of, hand)):
            if len(book := state.of_rank(seat, word)) == 4:
                books = with_entry(state.books, seat, state.books[seat] + book)
                state = state.moving(seat, lost=book)._replace(books=books)
                told += (Happening("laid down", seat, book, EVERYONE),)
        if state.stock and not state.hands[seat]:
            told += (Happening("drew", seat, state.stock[:1], only(seat)),)
            state = state.moving(seat, state.stock[:1])._replace(stock=state.stock[1:])
    while any(state.hands) and not state.hands[state.seat]:
        state = state._replace(seat=(state.seat + 1) % len(state.hands))
    return state, told


class GoFish(Game):
    name = "go_fish"
    title = "Go Fish"
    seats = range(2, 6)
    usual_seats = 3
    open_verbs = frozenset({"ask"})

    def hand_size(self, setup):
        return 7 if setup.seats < 4 else 5

    def start(self, setup, hands, stock):
        hands = tuple(map(ACE_HIGH.sort, hands))
        return settled(Round(hands, stock, ((),) * setup.seats, setup.playing[0]))

    def to_act(self, state):
        return (state.seat,) if any(state.hands) else ()

    def choices(self, state, seat):
        targets = tuple(other for other, hand in enumerate(state.hands) if hand and other != seat)
        words = tuple(dict.fromkeys(map(rank_of, state.hands[seat])))
        return (Choice("ask", targets=targets, words=words),)

    def play(self, state, seat, move, chance):
        asked = Happening("asked", seat, target=move.target, word=move.word)
        if given := state.of_rank(move.target, move.word):
            gave = Happening("gave", move.target, given, EVERYONE, target=seat)
            return settled(state.moving(move.target, lost=given).moving(seat, given), asked, gave)
        drawn = state.stock[:1]
        is_lucky = move.word in map(rank_of, drawn)
        state = state.moving(seat, drawn)._replace(
            stock=state.stock[1:], seat=seat if is_lucky else (seat + 1) % len(state.hands)
        )
        audience = EVERYONE if is_lucky else only(seat)
        return settled(state, asked, Happening("fished", seat, drawn, audience))

    def outcome(self, state):
        return None if any(state.hands) else Outcome(tuple(len(each) // 4 for each in state.books))

    def is_over(self, setup):
        return True

    def layout(self, state):
        books = (
            Zone("books", ZoneKind.ROW, each, EVERYONE, n) for n, each in enumerate(state.books)
        )
        return Layout((*hand_zones(state.hands), *books, Zone("stock", ZoneKind.PILE, state.stock)))

    def default_move(self, sight):
        (choice,) = sight.choices
        asks = sum(told.verb == "asked" and told.seat == sight.seat for told in sight.history)
        return Move("ask", target=choice.targets[asks % len(choice.targets)], word=choice.words[0])


def test_it_keeps_the_laws():
    assert check_laws(GoFish(), matches=1).views_compared > 100


def test_a_card_that_is_given_in_one_deal_and_fished_in_its_twin_is_no_leak():
    hands = ["4H 8H 6D KH JC AC 8D", "7H QD 2D 4C 5H 9S 4D", "7S 8S 7D QH 6S KC TH"]
    scene = Scene(GoFish(), dealer=1, seed=7961, hands=hands)
    scene.play(2, "ask @0 :king")
    assert check_scene(scene).views_compared
