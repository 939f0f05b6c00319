"""A second verifier of a round's deal.

It was written from docs/deal.md alone and shares no code with the product. Keep it so: when it
disagrees with the hall, either the page or the hall is wrong.
"""

import hashlib
import hmac
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

PROVED, PARTLY_PROVED, UNPROVED = "proved", "partly proved", "unproved"


class MismatchError(Exception):
    """A step failed. The message starts with the step, such as "full 3" or "private 2"."""


@dataclass(frozen=True)
class Deal:
    deck_hash: bytes
    playing: tuple[int, ...]
    hand_size: int
    hand_sizes: tuple[int, ...] = ()


@dataclass(frozen=True)
class Kept:
    """What a player kept before the proof came. None stands for what they did not see."""

    table_id: str
    round: int
    seats: int
    seat: int
    secret_hash: bytes | None
    entropy: bytes  # Their own, as the hall acknowledged it; empty if none got in.
    deal: Deal
    hand: Sequence[str] | None
    sights: Sequence[Sequence[str]] = ()  # Each is the cards seen at one time.
    playerless: Sequence[int] = ()
    deck: Sequence[str] | None = None
    other_hands: Sequence[tuple[int, Sequence[str]]] = ()  # Where their own is hidden from them.


@dataclass(frozen=True)
class FullProof:
    deal: Deal
    secret: bytes
    entropies: Sequence[bytes]
    order: Sequence[str]


@dataclass(frozen=True)
class Opening:
    position: int
    salt: bytes
    card: str


@dataclass(frozen=True)
class PrivateProof:
    deal: Deal
    commitments: Sequence[bytes]
    openings: Sequence[Opening]


@dataclass(frozen=True)
class Statement:
    """The fields of a RoundStatement that a player can check."""

    table_id: str
    round: int
    secret_hash: bytes
    deal: Deal
    entropy_hashes: Sequence[bytes]
    hand_hashes: Sequence[bytes]
    play_hash: bytes


def u32(n: int) -> bytes:
    return n.to_bytes(4, "big")


def fields(*parts: bytes | str) -> bytes:
    raw = [part.encode() if isinstance(part, str) else part for part in parts]
    return b"".join(u32(len(part)) + part for part in raw)


