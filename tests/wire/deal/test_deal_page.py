"""docs/deal.md and docs/deal-vectors.json say what the code does."""

import hmac
import json
import re
from pathlib import Path

from cardhall.v1.deal_pb2 import SignedRound
from cardhall.v1.statement_pb2 import RoundStatement
from cardhall_domain import deal
from cardhall_domain.cards import STANDARD, parse_cards
from cardhall_wire.evidence.signatures import Signer, hand_hash, hand_salt
from cardhall_wire.records.sealing import Keyring, RoundSeal
from cardhall_wire.values import codes

DOCS = Path(__file__).parents[3] / "docs"


def a_deal(name, secret, table_id, round, entropies, deck, playing, hand_size):
    seed = deal.shuffle_seed(secret, table_id, round, entropies)
    order, words_used = deal.shuffle(seed, deck)
    hands = {
        str(seat): [order[at].code for at in deal.hand_positions(playing, hand_size, seat)]
        for seat in playing
    }
    return {
        "name": name,
        "secret": secret.hex(),
        "table_id": table_id,
        "round": round,
        "entropies": [entropy.hex() for entropy in entropies],
        "deck": codes(deck),
        "playing": playing,
        "hand_size": hand_size,
        "secret_hash": deal.secret_hash(secret).hex(),
        "shuffle_key": deal.labelled_key(secret, "shuffle").hex(),
        "seed": seed.hex(),
        "block_0": hmac.digest(seed, bytes(4), "sha256").hex(),
        "words_used": words_used,
        "order": codes(order),
        "salts_key": deal.labelled_key(secret, "salts").hex(),
        "salt_0": deal.salts(secret, [0])[0].hex(),
        "commitment_0": deal.card_commitments(secret, order)[0].hex(),
        "deck_hash": deal.deck_hash(secret, order).hex(),
        "hands": hands,
    }


def draws(seed, n, count):
    stream = deal.DealStream(seed)
    values = [stream.below(n) for _ in range(count)]
    return {"seed": seed.hex(), "n": n, "values": values, "words_used": stream.words_used}


def sealing(master_key, example):
    secret, nonce = bytes.fromhex(example["secret"]), bytes(range(12))
    where = example["table_id"], example["round"]
    keyring = Keyring({"k1": master_key}, {32: secret, 12: nonce}.get)
    order = "".join(example["order"]).encode()
    return {
        "master_key": master_key.hex(),
        "key_id": "k1",
        "nonce": nonce.hex(),
        "sealed_secret": keyring.commit(*where).sealed.hex(),
        "sealed_order": RoundSeal(secret, *where).seal(order, lambda _: nonce, "order").hex(),
    }


def signing(master_key, example):
    salt = hand_salt(bytes.fromhex(example["secret"]), 0)
    said = RoundStatement(table_id=example["table_id"], round=example["round"])
    signed = SignedRound.FromString(Signer(master_key).sign(said))
    return {
        "master_key": master_key.hex(),
        "public_key": signed.public_key.hex(),
        "statement": signed.statement.hex(),
        "signature": signed.signature.hex(),
        "hand_salt_0": salt.hex(),
        "hand_hash_0": hand_hash(salt, example["hands"]["0"]).hex(),
    }


def vectors():
    ones, twos, secret = b"\x11" * 32, b"\x22" * 32, bytes(range(32))
    six, shoe = parse_cards("AS KH QD JC TS 2H"), 2 * (*STANDARD.cards, *parse_cards("XR XB"))
    deals = [
        a_deal("six cards", secret, "example", 1, [ones, b"", twos], six, [1, 2, 0], 1),
        a_deal("52 cards", secret[::-1], "t-52", 300, [twos, ones], STANDARD.cards, [0, 1], 5),
        a_deal("a shoe with jokers", ones, "t-shoe", 2, [b""] * 4, shoe, [3, 0, 2], 7),
    ]
    return {
        "deals": deals,
        "draws": [draws(secret, 3_000_000_000, 8)],
        "sealing": sealing(b"\xaa" * 32, deals[0]),
        "signing": signing(b"\xaa" * 32, deals[0]),
    }


def as_on_the_page(value):
    if isinstance(value, dict):
        return " ".join(f"{seat}:{as_on_the_page(hand)}" for seat, hand in value.items())
    if isinstance(value, list):
        return " ".join(str(each) or "-" for each in value)
    return str(value)


def page_blocks():
    known = vectors()
    return [
        "".join(f"{name:<14}{as_on_the_page(value)}\n" for name, value in vector.items())
        for vector in (known["deals"][0], known["draws"][0], known["sealing"], known["signing"])
    ]


def test_the_vectors_file_is_what_the_code_gives():
    assert json.loads((DOCS / "deal-vectors.json").read_text()) == vectors()


def test_the_vectors_on_the_page_are_what_the_code_gives():
    page = (DOCS / "deal.md").read_text(encoding="utf-8")
    assert re.findall(r"```vector\n(.*?)```", page, re.DOTALL) == page_blocks()


def test_the_vector_of_draws_includes_rejected_words():
    (vector,) = vectors()["draws"]
    assert vector["words_used"] > len(vector["values"])
