"""The one way that a table's text reaches the terminal, and that typed lines come back."""

import asyncio
import os
import re
import sys
import threading
from contextlib import suppress

import click

from cardhall_tooling.errors import printable

MAX_LINE_BYTES = 4_096
_RED_CARD = re.compile(r"(?:10|[2-9JQKA])[♥♦]")
_SUIT_LETTERS = str.maketrans("♣♦♥♠", "CDHS")


class Console:
    """Lines scroll, so a pipe or a screen reader gets the same story as a terminal."""

    def __init__(self, *, quiet: bool = False) -> None:
        self._is_quiet = quiet
        self.is_interactive = os.isatty(0) and sys.stdout.isatty()
        self._can_redraw = self.is_interactive and os.environ.get("TERM") != "dumb"
        self._colour = False if os.environ.get("NO_COLOR") else None
        self._prompt = ""
        self._unread = b""

    def say(self, line: str = "", *, bold: bool = False, colour: str | None = None) -> None:
        """Print one line. Whoever wrote it, it cannot steer the terminal or forge another line."""
        if self._is_quiet:
            return
        line = _encodable(printable(line).replace("\n", " "))
        if bold or colour:
            line = click.style(line, fg=colour, bold=bold or None)
        else:
            line = _RED_CARD.sub(lambda card: click.style(card[0], fg="red"), line)
        if self._prompt:
            click.echo("\r\x1b[K" if self._can_redraw else "\n", nl=False)
            self._prompt = ""
        click.echo(line, color=self._colour)

    def prompt(self, seconds_left: float | None) -> None:
        """Show the prompt, or update its countdown without disturbing what is being typed."""
        prompt = "> " if seconds_left is None else f"{int(seconds_left):>3}s > "
        if not self._prompt:
            click.echo(prompt, nl=False)
        elif self._can_redraw and prompt != self._prompt and len(prompt) == len(self._prompt):
            click.echo(f"\x1b7\r{prompt}\x1b8", nl=False)
        self._prompt = prompt

    def forget_typing(self) -> None:
        """Drop a half-typed line, which was meant for a turn that is over."""
        if self.is_interactive and sys.platform != "win32":
            import termios  # noqa: PLC0415

            termios.tcflush(0, termios.TCIFLUSH)

    async def read_line(self) -> str | None:
        """The next line, or None at the end of input."""
        while b"\n" not in self._unread and len(self._unread) < MAX_LINE_BYTES:
            if not (more := await _read_input()):
                break
            self._unread += more
        if not self._unread:
            return None
        data, _, self._unread = self._unread.partition(b"\n")
        line = data.decode(errors="replace").lstrip("\ufeff").strip()
        if self._prompt:
            self._prompt = ""
            if not self.is_interactive:
                self.say(line[:200])
        return line


def _encodable(line: str) -> str:
    encoding = sys.stdout.encoding
    try:
        line.encode(encoding)
    except UnicodeEncodeError:
        return line.translate(_SUIT_LETTERS).encode(encoding, "replace").decode(encoding)
    return line


async def _read_input() -> bytes:
    """In a daemon thread: the loop cannot watch a file, and would wait for its executor at exit."""
    loop = asyncio.get_running_loop()
    arrived: asyncio.Queue[bytes] = asyncio.Queue()

    def read() -> None:
        data = b""
        with suppress(OSError):
            data = os.read(0, MAX_LINE_BYTES)
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(arrived.put_nowait, data)

    threading.Thread(target=read, daemon=True).start()
    return await arrived.get()
