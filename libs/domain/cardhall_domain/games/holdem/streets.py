"""A round between the bets: the blinds, the board, the showdown and the payout."""

from typing import NamedTuple

from cardhall_domain.games.holdem.betting import Betting, Player
from cardhall_domain.games.holdem.blinds import blinds_of
from cardhall_domain.games.holdem.pots import pot_name, pots_of, shares
from cardhall_domain.games.holdem.ranking import Strength, strength_of
from cardhall_domain.rules import EVERYONE, Cards, Happening, Setup, Step

FULL_BOARD = 5
_NEXT_STREET = {0: ("the flop", 3), 3: ("the turn", 1), 4: ("the river", 1)}


class Round(NamedTuple):
    setup: Setup
    hands: tuple[Cards, ...]
    stock: Cards
    betting: Betting
    board: Cards = ()
    face_up: bool = False
    """The betting is over for good, and the hands still in are on show."""
    won: tuple[int, ...] = ()
    """What each seat takes from the pots, once the round is over."""

    def strength(self, seat: int) -> Strength:
        return strength_of(self.hands[seat] + self.board)


def post_blinds(setup: Setup, hands: tuple[Cards, ...], stock: Cards) -> Step[Round]:
    blinds = blinds_of(setup)
    small, big = int(setup.options["small_blind"]), int(setup.options["big_blind"])
    players = tuple(Player(stack, seat in setup.playing) for seat, stack in enumerate(setup.stacks))
    betting = Betting(players, big, level=big, full_raise=big, last=setup.dealer)
    told: list[Happening] = []
    posts = [] if blinds.small is None else [(blinds.small, "a small blind", small)]
    posts.append((blinds.big, "a big blind", big))
    posts += [(seat, "an entry blind", big) for seat in blinds.entering]
    for seat, name, blind in posts:
        betting = betting.posted(seat, blind)
        told += put_in(f"posted {name} of", seat, betting.players[seat].bet, betting)
    return move_on(Round(setup, hands, stock, betting._replace(last=blinds.big)), *told)


def put_in(verb: str, seat: int, chips: int, after: Betting) -> tuple[Happening, ...]:
    paid = Happening(verb, seat, amount=chips)
    return (paid,) if after.players[seat].behind else (paid, Happening("went all in", seat))


def move_on(state: Round, *told: Happening) -> Step[Round]:
    """If the street's betting is over, go on to the next turn, pause or result."""
    if state.betting.next_to_act() is not None:
        return state, told
    seat, excess = state.betting.uncalled()
    if excess:
        told += (Happening("took back an uncalled", seat, amount=excess),)
    betting = state.betting.gathered(state.setup.dealer)
    state = state._replace(betting=betting)
    if len(betting.in_hand) == 1:
        return _pay(state, *told)
    if betting.is_contested and len(state.board) < FULL_BOARD:
        return deal_street(state, *told)
    shown = (seat for seat in state.setup.playing if seat in betting.in_hand)
    told += tuple(Happening("showed", seat, state.hands[seat], EVERYONE) for seat in shown)
    state = state._replace(face_up=True)
    return _pay(state, *told) if len(state.board) == FULL_BOARD else (state, told)


def deal_street(state: Round, *told: Happening) -> Step[Round]:
    street, size = _NEXT_STREET[len(state.board)]
    turned = state.stock[:size]
    state = state._replace(board=state.board + turned, stock=state.stock[size:])
    told += (Happening(f"dealt {street}", state.setup.dealer, turned, EVERYONE),)
    return _pay(state, *told) if state.face_up and len(state.board) == FULL_BOARD else (state, told)


def _pay(state: Round, *told: Happening) -> Step[Round]:
    strengths = {seat: state.strength(seat) for seat in state.betting.in_hand}
    pots = pots_of(state.betting.players, state.setup.playing)
    won = [0] * state.setup.seats
    for index, pot in enumerate(pots):
        best = max(strengths[seat] for seat in pot.contenders)
        winners = [seat for seat in pot.contenders if strengths[seat] == best]
        name = pot_name(index, len(pots))
        verb = f"won {name} of" if len(winners) == 1 else f"split {name}, taking"
        for seat, chips in shares(pot.chips, winners).items():
            won[seat] += chips
            told += (Happening(verb, seat, amount=chips),)
    return state._replace(won=tuple(won)), told
