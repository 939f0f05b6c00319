"""The archive's bytes for a round, with and without the hashes. See bench/README.md."""

import asyncio
import zlib

from bench.script import markdown
from cardhall_domain.deal import fields
from cardhall_domain.games import installed_games
from cardhall_log import new_table_id
from cardhall_scoring.fold.table import Progress, TableFold
from cardhall_scoring.pacing import Pacer
from cardhall_scoring.packing import unpack
from tests.support.journal import START, Journal

MATCHES = 20
TABLES = {
    "oh_hell": (6, {"tricks": "8", "rounds": "10"}),
    "hearts": (4, {}),
    "holdem": (6, {"rounds": "10"}),
}


async def chunks_of(journal: Journal) -> list[bytes]:
    """As scoring would store them."""
    fold = TableFold(journal.table.terms.table_id, installed_games(), Progress(), Pacer())
    for sequence, data in enumerate(journal.records, 1):
        await fold.take(sequence, data)
    changes = fold.collect()
    assert changes
    assert changes.frozen_reason is None
    return [each["records"] for each in changes.chunks]


async def measured(game: str) -> tuple[str, str, str, str]:
    rounds = with_hashes = packed = 0
    for seed in range(MATCHES):
        table_id = new_table_id(START, seed.to_bytes(8))
        journal = Journal(game, *TABLES[game], seed=seed, table_id=table_id).play()
        chunks = await chunks_of(journal)
        assert [data for each in chunks for data in unpack(each)] == journal.records
        rounds += journal.table.round_number
        with_hashes += sum(len(zlib.compress(fields(*unpack(each)), 1)) for each in chunks)
        packed += sum(map(len, chunks))
    saving = 1 - packed / with_hashes
    return game, f"{with_hashes // rounds:,}", f"{packed // rounds:,}", f"{saving:.0%}"


if __name__ == "__main__":
    rows = [asyncio.run(measured(game)) for game in TABLES]
    print(markdown(("Game", "Bytes a round, with every hash", "As stored", "Saved"), rows))
