"""How a long command shows that it is at work."""

import sys

from rich.console import Console
from rich.progress import Progress


def progress_bars() -> Progress:
    """Drawn on standard error if that is a terminal, and erased at the end."""
    return Progress(
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        disable=not sys.stderr.isatty(),
    )
