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
from cardhall_wire.evidence.keys import MAX_KEY_FILE_BYTES, BadKeys, is_key, keys_from
from cardhall_wire.export import verification
from cardhall_wire.export.file import MAX_FILE_BYTES, TOO_BIG, BadExport
from cardhall_wire.export.verification.report import Assurance, rounds_named

_MAX_COMPLAINT_CHARACTERS = 600
_HEADLINES = {
    Assurance.VERIFIED: "Verified: the hall signed every round.",
    Assurance.PARTLY_VERIFIED: "Partly verified: the hall signed some of the rounds.",
    Assurance.CONSISTENT: "Consistent, but not verified.",
}
_OF_A_RECEIPT = _HEADLINES | {
    Assurance.VERIFIED: "Genuine: the hall signed every round of this receipt.",
    Assurance.PARTLY_VERIFIED: "Partly genuine: the hall signed some rounds of this receipt.",
}


@click.command()
@click.argument("file", type=click.Path(path_type=Path), required=False)
@click.option(
    "--key",
    "keys",
    multiple=True,
    metavar="KEY",
    help="A public key of the hall's, or a file of them from `cardhall keys`. May be repeated.",
)
@click.option(
    "--receipt",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="A player's own receipt, which shows whether this is the history that they played.",
)
@click.option("--data", hidden=True, expose_value=False)  # Every command takes it.
@json_option
def verify(file: Path | None, keys: tuple[str, ...], receipt: Path | None, as_json: bool) -> None:
    """Check an exported FILE, a receipt, or one against the other, with no network.

    With --key, it fails unless the hall signed them. Without, it shows only that they are
    consistent.
    """
    if not (file or receipt):
        raise click.UsageError("Name an exported FILE, a --receipt, or both.")
    try:
        trusted = {key for given in keys for key in _keys_in(given)}
        kept = _receipt_in(receipt) if receipt else None
        if file:
            report = _check(file, kept, trusted)
            what = f"views and proofs of {report.player_id}" if report.player_id else "records"
            what = f"{report.entries} {what}"
        elif kept is not None:
            report = verification.verify_receipt(kept, trusted)
            what = f"the receipt of {report.player_id or 'a player'} in seat {kept.seat + 1}"
    except (BadExport, BadReceipt, BadKeys, OSError) as error:
        fault = str(error)
        if isinstance(error, OSError):
            fault = f"Cannot read {error.filename or file or receipt}: {error.strerror}."
        fault = printable(fault[:_MAX_COMPLAINT_CHARACTERS]).replace("\n", " ")
        if as_json:
            click.echo(json.dumps({"verified": False, "fault": fault}))
        raise CommandError(fault) from None
    if as_json:
        rounds = [each._asdict() for each in report.rounds]
        click.echo(json.dumps({"verified": True, **asdict(report), "rounds": rounds}))
        return
    console = Console()
    for line in _lines(report, what, _HEADLINES if file else _OF_A_RECEIPT):
        console.say(line)


def _keys_in(given: str) -> set[bytes]:
    if is_key(given):
        return {bytes.fromhex(given.strip())}
    try:
        with Path(given).open("rb") as file:
            return keys_from(file.read(MAX_KEY_FILE_BYTES + 1))
    except (FileNotFoundError, IsADirectoryError):
        raise BadKeys(f"--key {given!r} is neither 64 hexadecimal digits nor a file.") from None
    except BadKeys as error:
        raise BadKeys(f"Cannot read keys from {given}: {error}.") from None


def _receipt_in(path: Path) -> Receipt:
    with path.open("rb") as file:
        return receipt_from_json(file.read(MAX_RECEIPT_BYTES + 1))


def _check(path: Path, receipt: Receipt | None, keys: set[bytes]) -> verification.Report:
    size = path.stat().st_size
    if size > MAX_FILE_BYTES:
        raise BadExport(TOO_BIG)
    with path.open("rb") as file, progress_bars() as bars:
        counted = cast("io.RawIOBase", bars.wrap_file(file, total=size, description="Verifying"))
        return verification.verify(io.BufferedReader(counted), installed_games(), receipt, keys)


def _lines(
    report: verification.Report, what: str, headlines: dict[Assurance, str]
) -> Iterator[str]:
    # What the file calls itself comes last, so that it cannot pass for a part of the verdict.
    gaps = f" Not checked: {'; '.join(report.gaps)}." if report.gaps else ""
    yield f"{headlines[report.verdict]}{gaps}"
    yield printable(f"Table {report.table_id}, {report.game}: {what}.").replace("\n", " ")
    for (void, deal, notes), alike in groupby(report.rounds, key=lambda each: each[1:]):
        numbers = [each.round for each in alike]
        named = rounds_named(numbers)
        which = f"deals of {named} are" if numbers[1:] else f"deal of {named} is"
        yield " ".join([f"The {which} {deal}.", *(["The round is void."] * void), *notes])
    yield from (f"Checked: {sentence}" for sentence in report.checked)
    yield from (f"Not checked: {sentence}" for sentence in report.unchecked)
