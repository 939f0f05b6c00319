"""docs/deal.md is enough to write a verifier: one written from it alone agrees with the hall."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from cardhall.v1.game_pb2 import ZONE_KIND_HAND
from cardhall.v1.statement_pb2 import RoundStatement
from cardhall_domain.games import installed_games
from cardhall_domain.table import Phase
from cardhall_domain.table.play import next_setup
from cardhall_wire.views.encoding import encode_views
from tests.support import second_verifier as sv
from tests.support.journal import Journal

VECTORS = json.loads((Path(__file__).parents[1] / "docs/deal-vectors.json").read_text())
SIX = VECTORS["deals"][0]
OTHER = b"\x99" * 32
unhex = bytes.fromhex


def published(vector, seat):
    """What the seat kept of a published deal, and its full proof."""
    deal = sv.Deal(unhex(vector["deck_hash"]), tuple(vector["playing"]), vector["hand_size"])
    entropies = [unhex(each) for each in vector["entropies"]]
    kept = sv.Kept(
        table_id=vector["table_id"],
        round=vector["round"],
        seats=len(entropies),
        seat=seat,
        secret_hash=unhex(vector["secret_hash"]),
        entropy=entropies[seat],
        deal=deal,
        hand=vector["hands"].get(str(seat), []),
        deck=vector["deck"],
    )
    return kept, sv.FullProof(deal, unhex(vector["secret"]), entropies, vector["order"])


def opening(proof, position):
    return sv.Opening(position, sv.salt(proof.secret, position), proof.order[position])


KEPT, FULL = published(SIX, 0)  # Seat 0 holds 2H, from position 2, and sees TS, from position 3.
KEPT = replace(KEPT, sights=[["2H", "TS"]], playerless=[1])
MINE, SEEN = opening(FULL, 2), opening(FULL, 3)
PRIVATE = sv.PrivateProof(FULL.deal, sv.commitments(FULL.secret, FULL.order), [MINE, SEEN])
FIRST, _, LAST = FULL.entropies


@pytest.mark.parametrize("vector", VECTORS["deals"], ids=lambda vector: vector["name"])
def test_every_value_of_a_published_deal(vector):
    kept, proof = published(vector, 0)
    secret = proof.secret
    stream = sv.Stream(sv.seed(secret, kept.table_id, kept.round, proof.entropies))
    order = sv.shuffle(vector["deck"], stream)
    commitments = sv.commitments(secret, order)
    worked = {
        "secret_hash": sv.sha256(secret).hex(),
        "shuffle_key": sv.key(secret, "shuffle").hex(),
        "seed": stream.seed.hex(),
        "block_0": stream.block(0).hex(),
        "words_used": stream.words_used,
        "order": order,
        "salts_key": sv.key(secret, "salts").hex(),
        "salt_0": sv.salt(secret, 0).hex(),
        "commitment_0": commitments[0].hex(),
        "deck_hash": sv.deck_hash(commitments).hex(),
        "hands": {
            str(seat): [order[p] for p in sv.positions(kept.deal, seat)]
            for seat in vector["playing"]
        },
    }
    assert worked == {name: vector[name] for name in worked}
    for seat, entropy in enumerate(proof.entropies):
        assert sv.verify(*published(vector, seat)) == (sv.PROVED if entropy else sv.UNPROVED)


@pytest.mark.parametrize("vector", VECTORS["draws"], ids=lambda vector: str(vector["n"]))
def test_published_draws(vector):
    stream = sv.Stream(unhex(vector["seed"]))
    assert [stream.below(vector["n"]) for _ in vector["values"]] == vector["values"]
    assert stream.words_used == vector["words_used"]


def test_published_sealing():
    vector, table_id, round_ = VECTORS["sealing"], KEPT.table_id, sv.u32(KEPT.round)
    nonce = unhex(vector["nonce"])

    def seal(key, plain, what):
        return nonce + AESGCM(key).encrypt(nonce, plain, sv.fields(what, table_id, round_))

    info = sv.fields("cardhall/v1", "table key", table_id)
    table_key = HKDF(SHA256(), 32, None, info).derive(unhex(vector["master_key"]))
    secret = f"{vector['key_id']}:".encode() + seal(table_key, FULL.secret, "secret")
    order = seal(sv.key(FULL.secret, "sealing"), "".join(FULL.order).encode(), "order")
    assert (secret.hex(), order.hex()) == (vector["sealed_secret"], vector["sealed_order"])


def test_verdicts_of_honest_proofs():
    assert sv.verify(KEPT, FULL) == sv.PROVED
    assert sv.verify(KEPT, PRIVATE) == sv.PARTLY_PROVED
    assert sv.verify(replace(KEPT, hand=None), FULL) == sv.PARTLY_PROVED
    assert sv.verify(replace(KEPT, deck=None), FULL) == sv.PARTLY_PROVED
    assert sv.verify(replace(KEPT, secret_hash=None), FULL) == sv.UNPROVED


RESEATED = replace(FULL.deal, playing=(0, 1, 2))
REHASHED = replace(FULL.deal, deck_hash=OTHER)
DOCTORED = [  # The proof, the changes to it, the changes to what was kept, and the complaint.
    (FULL, {"secret": OTHER}, {}, "full 1: another secret"),
    (FULL, {"entropies": [FIRST, b""]}, {}, "full 2: not one entropy a seat"),
    (FULL, {"entropies": [FIRST, b"", b"short"]}, {}, "full 2: an entropy's length"),
    (FULL, {"entropies": [b"", b"", LAST]}, {}, "full 2: not my entropy"),
    (FULL, {"entropies": [OTHER, b"", LAST]}, {}, "full 2: not my entropy"),
    (FULL, {"entropies": [FIRST, OTHER, LAST]}, {}, "full 2: entropy of no player"),
    (FULL, {"entropies": [FIRST, b"", OTHER]}, {}, "full 3: not the shuffle"),
    (FULL, {"order": FULL.order[::-1]}, {}, "full 3: not the shuffle"),
    (FULL, {}, {"round": 2}, "full 3: not the shuffle"),
    (FULL, {}, {"table_id": "another"}, "full 3: not the shuffle"),
    (FULL, {"deal": RESEATED}, {}, "full 4: another deal"),
    (FULL, {"deal": REHASHED}, {"deal": REHASHED}, "full 4: the hash"),
    (FULL, {}, {"hand": ["AS"]}, "full 5: another hand"),
    (FULL, {}, {"sights": [["9D"]]}, "full 6: a card I saw"),
    (FULL, {}, {"sights": [["TS", "TS"]]}, "full 6: a card I saw"),
    (FULL, {}, {"deck": [*SIX["deck"], "9D"]}, "full 7: another deck"),
    (PRIVATE, {"deal": RESEATED}, {}, "private 1: another deal"),
    (PRIVATE, {"commitments": [OTHER, *PRIVATE.commitments[1:]]}, {}, "private 1: the hash"),
    (PRIVATE, {"openings": [replace(MINE, position=6)]}, {}, "private 2: no such position"),
    (PRIVATE, {"openings": [replace(MINE, position=0)]}, {}, "private 2: not the commitment"),
    (PRIVATE, {"openings": [replace(MINE, salt=OTHER)]}, {}, "private 2: not the commitment"),
    (PRIVATE, {"openings": [replace(MINE, card="AS")]}, {}, "private 2: not the commitment"),
    (PRIVATE, {"openings": [MINE, SEEN, SEEN]}, {}, "private 2: a card opened twice"),
    (PRIVATE, {"openings": [SEEN]}, {}, "private 3: a position of mine is missing"),
    (PRIVATE, {}, {"hand": ["TS"]}, "private 3: another hand"),
    (PRIVATE, {"openings": [MINE]}, {}, "private 4: a card I saw"),
]


@pytest.mark.parametrize(
    ("proof", "in_proof", "in_kept", "complaint"), DOCTORED, ids=[case[-1] for case in DOCTORED]
)
def test_a_doctored_proof_fails_at_its_step(proof, in_proof, in_kept, complaint):
    with pytest.raises(sv.MismatchError, match=complaint):
        sv.verify(replace(KEPT, **in_kept), replace(proof, **in_proof))


def plain_deal(deal):
    return sv.Deal(deal.deck_hash, tuple(deal.playing), deal.hand_size, tuple(deal.hand_sizes))


def plain_proof(proof):
    deal = plain_deal(proof.deal)
    if proof.secret:
        return sv.FullProof(deal, proof.secret, list(proof.entropies), list(proof.order))
    openings = [sv.Opening(each.position, each.salt, each.card) for each in proof.openings]
    return sv.PrivateProof(deal, list(proof.commitments), openings)


def plain_statement(signed):
    sv.check_signature(signed.statement, signed.public_key, signed.signature)
    said = RoundStatement.FromString(signed.statement)
    return sv.Statement(
        said.table_id,
        said.round,
        said.secret_hash,
        plain_deal(said.deal),
        [seat.entropy_hash for seat in said.seats],
        [seat.hand_hash for seat in said.seats],
        said.play_hash,
    )


def play_in(views, round_):
    """The round's happenings as each was first shown to everyone."""
    first_shown = {}
    for table in (view.table for view in views if view.table.round == round_):
        for told in table.happenings:
            if table.first_happening and told.number >= table.first_happening:
                unnumbered = type(told).FromString(told.SerializeToString())
                unnumbered.ClearField("number")
                first_shown.setdefault(told.number, unnumbered.SerializeToString())
    return list(first_shown.values())


