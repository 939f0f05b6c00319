import random

import pytest

from cardhall.v1.view_pb2 import PHASE_PLAYING
from cardhall_domain import deal
from cardhall_domain.cards import STANDARD
from cardhall_domain.games import installed_games
from cardhall_domain.rules import Catalog
from cardhall_domain.table import Ending, Phase
from cardhall_domain.table import commands as c
from cardhall_domain.table.views import sight_of, viewing_seat
from cardhall_wire import encode_views, proof_for
from cardhall_wire.deal.checks import Verdict, check_deal
from cardhall_wire.deal.receipts import (
    BadReceipt,
    ReceiptKeeper,
    receipt_from_json,
    receipt_to_json,
)
from cardhall_wire.values import cards_from, codes
from cardhall_wire.views.sights import happenings_after, seen_happening, sight_from_view
from tests.support.journal import Journal

GAMES = installed_games()
each_game = pytest.mark.parametrize("game", list(GAMES), ids=lambda game: game.name)


def two_rounds(game="oh_hell", seats=0, seed=0, mischief=0.0, **terms):
    def until(table):
        return table.last_result and table.last_result.round == 2

    return Journal(game, seats, seed=seed, **terms).play(until, mischief)


def shown_to(journal, seat=0):
    snapshots = (
        snapshot
        for snapshot in journal.snapshots
        if viewing_seat(snapshot.table, f"p{seat}") == seat
    )
    return [encode_views(snapshot).of(seat) for snapshot in snapshots]


def kept_from(views):
    """As a client that drew the entropy which these views acknowledge."""
    keeper = ReceiptKeeper()
    for view in views:
        keeper.observe(view.table, view.you)
        if view.you.entropy and view.table.next_secret_hash:
            keeper.rounds[view.table.round + 1].entropy = view.you.entropy
            keeper.observe(view.table, view.you)
    return keeper


def proofs_of(journal, seat=0):
    ends = {
        t.table.last_result.round: t for t in reversed(journal.snapshots) if t.table.last_result
    }
    return {
        round: proof for round, snapshot in ends.items() if (proof := proof_for(snapshot, seat))
    }


def checked(views, proof, games=GAMES, round=1):
    keeper = kept_from(views)
    return check_deal(keeper.receipt, keeper.rounds[round], proof, games)


def scene(game="oh_hell", **terms):
    journal = Journal(game, 3, **terms).play(lambda table: table.last_result)
    return shown_to(journal), proof_for(journal.snapshot, 0)


def in_play(views):
    return [view for view in views if view.table.phase == PHASE_PLAYING]


@each_game
def test_a_seat_that_saw_every_view_proves_every_deal(game):
    journal = two_rounds(game, game.seats[-1])
    expected = Verdict.PARTLY_PROVED if game.private_hands else Verdict.PROVED
    keeper = kept_from(shown_to(journal))

    assert 1 in proofs_of(journal)
    for round, proof in proofs_of(journal).items():
        check = check_deal(keeper.receipt, keeper.rounds[round], proof, GAMES)
        assert (check.verdict, len(check.notes)) == (expected, game.private_hands)
        kept = keeper.rounds[round]
        assert (
            len(kept.other_hands[0].cards if kept.other_hands else kept.hand)
            == proof.deal.hand_size
        )


@each_game
def test_skipped_views_and_late_starts_never_raise_a_false_alarm(game):
    chance, checks = random.Random(1), []
    journal = two_rounds(game, game.seats[-1], seed=1, mischief=0.05)
    views = shown_to(journal)
    proofs = proofs_of(journal)
    for _ in range(40):
        share = chance.choice([0.03, 0.1, 0.5])
        keeper = kept_from(v for v in views[chance.randrange(30) :] if chance.random() < share)
        for round in proofs.keys() & keeper.rounds.keys():
            checks.append(check_deal(keeper.receipt, keeper.rounds[round], proofs[round], GAMES))

    assert checks
    assert [check for check in checks if check.verdict is Verdict.MISMATCH] == []


