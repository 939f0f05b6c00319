"""`cardhall token`"""

import json
from pathlib import Path

import click

from cardhall_cli.locate import locate_hall
from cardhall_cli.options import data_option, json_option
from cardhall_runtime.auth.tokens import Role
from cardhall_tooling.hall import TOKEN_TTL_S

MAX_TTL_S = 366 * 24 * 60 * 60


@click.command()
@click.argument("player")
@click.option(
    "--role",
    type=click.Choice([role.value for role in Role], case_sensitive=False),
    default=Role.PLAYER.value,
    show_default=True,
)
@click.option(
    "--ttl",
    "ttl_s",
    type=click.IntRange(1, MAX_TTL_S),
    default=TOKEN_TTL_S,
    show_default=True,
    metavar="SECONDS",
    help="How long the token is good for.",
)
@data_option
@json_option
def token(player: str, role: str, ttl_s: int, data: Path | None, as_json: bool) -> None:
    """Print a token for PLAYER, to send as the header 'authorization: Bearer TOKEN'."""
    player = player.strip()
    minted = locate_hall(data).mint(player, role, ttl_s)
    described = {"token": minted, "player_id": player, "role": role}
    click.echo(json.dumps(described) if as_json else minted)
