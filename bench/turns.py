"""Compare this checkout's CPU with another's, running them by turns. See bench/README.md."""

import argparse
import asyncio
import json
import shlex
import shutil
import signal
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from itertools import cycle

import psutil

from bench.script import between, markdown, run, say
from cardhall_bench.measuring import Figures
from cardhall_tooling.errors import CommandError

# Shorter than any pause that a hall takes for a stall of its own.
_TURN_S = 0.5
_CPU = "server_cpu_us_per_action"
_SIZES = ("Bytes an action", "bytes_down_per_action"), ("kB a table", "rss_kb_per_table")


class Bench:
    """A `cardhall bench` that we started, with its hall."""

    def __init__(self, name: str, process: asyncio.subprocess.Process) -> None:
        self.name = name
        self.output = asyncio.create_task(process.communicate())
        self._process = process

    def send_to_all(self, number: signal.Signals) -> None:
        if self._process.returncode is not None:
            return
        with suppress(psutil.NoSuchProcess):
            bots = psutil.Process(self._process.pid)
            for each in (bots, *bots.children(recursive=True)):
                with suppress(psutil.NoSuchProcess):
                    each.send_signal(number)

    async def figures(self) -> Figures:
        printed, said = await asyncio.shield(self.output)
        if self._process.returncode:
            last_words = said.decode(errors="replace").strip().rpartition("\n")[2]
            raise CommandError(f"The bench of {self.name} failed. {last_words}")
        figures: Figures = json.loads(printed.splitlines()[-1])
        return figures


@asynccontextmanager
async def started(name: str, command: Sequence[str]) -> AsyncIterator[Bench]:
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(*command, stdout=pipe, stderr=pipe)
    bench = Bench(name, process)
    try:
        yield bench
    finally:
        bench.send_to_all(signal.SIGCONT)
        if process.returncode is None:
            process.terminate()
        await bench.output


async def take_turns(one: Bench, other: Bench) -> None:
    """Until either has finished."""
    for going, waiting in cycle([(one, other), (other, one)]):
        waiting.send_to_all(signal.SIGSTOP)
        going.send_to_all(signal.SIGCONT)
        if (await asyncio.wait([going.output], timeout=_TURN_S))[0]:
            waiting.send_to_all(signal.SIGCONT)
            return


async def compare(other: str, options: Sequence[str], others_own: Sequence[str]) -> None:
    commands = {
        "the other": [other, "bench", *others_own],
        "this one": [sys.executable, "-m", "cardhall_cli", "bench"],
    }
    async with AsyncExitStack() as stack:
        benches = [
            await stack.enter_async_context(started(name, [*command, "--json", *options]))
            for name, command in commands.items()
        ]
        say(f"Running both by turns of {_TURN_S} s.")
        await take_turns(*benches)
        benches.sort(key=lambda bench: not bench.output.done())  # A failure need not wait.
        figures = {bench.name: await bench.figures() for bench in benches}
    theirs, ours = (
        {**figures[name]["cpu_us_per_action"], "all": figures[name][_CPU]} for name in commands
    )
    rows = [
        (name, theirs[name], cost, f"{cost / theirs[name]:.3f}" if theirs[name] else "")
        for name, cost in ours.items()
    ]
    print(markdown(("CPU µs an action", "The other", "This one", "Ratio"), rows))
    sizes = [(label, *(figures[name].get(key, "") for name in commands)) for label, key in _SIZES]
    print("\n" + markdown(("Size", "The other", "This one"), sizes))
    print(json.dumps({"other": theirs, "this": ours}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", help="the other checkout's .venv/bin/cardhall")
    parser.add_argument("--tables", type=between(1, 5_000), default=500)
    parser.add_argument("--seconds", type=between(2, 600), default=120)
    parser.add_argument("--via", choices=("websocket", "grpc"), default="websocket")
    parser.add_argument(
        "--other-options", type=shlex.split, default=[], help="as in --other-options=--changes"
    )
    given = parser.parse_args()
    if not shutil.which(given.other):
        parser.error(f"{given.other!r} is not a program that can be run")
    options = [f"--{name}={getattr(given, name)}" for name in ("tables", "seconds", "via")]
    run(compare(given.other, options, given.other_options))


if __name__ == "__main__":
    main()
