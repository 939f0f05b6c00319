"""`cardhall admin secrets`"""

import json
import subprocess
from base64 import b64decode, b64encode
from pathlib import Path
from typing import Any

import click

from cardhall_cli import cluster_secrets
from cardhall_cli.operating import show, tidy
from cardhall_cli.options import json_option
from cardhall_rpc.channels import read_authorities
from cardhall_tooling.errors import CommandError, printable


@click.command()
@click.option("--namespace", default="cardhall", show_default=True)
@click.option("--context", default="", help="kubectl's context, if not its current one.")
@click.option(
    "--database-url",
    default="",
    metavar="URL",
    help="The login that owns the PostgreSQL database, for a new hall or to change it.",
)
@click.option(
    "--database-ca",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="The authority that certifies PostgreSQL, likewise.",
)
@json_option
def secrets(
    namespace: str, context: str, database_url: str, database_ca: Path | None, as_json: bool
) -> None:
    """Make a hall's Kubernetes Secrets with kubectl, all but its certificates.

    Keys and passwords that the namespace has are kept, so it is safe to repeat. Run it again after
    you change the token keys, to derive each service's.
    """
    try:
        authority = read_authorities(database_ca).decode(errors="replace") if database_ca else ""
    except ValueError as error:
        raise CommandError(f"--database-ca {error}.") from None
    kubectl = ["kubectl", f"--namespace={tidy(namespace)}", f"--context={tidy(context)}"]
    listed = _run(
        *kubectl, "get", "secrets", *cluster_secrets.NAMES, "--ignore-not-found", "-ojson"
    )
    stored = {x["metadata"]["name"]: x for x in json.loads(listed or "{}").get("items", [])}
    found = {name: _values_in(secret) for name, secret in stored.items()}

    states = {}
    for name, values in cluster_secrets.complete(found, tidy(database_url), authority).items():
        if name in found and values.items() <= found[name].items():
            states[name] = "kept"
            continue
        secret = stored.get(
            name, {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}}
        )
        encoded = {key: b64encode(value.encode()).decode() for key, value in values.items()}
        written = json.dumps(secret | {"data": secret.get("data", {}) | encoded})
        # Unlike `apply`, both fail if the Secret has changed since it was read.
        _run(*kubectl, "replace" if name in stored else "create", "--filename=-", text=written)
        states[name] = "changed" if name in stored else "made"

    lines = [f"{name}: {state}." for name, state in states.items()]
    if states["cardhall-staff"] == "made":
        lines.append("Keep a copy of cardhall-staff and cardhall-seal-keys with your backups.")
    if "changed" in states.values():
        lines.append(
            "A pod reads its Secrets as it starts, so restart those that use a changed one."
        )
    show({"secrets": states} if as_json else None, *lines)


def _values_in(secret: dict[str, Any]) -> dict[str, str]:
    data = secret.get("data", {})
    return {key: b64decode(value).decode(errors="replace") for key, value in data.items()}


def _run(*command: str, text: str = "") -> str:
    try:
        done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    except OSError as error:
        raise CommandError(f"Cannot run kubectl: {error.strerror}.") from None
    if done.returncode:
        last_line = done.stderr.strip().rpartition("\n")[2]
        raise CommandError(f"kubectl failed: {printable(last_line)}")
    return done.stdout
