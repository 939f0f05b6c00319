"""The `cardhall admin` commands for results, chips and players."""

import secrets
from collections.abc import AsyncIterable
from datetime import UTC
from pathlib import Path

import click

from cardhall.v1 import scoring_pb2 as pb
from cardhall_cli.disputes.people import call_about
from cardhall_cli.operating import call_once, note_option, operating, show, tidy
from cardhall_cli.options import data_option, json_option
from cardhall_cli.progress import progress_bars
from cardhall_cli.terminal.drawing import columns
from cardhall_domain.table.terms import MAX_STAKE
from cardhall_tooling import loop


@click.command()
@data_option
@json_option
def audit(data: Path | None, as_json: bool) -> None:
    """Check that no chips have been made or lost. Exits 1 if any have."""
    report = loop.run(_audit(data))
    figures = ("chips_granted", "sum_of_balances", "chips_held", "chips_spent", "open_holds")
    lists = ("problems", "frozen_table_ids", "stuck_hold_ids", "overdrawn_player_ids")
    described = {name: getattr(report, name) for name in figures}
    described |= {name: list(getattr(report, name)) for name in lists}
    show(
        described if as_json else None,
        f"Granted: {report.chips_granted:,} chips. In balances: {report.sum_of_balances:,}. "
        f"Held: {report.chips_held:,}. Spent: {report.chips_spent:,}. "
        f"Open holds: {report.open_holds:,}.",
        *(f"Frozen, with stakes to resolve: table {each}" for each in report.frozen_table_ids),
        *(
            f"Bound to a table, and not seated in time: hold {each}"
            for each in report.stuck_hold_ids
        ),
        *(f"Overdrawn since a restore: player {each}" for each in report.overdrawn_player_ids),
        *(report.problems or ["The ledger is sound."]),
    )
    if report.problems:
        raise click.exceptions.Exit(1)


async def _audit(data: Path | None) -> pb.AuditResponse:
    async def follow(replies: AsyncIterable[pb.WatchAuditResponse]) -> pb.AuditResponse:
        async for reply in replies:
            bars.update(bar, description=reply.doing, completed=reply.steps_done, total=reply.steps)
        return reply.report

    async with operating(data, "scoring") as operator:
        with progress_bars() as bars:
            bar, request = bars.add_task("Auditing", total=None), pb.WatchAuditRequest()
            report: pb.AuditResponse = await operator.call_at_length(
                "scoring", "WatchAudit", request, follow
            )
    return report


@click.command()
@click.option("--repair", is_flag=True, help="Replace stored results that differ. No chips move.")
@data_option
@json_option
def rebuild(repair: bool, data: Path | None, as_json: bool) -> None:
    """Work out every result again from the archive. Exits 1 if a stored one is left different."""
    whole = loop.run(_rebuild(data, repair))
    differences = [
        {"table_id": each.table_id, "detail": each.detail, "repaired": each.repaired}
        for each in whole.differences
    ]
    described = {"tables": whole.tables, "rounds": whole.rounds, "differences": differences}
    described["pruned_tables"] = pruned = whole.pruned_tables
    show(
        described if as_json else None,
        *(f"{x.table_id}: {x.detail}{' Repaired.' * x.repaired}" for x in whole.differences),
        *[f"Tables pruned from the archive, and so not compared: {pruned:,}."] * bool(pruned),
        f"Tables: {whole.tables:,}. Rounds: {whole.rounds:,}. Differences: {len(differences):,}.",
    )
    if not all(each.repaired for each in whole.differences):
        raise click.exceptions.Exit(1)


async def _rebuild(data: Path | None, repair: bool) -> pb.RebuildResponse:
    whole, request = pb.RebuildResponse(), pb.RebuildRequest(repair=repair)
    async with operating(data, "scoring") as operator:
        with progress_bars() as bars:
            bar = bars.add_task("Replaying", total=None)
            while True:
                page = await operator.call_at_length("scoring", "Rebuild", request)
                whole.tables += page.tables
                whole.rounds += page.rounds
                whole.pruned_tables += page.pruned_tables
                whole.differences.extend(page.differences)
                bars.update(bar, description=f"Tables replayed: {whole.tables:,}")
                if not page.next_page_token:
                    return whole
                request.page_token = page.next_page_token


