"""`cardhall serve`"""

import click

from cardhall_tooling.services import SERVICE_NAMES
from cardhall_tooling.serving import run_service


@click.command()
@click.argument("service", type=click.Choice(SERVICE_NAMES, case_sensitive=False))
def serve(service: str) -> None:
    """Run one service, configured by CARDHALL_* variables, until SIGTERM or Ctrl-C."""
    run_service(service)
