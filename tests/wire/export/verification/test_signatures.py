"""What the hall's signatures show to somebody who has only its public key."""

import pytest

from cardhall.v1.deal_pb2 import DealProof
from cardhall.v1.game_pb2 import MOVER_TIMEOUT, Happening
from cardhall.v1.log_pb2 import Record
from cardhall.v1.statement_pb2 import RoundStatement, SignedPlay
from cardhall.v1.view_pb2 import PHASE_PLAYING, View
from cardhall_domain.games import installed_games
from cardhall_domain.table import Ending, Leaving, Phase
from cardhall_domain.table import commands as c
from cardhall_wire import encode_views, proof_for, replay
from cardhall_wire.deal.checks import Verdict, check_deal
from cardhall_wire.deal.receipts import receipt_from_json, receipt_to_json
from cardhall_wire.evidence.signatures import Signer, hand_salt, play_hash
from cardhall_wire.export.verification import BadExport, verify_receipt
from tests.support.exports import (
    fault_in,
    own_entries,
    receipt_of,
    records_file,
    verified,
    views_file,
)
from tests.support.journal import SEAL_KEYS, Journal, check_down

HALL, FORGER = Signer(SEAL_KEYS["test"]), Signer(b"f" * 32)
KEYS = [HALL.public_key]


def holdem(rounds=3, **terms):
    return Journal("holdem", 3, {"rounds": str(rounds), "buy_in": "1000000"}, **terms)


def in_round(number):
    return lambda table: table.round_number == number


@pytest.fixture(scope="module")
def played():
    return check_down(holdem(), folder="p2")


def edited(journal, **changes):
    """The views file of p0, with each line of a kind changed, and its links mended."""
    entries = own_entries(journal, "p0")
    for kind, change in changes.items():
        for entry in [entry for entry in entries if entry.HasField(kind)]:
            if change is None:
                entries.remove(entry)
                continue
            parse = {"view": View, "proof": DealProof, "play": SignedPlay}[kind].FromString
            change(message := parse(getattr(entry, kind)))
            setattr(entry, kind, message.SerializeToString())
    return views_file(journal, "p0", entries)


def fold(told):
    if told.verb == "called":
        told.verb = "folded"
        told.ClearField("amount")
    return told


def fold_the_views(view):
    for told in view.table.happenings:
        fold(told)


def fold_the_play(play):
    play.happenings[:] = [
        fold(Happening.FromString(x)).SerializeToString() for x in play.happenings
    ]


def test_with_the_halls_key_both_kinds_of_file_and_a_receipt_are_verified(played):
    receipt = receipt_from_json(receipt_to_json(receipt_of(played, "p0")))
    for file in (records_file(played), views_file(played, "p0")):
        report = verified(file, receipt, keys=KEYS)
        assert (report.verdict, report.signed_by) == ("verified", [HALL.public_key.hex()])
        assert verified(file, receipt).verdict == "consistent"
    assert verified(records_file(played), keys=KEYS).gaps == []
    alone = verify_receipt(receipt, KEYS)
    assert (alone.verdict, alone.player_id, alone.entries) == ("verified", "p0", 3)


@pytest.mark.parametrize("game", [game.name for game in installed_games()])
def test_a_rough_table_of_any_game_verifies_for_everyone_who_played(game):
    journal = Journal(game, seed=3)
    journal.play(lambda table: table.round_number == 3 or len(journal.records) > 150, mischief=0.1)
    journal.run(c.End(journal.now, Ending.OPERATOR))
    receipt = receipt_of(journal, "p0")
    for file in (records_file(journal), views_file(journal, "p0")):
        assert verified(file, receipt, keys=KEYS).verdict == "verified"


@pytest.mark.parametrize("keys", [KEYS, []])
def test_calls_edited_into_folds_fail(played, keys):
    fault = fault_in(edited(played, view=fold_the_views), keys=keys)
    assert "is 'folded' here, and 'called' in the signed play" in fault
    both = edited(played, view=fold_the_views, play=fold_the_play)
    assert "play is not the one that was signed" in fault_in(both, keys=keys)


def test_folds_that_the_forger_signs_are_never_verified(played):
    forged = {}
    for entry in own_entries(played, "p0"):
        if entry.HasField("play"):
            fold_the_play(play := SignedPlay.FromString(entry.play))
            said = RoundStatement.FromString(play.signed.statement)
            said.play_hash = play_hash(play.happenings)
            forged[play.signed.signature] = FORGER.sign(said)

    def sign(message):
        message.signed.ParseFromString(forged[message.signed.signature])

    file = edited(
        played, view=fold_the_views, proof=sign, play=lambda x: (fold_the_play(x), sign(x))
    )
    assert "is not among those given" in fault_in(file, keys=KEYS)
    report = verified(file)
    assert (report.verdict, report.gaps[1]) == ("consistent", "the play and the scores")