def sha256(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def mac(key: bytes, message: bytes) -> bytes:
    return hmac.digest(key, message, "sha256")


def key(secret: bytes, label: str) -> bytes:
    return mac(secret, fields("cardhall/v1", label))


def seed(secret: bytes, table_id: str, round_: int, entropies: Sequence[bytes]) -> bytes:
    return mac(key(secret, "shuffle"), fields(table_id, u32(round_), *entropies))


class Stream:
    def __init__(self, seed: bytes) -> None:
        self.seed = seed
        self.words_used = 0

    def block(self, i: int) -> bytes:
        return mac(self.seed, u32(i))

    def word(self) -> int:
        i, at = divmod(4 * self.words_used, 32)
        self.words_used += 1
        return int.from_bytes(self.block(i)[at : at + 4], "big")

    def below(self, n: int) -> int:
        limit = 2**32 - 2**32 % n
        while (word := self.word()) >= limit:
            pass
        return word % n


def shuffle(deck: Sequence[str], stream: Stream) -> list[str]:
    cards = sorted(deck, key=str.encode)
    for i in range(len(cards) - 1, 0, -1):
        j = stream.below(i + 1)
        cards[i], cards[j] = cards[j], cards[i]
    return cards


def salt(secret: bytes, position: int) -> bytes:
    return mac(key(secret, "salts"), u32(position))


def commitment(salt: bytes, card: str) -> bytes:
    return sha256(fields(salt, card))


def commitments(secret: bytes, order: Sequence[str]) -> list[bytes]:
    return [commitment(salt(secret, p), card) for p, card in enumerate(order)]


def deck_hash(commitments: Sequence[bytes]) -> bytes:
    return sha256(fields(*commitments))


def positions(deal: Deal, seat: int) -> Sequence[int]:
    if seat not in deal.playing:
        return range(0)
    if deal.hand_sizes:
        takers, sizes = [], dict(zip(deal.playing, deal.hand_sizes, strict=True))
        for lap in range(deal.hand_size):
            takers += [each for each in deal.playing if sizes[each] > lap]
        return [p for p, taker in enumerate(takers) if taker == seat]
    m = len(deal.playing)
    return range(deal.playing.index(seat), m * deal.hand_size, m)


def verify(kept: Kept, proof: FullProof | PrivateProof) -> str:
    """Return the verdict, or raise MismatchError."""
    if isinstance(proof, FullProof):
        _check_full(kept, proof)
        whole = (kept.hand is not None or bool(kept.other_hands)) and kept.deck is not None
    else:
        _check_private(kept, proof)
        whole = False
    if kept.secret_hash is None or not kept.entropy:
        return UNPROVED
    return PROVED if whole else PARTLY_PROVED


def _need(holds: bool, step: str) -> None:
    if not holds:
        raise MismatchError(step)


def _check_full(kept: Kept, proof: FullProof) -> None:
    entropies, order = proof.entropies, list(proof.order)
    _need(kept.secret_hash in (None, sha256(proof.secret)), "full 1: another secret")
    _need(len(entropies) == kept.seats, "full 2: not one entropy a seat")
    _need(all(len(each) in (0, 32) for each in entropies), "full 2: an entropy's length")
    _need(not kept.entropy or entropies[kept.seat] == kept.entropy, "full 2: not my entropy")
    _need(not any(entropies[seat] for seat in kept.playerless), "full 2: entropy of no player")
    stream = Stream(seed(proof.secret, kept.table_id, kept.round, entropies))
    _need(shuffle(order, stream) == order, "full 3: not the shuffle")
    _need(proof.deal == kept.deal, "full 4: another deal")
    _need(deck_hash(commitments(proof.secret, order)) == kept.deal.deck_hash, "full 4: the hash")
    _check_cards(kept, dict(enumerate(order)), "full 5", "full 6")
    _need(kept.deck is None or sorted(kept.deck) == sorted(order), "full 7: another deck")


def _check_private(kept: Kept, proof: PrivateProof) -> None:
    _need(proof.deal == kept.deal, "private 1: another deal")
    _need(deck_hash(proof.commitments) == kept.deal.deck_hash, "private 1: the hash")
    opened: dict[int, str] = {}
    for each in proof.openings:
        _need(0 <= each.position < len(proof.commitments), "private 2: no such position")
        fits = commitment(each.salt, each.card) == proof.commitments[each.position]
        _need(fits, "private 2: not the commitment")
        _need(each.card not in opened.values(), "private 2: a card opened twice")
        opened[each.position] = each.card
    _check_cards(kept, opened, "private 3", "private 4")


def _check_cards(kept: Kept, known: dict[int, str], hand_step: str, seen_step: str) -> None:
    for seat, hand in kept.other_hands:
        dealt = sorted(known.get(p, "") for p in positions(kept.deal, seat))
        _need(dealt == sorted(hand), f"{hand_step}: not the hand that I saw")
    mine = positions(kept.deal, kept.seat)
    _need(all(p in known for p in mine), f"{hand_step}: a position of mine is missing")
    if kept.hand is not None:
        _need(sorted(known[p] for p in mine) == sorted(kept.hand), f"{hand_step}: another hand")
    cards = Counter(known.values())
    _need(all(Counter(sight) <= cards for sight in kept.sights), f"{seen_step}: a card I saw")


def check_signature(statement: bytes, public_key: bytes, signature: bytes) -> None:
    message = fields("cardhall/v1", "round", statement)
    try:
        Ed25519PublicKey.from_public_bytes(public_key).verify(signature, message)
    except InvalidSignature:
        raise MismatchError("signed 1: the signature") from None


def hand_salt(secret: bytes, seat: int) -> bytes:
    return key(secret, f"hand {seat}")


def hand_hash(salt: bytes, hand: Sequence[str]) -> bytes:
    return sha256(fields(salt, *sorted(hand, key=str.encode)))


def check_statement(kept: Kept, salt: bytes, said: Statement) -> None:
    place = (said.table_id, said.round, len(said.hand_hashes))
    _need(place == (kept.table_id, kept.round, kept.seats), "signed 2: another round")
    _need(kept.secret_hash in (None, said.secret_hash), "signed 3: another secret")
    _need(said.deal == kept.deal, "signed 3: another deal")
    mine = said.entropy_hashes[kept.seat]
    _need(not kept.entropy or mine == sha256(kept.entropy), "signed 4: not my entropy")
    held = not kept.hand or hand_hash(salt, kept.hand) == said.hand_hashes[kept.seat]
    _need(held, "signed 5: another hand")


def check_play(happenings: Sequence[bytes], said: Statement) -> None:
    _need(sha256(fields(*happenings)) == said.play_hash, "signed play: another play")
