"""`make aged-hall`: make the folder that `make failover` and `make chaos` take as AGED."""

import argparse
import tempfile
import time
from pathlib import Path

from bench.script import between, run, say
from tests.chaos.aged.making import FULL_SIZE, make_aged_hall


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--log-mb", type=between(1, 20_000), default=FULL_SIZE["log_mb"])
    parser.add_argument("--matches", type=between(1, 5_000_000), default=FULL_SIZE["matches"])
    options = vars(parser.parse_args())
    aged, began = options.pop("folder").absolute(), time.monotonic()
    if aged.exists():
        parser.error(f"{aged} exists already. Delete it, or name another folder")

    def say_when(line):
        say(f"{time.monotonic() - began:4.0f} s  {line}")

    with tempfile.TemporaryDirectory(prefix="cardhall-ageing-") as scratch:
        run(make_aged_hall(aged, Path(scratch), say_when, **options))


main()