def test_folds_with_the_signatures_taken_off_are_never_verified(played):
    file = edited(played, view=fold_the_views, proof=lambda x: x.ClearField("signed"), play=None)
    assert "has no signature" in fault_in(file, keys=KEYS)
    report = verified(file)
    assert (report.verdict, report.gaps[1]) == ("consistent", "the play and the scores")


@pytest.mark.parametrize("round", [1, 2, 3])
def test_one_rounds_signature_cannot_be_taken_off(played, round):
    entries = own_entries(played, "p0")
    entries.remove([entry for entry in entries if entry.HasField("play")][round - 1])
    entry = [entry for entry in entries if entry.HasField("proof")][round - 1]
    proof = DealProof.FromString(entry.proof)
    proof.ClearField("signed")
    entry.proof = proof.SerializeToString()
    fault = fault_in(views_file(played, "p0", entries), keys=KEYS)
    assert fault == f"The signature on round {round} is missing."


def add_to_a_score(view):
    view.table.seats[0].score += 1


def last_happening(change):
    return lambda view: view.table.happenings and change(view.table.happenings[-1])


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (last_happening(lambda told: setattr(told, "by", MOVER_TIMEOUT)), "happening"),
        (last_happening(lambda told: setattr(told, "amount", 7)), "happening"),
        (last_happening(lambda told: setattr(told, "number", 999)), "happening"),
        (lambda view: view.table.ClearField("happenings"), "the number of happenings"),
        (lambda view: view.you.happenings.add(number=999, verb="folded"), "does not have"),
        (lambda view: view.table.last_result.chips.reverse(), "the result"),
        (lambda view: setattr(view.table.seats[1], "player_id", "eve"), "who played"),
        (lambda view: setattr(view.table.seats[1], "stack", 5), "the stacks"),
        (lambda view: view.table.phase == PHASE_PLAYING or add_to_a_score(view), "scores after"),
        (lambda view: setattr(view.table.terms, "stake", 5), "the stake"),
        (lambda view: setattr(view.table.round_started_at, "seconds", 5), "when it began"),
        (lambda view: setattr(view.table.round_started_at, "seconds", 2**62), "when it began"),
    ],
)
def test_nothing_else_that_was_signed_can_be_changed_in_the_views(played, change, fault):
    assert fault in fault_in(edited(played, view=change), keys=KEYS)


def test_a_round_cut_short_and_passed_off_as_only_watched_is_not_verified(played):
    entries = own_entries(played, "p0")
    del entries[max(n for n, entry in enumerate(entries) if entry.HasField("proof")) - 1 :]
    for entry in entries:
        if (view := View.FromString(entry.view)).table.round == 3:
            if view.table.moves > 8:
                fold_the_views(view)
            view.table.deal.playing.remove(0)
            entry.view = view.SerializeToString()
    report = verified(views_file(played, "p0", entries), keys=KEYS)
    assert (report.verdict, report.gaps[0]) == ("partly verified", "round 3 (not signed)")


def test_records_of_the_same_deals_played_another_way_fail(played):
    other = holdem()
    other.signer = FORGER
    check_down(other, folder="p1")
    assert "is not among those given" in fault_in(records_file(other), keys=KEYS)

    honest, other = check_down(holdem(1)), check_down(holdem(1), folder="p1")
    last = Record.FromString(other.records[-1])
    last.signed = honest.snapshot.signed
    spliced = records_file(other, [*other.records[:-1], last.SerializeToString()])
    assert "round 1 is not what was signed" in fault_in(spliced, keys=KEYS)


def test_a_hall_that_rewrites_its_history_is_caught_by_its_own_signature(played):
    receipt = receipt_of(played, "p0")
    replayed = check_down(holdem(), folder="p1")
    redealt = check_down(holdem(seed=1, table_id=receipt.table_id))
    for journal in (replayed, redealt):
        for file in (records_file(journal), views_file(journal, "p0")):
            assert "The hall signed two accounts of round 1" in fault_in(file, receipt, KEYS)


@pytest.mark.parametrize(
    ("forge", "fault"),
    [
        (lambda r: r.rounds[0].hand.__setitem__(slice(None), ["AS", "AH"]), "signed: the hand"),
        (lambda r: setattr(r.rounds[0], "entropy", bytes(32)), "signed: the entropy"),
        (lambda r: setattr(r.rounds[0], "secret_hash", bytes(32)), "hash of the secret"),
        (lambda r: setattr(r.rounds[0].head, "hash", bytes(32)), "last record"),
        (lambda r: setattr(r.rounds[0].deal, "deck_hash", bytes(32)), "signed: the deal"),
        (lambda r: setattr(r, "seat", 1), "the hand"),
        (lambda r: setattr(r, "table_id", "other"), "the table's terms"),
        (lambda r: r.rounds[0].signed.CopyFrom(r.rounds[1].signed), "the round's number"),
        (lambda r: setattr(r.rounds[0].signed, "signature", bytes(64)), "does not hold"),
        (lambda r: r.rounds[0].contradictions.append(1), "no signature bears out"),
    ],
)
def test_a_made_up_receipt_fails_alone_and_is_not_blamed_on_the_file(played, forge, fault):
    forge(receipt := receipt_of(played, "p0"))
    with pytest.raises(BadExport, match=fault):
        verify_receipt(receipt, KEYS)
    assert fault in fault_in(records_file(played), receipt, KEYS)


