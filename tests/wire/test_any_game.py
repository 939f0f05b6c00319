"""Own cards, uneven deals and optional moves, through records, views and proofs."""

import gc

import pytest

from cardhall.v1 import game_pb2
from cardhall_domain.cards import Card, card
from cardhall_domain.games import installed_games
from cardhall_domain.kit import Scene, check_laws
from cardhall_domain.notation import parse_move
from cardhall_domain.refusal import Refusal
from cardhall_domain.rules import Catalog, Outcome
from cardhall_domain.table import Ending
from cardhall_domain.table import commands as c
from cardhall_domain.table.views import offers_at
from cardhall_wire import encode_views, proof_for, replay, values
from cardhall_wire.deal.checks import Verdict, check_deal
from tests.support.exports import receipt_of, records_file, verified
from tests.support.games import AllAtOnce, InTurn
from tests.support.journal import Journal


class Uneven(AllAtOnce):
    """Seat 0 gets one card, seat 1 three and seat 2 two. Seat 2 deals every later round."""

    name = "uneven"
    seats = range(3, 4)
    usual_seats = 3

    def hand_size(self, setup):
        return 1, 3, 2

    def outcome(self, state):
        return None if any(state.hands) else Outcome((0, 0, 0), next_dealer=2)


def test_an_uneven_deal_keeps_the_laws_and_every_seat_proves_it():
    games, journal = Catalog([Uneven()]), Journal(Uneven()).play()
    check_laws(Uneven(), matches=1)

    for seat, size in enumerate((1, 3, 2)):
        receipt = receipt_of(journal, f"p{seat}")
        report = verified(records_file(journal), receipt, games)
        assert [each.deal for each in report.rounds] == [Verdict.PROVED] * 3
        assert [len(kept.hand) for kept in receipt.rounds[:3]] == [size] * 3
    assert [kept.deal.playing[-1] for kept in receipt.rounds[:3]] == [0, 2, 2]

    proof = proof_for(journal.snapshot, 2)
    proof.deal.hand_sizes[:] = receipt.rounds[2].deal.hand_sizes[:] = [2, 3, 1]
    assert check_deal(receipt, receipt.rounds[2], proof, games).verdict is Verdict.MISMATCH


def test_a_seat_that_cannot_see_its_hand_holds_the_hall_to_the_hands_that_it_saw():
    journal = Journal("fireworks").play()
    receipt, proof = receipt_of(journal, "p0"), proof_for(journal.snapshot, 0)
    kept = receipt.rounds[0]
    assert check_deal(receipt, kept, proof, installed_games()).verdict is Verdict.PROVED

    kept.other_hands[0].seat, kept.other_hands[1].seat = 2, 1
    assert check_deal(receipt, kept, proof, installed_games()).verdict is Verdict.MISMATCH


def test_an_offer_shows_only_in_its_seats_part_and_a_retry_outlives_the_round():
    journal = Journal("last_card", 2, {"rounds": "2"}, seed=3)
    while not (offers := offers_at(journal.table)):
        turns = journal.table.turns
        journal.run(first_answer(journal, turns[0])) if turns else journal.tick()
    (offer,) = offers
    views = encode_views(journal.snapshot)
    assert [bool(views.of(seat).you.offer) for seat in (0, 1)] == [n == offer.seat for n in (0, 1)]

    call = c.Act(journal.now, f"p{offer.seat}", 0, parse_move("call"), offer.number)
    journal.run(call)
    while journal.table.round_number < 2:
        turns = journal.table.turns
        journal.run(first_answer(journal, turns[0])) if turns else journal.tick()

    assert journal.run(call)[1:] == ((), None)
    journal.run(c.End(journal.now, Ending.OPERATOR))
    assert list(replay(journal.records, installed_games()))[-1].snapshot == journal.snapshot


def first_answer(journal, turn):
    return c.Act(journal.now, f"p{turn.seat}", turn.number, turn.choices[0].first())


def test_a_sealed_move_is_as_long_whichever_card_or_word_it_names():
    moves = [
        parse_move(text) for text in ("hide red-3 :no | red-1", "hide yellow-10 :yes | blue-1")
    ]
    sealed = [values.padded_move(move) for move in moves]

    assert len(sealed[0]) == len(sealed[1])
    assert [values.move_from_proto(game_pb2.Move.FromString(each)) for each in sealed] == moves


@pytest.mark.parametrize(
    "fields", [{"word": "w" * 33}, {"groups": [{}] * 65}, {"groups": [{"cards": ["2C"] * 33}] * 2}]
)
def test_a_move_beyond_its_limits_is_refused(fields):
    with pytest.raises(Refusal, match="at most"):
        values.move_from_proto(game_pb2.Move(verb="play", **fields))


def test_a_made_up_card_never_reaches_a_game_and_is_not_kept():
    class Touchy(InTurn):
        def objection(self, state, seat, move):
            return move.cards[0].rank and None

    Scene(Touchy()).refused(1, "play red-3", "BAD_CARD")
    Card.parse("made-up")
    gc.collect()
    assert "made-up" not in card._own_cards
