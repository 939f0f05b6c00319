"""The archive's bytes for a round, with and without the hashes. See bench/README.md."""

import argparse
import zlib
from collections.abc import Iterable

from sqlalchemy import RowMapping, select

from bench.script import markdown, run
from cardhall_domain.deal import fields
from cardhall_domain.games import installed_games
from cardhall_log import new_table_id
from cardhall_runtime.database import open_engine, reading
from cardhall_runtime.database.statements import Values
from cardhall_scoring import schema
from cardhall_scoring.fold.table import Progress, TableFold
from cardhall_scoring.pacing import Pacer
from cardhall_scoring.packing import unpack
from tests.support.journal import START, Journal

MATCHES = 20
MOST_CHUNKS = 20_000
TABLES = {
    "oh_hell": (6, {"tricks": "8", "rounds": "10"}),
    "hearts": (4, {}),
    "holdem": (6, {"rounds": "10"}),
}


async def played(game: str) -> list[Values]:
    """The rows that scoring would store for some random play."""
    chunks: list[Values] = []
    for seed in range(MATCHES):
        table_id = new_table_id(START, seed.to_bytes(8))
        journal = Journal(game, *TABLES[game], seed=seed, table_id=table_id).play()
        fold = TableFold(table_id, installed_games(), Progress(), Pacer())
        for sequence, data in enumerate(journal.records, 1):
            await fold.take(sequence, data)
        changes = fold.collect()
        assert changes
        assert changes.frozen_reason is None
        chunks += changes.chunks
    return chunks


async def stored(database_url: str) -> list[RowMapping]:
    engine = open_engine(database_url)
    try:
        async with reading(engine) as connection:
            found = await connection.execute(select(schema.chunks).limit(MOST_CHUNKS))
            return list(found.mappings())
    finally:
        await engine.dispose()


def measured(name: str, chunks: Iterable[Values | RowMapping]) -> tuple[str, ...]:
    rounds, with_hashes, packed = set(), 0, 0
    for chunk in chunks:
        if chunk["round"]:
            rounds.add((chunk["table_id"], chunk["round"]))
        with_hashes += len(zlib.compress(fields(*unpack(chunk["records"])), 1))
        packed += len(chunk["records"])
    if not rounds:
        raise SystemExit("Error: That archive has no finished round.")
    figures = len(rounds), with_hashes // len(rounds), packed // len(rounds)
    return name, *(f"{each:,}" for each in figures), f"{1 - packed / with_hashes:.0%}"


async def main(database_url: str | None) -> None:
    if database_url:
        rows = [measured("That hall's", await stored(database_url))]
    else:
        rows = [measured(game, await played(game)) for game in TABLES]
    print(markdown(("Play", "Rounds", "Bytes a round, with every hash", "Stored", "Saved"), rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", metavar="URL", help="measure this hall's archive instead")
    run(main(parser.parse_args().database))
