"""Verifying a hold'em player's own views."""

import pytest

from cardhall.v1.deal_pb2 import DealProof
from cardhall.v1.view_pb2 import View
from cardhall_domain.table import Leaving
from cardhall_domain.table import commands as c
from tests.support.exports import (
    fault_in,
    own_entries,
    receipt_of,
    records_file,
    verified,
    views_file,
)
from tests.support.journal import Journal, check_down


def cash_game(rounds=3, **terms):
    return Journal("holdem", 4, {"rounds": str(rounds), "buy_in": "1000000000"}, **terms)


@pytest.fixture(scope="module")
def played():
    return check_down(cash_game())


def test_own_views_are_partly_proved_and_the_report_says_what_is_unchecked(played):
    for receipt in (None, receipt_of(played, "p2")):
        report = verified(views_file(played, "p2"), receipt)
        assert [each.deal for each in report.rounds] == ["partly proved"] * 3
        assert "shuffle" in report.rounds[0].notes[0]
        assert "the play and the scores" in report.gaps


def test_a_reviewers_records_prove_the_shuffle_against_the_players_receipt(played):
    report = verified(records_file(played), receipt_of(played, "p2"))
    assert [each.deal for each in report.rounds] == ["proved"] * 3


def test_a_leaver_and_a_newcomer_in_one_seat_each_verify_their_own_rounds():
    journal = check_down(
        cash_game(rounds=4), until=lambda table: table.round and table.round.moves == 1
    )
    journal.add_entropy()
    journal.run(c.Leave(journal.now, "p1", Leaving.FORFEIT))
    check_down(journal, until=lambda table: table.round_number == 2)
    journal.run(c.Sit(journal.now, c.Entrant("new")))
    check_down(journal)

    for player, rounds in (("p1", [1]), ("new", [4])):
        receipt = receipt_of(journal, player)
        assert receipt.seat == 1
        report = verified(views_file(journal, player), receipt)
        assert [each.round for each in report.rounds] == rounds
        assert verified(records_file(journal), receipt).ended


def test_dropping_any_view_or_proof_fails_even_with_the_links_mended(played):
    entries = own_entries(played, "p0")
    for index in range(1, len(entries)):
        fault = fault_in(views_file(played, "p0", [*entries[:index], *entries[index + 1 :]]))
        assert "is missing" in fault or "has no " in fault or "not just ended" in fault


def test_a_card_changed_in_a_view_or_an_opening_fails(played):
    unseen = next(t.table.round for t in played.snapshots if t.table.round).deal.order[-1].code
    entries = own_entries(played, "p0")
    entry, view = next((e, v) for e in entries if (v := View.FromString(e.view)).you.zones)
    view.you.zones[0].cards[0] = unseen
    entry.view = view.SerializeToString()
    assert "not the hand you got" in fault_in(views_file(played, "p0", entries))

    entries = own_entries(played, "p0")
    entry = next(each for each in entries if each.HasField("proof"))
    proof = DealProof.FromString(entry.proof)
    proof.openings[0].card = unseen
    entry.proof = proof.SerializeToString()
    assert "was not committed to" in fault_in(views_file(played, "p0", entries))


def test_another_history_or_another_players_views_fail_with_the_receipt(played):
    receipt = receipt_of(played, "p0")
    rewritten = check_down(cash_game(seed=5, table_id=played.table.terms.table_id))
    assert "not the one in the receipt" in fault_in(views_file(rewritten, "p0"), receipt)
    assert "seat 1, and the file of seat 2" in fault_in(views_file(played, "p1"), receipt)
    assert "not a view of" in fault_in(views_file(played, "p0", own_entries(played, "p1")))
