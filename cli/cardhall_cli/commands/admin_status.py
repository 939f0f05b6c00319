"""`cardhall admin status`"""

import asyncio
from collections.abc import Iterator
from datetime import UTC
from pathlib import Path
from typing import Any

import click
import grpc
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp
from grpc_health.v1 import health_pb2, health_pb2_grpc

from cardhall.v1.scoring_pb2 import GetStatusRequest, GetStatusResponse
from cardhall.v1.table_admin_pb2 import ListServersRequest, ListServersResponse, TableServer
from cardhall_cli.locate import existing_folder, remote_hall
from cardhall_cli.operating import Operator, show
from cardhall_cli.options import data_option, json_option
from cardhall_cli.terminal.drawing import columns
from cardhall_local.supervisor import is_serving_http
from cardhall_rpc.channels import open_channel
from cardhall_rpc.errors import HallError
from cardhall_tooling import loop
from cardhall_tooling.errors import CommandError
from cardhall_tooling.hall import Hall
from cardhall_tooling.services import SERVICES, Service, address_variable

_PATIENCE_S = 5
_LATE_RESULTS_S = 30
_READY, _NOT_NAMED = "ready", "not asked"


@click.command()
@data_option
@json_option
def status(data: Path | None, as_json: bool) -> None:
    """Show the services, the table servers and the log. Exits 1 if anything needs attention.

    Of a remote hall it asks only the services whose addresses are set.
    """
    readiness, fleet, scoring = loop.run(_ask(_running_hall(data)))
    problems = [
        f"The {name} service is {state}."
        for name, state in readiness.items()
        if state not in (_READY, _NOT_NAMED)
    ]
    lines = [", ".join(f"{name}: {state}" for name, state in readiness.items())]
    if isinstance(fleet, ListServersResponse):
        heading = ["Table server", "Partitions", "Tables", "Release", "Token keys", "Seal keys", ""]
        lines += ["", *columns([heading, *map(_server_row, fleet.servers)]), *_rules(fleet)]
        lines += _closure(fleet)
        problems += _fleet_problems(fleet)
    if isinstance(scoring, GetStatusResponse):
        rows = [
            [f"{x:,}" for x in (each.number, each.records, each.bytes, each.unread_records)]
            for each in scoring.streams
        ]
        lines += ["", *columns([["Stream", "Records", "Bytes", "Unread by scoring"], *rows])]
        lines.append(f"Open tables, by scoring's count: {scoring.open_tables:,}.")
        problems += _scoring_problems(scoring)
    problems += (str(each) for each in (fleet, scoring) if isinstance(each, HallError))
    problems = list(dict.fromkeys(problems))
    described = {
        "services": readiness,
        "tables": _plain(fleet) if isinstance(fleet, Message) else None,
        "scoring": _plain(scoring) if isinstance(scoring, Message) else None,
        "problems": problems,
    }
    show(described if as_json else None, *lines, "", *(problems or ["Nothing needs attention."]))
    if problems:
        raise click.exceptions.Exit(1)


def _running_hall(data: Path | None) -> Hall:
    if hall := remote_hall(data):
        if not any(_is_named(hall, service.name) for service in SERVICES):
            raise CommandError("Set CARDHALL_TABLE_ADDRESS and its like, or use --data.")
        return hall
    folder = existing_folder(data)
    if env := folder.announced():
        return Hall(env)
    raise CommandError(f"The hall in {folder.path} is not running. Start it with `cardhall up`.")


def _is_named(hall: Hall, service: str) -> bool:
    return address_variable(service) in hall.env


async def _ask(hall: Hall) -> tuple[dict[str, str], object, object]:
    async def answer(service: str, rpc: str, request: Message) -> object:
        if not _is_named(hall, service):
            return None
        try:
            return await Operator(hall).call(service, rpc, request, _PATIENCE_S)
        except HallError as error:
            return error

    fleet, scoring, states = await asyncio.gather(
        answer("table", "ListServers", ListServersRequest()),
        answer("scoring", "GetStatus", GetStatusRequest()),
        asyncio.gather(*(_readiness(hall, service) for service in SERVICES)),
    )
    return {x.name: state for x, state in zip(SERVICES, states, strict=True)}, fleet, scoring