def test_a_receipt_without_some_or_any_signatures_is_not_called_genuine(played):
    receipt = receipt_of(played, "p0")
    receipt.rounds[1].ClearField("signed")
    report = verify_receipt(receipt, KEYS)
    assert (report.verdict, report.gaps[0]) == ("partly verified", "round 2 (not signed)")
    receipt.rounds[1].hand[:] = ["AS", "AH"]
    assert "this claim is not" in fault_in(records_file(played), receipt, KEYS)
    for kept in receipt.rounds:
        kept.ClearField("signed")
    with pytest.raises(BadExport, match="has no signature"):
        verify_receipt(receipt, KEYS)


def test_a_table_that_was_open_through_an_upgrade_and_a_rotation():
    journal, newer = holdem(edition=1), Signer(b"n" * 32)
    journal.signer = None
    check_down(journal, until=in_round(2))
    assert {Record.FromString(data).format for data in journal.records} == {1}
    journal.signer = HALL
    check_down(journal, until=in_round(3))
    journal.signer = newer
    check_down(journal)
    for file in (records_file(journal), views_file(journal, "p0")):
        report = verified(file, receipt_of(journal, "p0"), keys=[*KEYS, newer.public_key])
        assert (report.verdict, report.gaps[0]) == ("partly verified", "round 1 (not signed)")
        assert f"{newer.public_key.hex()} signed round 3" in fault_in(file, keys=KEYS)


def test_a_leaver_and_a_newcomer_each_verify_what_they_saw():
    journal = check_down(holdem(4), until=lambda table: table.round and table.round.moves == 1)
    journal.run(c.Leave(journal.now, "p1", Leaving.FORFEIT))
    check_down(journal, until=lambda table: table.round_number == 2 and table.round.moves == 1)
    journal.run(c.Sit(journal.now, c.Entrant("new")))
    check_down(journal)
    for player in ("p1", "new"):
        report = verified(views_file(journal, player), receipt_of(journal, player), keys=KEYS)
        assert report.verdict == "verified"


def test_a_signature_is_the_same_live_replayed_and_adopted(played):
    live = [encode_views(snapshot).of(0) for snapshot in played.snapshots]
    dealt = next(n for n, view in enumerate(live) if view.table.round == 2)
    assert (live[dealt].table.phase, live[dealt].you.proof.HasField("signed")) == (
        PHASE_PLAYING,
        True,
    )
    for start in (0, dealt):
        steps = replay(played.records[start:], installed_games())
        assert [encode_views(step.snapshot).of(0) for step in steps] == live[start:]


def test_nothing_that_a_player_is_given_lets_them_guess_a_folded_hand(played):
    file = b"".join(entry.SerializeToString() for entry in own_entries(played, "p0"))
    ends = [each for each in played.snapshots if each.round_end == each.head]
    for snapshot in ends:
        secret = snapshot.table.last_result.deal.secret
        assert hand_salt(secret, 0) in file
        assert not any(
            hidden in file for hidden in (secret, hand_salt(secret, 1), hand_salt(secret, 2))
        )
    plays = [SignedPlay.FromString(x.play) for x in own_entries(played, "p0") if x.play]
    for snapshot, play in zip(ends, plays, strict=True):
        shown = {card for told in play.happenings for card in Happening.FromString(told).cards}
        opened = [{x.card for x in proof_for(snapshot, seat).openings} for seat in (0, 2)]
        assert len(opened[1] - opened[0]) == 2  # The folded hand.
        assert shown == opened[0] & opened[1]


def test_a_client_refuses_a_signature_that_would_later_discredit_its_receipt():
    journal = check_down(holdem(), until=lambda table: table.phase is Phase.SCORING)
    receipt, honest = receipt_of(journal, "p0"), proof_for(journal.snapshot, 0)

    def verdict(change):
        change(proof := DealProof.FromString(honest.SerializeToString()))
        return check_deal(receipt, receipt.rounds[0], proof, installed_games()).verdict

    def drop_the_entropy(proof):
        said = RoundStatement.FromString(proof.signed.statement)
        said.seats[0].entropy_hash = b""
        proof.signed.ParseFromString(HALL.sign(said))

    assert verdict(lambda proof: None) is Verdict.PARTLY_PROVED
    assert verdict(lambda proof: setattr(proof.signed, "signature", b"")) is Verdict.MISMATCH
    assert verdict(lambda proof: setattr(proof, "hand_salt", b"")) is Verdict.MISMATCH
    assert verdict(drop_the_entropy) is Verdict.MISMATCH
