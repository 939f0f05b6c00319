"""A player's ledger in words."""

from datetime import tzinfo

from cardhall.v1.scoring_pb2 import LedgerEntry, ListLedgerEntriesResponse, Stake
from cardhall.v1.view_pb2 import EndReason
from cardhall_cli.terminal.drawing import columns


def ledger_lines(found: ListLedgerEntriesResponse, zone: tzinfo) -> list[str]:
    return [
        f"Balance: {found.balance:,} chips. Held in stakes: {found.held:,}.",
        *(f"Open: {each.worth:,} chips, {_fate(each)}" for each in found.open_stakes),
        *columns(_cells(each, zone) for each in found.entries),
    ]


def _cells(entry: LedgerEntry, zone: tzinfo) -> list[str]:
    return [
        entry.at.ToDatetime(zone).isoformat(timespec="seconds"),
        _words(LedgerEntry.Kind.Name(entry.kind), "KIND_"),
        f"{entry.amount:+,}",
        _fate(entry.stake) if entry.HasField("stake") else entry.memo,
    ]


def _fate(stake: Stake) -> str:
    fate = _words(Stake.State.Name(stake.state), "STATE_")
    if stake.state == Stake.STATE_PAID:
        fate += f" {stake.paid:,} for {stake.amount:,}"
    if stake.table_id:
        fate += f": {stake.game} {stake.table_id}" if stake.game else f": {stake.table_id}"
    if stake.end_reason:
        fate += f" ({_words(EndReason.Name(stake.end_reason), 'END_REASON_')})"
    return fate


def _words(name: str, prefix: str) -> str:
    return name.removeprefix(prefix).replace("_", " ").lower()
