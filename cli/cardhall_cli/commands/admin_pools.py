"""`cardhall admin check-pools`"""

from pathlib import Path

import click

from cardhall_cli.operating import show
from cardhall_cli.options import json_option
from cardhall_cli.terminal.drawing import columns
from cardhall_domain.games import installed_games
from cardhall_lobby.pools.config import BadPools, parse_pools, read_file


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@json_option
def check_pools(file: Path, as_json: bool) -> None:
    """Check a pools FILE as the lobby would, and list its pools. Exits 1 if it would be refused.

    It needs no hall, but run it where the same games are installed as in the lobby.
    """
    try:
        pools = parse_pools(installed_games(), read_file(file)).by_queue.values()
    except BadPools as error:
        described = {"pools": [], "mistakes": error.args}
        show(described if as_json else None, *(f"{file}: {each}" for each in error.args))
        raise click.exceptions.Exit(1) from None
    listed = [
        {"name": x.name, "game": x.game.name, "seats": x.seats, "stake": x.stake} for x in pools
    ]
    rows = [[*map(str, each.values())] for each in listed]
    show(
        {"pools": listed, "mistakes": []} if as_json else None,
        *columns([["Pool", "Game", "Seats", "Stake"], *rows]),
        f"{file} is good.",
    )
