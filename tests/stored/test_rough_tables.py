"""Staked tables that 0.1.0 wrote, with what it paid. Their players quit, stalled and rejoined."""

import json
import lzma
from base64 import b64decode
from pathlib import Path

import pytest

from cardhall_domain.games import installed_games
from cardhall_scoring.fold.effects import effect_of
from cardhall_wire import replay

STORED = Path(__file__).with_name("rough-tables-0.1.0.json.xz")
TABLES = json.loads(lzma.decompress(STORED.read_bytes()))


@pytest.mark.parametrize("table", TABLES, ids=lambda table: f"{table['game']}-{table['ending']}")
def test_an_old_table_replays_and_is_paid_by_the_rules_that_it_was_played_by(table):
    steps = list(replay(map(b64decode, table["records"]), installed_games()))
    payments = [x for effect in map(effect_of, steps) if effect for x in effect.payments]
    assert steps[-1].snapshot.table.ending == table["ending"]
    assert {x.hold_id: [x.kind, x.amount] for x in payments} == table["paid"]
