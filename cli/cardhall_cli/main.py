"""The `cardhall` command."""

import atexit
import gc
import importlib

import click

from cardhall_tooling.errors import CommandError, printable

# The command NAME is the click command `NAME` in `cardhall_cli.commands.NAME`. Only the one that
# runs is imported, so `--help` shows these summaries.
COMMANDS = {
    "up": "Run a whole hall on this computer.",
    "serve": "Run one service, configured by CARDHALL_* variables.",
    "demo": "Watch bots play a short match, then replay it from the log.",
    "play": "Play a match in the terminal.",
    "token": "Print a token for a player.",
    "desk": "Show support staff a player or a table: what went wrong, chips and flags.",
    "history": "List a player's tables and rounds.",
    "replay": "Rebuild a table move by move, as a timeline.",
    "export": "Write a table's finished rounds to one file.",
    "verify": "Check an exported file or a receipt, offline.",
    "keys": "Print the public keys with which the hall signs rounds.",
    "rules": "Check a game against recorded rounds, or against the laws.",
    "dev": "Try a game that you are writing in a browser, playing every seat.",
    "bench": "Load a hall with bots, and measure it.",
    "admin": "Operate a hall: status, tables, chips, players, keys and recovery.",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"cardhall_cli.commands.{cmd_name}")
        command: click.Command = getattr(module, cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except Exception as error:
            # Imported late, because gRPC is slow to load.
            from cardhall_rpc.errors import HallError  # noqa: PLC0415
            from cardhall_runtime.errors import StartupError  # noqa: PLC0415

            if isinstance(error, HallError | StartupError):
                raise CommandError(printable(str(error))) from error
            raise


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="cardhall")
def main() -> None:
    """Host, play and audit turn-based card games."""
    # Otherwise Python searches the whole heap for cycles on its way out, which delays every exit.
    atexit.register(gc.freeze)