def test_a_hand_first_seen_after_a_pass_is_not_taken_for_the_hand_dealt():
    journal = Journal("hearts").play(lambda table: table.last_result)
    views = shown_to(journal)
    before_the_deal = [view for view in views if not view.table.round]

    for moves in (4, 5, 7):
        later = [view for view in views if view.table.moves >= moves]
        check = checked(before_the_deal + later, proof_for(journal.snapshot, 0))
        assert check.notes == ("You did not see your hand as it was dealt.",)


def test_a_hand_first_seen_after_other_seats_moves_is_checked():
    views, proof = scene()
    assert checked([v for v in views if not v.table.round or v.table.moves > 1], proof).notes == ()


def test_a_void_round_is_proved_too():
    journal = Journal(seats=3).play(lambda table: table.round and table.round.moves == 4)
    journal.run(c.End(journal.now, Ending.OPERATOR))
    views = shown_to(journal)
    assert checked(views, views[-1].you.proof).verdict is Verdict.PROVED


def test_a_late_start_a_test_table_and_a_withheld_proof_are_unproved():
    views, proof = scene()
    for check, why in [
        (checked(in_play(views), proof), "too late"),
        (checked(*scene(test=True)), "test table"),
        (checked(views, None), "did not give its proof"),
    ]:
        assert check.verdict is Verdict.UNPROVED
        assert why in str(check)


def test_a_deal_without_the_seats_entropy_is_unproved():
    journal = Journal(seats=3)
    journal.tick()
    journal.play(lambda table: table.last_result)
    check = checked(shown_to(journal), proof_for(journal.snapshot, 0))
    assert check[1:] == (Verdict.UNPROVED, ("No entropy of yours went into the shuffle.",))


def test_a_game_that_is_not_installed_is_checked_but_for_its_deck():
    check = checked(*scene(), games=Catalog([]))
    assert (check.verdict, len(check.notes)) == (Verdict.PARTLY_PROVED, 1)


def redeal(views, proof, deck=STANDARD.cards):
    """Make the order and every hash agree with the proof's inputs, as a careful cheat would."""
    seed = deal.shuffle_seed(proof.secret, views[0].table.table_id, 1, proof.entropies)
    restack(views, proof, deal.shuffle(seed, deck)[0])


def restack(views, proof, order):
    proof.order[:] = codes(order)
    proof.deal.deck_hash = deal.deck_hash(proof.secret, order)
    for view in views:
        if view.table.HasField("deal"):
            view.table.deal.CopyFrom(proof.deal)


def another_secret(views, proof):
    proof.secret = bytes(32)
    redeal(views, proof)


def entropy_left_out(views, proof):
    proof.entropies[0] = b""
    redeal(views, proof)


def an_extra_entropy(views, proof):
    proof.entropies.append(bytes(32))
    redeal(views, proof)


def entropy_from_a_bot(views, proof):
    for view in views:
        view.table.seats[2].player_id = ""


def a_stacked_deck(views, proof):
    restack(views, proof, cards_from(proof.order)[::-1])


def a_stacked_deck_called_a_test_afterwards(views, proof):
    a_stacked_deck(views, proof)
    for view in in_play(views):
        view.table.terms.test = True


def a_short_deck(views, proof):
    redeal(views, proof, STANDARD.cards[1:])


def another_deck_hash(views, proof):
    proof.deal.deck_hash = bytes(32)


def another_hand(views, proof):
    for view in in_play(views)[:1]:
        view.you.zones[0].cards[0] = proof.order[-1]


def a_card_from_nowhere(views, proof):
    in_play(views)[-1].table.happenings[-1].cards.append("XR")


def a_card_in_two_places(views, proof):
    view = in_play(views)[0]
    view.table.zones.add(name="extra", cards=view.you.zones[0].cards[:1])


def a_hash_changed_before_the_deal(views, proof):
    views[1].table.next_secret_hash = bytes(32)


def a_deal_changed_for_one_view(views, proof):
    in_play(views)[2].table.deal.deck_hash = bytes(32)


def another_seat_in_mid_round(views, proof):
    in_play(views)[2].you.seat = 1


def openings_alone(views, proof):
    order = cards_from(proof.order)
    proof.commitments.extend(deal.card_commitments(proof.secret, order))
    for position, salt in enumerate(deal.salts(proof.secret, range(len(order)))):
        proof.openings.add(position=position, card=order[position].code, salt=salt)
    proof.secret = b""


def a_wrong_opening(views, proof):
    proof.openings[0].card = proof.openings[1].card


