"""`cardhall verify`"""

import io
import json
from collections.abc import Iterator
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import cast

import click

from cardhall.v1.receipt_pb2 import Receipt
from cardhall_cli.options import json_option
from cardhall_cli.progress import progress_bars
from cardhall_cli.terminal.console import Console
from cardhall_domain.games import installed_games
from cardhall_tooling.errors import CommandError, printable
from cardhall_wire.deal.receipts import MAX_RECEIPT_BYTES, BadReceipt, receipt_from_json
from cardhall_wire.export import verification
from cardhall_wire.export.file import MAX_FILE_BYTES, TOO_BIG, BadExport

_MAX_COMPLAINT_CHARACTERS = 600


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--receipt",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="A player's own receipt, which shows whether this is the history that they played.",
)
@click.option("--data", hidden=True, expose_value=False)  # Every command takes it.
@json_option
def verify(file: Path, receipt: Path | None, as_json: bool) -> None:
    """Check an exported FILE, with no network, key or database."""
    try:
        report = _check(file, receipt)
    except (BadExport, BadReceipt, OSError) as error:
        fault = str(error)
        if isinstance(error, OSError):
            fault = f"Cannot read {error.filename or file}: {error.strerror}."
        fault = printable(fault[:_MAX_COMPLAINT_CHARACTERS]).replace("\n", " ")
        if as_json:
            click.echo(json.dumps({"verified": False, "fault": fault}))
        raise CommandError(fault) from None
    if as_json:
        rounds = [each._asdict() for each in report.rounds]
        click.echo(json.dumps({"verified": True, **asdict(report), "rounds": rounds}))
        return
    console = Console()
    for line in _lines(report):
        console.say(line)


def _check(path: Path, receipt_path: Path | None) -> verification.Report:
    receipt: Receipt | None = None
    if receipt_path:
        with receipt_path.open("rb") as file:
            receipt = receipt_from_json(file.read(MAX_RECEIPT_BYTES + 1))
    size = path.stat().st_size
    if size > MAX_FILE_BYTES:
        raise BadExport(TOO_BIG)
    with path.open("rb") as file, progress_bars() as bars:
        counted = cast("io.RawIOBase", bars.wrap_file(file, total=size, description="Verifying"))
        return verification.verify(io.BufferedReader(counted), installed_games(), receipt)


def _lines(report: verification.Report) -> Iterator[str]:
    what = f"views and proofs of {report.player_id}" if report.player_id else "records"
    yield f"Verified: table {report.table_id}, {report.game}, {report.entries} {what}."
    for (void, deal, notes), alike in groupby(report.rounds, key=lambda each: each[1:]):
        first, *rest = (each.round for each in alike)
        is_unbroken = rest and rest[-1] - first == len(rest)
        numbers = f"{first} to {rest[-1]}" if is_unbroken else ", ".join(map(str, [first, *rest]))
        which = f"deals of rounds {numbers} are" if rest else f"deal of round {first} is"
        yield " ".join([f"The {which} {deal}.", *(["The round is void."] * void), *notes])
    yield from (f"Checked: {sentence}" for sentence in report.checked)
    yield from (f"Not checked: {sentence}" for sentence in report.unchecked)
