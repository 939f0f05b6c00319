"""The error that a command reports in plain words."""

import click


class CommandError(click.ClickException):
    """Something that the user can put right. It is printed without a traceback, and exits 1."""


def printable(text: str) -> str:
    """Text from elsewhere, without the control characters that could steer a terminal."""
    return "".join(each if each.isprintable() or each == "\n" else " " for each in text)
