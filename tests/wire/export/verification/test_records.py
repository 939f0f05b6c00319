"""Verifying a file of records."""

import base64
import hashlib
import json
from pathlib import Path

import pytest

from cardhall.v1 import game_pb2
from cardhall.v1.export_pb2 import ExportLine
from cardhall_domain.rules import Catalog
from cardhall_domain.table import Ending, Phase
from cardhall_domain.table import commands as c
from cardhall_wire.deal.receipts import BadReceipt, receipt_from_json, receipt_to_json
from cardhall_wire.export.file import MAX_LINE_CHARACTERS
from cardhall_wire.export.verification import BadExport
from tests.support.exports import (
    fault_in,
    file_of,
    parsed,
    receipt_of,
    rechained,
    records_file,
    verified,
)
from tests.support.journal import Journal
from tests.support.second_verifier import fields, u32


def match(rounds=2, **terms):
    return Journal("oh_hell", 3, {"rounds": str(rounds), "tricks": "3"}, **terms)


@pytest.fixture(scope="module")
def played():
    return match().play()


@pytest.fixture(scope="module")
def lines(played):
    return records_file(played).splitlines(keepends=True)


def first_with(records, kind):
    """The number of the first record with such an event, and that event."""
    return next(
        (record.number, getattr(event, kind))
        for record in records
        for event in record.events
        if event.HasField(kind)
    )


def deals(report):
    return [each.deal for each in report.rounds]


def test_a_match_is_consistent_alone_and_proved_with_a_receipt(played):
    alone = verified(records_file(played))
    assert (deals(alone), alone.ended, alone.entries) == (
        ["consistent"] * 2,
        True,
        len(played.records),
    )
    assert "--key" in alone.unchecked[0]

    vouched = verified(
        records_file(played), receipt_of(played, "p1"), keys=played.keyring.public_keys
    )
    assert (deals(vouched), vouched.unchecked) == (["proved"] * 2, [])


def test_a_files_lines_and_links_are_as_the_manual_gives_them(lines):
    page = (Path(__file__).parents[4] / "docs/export-format.md").read_text()
    shown = [json.loads(line) for line in page.splitlines() if line.startswith("{")]
    header, *records, end = written = list(map(json.loads, lines))
    parts = [
        ("header", u32(2), header["header"]["table_id"], ""),
        *(("record", base64.b64decode(line["record"])) for line in records),
        ("end", u32(end["end"]["entries"])),
    ]

    assert list(map(list, shown)) == list(map(list, [header, *records[:2], end]))
    assert shown[0]["header"].keys() == header["header"].keys()
    link = b""
    for line, each in zip(written, parts, strict=True):
        link = hashlib.sha256(fields(link, *each)).digest()
        assert base64.b64decode(line["link"]) == link


def test_a_test_tables_deals_are_unproved():
    journal = match(test=True).play()
    for receipt in (None, receipt_of(journal, "p0")):
        report = verified(records_file(journal), receipt)
        assert deals(report) == ["unproved"] * 2
        assert "test table" in report.rounds[0].notes[0]


def test_a_void_round_without_entropy_verifies_and_is_unproved():
    journal = match()
    journal.tick()
    journal.run(c.End(journal.now, Ending.OPERATOR))
    ((_, void, deal, notes),) = verified(records_file(journal)).rounds
    assert (void, deal) == (True, "unproved")
    assert "No player added entropy" in notes[0]


@pytest.mark.parametrize(
    "resave",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\r"),
        lambda data: data.replace(b"\n", b" \n\n"),
        lambda data: data.rstrip(),
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.decode().encode("utf-16"),
    ],
    ids=["CRLF", "CR", "blank lines", "no last line end", "BOM", "UTF-16"],
)
def test_the_same_file_saved_another_way_gives_the_same_report(played, resave):
    assert verified(resave(records_file(played))) == verified(records_file(played))


