"""`cardhall admin service-keys` and `cardhall admin rotate-keys`"""

import json
from pathlib import Path

import click

from cardhall.v1.scoring_pb2 import RecordOperationRequest
from cardhall.v1.table_admin_pb2 import ListServersRequest, ListServersResponse
from cardhall_cli.locate import existing_folder, locate_hall, remote_hall
from cardhall_cli.operating import LONG_PATIENCE_S, PATIENCE_S, operating, partitions_to_move
from cardhall_cli.options import data_option, json_option
from cardhall_runtime.auth.keys import KeyList
from cardhall_runtime.auth.service_keys import ServiceKeys
from cardhall_tooling import loop
from cardhall_tooling.errors import CommandError
from cardhall_tooling.services import SERVICE_NAMES

_DEPLOY = {
    "token": "Keep that as CARDHALL_TOKEN_KEYS, and deploy each service's keys from it.",
    "seal": "Deploy that as CARDHALL_SEAL_KEYS.",
}
_NEXT = {
    ("token", "add"): "Restart every service, then run the step `promote`.",
    ("token", "promote"): "Restart every service. Once old tokens have expired, run `retire`.",
    ("token", "retire"): "Restart every service.",
    ("seal", "add"): "Restart every table server, publish `cardhall keys`, then run `promote`.",
    ("seal", "promote"): "Restart every table server, then run the step `retire`.",
    ("seal", "retire"): "Restart every table server.",
}


@click.command("service-keys")
@click.argument("service", type=click.Choice(SERVICE_NAMES, case_sensitive=False))
@data_option
@json_option
def service_keys(service: str, data: Path | None, as_json: bool) -> None:
    """Print a service's CARDHALL_SERVICE_KEYS, which are secret, from CARDHALL_TOKEN_KEYS.

    They check every token, and sign only the service's own. The lobby's also sign guests'.
    """
    keys = ServiceKeys.derive(locate_hall(data).token_keys("to derive them"), service).reveal()
    click.echo(json.dumps({"service": service, "keys": keys}) if as_json else keys)


@click.command("rotate-keys")
@click.argument("kind", type=click.Choice(["token", "seal"], case_sensitive=False))
@click.argument("step", type=click.Choice(["add", "promote", "retire"], case_sensitive=False))
@data_option
@json_option
def rotate_keys(kind: str, step: str, data: Path | None, as_json: bool) -> None:
    """Take one step in replacing the keys that sign tokens, or seal cards and sign rounds.

    `add` puts a new key last, `promote` moves the last key first, and `retire` drops all but the
    first. A step is refused until every table server runs with the list from the step before.

    A local hall's list is changed in its folder. A remote hall's is read from CARDHALL_TOKEN_KEYS
    or CARDHALL_SEAL_KEYS, and the new list, which is secret, is printed for you to deploy.
    """
    variable, remote = f"CARDHALL_{kind.upper()}_KEYS", remote_hall(data)
    folder = None if remote else existing_folder(data)
    if folder:
        written = getattr(folder.secrets(), f"{kind}_keys")
    elif remote and variable in remote.env:
        written = remote.env[variable]
    else:
        raise CommandError(f"Set {variable} to the list that the hall runs with now.")
    try:
        before = KeyList.parse(written)
    except ValueError as error:
        raise CommandError(f"{variable}: {error}.") from None
    after = _stepped(before, step)
    loop.run(_check_and_record(data, kind, step, before, after))

    described: dict[str, object] = {"key_ids": list(after)}
    if folder:
        folder.change_secrets(folder.secrets()._replace(**{f"{kind}_keys": after.reveal()}))
    else:
        described["keys"] = after.reveal()
    if as_json:
        click.echo(json.dumps(described))
        return
    if remote:
        click.echo(after.reveal())
    done = _DEPLOY[kind] if remote else f"The {kind} keys are {', '.join(after)}."
    click.echo(f"{done} {_NEXT[kind, step]}", err=bool(remote))


def _stepped(keys: KeyList, step: str) -> KeyList:
    if step == "add":
        return KeyList({**keys, **KeyList.generate()})
    first, *others = keys
    if not others:
        raise CommandError("The list has only one key. Begin with the step `add`.")
    order = [others[-1], first, *others[:-1]] if step == "promote" else [first]
    return KeyList({key_id: keys[key_id] for key_id in order})


async def _check_and_record(
    data: Path | None, kind: str, step: str, before: KeyList, after: KeyList
) -> None:
    request = ListServersRequest(count_sealed=(kind, step) == ("seal", "retire"))
    patience_s = LONG_PATIENCE_S if request.count_sealed else PATIENCE_S
    async with operating(data, "table", "scoring") as operator:
        fleet = await operator.call("table", "ListServers", request, patience_s)
        _require_rolled_out(fleet, kind, before)
        for key_id in before.keys() - after.keys():
            if needing := sum(server.sealed_tables.get(key_id, 0) for server in fleet.servers):
                raise CommandError(
                    f"Live tables still need the key {key_id} ({needing:,} of them). Each stops "
                    "needing it within two rounds, or when it ends."
                )
        noted = RecordOperationRequest(
            action="RotateKeys", subject=f"{kind} keys", detail=f"{step}: {','.join(after)}"[:500]
        )
        await operator.call("scoring", "RecordOperation", noted)


def _require_rolled_out(fleet: ListServersResponse, kind: str, keys: KeyList) -> None:
    for server in fleet.servers:
        if not server.answered:
            raise CommandError(f"The table server {server.address} does not answer.")
        if (found := list(getattr(server, f"{kind}_key_ids"))) != list(keys):
            raise CommandError(
                f"The table server {server.address} runs with the {kind} keys {','.join(found)}, "
                f"and the list is {','.join(keys)}. Restart it with that list first."
            )
    if partitions_to_move(fleet):
        raise CommandError("Tables are moving between servers. Try again shortly.")