@click.command()
@click.argument("player")
@click.argument("amount", type=click.IntRange(1, MAX_STAKE))
@click.option("--request-id", metavar="ID", help="A second grant with this id gives nothing more.")
@click.option("--memo", default="", metavar="TEXT", help="What the player's statement says of it.")
@data_option
@json_option
def grant(
    player: str, amount: int, request_id: str | None, memo: str, data: Path | None, as_json: bool
) -> None:
    """Give PLAYER an AMOUNT of new chips."""
    request_id = tidy(request_id or secrets.token_hex(16))
    request = pb.GrantChipsRequest(amount=amount, request_id=request_id, memo=tidy(memo))
    person, granted = call_about(data, player, "GrantChips", request, may_be_new=True)
    described = {"player_id": person.id, "balance": granted.balance, "known": person.is_known}
    new = " That is nobody's name, and no player with that id has played yet."
    sentence = f"{person} now has {granted.balance:,} chips.{new * (not person.is_known)}"
    show(described if as_json else None, sentence)


@click.command("take-back")
@click.argument("player")
@click.argument("amount", type=click.IntRange(1, MAX_STAKE))
@click.option("--reason", required=True, metavar="TEXT", help="Why. It is in the player's export.")
@click.option("--request-id", metavar="ID", help="A second call with this id takes nothing more.")
@data_option
@json_option
def take_back(
    player: str, amount: int, reason: str, request_id: str | None, data: Path | None, as_json: bool
) -> None:
    """Take an AMOUNT of chips from PLAYER's balance, and out of play."""
    request_id = tidy(request_id or secrets.token_hex(16))
    request = pb.TakeBackChipsRequest(amount=amount, request_id=request_id, reason=tidy(reason))
    person, taken = call_about(data, player, "TakeBackChips", request)
    described = {"player_id": person.id, "balance": taken.balance}
    show(described if as_json else None, f"{person} now has {taken.balance:,} chips.")


@click.command()
@click.argument("table", required=False)
@click.option("--hold", metavar="ID", help="In place of TABLE, a bound hold that has no seat.")
@note_option
@data_option
@json_option
def resolve(
    table: str | None, hold: str | None, note: str, data: Path | None, as_json: bool
) -> None:
    """Give back the stakes at a frozen TABLE, or one stuck hold. `audit` lists both."""
    request = pb.ResolveSettlementRequest(note=tidy(note))
    if table and not hold:
        request.table_id = tidy(table)
    elif hold and not table:
        request.hold_id = tidy(hold)
    else:
        raise click.UsageError("Name either a TABLE or a --hold.")
    done = call_once(data, "scoring", "ResolveSettlement", request)
    described = {"holds": done.holds, "chips": done.chips}
    sentence = f"Holds settled: {done.holds}. Chips given back: {done.chips:,}."
    show(described if as_json else None, sentence)


@click.command("settle-lost")
@note_option
@data_option
@json_option
def settle_lost(note: str, data: Path | None, as_json: bool) -> None:
    """End and pay the tables whose log is lost, each from its last archived round.

    This cannot be undone, so first make sure that the old log is not coming back. It does nothing
    to a hall whose log is whole.
    """
    whole = loop.run(_settle_lost(data, tidy(note)))
    settled, frozen = list(whole.table_ids), list(whole.frozen_table_ids)
    show(
        {"table_ids": settled, "frozen_table_ids": frozen} if as_json else None,
        *(f"Frozen, with stakes to resolve: table {each}" for each in frozen),
        f"Tables settled: {len(settled):,}. Frozen: {len(frozen):,}.",
    )


async def _settle_lost(data: Path | None, note: str) -> pb.SettleLostTablesResponse:
    whole, request = pb.SettleLostTablesResponse(), pb.SettleLostTablesRequest(note=note)
    async with operating(data, "scoring") as operator:
        with progress_bars() as bars:
            bar = bars.add_task("Settling", total=None)
            while True:
                some = await operator.call_at_length("scoring", "SettleLostTables", request)
                whole.MergeFrom(some)
                bars.update(bar, description=f"Tables settled: {len(whole.table_ids):,}")
                if not some.more:
                    return whole


@click.command()
@click.option("--last", type=click.IntRange(1, 500), default=50, show_default=True, metavar="N")
@data_option
@json_option
def operations(last: int, data: Path | None, as_json: bool) -> None:
    """List what staff and services have done lately, and whose hands they saw, newest first."""
    rows = [
        {
            "at": each.at.ToDatetime(UTC).isoformat(timespec="seconds"),
            **{x: getattr(each, x) for x in ("operator_id", "action", "subject", "detail")},
        }
        for each in call_once(
            data, "scoring", "ListOperations", pb.ListOperationsRequest(page_size=last)
        ).operations
    ]
    lines = columns(list(row.values()) for row in rows)
    show({"operations": rows} if as_json else None, *(lines or ["No changes have been made."]))
