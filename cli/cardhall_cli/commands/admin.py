"""`cardhall admin`"""

import importlib

import click

# Each command's module in `cardhall_cli.commands`. Only the one that runs is imported.
_MODULES = {
    "status": "admin_status",
    **dict.fromkeys(("table", "end", "remove", "drain"), "admin_tables"),
    **dict.fromkeys(("close", "open"), "admin_closing"),
    "check-pools": "admin_pools",
    **dict.fromkeys(("audit", "rebuild", "grant", "take-back", "resolve"), "admin_scoring"),
    **dict.fromkeys(("find", "ban", "unban", "rename", "revoke", "erase"), "admin_players"),
    "export-player": "admin_players",
    "statement": "admin_statement",
    **dict.fromkeys(("service-keys", "rotate-keys"), "admin_keys"),
    "secrets": "admin_secrets",
    **dict.fromkeys(("migrate", "restored"), "admin_database"),
    **dict.fromkeys(("settle-lost", "operations"), "admin_scoring"),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = importlib.import_module(f"cardhall_cli.commands.{_MODULES[cmd_name]}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command


@click.group(cls=_Commands)
def admin() -> None:
    """Operate a hall.

    Each change is recorded with who made it: whoever CARDHALL_TOKEN names, or else your login.
    A PLAYER is a display name, in any case and with or without accents, or an id. Write id:ID for
    one that has not played yet.
    """
