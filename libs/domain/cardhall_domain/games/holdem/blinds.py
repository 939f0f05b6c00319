"""Who is dealt in and who posts, by a card room's dead-button rule.

The big blind moves on by one player. The small blind falls on the last big blind's seat, and is
dead if nobody plays there. A player who is new, or has missed a blind, owes a big blind to enter.
"""

from typing import NamedTuple

from cardhall_domain.rules import Carry, Setup

_BIG_BLIND, _PAID_UP = "big blind", "paid up"


class Blinds(NamedTuple):
    small: int | None
    big: int
    entering: tuple[int, ...]
    """The other seats that post a big blind."""
    carry: Carry


def line_up(setup: Setup) -> tuple[int, ...]:
    """Of the seats that are willing to play, those who are dealt in, with the dealer last."""
    if not setup.carry:
        return setup.playing
    big, *others = _from_big_blind(setup)
    (last_big,), owing = setup.carry[_BIG_BLIND], _owing(setup)
    if len(setup.playing) - len(owing) > 1:  # Otherwise there is no game to wait for.
        # Nobody buys the button or the small blind, or posts just before their own big blind.
        paid = (n for n, seat in enumerate(others) if seat not in (*owing, last_big))
        button = max(paid, default=0)
        others = [seat for n, seat in enumerate(others) if seat not in owing or 0 < n < button]
    if len(others) > 1 and others[-1] == last_big:
        return last_big, big, *others[:-1]
    return big, *others


def blinds_of(setup: Setup) -> Blinds:
    playing = setup.playing
    is_dead = bool(setup.carry) and playing[0] != setup.carry[_BIG_BLIND][0]
    small: int | None
    if len(playing) == 2:  # The dealer posts the small blind, and so acts first before the flop.
        small, big = playing[1], playing[0]
    else:
        small, big = (None, playing[0]) if is_dead else playing[:2]
    entering = tuple(seat for seat in _owing(setup) if seat != big) if setup.carry else ()
    paid_up = {*playing, *_paid_up(setup)} if setup.carry else {*playing}
    carry = {_BIG_BLIND: (big,), _PAID_UP: tuple(sorted(paid_up))}
    return Blinds(None if small in entering else small, big, entering, carry)


def _from_big_blind(setup: Setup) -> list[int]:
    (last_big,) = setup.carry[_BIG_BLIND]
    return sorted(setup.playing, key=lambda seat: (seat - last_big - 1) % setup.seats)


def _paid_up(setup: Setup) -> set[int]:
    """The seats that have missed no blind, this round's included."""
    (last_big,), big = setup.carry[_BIG_BLIND], _from_big_blind(setup)[0]
    passed = {(last_big + step) % setup.seats for step in range((big - last_big) % setup.seats)}
    return set(setup.carry[_PAID_UP]) - passed.difference(setup.playing) - set(setup.newcomers)


def _owing(setup: Setup) -> tuple[int, ...]:
    paid_up = _paid_up(setup)
    return tuple(seat for seat in setup.playing if seat not in paid_up)
