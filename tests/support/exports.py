"""Export files and receipts made from a `Journal`, and ways to forge them."""

import io

from cardhall.v1.export_pb2 import ExportLine
from cardhall.v1.log_pb2 import Record
from cardhall_domain.games import installed_games
from cardhall_domain.table import viewing_seat
from cardhall_wire import encode_views, replay
from cardhall_wire.deal.receipts import ReceiptKeeper
from cardhall_wire.export.file import Linker, line_to_json, own_lines
from cardhall_wire.export.verification import BadExport, verify
from cardhall_wire.records.reading import head_of


def file_of(table_id, entries, player=""):
    """A file with good links and a good end, whatever its entries are."""
    linker = Linker()
    lines = [linker.header(table_id, player), *map(linker.linked, entries), linker.end()]
    return "".join(map(line_to_json, lines)).encode()


def records_file(journal, records=None):
    entries = [ExportLine(record=data) for data in records or journal.records]
    return file_of(journal.table.terms.table_id, entries)


def own_entries(journal, player):
    return list(own_lines(replay(journal.records, installed_games()), player))


def views_file(journal, player, entries=None):
    return file_of(journal.table.terms.table_id, entries or own_entries(journal, player), player)


def rechained(records):
    """The records' bytes, each given its number and the hash of the one before."""
    chain, previous = [], b""
    for number, record in enumerate(records, 1):
        record.number, record.previous_hash = number, previous
        chain.append(record.SerializeToString(deterministic=True))
        previous = head_of(record, chain[-1]).hash
    return chain


def parsed(journal):
    return list(map(Record.FromString, journal.records))


def receipt_of(journal, player):
    """As the SDK would keep it."""
    keeper = ReceiptKeeper()
    for snapshot in journal.snapshots:
        if (seat := viewing_seat(snapshot.table, player)) is None:
            continue
        view = encode_views(snapshot).of(seat)
        if view.you.entropy and (coming := keeper.rounds.get(view.table.round + 1)):
            coming.entropy = view.you.entropy
        keeper.observe(view.table, view.you)
        if view.you.HasField("proof"):
            keeper.note_proof(view.you.proof)
    return keeper.receipt


def verified(data, receipt=None, games=None, keys=()):
    return verify(io.BufferedReader(io.BytesIO(data)), games or installed_games(), receipt, keys)


def fault_in(data, receipt=None, keys=()):
    try:
        report = verified(data, receipt, keys=keys)
    except BadExport as error:
        return str(error)
    raise AssertionError(f"it verified: {report}")
