"""`cardhall keys`"""

from pathlib import Path

import click

from cardhall.v1.replay_pb2 import ListSigningKeysRequest, ListSigningKeysResponse
from cardhall.v1.replay_pb2_grpc import ReplayServiceStub
from cardhall_cli.disputes.reviewer import PATIENCE_S
from cardhall_cli.locate import reach_hall
from cardhall_cli.options import data_option, json_option
from cardhall_rpc.channels import open_channel
from cardhall_rpc.retry import retrying
from cardhall_tooling import loop
from cardhall_tooling.errors import CommandError, printable
from cardhall_wire.evidence.keys import keys_to_json


@click.command()
@data_option
@json_option
def keys(data: Path | None, as_json: bool) -> None:
    """Print the public keys with which the hall signs rounds, retired ones too.

    Save them to a file for `cardhall verify --key`. It takes no token.
    """
    published = loop.run(_fetch(data))
    if not published.keys:
        raise CommandError("No round has been signed, and no table server is running to ask.")
    if as_json:
        click.echo(keys_to_json(published), nl=False)
        return
    for key in published.keys:
        since = key.first_signed_at.ToDatetime()
        use = f"first signed {since:%Y-%m-%d %H:%M} UTC"
        is_used = key.HasField("first_signed_at")
        click.echo(f"{printable(key.public_key)}  {use if is_used else 'has not signed yet'}")


async def _fetch(data: Path | None) -> ListSigningKeysResponse:
    async with (
        reach_hall(data, services=["scoring"]) as hall,
        open_channel(hall.scoring, hall.authorities) as channel,
    ):
        ask = ReplayServiceStub(channel).ListSigningKeys
        return await retrying(lambda: ask(ListSigningKeysRequest()), give_up_after_s=PATIENCE_S)
