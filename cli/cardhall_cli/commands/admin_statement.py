"""`cardhall admin statement`"""

from datetime import UTC
from pathlib import Path

import click

from cardhall.v1.scoring_pb2 import ListLedgerEntriesRequest
from cardhall_cli.disputes.ledger import ledger_lines
from cardhall_cli.disputes.people import call_about
from cardhall_cli.disputes.reviewer import as_dict
from cardhall_cli.operating import show
from cardhall_cli.options import data_option, json_option


@click.command()
@click.argument("player")
@click.option("--last", type=click.IntRange(1, 500), default=50, show_default=True, metavar="N")
@data_option
@json_option
def statement(player: str, last: int, data: Path | None, as_json: bool) -> None:
    """Show PLAYER's balance and open stakes, and its latest changes with how each stake ended."""
    request = ListLedgerEntriesRequest(page_size=last)
    person, found = call_about(data, player, "ListLedgerEntries", request)
    show(as_dict(found) if as_json else None, str(person), *ledger_lines(found, UTC))
