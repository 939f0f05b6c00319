"""The SDK gives what the published vectors and the Python code give."""

import base64
import json
import random
from itertools import product
from operator import methodcaller

import pytest
from google.protobuf.json_format import MessageToDict, ParseDict

from cardhall.v1 import game_pb2
from cardhall.v1.deal_pb2 import DealProof, SignedRound
from cardhall.v1.statement_pb2 import RoundStatement
from cardhall.v1.view_pb2 import View
from cardhall_client import NotationError, Verdict, receipt_from_json, receipt_to_json
from cardhall_client.moves import read_move
from cardhall_domain.deal import hand_positions
from cardhall_domain.games import installed_games
from cardhall_domain.table import Leaving, Phase, viewing_seat
from cardhall_domain.table import commands as c
from cardhall_wire import encode_views, values
from cardhall_wire.deal.checks import check_deal, deck_of
from cardhall_wire.deal.receipts import ReceiptKeeper
from cardhall_wire.evidence.signatures import Signer
from cardhall_wire.export.verification import verify_receipt
from cardhall_wire.views.deltas import diff
from sdk.typescript.tests.node import ROOT, run
from tests.client import test_moves
from tests.support.exports import receipt_of
from tests.support.journal import SEAL_KEYS, Journal

pytestmark = pytest.mark.asyncio(loop_scope="session")

VECTORS = json.loads((ROOT / "docs/deal-vectors.json").read_text())
GAMES = list(installed_games())
OTHER_BYTES = base64.b64encode(bytes(32)).decode()
SIGNER = Signer(SEAL_KEYS["test"])
MISSTATEMENTS = [
    *(
        methodcaller("ClearField", name)
        for name in ("table_id", "round", "game", "options", "head", "secret_hash", "deal", "seats")
    ),
    lambda said: said.seats[0].ClearField("entropy_hash"),
    lambda said: said.seats[0].ClearField("hand_hash") if said.deal.hand_size else said.Clear(),
]


@pytest.fixture
def answers(project):
    async def ask(job, cases):
        assert cases
        return json.loads(await run(project, "agreement.js", job, given=json.dumps(cases)))

    return ask


async def test_it_gives_the_published_vectors(answers):
    for found, vector in zip(
        await answers("deal", VECTORS["deals"]), VECTORS["deals"], strict=True
    ):
        assert found == {name: vector[name] for name in found}
    assert await answers("draw", VECTORS["draws"]) == [each["values"] for each in VECTORS["draws"]]


async def test_both_sdks_pass_over_full_hands_in_an_uneven_deal(answers):
    playing, uneven = [2, 0, 1], list(product((0, 1, 3), repeat=3))
    deals = [{"playing": playing, "handSize": max(each), "handSizes": each} for each in uneven]

    found = await answers("positions", deals)

    assert found == [[hand_positions(playing, each, seat) for seat in playing] for each in uneven]


def views_of(journal, player, chance):
    """What a slow reader is sent: some of the views, each with its delta."""
    before = (b"", b"")
    for snapshot in journal.snapshots:
        if chance.random() < 0.7 or snapshot is journal.snapshot:
            views, seat = encode_views(snapshot), viewing_seat(snapshot.table, player)
            after = (views.table, b"" if seat is None else views.seats[seat])
            pairs = zip(before, after, strict=True)
            yield views.of(seat), ["" if old == new else diff(old, new).hex() for old, new in pairs]
            before = after


def with_sorted_cards(receipt):
    for kept in receipt.rounds:
        kept.seen.sort()
    return receipt


