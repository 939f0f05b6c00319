"""What a local hall costs while nobody plays. See bench/README.md."""

import argparse
import asyncio
import json
import time
from tempfile import TemporaryDirectory

from bench.script import between, markdown, run, say, verdict
from cardhall_bench.probe import usage
from cardhall_local.hall import LocalHall
from cardhall_runtime.dozing import IDLE_AFTER_S

TARGET_PCT = 3


async def idle(options: argparse.Namespace) -> None:
    with TemporaryDirectory(prefix="cardhall-bench-") as folder:
        async with LocalHall(folder, announce=False) as hall:
            say(f"Letting the hall settle for {options.settle_seconds} s.")
            await asyncio.sleep(options.settle_seconds)
            say(f"Measuring for {options.seconds} s.")
            before, began = _cpu_s(hall), time.monotonic()
            await asyncio.sleep(options.seconds)
            after, elapsed_s = _cpu_s(hall), time.monotonic() - began
    shares = {name: 100 * (after[name] - before[name]) / elapsed_s for name in after}
    shares["all"] = sum(shares.values())
    figures = {name: round(share, 2) for name, share in shares.items()}
    print(markdown(("Process", "% of a core"), figures.items()))
    print(f"\nAt most {TARGET_PCT}%: {verdict(shares['all'] <= TARGET_PCT)}")
    print(json.dumps(figures))


def _cpu_s(hall: LocalHall) -> dict[str, float]:
    """This process supervises the hall, as `cardhall up` does."""
    services = {name: cpu_us / 1e6 for name, cpu_us in usage(hall).cpu_us.items()}
    return services | {"supervisor": time.process_time()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=between(1, 600), default=60)
    parser.add_argument("--settle-seconds", type=between(0, 600), default=IDLE_AFTER_S + 10)
    run(idle(parser.parse_args()))


if __name__ == "__main__":
    main()