def test_any_changed_dropped_repeated_or_swapped_line_is_named(lines):
    for index in range(1, len(lines) - 1):
        before, line, after = lines[:index], lines[index], lines[index + 1 :]
        changed = line[:20] + (b"B" if line[20:21] == b"A" else b"A") + line[21:]
        place = f"Line {index + 1} "
        assert fault_in(b"".join([*before, changed, *after])).startswith(f"{place}(record {index})")
        assert fault_in(b"".join([*before, *after])).startswith(place)
        assert fault_in(b"".join([*before, after[0], line, *after[1:]])).startswith(place)
        assert fault_in(b"".join([*before, line, line, *after])).startswith(f"Line {index + 2} ")


def test_a_file_cut_off_at_or_inside_any_line_fails(lines):
    for kept in range(1, len(lines)):
        whole = b"".join(lines[:kept])
        assert f"cut off after line {kept}" in fault_in(whole)
        assert fault_in(whole + lines[kept][:30]).startswith(f"Line {kept + 1} is cut off")


def test_mending_the_files_links_does_not_hide_a_fault_in_the_chain(played):
    records = played.records
    later = parsed(played)[9]
    later.at_ms += 1
    for forged, fault in [
        ([*records[:9], later.SerializeToString(), *records[10:]], "(record 10): its hash"),
        ([*records[:9], *records[10:]], "(record 10): it is missing"),
        ([*records[:10], *records[9:]], "(record 11): it is missing"),
        (records[4:], "(record 1): it is missing"),
        (records[:10], "the round dealt at line 6 (record 5) has no end"),
    ]:
        assert fault in fault_in(records_file(played, forged))


@pytest.mark.parametrize(
    ("kind", "forge", "fault"),
    [
        ("round_scored", lambda e: e.points.__setitem__(0, 99), "the rules score"),
        ("acted", lambda e: e.move.MergeFrom(game_pb2.Move(amount=50)), "move is illegal"),
        ("acted", lambda e: setattr(e, "by", game_pb2.MOVER_TIMEOUT), "moved too soon"),
        ("dealt", lambda e: setattr(e, "deck_hash", bytes(32)), "wrong deck hash"),
    ],
)
def test_mending_the_chain_does_not_hide_what_the_rules_forbid(kind, forge, fault):
    journal = match(rounds=1).play()
    records = parsed(journal)
    number, event = first_with(records, kind)
    forge(event)
    found = fault_in(records_file(journal, rechained(records)))
    assert f"(record {number})" in found
    assert fault in found


def test_a_stacked_deck_fails_at_a_table_that_is_not_marked_as_a_test():
    journal = match(rounds=1, test=True)
    journal.add_entropy()
    journal.tick(stacked=journal.table.terms.game.deck(None))
    records = parsed(journal.play())
    first_with(records, "opened")[1].terms.test = False
    for record in records:
        if record.HasField("checkpoint"):
            record.checkpoint.terms.test = False
    assert "not the one that the shuffle gives" in fault_in(
        records_file(journal, rechained(records))
    )


def test_a_wholly_rewritten_history_verifies_alone_and_fails_with_a_receipt(played):
    rewritten = records_file(match(seed=9, table_id=played.table.terms.table_id).play())
    assert deals(verified(rewritten)) == ["consistent"] * 2
    assert "hash of its secret" in fault_in(rewritten, receipt_of(played, "p0"))


def test_the_same_deal_played_another_way_fails_by_the_logs_head():
    honest = match(rounds=1).play()
    other = match(rounds=1).play(lambda table: table.phase is Phase.PLAYING)
    other.now += 1
    assert "round's last record" in fault_in(records_file(other.play()), receipt_of(honest, "p0"))


def test_a_receipts_cards_spelled_another_way_accuse_nobody(played):
    receipt = receipt_of(played, "p0")
    receipt.rounds[0].hand[0] = f" {receipt.rounds[0].hand[0].lower()} "
    reread = receipt_from_json(receipt_to_json(receipt))
    assert deals(verified(records_file(played), reread)) == ["proved"] * 2

    receipt.rounds[0].seen.append("KC.")
    with pytest.raises(BadReceipt, match="not a card"):
        receipt_from_json(receipt_to_json(receipt))


