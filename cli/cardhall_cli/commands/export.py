"""`cardhall export`"""

import asyncio
import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO

import click
import grpc

from cardhall.v1.export_pb2 import ExportLine
from cardhall.v1.replay_pb2 import ExportTableRequest
from cardhall_cli.disputes.people import whom_at
from cardhall_cli.disputes.reviewer import PATIENCE_S, ReviewerClient, connect_as_reviewer
from cardhall_cli.options import data_option, json_option
from cardhall_cli.progress import progress_bars
from cardhall_cli.terminal.console import Console
from cardhall_rpc.errors import HallError
from cardhall_rpc.retry import backoff
from cardhall_tooling import loop
from cardhall_tooling.errors import CommandError, printable
from cardhall_wire.export.file import MAX_FILE_BYTES, TOO_BIG, line_to_json

_ATTEMPTS = 5


@click.command()
@click.argument("table")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    required=True,
    metavar="FILE",
    help="The file to write. One that exists is replaced only by a whole export.",
)
@click.option(
    "--as",
    "player",
    metavar="PLAYER",
    help="Export only what this player may have: a name or an id.",
)
@data_option
@json_option
def export(table: str, output: Path, player: str | None, data: Path | None, as_json: bool) -> None:
    """Write the finished rounds of TABLE to one file, for `cardhall verify`."""
    request = ExportTableRequest(table_id=printable(table))
    try:
        target = output.resolve()
        if target.exists() and not target.is_file():
            raise CommandError(f"Cannot write {printable(str(output))}: it is not a plain file.")
        with TemporaryDirectory(dir=target.parent, prefix=".cardhall-") as folder:
            temporary = Path(folder, "export")
            with temporary.open("w", encoding="ascii", newline="\n") as file:
                header, entries = loop.run(_download(request, player, file, data))
            temporary.replace(target)
    except OSError as error:
        raise CommandError(f"Cannot write {printable(str(output))}: {error.strerror}.") from None
    if as_json:
        told = {"table_id": header.table_id, "player_id": header.player_id, "entries": entries}
        click.echo(json.dumps(told | {"file": str(output)}))
    else:
        what = f"views and proofs of {header.player_id}" if header.player_id else "records"
        Console().say(f"Wrote {entries} {what} to {output}.")


async def _download(
    request: ExportTableRequest, player: str | None, file: TextIO, data: Path | None
) -> tuple[ExportLine.Header, int]:
    delays, attempts = backoff(first_s=0.5, longest_s=4), 0
    async with connect_as_reviewer(data) as reviewer:
        if player is not None:
            request.player_id = (await whom_at(reviewer, request.table_id, player)).id
        while True:
            attempts += 1
            try:
                return await _copy(reviewer, request, file)
            except grpc.aio.AioRpcError as failed:
                error = HallError.from_rpc(failed)
                if not error.retryable or attempts == _ATTEMPTS:
                    raise error from None
                await asyncio.sleep(next(delays) + (error.retry_after_ms or 0) / 1000)
            except TimeoutError:
                raise CommandError("The hall stopped sending the export.") from None


async def _copy(
    reviewer: ReviewerClient, request: ExportTableRequest, file: TextIO
) -> tuple[ExportLine.Header, int]:
    file.seek(0)
    file.truncate()
    first = last = ExportLine()
    size, now = 0, asyncio.get_running_loop().time
    with progress_bars() as bars:
        bar = bars.add_task("Exporting", total=None)
        async with asyncio.timeout(PATIENCE_S) as silence:
            async for batch in reviewer.replay.ExportTable(request, metadata=reviewer.metadata):
                silence.reschedule(now() + PATIENCE_S)
                for last in batch.lines:
                    first = first if size else last
                    size += file.write(line_to_json(last))
                if size > MAX_FILE_BYTES:
                    raise CommandError(f"{TOO_BIG} Read this table with `cardhall replay --round`.")
                if batch.round:
                    doing = f"Exporting round {batch.round:,}"
                    bars.update(
                        bar, description=doing, completed=batch.round, total=batch.last_round
                    )
    if not last.HasField("end"):
        raise CommandError("The hall stopped sending the export.")
    return first.header, last.end.entries
