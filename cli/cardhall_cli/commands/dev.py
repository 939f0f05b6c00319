"""`cardhall dev`"""

import asyncio
import sys

import click
from aiohttp import web

from cardhall_cli.dev.rules_source import RulesSource
from cardhall_cli.dev.server import LOOPBACK, application
from cardhall_cli.dev.workshop import Workshop
from cardhall_domain.refusal import Refusal
from cardhall_tooling import loop
from cardhall_tooling.errors import CommandError, printable

DEFAULT_PORT = 7480


@click.command()
@click.argument("name", metavar="GAME")
@click.option(
    "--port",
    type=click.IntRange(0, 65_535),
    default=DEFAULT_PORT,
    show_default=True,
    help="The page's port on this computer, or 0 for any that is free.",
)
def dev(name: str, port: int) -> None:
    """Play every seat of an installed GAME in one browser, with its rules reloaded on save.

    The table lives in this process and has no clock. No hall is used, and nothing is stored.
    """
    # Cached bytecode is dated to the second, so it could hide a quick second save.
    sys.dont_write_bytecode = True
    try:
        source = RulesSource(name)
    except Refusal as refusal:
        raise CommandError(printable(refusal.sentence)) from refusal
    loop.run(_serve(source, port))


async def _serve(source: RulesSource, port: int) -> None:
    stopped = asyncio.Event()
    runner = web.AppRunner(application(Workshop(source)), access_log=None)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, LOOPBACK, port).start()
        except OSError as error:
            sentence = f"Port {port} cannot be used: {error.strerror}. Choose another with --port."
            raise CommandError(sentence) from error
        loop.on_stop_signal(stopped.set)
        click.echo(printable(f"Play {source.name} at http://{LOOPBACK}:{runner.addresses[0][1]}/"))
        if source.is_a_copy:
            click.echo("The game is installed as a copy. To reload your own files: pip install -e")
        click.echo("Ctrl-C stops it.")
        await stopped.wait()
    finally:
        await runner.cleanup()
