"""What the benchmark scripts share."""

import argparse
import asyncio
import sys
from collections.abc import Callable, Coroutine, Iterable, Sequence
from typing import Any

from cardhall_rpc.errors import HallError
from cardhall_tooling import loop
from cardhall_tooling.errors import CommandError

TABLE_METRIC = "cardhall_table_{}".format


def say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def between(
    least: float, most: float, kind: Callable[[str], float] = int
) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not least <= (value := kind(text)) <= most:
            raise argparse.ArgumentTypeError(f"must be from {least:,} to {most:,}")
        return value

    return number


def markdown(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


def run(main: Coroutine[Any, Any, None]) -> None:
    """Run a script, which stops its hall in order at Ctrl-C."""

    async def stoppable() -> None:
        task = asyncio.create_task(main)
        loop.on_stop_signal(task.cancel)
        await task

    try:
        loop.run(stoppable())
    except (CommandError, HallError) as error:
        sys.exit(f"Error: {error}")
    except asyncio.CancelledError:
        sys.exit("Stopped.")