async def _readiness(hall: Hall, service: Service) -> str:
    if not _is_named(hall, service.name):
        return _NOT_NAMED
    address = hall.address(service.name)
    if service.name == "gateway":
        return _READY if await asyncio.to_thread(is_serving_http, address) else "not ready"
    async with open_channel(address, hall.authorities) as channel:
        check = health_pb2_grpc.HealthStub(channel).Check  # type: ignore[attr-defined]
        try:
            reply = await check(health_pb2.HealthCheckRequest(), timeout=_PATIENCE_S)
        except grpc.aio.AioRpcError:
            return "unreachable"
    return _READY if reply.status == health_pb2.HealthCheckResponse.SERVING else "not ready"


def _server_row(server: TableServer) -> list[str]:
    own = [
        f"{server.tables:,}",
        server.release,
        *map(",".join, (server.token_key_ids, server.seal_key_ids)),
    ]
    state = ("draining" if server.partitions else "drained") if server.draining else ""
    return [server.address, str(server.partitions), *(own if server.answered else "????"), state]


def _rules(fleet: ListServersResponse) -> Iterator[str]:
    addresses: dict[str, list[str]] = {}
    for server in fleet.servers:
        if server.answered:
            versions = ",".join(f"{x}:{n}" for x, n in sorted(server.rules_versions.items()))
            addresses.setdefault(versions, []).append(server.address)
    for versions, each in addresses.items():
        where = f" at {', '.join(each)}" if len(addresses) > 1 else ""
        yield f"Rules for new tables{where}: {versions}"


def _closure(fleet: ListServersResponse) -> Iterator[str]:
    if fleet.HasField("closure"):
        closure = fleet.closure
        since = f"{closure.at.ToDatetime(UTC):%Y-%m-%d %H:%M} UTC"
        yield ""
        yield f"The hall is closed to new tables, by {closure.operator_id} at {since}."
        yield f"Players are told: {closure.message}"


def _fleet_problems(fleet: ListServersResponse) -> Iterator[str]:
    if fleet.log_full:
        yield "The log's storage is full, so every table is paused."
    elif fleet.log_nearly_full:
        yield "The log's storage is over 90% full, so new tables are refused."
    if fleet.unowned_partitions:
        yield f"{fleet.unowned_partitions} partitions have no server, so their tables are paused."
    for server in fleet.servers:
        if not server.answered:
            yield f"The table server {server.address} does not answer."
        if server.declined_partitions:
            yield (
                f"The table server {server.address} lacks a key, rules version or format that "
                "some tables need. Its log names them."
            )
        for trouble in server.troubles:
            yield f"The {trouble.service} server {trouble.address}: {trouble.sentence}"


def _scoring_problems(scoring: GetStatusResponse) -> Iterator[str]:
    if replaced := ", ".join(str(each.number) for each in scoring.streams if each.replaced):
        yield (
            f"The log was replaced (streams {replaced}), and scoring has stopped reading it. "
            "Bring the old one back, or run `cardhall admin settle-lost`."
        )
    if went_back := ", ".join(str(each.number) for each in scoring.streams if each.went_back):
        yield (
            f"The log has gone back (streams {went_back}), and scoring has stopped reading it. "
            "Bring the later one back, or run `cardhall admin settle-lost`."
        )
    for each in scoring.streams:
        if each.unread_seconds > _LATE_RESULTS_S:
            yield (
                f"Scoring is {each.unread_seconds:,} s behind stream {each.number}, "
                "so results and payouts are late."
            )
    if trimmed := ", ".join(str(each.number) for each in scoring.streams if each.trimmed_early):
        yield (
            f"The log was trimmed of records that this database lacks (streams {trimmed}). "
            "Restore a newer backup, or run `cardhall admin settle-lost`."
        )
    if scoring.frozen_tables:
        yield f"Frozen tables: {scoring.frozen_tables:,}. `cardhall admin audit` has more."


def _plain(value: Any) -> object:
    """Unlike protobuf's own JSON, this keeps zeros and leaves large numbers as numbers."""
    if isinstance(value, Timestamp):
        return value.ToJsonString()
    if isinstance(value, Message):
        return {
            x.name: _plain(getattr(value, x.name))
            if not x.has_presence or value.HasField(x.name)
            else None
            for x in value.DESCRIPTOR.fields
        }
    if isinstance(value, str | int):
        return value
    return dict(value) if hasattr(value, "keys") else list(map(_plain, value))
