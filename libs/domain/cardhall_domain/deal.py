"""The provable deal: from a secret and the players' entropy to an order and its hash.

docs/deal.md specifies every byte of this.
"""

import hmac
import struct
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from hashlib import sha256
from operator import attrgetter
from typing import TypeAlias

from cardhall_domain.cards import WITH_JOKERS, Card, NotEnoughCardsError, round_robin, shuffled

SECRET_BYTES = 32
ENTROPY_BYTES = 32
_WORDS_IN_A_BLOCK = 8
_WORD_RANGE = 1 << 32
_BYTE_OF = {card: number for number, card in enumerate(WITH_JOKERS.cards)}
_SPELLED_OUT = b"\xff"

HandSize: TypeAlias = int | tuple[int, ...]
"""One number for all or, in an uneven deal, one for each of the playing seats, in their order."""


def fields(*values: bytes) -> bytes:
    """Each value behind its length, so that no two lists of values read alike."""
    return b"".join([len(value).to_bytes(4) + value for value in values])


def values_in(joined: bytes) -> Iterator[bytes]:
    """The reverse of `fields`."""
    end = 0
    while end < len(joined):
        start = end + 4
        end = start + int.from_bytes(joined[end:start])
        if end > len(joined):
            raise ValueError("a value is cut off")
        yield joined[start:end]


def packed(cards: Sequence[Card]) -> bytes:
    """For keeping in memory: a byte for each standard card. It is never stored or sent."""
    try:
        return bytes(map(_BYTE_OF.__getitem__, cards))
    except KeyError:
        return _SPELLED_OUT + " ".join(card.code for card in cards).encode()


def unpacked(cards: bytes) -> tuple[Card, ...]:
    if cards.startswith(_SPELLED_OUT):
        return tuple(map(Card.parse, cards[1:].decode().split()))
    return tuple(map(WITH_JOKERS.cards.__getitem__, cards))


def labelled_key(secret: bytes, label: str) -> bytes:
    return hmac.digest(secret, fields(b"cardhall/v1", label.encode()), "sha256")


def secret_hash(secret: bytes) -> bytes:
    return sha256(secret).digest()


def shuffle_seed(secret: bytes, table_id: str, round: int, entropies: Sequence[bytes]) -> bytes:
    """`entropies` has an entry for every seat, empty where a seat added none."""
    message = fields(table_id.encode(), round.to_bytes(4), *entropies)
    return hmac.digest(labelled_key(secret, "shuffle"), message, "sha256")


class DealStream:
    """A round's random source: 32-bit words of HMAC-SHA256 in counter mode."""

    __slots__ = ("_block", "_block_number", "_seed", "words_used")

    def __init__(self, seed: bytes, words_used: int = 0) -> None:
        self._seed = seed
        self.words_used = words_used
        self._block_number = -1
        self._block: tuple[int, ...] = ()

    def below(self, n: int) -> int:
        if not 0 < n <= _WORD_RANGE:
            raise ValueError(f"can only draw below a number from 1 to 2**32, not {n}")
        # Words past the last whole multiple of n would favour the low values.
        limit = _WORD_RANGE - _WORD_RANGE % n
        while (word := self._next_word()) >= limit:
            pass
        return word % n

    def _next_word(self) -> int:
        number, index = divmod(self.words_used, _WORDS_IN_A_BLOCK)
        if number != self._block_number:
            block = hmac.digest(self._seed, number.to_bytes(4), "sha256")
            self._block_number, self._block = number, struct.unpack(">8I", block)
        self.words_used += 1
        return self._block[index]


def sorted_by_code(cards: Iterable[Card]) -> tuple[Card, ...]:
    """Where every shuffle starts, so that no order in the code can change a stored deal."""
    return tuple(sorted(cards, key=attrgetter("code")))


# Cached, like deck_hash, because the fold checks what was worked out a moment before.
@lru_cache(maxsize=2)
def shuffle(seed: bytes, deck: tuple[Card, ...]) -> tuple[tuple[Card, ...], int]:
    """The order, top first, and the number of the stream's words that it used."""
    stream = DealStream(seed)
    return shuffled(sorted_by_code(deck), stream), stream.words_used


def salts(secret: bytes, positions: Iterable[int]) -> list[bytes]:
    keyed, made = hmac.new(labelled_key(secret, "salts"), digestmod="sha256"), []
    for position in positions:
        mac = keyed.copy()  # Setting a key up takes as long as the rest.
        mac.update(position.to_bytes(4))
        made.append(mac.digest())
    return made


def card_commitment(salt: bytes, card: Card) -> bytes:
    return sha256(len(salt).to_bytes(4) + salt + _code_field(card)).digest()  # as `fields` would


@lru_cache(maxsize=1_024)
def _code_field(card: Card) -> bytes:
    return fields(card.code.encode())


def card_commitments(secret: bytes, order: Sequence[Card]) -> list[bytes]:
    return list(map(card_commitment, salts(secret, range(len(order))), order))


def hash_of_commitments(commitments: Iterable[bytes]) -> bytes:
    return sha256(fields(*commitments)).digest()


@lru_cache(maxsize=2)
def deck_hash(secret: bytes, order: tuple[Card, ...]) -> bytes:
    return hash_of_commitments(card_commitments(secret, order))


def cards_dealt(playing: Sequence[int], hand_size: HandSize) -> int:
    return len(playing) * hand_size if isinstance(hand_size, int) else sum(hand_size)


def hand_positions(playing: Sequence[int], hand_size: HandSize, seat: int) -> Sequence[int]:
    """Where in the order a seat's hand lay: cards go round `playing`, passing over full hands."""
    if seat not in playing:
        return range(0)
    if isinstance(hand_size, int):
        return range(playing.index(seat), len(playing) * hand_size, len(playing))
    sizes = list(zip(playing, hand_size, strict=True))
    takers = (taker for lap in range(max(hand_size)) for taker, size in sizes if lap < size)
    return [position for position, taker in enumerate(takers) if taker == seat]


def dealt_out(
    order: tuple[Card, ...], playing: Sequence[int], hand_size: HandSize, seats: int
) -> tuple[tuple[tuple[Card, ...], ...], tuple[Card, ...]]:
    """Every seat's hand, and the stock."""
    if isinstance(hand_size, int):
        in_turn, stock = round_robin(order, len(playing), hand_size)
        by_seat = dict(zip(playing, in_turn, strict=True))
        return tuple(by_seat.get(seat, ()) for seat in range(seats)), stock
    if (needed := sum(hand_size)) > len(order):
        raise NotEnoughCardsError(f"The hands take {needed} cards, and the deck has {len(order)}.")
    places = (hand_positions(playing, hand_size, seat) for seat in range(seats))
    return tuple(tuple(order[at] for at in hand) for hand in places), order[needed:]