@pytest.mark.parametrize("game", GAMES, ids=lambda game: game.name)
async def test_its_rebuilt_views_are_the_whole_ones_and_give_the_same_receipt(answers, game):
    journal, chance = Journal(game, seed=4), random.Random(4)
    while journal.table.round_number < 3 and len(journal.records) < 200:
        if journal.table.phase is Phase.ENDED:
            break
        journal.step(mischief=0.15)
    journal.run(c.Leave(journal.now, "p0", Leaving.FORFEIT))
    players = ["", *(f"p{n}" for n in range(game.usual_seats))]
    watches = [list(zip(*views_of(journal, each, chance), strict=True)) for each in players]

    rebuilt = await answers("watch", [deltas for _, deltas in watches])

    for (views, _), found in zip(watches, rebuilt, strict=True):
        assert [View.FromString(bytes.fromhex(each)) for each in found["views"]] == list(views)
        keeper = ReceiptKeeper()
        for view in filter(lambda view: view.HasField("you"), views):
            keeper.observe(view.table, view.you)
        if keeper.receipt.format:
            kept = receipt_from_json(found["receipt"])
            assert with_sorted_cards(kept) == with_sorted_cards(keeper.receipt)


def doctorings(proof):
    """The proof with one thing changed, in each way."""
    yield {**proof, "round": 2}
    yield {**proof, "head": {**proof["head"], "hash": OTHER_BYTES}}
    yield {**proof, "deal": {**proof["deal"], "deckHash": OTHER_BYTES}}
    yield {**proof, "deal": {**proof["deal"], "playing": proof["deal"]["playing"][::-1]}}
    yield {name: value for name, value in proof.items() if name != "deal"}
    yield {**proof, "signed": {**proof["signed"], "publicKey": OTHER_BYTES}}
    yield {**proof, "signed": {**proof["signed"], "signature": ""}}
    for misstate in MISSTATEMENTS:
        misstate(said := RoundStatement.FromString(base64.b64decode(proof["signed"]["statement"])))
        yield {**proof, "signed": MessageToDict(SignedRound.FromString(SIGNER.sign(said)))}
    if "secret" in proof:
        order, (own, *others) = proof["order"], proof["entropies"]
        yield {**proof, "secret": OTHER_BYTES}
        yield {**proof, "order": order[::-1]}
        yield {**proof, "order": order[:-1]}
        yield {**proof, "order": [*order[:-1], "ZZ"]}
        yield {**proof, "entropies": ["", *others]}
        yield {**proof, "entropies": [own, OTHER_BYTES, *others[1:]]}
        yield {**proof, "entropies": [own]}
    else:
        first, *others = proof["openings"]
        yield {**proof, "commitments": [*proof["commitments"][:-1], OTHER_BYTES]}
        yield {**proof, "openings": others}
        yield {**proof, "openings": [{**first, "card": others[0]["card"]}, *others]}


def first_round(*table):
    """The first player's receipt and proof."""
    journal = Journal(*table, seed=2).play(until=lambda table: table.last_result)
    return receipt_of(journal, "p0"), encode_views(journal.snapshot).of(0).you.proof


@pytest.mark.parametrize(
    ("table", "honest"),
    [
        (("oh_hell", 3), Verdict.PROVED),
        (("memory", 2, {"grid": "4x6"}), Verdict.PROVED),
        (("holdem", 3), Verdict.PARTLY_PROVED),
    ],
)
async def test_both_sdks_give_one_verdict_on_a_proof(answers, table, honest):
    receipt, proof = first_round(*table)
    proofs = [MessageToDict(proof), None, *doctorings(MessageToDict(proof))]

    found = await answers(
        "check", [{"saved": receipt_to_json(receipt), "proof": p} for p in proofs]
    )

    parsed = (each and ParseDict(each, DealProof()) for each in proofs)
    by_python = [check_deal(receipt, receipt.rounds[0], p, installed_games()) for p in parsed]
    expected = [honest, Verdict.UNPROVED, *[Verdict.MISMATCH] * (len(proofs) - 2)]
    assert found == [check.verdict for check in by_python] == expected