def test_a_receipt_shows_entropy_that_was_swapped(played):
    receipt = receipt_of(played, "p0")
    receipt.rounds[0].entropy = bytes(32)
    assert "left it out of the shuffle" in fault_in(records_file(played), receipt)


def test_a_card_that_the_seats_views_never_show_fails_though_the_deck_has_it(played):
    receipt = receipt_of(played, "p0")
    order = next(
        snapshot.table.last_result for snapshot in played.snapshots if snapshot.table.last_result
    ).deal.order
    receipt.rounds[0].seen.append(order[-1].code)
    assert f"You saw {order[-1].code}" in fault_in(records_file(played), receipt)


def test_a_receipt_shows_a_file_that_was_cut_at_a_rounds_end_and_given_a_new_end(played):
    end = next(snapshot.head.number for snapshot in played.snapshots if snapshot.table.last_result)
    shortened = records_file(played, played.records[:end])
    assert not verified(shortened).ended
    assert "cut short" in fault_in(shortened, receipt_of(played, "p0"))


def test_a_round_that_was_live_at_the_export_is_reported_as_unchecked():
    journal = match().play(lambda table: table.round_number == 2)
    report = verified(records_file(journal, journal.records[:-1]), receipt_of(journal, "p0"))
    assert deals(report) == ["proved"]
    assert "the receipt's round 2" in report.gaps


def test_another_tables_or_an_empty_receipt_fails(played):
    assert "another table" in fault_in(records_file(played), receipt_of(match(seed=4), "p0"))
    receipt = receipt_of(played, "p0")
    del receipt.rounds[:]
    assert "nothing to compare" in fault_in(records_file(played), receipt)


def test_a_game_that_is_not_installed_is_named(played):
    with pytest.raises(BadExport, match="no game 'oh_hell'"):
        verified(records_file(played), games=Catalog([]))


@pytest.mark.parametrize(
    ("data", "fault"),
    [
        (b"", "empty"),
        (b"hello\n", "not a cardhall export"),
        (b"[" * 500_000, "not a cardhall export"),
        (b'{"header": ' * 50_000, "not a cardhall export"),
        (b"x" * (MAX_LINE_CHARACTERS + 1), "characters long"),
        (b"\n" * 1_000_000, "blank lines"),
        (json.dumps({"header": {"format": 3, "more": 1}}).encode(), "format 3"),
        (file_of("t", []), "nothing between"),
        (file_of("t", []) * 2, "Line 3 comes after"),
        (file_of("t", [ExportLine(view=b"")]), "not a record"),
        (file_of("t", [ExportLine(record=b"\xff")]), "not a record"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_export_is_refused_in_plain_words(data, fault):
    assert fault in fault_in(data)


@pytest.mark.parametrize(
    ("forge", "fault"),
    [
        (lambda r: setattr(r.events[0].opened.terms, "seats", 2**32 - 1), "3 to 7 seats"),
        (lambda r: r.events[0].opened.terms.options.update(tricks="9" * 18), "'tricks'"),
        (lambda r: r.events[0].opened.terms.options.clear(), "no table opens"),
        (lambda r: setattr(r.events[0].opened.terms, "table_id", "x"), "another table"),
        (lambda r: setattr(r.checkpoint.terms, "seats", 2**32 - 1), "does not open a table"),
        (lambda r: setattr(r, "at_ms", 2**62), "no date"),
        (lambda r: [r.events.add().pause_ended.SetInParent() for _ in range(5_000)], "longer than"),
    ],
)
def test_absurd_terms_times_and_counts_never_reach_the_rules(played, forge, fault):
    records = parsed(played)
    forge(records[0])
    assert fault in fault_in(records_file(played, rechained(records)))
