"""Seeded damage, which may verify or be refused, and must never raise anything else."""

import random

import pytest

from cardhall_wire.export.verification import BadExport
from tests.support.exports import own_entries, receipt_of, records_file, verified
from tests.support.journal import Journal
from tests.support.mutating import damaged_bytes, damaged_records, damaged_views

CASES = 100


@pytest.mark.parametrize("part", ["records", "views", "bytes"])
def test_damage_is_refused_in_words(part):
    journal = Journal("holdem", 3, {"rounds": "2"}, seed=2, stake=100).play(mischief=0.1)
    receipt, entries = receipt_of(journal, "p0"), own_entries(journal, "p0")
    whole, keys = records_file(journal), journal.keyring.public_keys
    damage = {
        "records": lambda chance: damaged_records(journal, chance),
        "views": lambda chance: damaged_views(journal, "p0", entries, chance),
        "bytes": lambda chance: damaged_bytes(whole, chance),
    }[part]

    refused = 0
    for seed in range(CASES):
        try:
            verified(
                damage(random.Random(seed)), receipt if seed % 2 else None, keys=keys[: seed % 3]
            )
        except BadExport:
            refused += 1
    assert refused > CASES / 5