@pytest.mark.parametrize("game", ["oh_hell", "holdem"])
async def test_its_receipt_keeps_the_signature_and_is_genuine(answers, game):
    receipt, proof = first_round(game, 3)
    unsigned = receipt_from_json(receipt_to_json(receipt))
    unsigned.format = 1
    for name in ("head", "signed", "hand_salt"):
        unsigned.rounds[0].ClearField(name)

    case = {"saved": receipt_to_json(unsigned), "proof": MessageToDict(proof)}
    (kept,) = map(receipt_from_json, await answers("keep", [case]))

    assert kept == receipt
    assert verify_receipt(kept, [SIGNER.public_key]).verdict == "verified"


@pytest.mark.parametrize("game", GAMES, ids=lambda game: game.name)
async def test_any_games_deal_is_checked_against_its_listed_deck(answers, game):
    receipt, proof = first_round(game.name, game.usual_seats)
    defaults = {each.name: each.default for each in game.options}
    deck = deck_of(game, game.usual_seats, defaults, 1, range(game.usual_seats))
    case = {"proof": MessageToDict(proof), "listedDeck": list(values.codes(deck))}
    honest = receipt_to_json(receipt)
    kept = receipt.rounds[0]
    held = kept.other_hands[0].cards if kept.other_hands else kept.hand or kept.seen
    held[0] = "no-such-card"

    found = await answers(
        "check", [{**case, "saved": s} for s in (honest, receipt_to_json(receipt))]
    )

    assert found == [
        Verdict.PARTLY_PROVED if game.private_hands else Verdict.PROVED,
        Verdict.MISMATCH,
    ]


async def test_an_unknown_games_deck_is_proved_only_if_the_hall_lists_it(answers):
    receipt, proof = first_round("memory", 2, {"grid": "4x6"})
    deck = sorted(proof.order)
    case = {"saved": receipt_to_json(receipt), "proof": MessageToDict(proof)}

    listed = (deck, deck[::2], deck[1:], [*deck, "XR"], [])
    found = await answers("check", [{**case, "listedDeck": each} for each in listed])

    assert found == [*[Verdict.PROVED] * 2, *[Verdict.PARTLY_PROVED] * 3]


async def test_it_knows_the_decks_of_the_first_five_games(answers):
    cases, expected = [], []
    first_five = "crazy_eights", "hearts", "holdem", "memory", "oh_hell"
    for game in map(installed_games().find, first_five):
        worded = [{each.name: word} for each in game.options for word in each.words]
        defaults = {each.name: each.default for each in game.options}
        for seats, options in product(game.seats, [{}, *worded]):
            if deck := deck_of(game, seats, options, 1, range(seats)):
                cases.append({"name": game.name, "seats": seats, "options": defaults | options})
                expected.append([sorted(values.codes(deck)), game.private_hands])

    assert await answers("game", cases) == expected


async def test_both_sdks_read_typed_text_as_the_same_move(answers):
    names = "PLAY", "WILD", "GIVE", "BID", "BET", "FLIP", "HINTS", "OWN", "KNOCK"
    turns = [getattr(test_moves, name) for name in names]
    texts = """play QS;\ufeff  Q♠\r\n;PL 10h;d;p;2c;dance;8c hearts;play 8c naming ♥;as,2c, 3c;0;7;
        b 3;bid;bid 1 2;ch;raise;call 5;bet 40;3;flip #2;flip place 1;play zz;play h s;xr;-1; ;
        hint bot 2 red;h seat 3 3;hint 2 3;hint 2 purple;hint @1 :2;hint seat 0 red;red;play 3;
        Red 3;wild card blue;catch;catch 4;catch @1 @2;k qs|2c 3c 4c;knock qs | 7;=1;=2;
        play :a :b"""
    cases = list(product(texts.split(";"), [*turns, ()]))

    def by_python(typed, choices):
        try:
            return read_move(typed, choices).normalised()
        except NotationError:
            return None

    def as_json(choices):
        return [MessageToDict(values.choice_to_proto(choice)) for choice in choices]

    found = await answers("read", [{"typed": t, "choices": as_json(each)} for t, each in cases])

    for case, move in zip(cases, found, strict=True):
        read = move and values.move_from_proto(ParseDict(move, game_pb2.Move())).normalised()
        assert read == by_python(*case), case
