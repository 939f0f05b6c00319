"""`cardhall admin statement`"""

from datetime import UTC
from pathlib import Path

import click

from cardhall.v1.scoring_pb2 import LedgerEntry, ListLedgerEntriesRequest, Stake
from cardhall.v1.view_pb2 import EndReason
from cardhall_cli.disputes.people import call_about
from cardhall_cli.disputes.reviewer import as_dict
from cardhall_cli.operating import show
from cardhall_cli.options import data_option, json_option
from cardhall_cli.terminal.drawing import columns


@click.command()
@click.argument("player")
@click.option("--last", type=click.IntRange(1, 500), default=50, show_default=True, metavar="N")
@data_option
@json_option
def statement(player: str, last: int, data: Path | None, as_json: bool) -> None:
    """Show PLAYER's balance and open stakes, and its latest changes with how each stake ended."""
    request = ListLedgerEntriesRequest(page_size=last)
    person, found = call_about(data, player, "ListLedgerEntries", request)
    show(
        as_dict(found) if as_json else None,
        str(person),
        f"Balance: {found.balance:,} chips. Held in stakes: {found.held:,}.",
        *(f"Open: {each.worth:,} chips, {_fate(each)}" for each in found.open_stakes),
        *columns(map(_cells, found.entries)),
    )


def _cells(entry: LedgerEntry) -> list[str]:
    return [
        entry.at.ToDatetime(UTC).isoformat(timespec="seconds"),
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