def no_openings(views, proof):
    del proof.openings[:]


def another_commitment(views, proof):
    proof.commitments[-1] = bytes(32)


def not_a_card(views, proof):
    proof.order[0] = "\x1b[2J"


def endless_hands(views, proof):
    proof.deal.hand_size = 2**31


def another_round(views, proof):
    proof.round = 2


@pytest.mark.parametrize(
    ("game", "lie", "note"),
    [
        ("oh_hell", another_secret, "not the one whose hash was shown"),
        ("oh_hell", entropy_left_out, "left it out"),
        ("oh_hell", an_extra_entropy, "one entropy, or none, for each seat"),
        ("oh_hell", entropy_from_a_bot, "had no player"),
        ("oh_hell", a_stacked_deck, "not the one that the shuffle gives"),
        ("oh_hell", a_stacked_deck_called_a_test_afterwards, "not the one that the shuffle gives"),
        ("oh_hell", a_short_deck, "not the game's deck"),
        ("oh_hell", another_deck_hash, "not the one shown before play"),
        ("oh_hell", another_deck_hash, "does not give the deck's hash"),
        ("oh_hell", another_hand, "not the hand you got"),
        ("oh_hell", a_card_from_nowhere, "shown a card"),
        ("oh_hell", a_card_in_two_places, "shown a card"),
        ("oh_hell", a_hash_changed_before_the_deal, "changed the hash"),
        ("oh_hell", a_deal_changed_for_one_view, "changed the deal"),
        ("oh_hell", another_seat_in_mid_round, "changed your table or seat"),
        ("oh_hell", openings_alone, "kept the secret"),
        ("oh_hell", not_a_card, "not a card"),
        ("oh_hell", endless_hands, "not of a deal"),
        ("oh_hell", another_round, "of round 2"),
        ("holdem", a_wrong_opening, "was not committed to"),
        ("holdem", no_openings, "does not open your hand"),
        ("holdem", another_commitment, "do not give the deck's hash"),
        ("holdem", a_card_from_nowhere, "shown a card"),
    ],
)
def test_a_lie_is_a_mismatch_that_says_what_is_wrong(game, lie, note):
    views, proof = scene(game)
    lie(views, proof)
    check = checked(views, proof)
    assert check.verdict is Verdict.MISMATCH
    assert note in str(check)


def test_a_proof_with_another_head_than_the_one_kept_is_a_mismatch():
    views, proof = scene()
    keeper = kept_from(views)
    keeper.note_proof(proof)
    proof.head.hash = bytes(32)
    assert check_deal(keeper.receipt, keeper.rounds[1], proof, GAMES).verdict is Verdict.MISMATCH


def test_a_saved_receipt_reads_back_whatever_its_line_ends_or_bom():
    receipt = kept_from(scene()[0]).receipt
    text = receipt_to_json(receipt)
    windows = "\ufeff" + text.replace("\n", "\r\n")
    for saved in (text, windows, windows.encode(), text.encode("utf-16")):
        assert receipt_from_json(saved) == receipt


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not JSON"),
        ("[" * 100_000, "not JSON"),
        ("[]", "no format"),
        ('{"format": 3, "more": 1}', "has format 3, and this release reads 2"),
        ('{"format": 1, "seat": -1}', "not a receipt"),
        ('{"format": 1, "rounds": [{"round": 1}, {"round": 1}]}', "a round twice"),
        (" " * (17 << 20), "at most 16 MiB"),
    ],
    ids=range(7),
)
def test_what_is_not_a_receipt_is_refused_with_its_cause(text, cause):
    with pytest.raises(BadReceipt, match=cause):
        receipt_from_json(text)


@each_game
def test_a_sight_built_from_views_is_the_one_that_the_engine_gives_a_bot(game):
    journal, told = two_rounds(game), []
    for snapshot in journal.snapshots:
        view = encode_views(snapshot).of(0)
        told += happenings_after(told[-1].number if told else 0, view.table, view.you)
        if snapshot.table.phase is Phase.PLAYING and view.you.turn:
            history = map(seen_happening, told[view.table.first_happening - 1 :])
            assert sight_from_view(view.table, view.you, history) == sight_of(snapshot.table, 0)
    assert told