def test_the_published_signature():
    vector = {name: unhex(value) for name, value in VECTORS["signing"].items()}
    info = sv.fields("cardhall/v1", "signing key")
    seed = HKDF(SHA256(), 32, None, info).derive(vector["master_key"])
    public_key = Ed25519PrivateKey.from_private_bytes(seed).public_key().public_bytes_raw()
    assert public_key == vector["public_key"]
    sv.check_signature(vector["statement"], public_key, vector["signature"])
    with pytest.raises(sv.MismatchError, match="signed 1"):
        sv.check_signature(vector["statement"] + b" ", public_key, vector["signature"])
    assert sv.hand_salt(FULL.secret, 0) == vector["hand_salt_0"]
    assert sv.hand_hash(vector["hand_salt_0"], KEPT.hand) == vector["hand_hash_0"]


def zones(view):
    both = (*view.table.zones, *view.you.zones)
    return {(zone.name, zone.HasField("seat"), zone.seat): zone for zone in both}.values()


def sights(view):
    yield [card for zone in zones(view) for card in zone.cards if card != "??"]
    for told in (*view.table.happenings, *view.you.happenings):
        if told.number >= view.table.first_happening:
            yield from ([card] for card in told.cards)


def kept_from(views, round_, deck):
    """What a seat keeps of a round, from its views and none of the product's receipt code."""
    before = [view for view in views if view.table.round == round_ - 1][-1]
    during = [view for view in views if view.table.round == round_ and view.table.HasField("deal")]
    first, seat = during[0], before.you.seat
    hands = {zone.seat: list(zone.cards) for zone in zones(first) if zone.kind == ZONE_KIND_HAND}
    is_hidden = seat in hands and not hands[seat]
    return sv.Kept(
        table_id=first.table.table_id,
        round=round_,
        seats=len(first.table.seats),
        seat=seat,
        secret_hash=before.table.next_secret_hash,
        entropy=before.you.entropy,
        deal=plain_deal(first.table.deal),
        hand=None if is_hidden else hands.get(seat, []),
        other_hands=[each for each in hands.items() if is_hidden and each[1]],
        sights=[sight for view in during for sight in sights(view)],
        playerless=[n for n, each in enumerate(first.table.seats) if not each.player_id],
        deck=deck,
    )


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("game", list(installed_games()), ids=lambda game: game.name)
def test_the_proofs_in_real_views_are_accepted(game, seed):
    journal = Journal(game, seed=seed)
    journal.play(until=lambda table: table.last_result and table.last_result.round == 2)
    decks = {
        snapshot.table.round_number + 1: [
            card.code for card in game.deck(next_setup(snapshot.table))
        ]
        for snapshot in journal.snapshots
        if snapshot.table.phase is Phase.DEALING
    }
    encoded = [encode_views(snapshot) for snapshot in journal.snapshots]
    verdict = sv.PARTLY_PROVED if game.private_hands else sv.PROVED
    for seat in range(journal.table.terms.seats):
        views = [each.of(seat) for each in encoded]
        proofs = {v.you.proof.round: v.you.proof for v in views if v.you.HasField("proof")}
        assert proofs
        for round_, proof in proofs.items():
            kept = kept_from(views, round_, decks[round_])
            assert sv.verify(kept, plain_proof(proof)) == verdict
            said = plain_statement(proof.signed)
            salt = sv.hand_salt(proof.secret, seat) if proof.secret else proof.hand_salt
            sv.check_statement(kept, salt, said)
            sv.check_play(play_in(views, round_), said)
