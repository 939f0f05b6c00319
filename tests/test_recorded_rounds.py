"""Rounds that another engine refereed, played through gRPC, JetStream and SQL."""

import asyncio
import os

import pytest

from cardhall_domain.kit.stacking import stacked_order
from cardhall_domain.table import events as e
from cardhall_domain.table.play import next_setup
from cardhall_log import new_table_id
from cardhall_runtime.clock import now_ms
from cardhall_wire.values import move_to_proto
from tests.support.rounds import recorded_rounds
from tests.support.scoring import ScoringHall
from tests.support.tables import Tables


class RecordedDecks:
    def __init__(self, records):
        self.by_table = {new_table_id(now_ms(), os.urandom(16)): record for record in records}

    def dealer(self, table_id):
        return self.by_table[table_id].dealer

    def order(self, table):
        record = self.by_table[table.terms.table_id]
        return stacked_order(table.terms.game, next_setup(table), record.hands, record.stock)

    def secret(self, round):
        return None

    def bot_seed(self, table):
        return 0


async def play(tables, table, record):
    players = [f"p{seat}" for seat in range(record.seats)]
    options = {**record.options, "rounds": "1"}
    await tables.open("oh_hell", players, table_id=table, options=options, turn_s=600)
    await tables.on_turn(table)
    turns = [0] * record.seats
    for made in record.moves:
        turns[made.seat] += 1
        view = await tables.act(
            table, players[made.seat], turns[made.seat], move_to_proto(made.move)
        )
    return view


@pytest.mark.slow
async def test_scoring_stores_the_recorded_score_of_every_oh_hell_round(nats_url, tmp_path):
    decks = RecordedDecks(recorded_rounds("oh_hell"))
    async with Tables(nats_url, rig=decks) as tables:
        keys = {"token_keys": tables.settings.token_keys}
        scoring = ScoringHall(tables.log, f"sqlite:///{tmp_path}/scoring.db", tables.games, keys)
        await scoring.start()
        try:
            views = await asyncio.gather(*(play(tables, *each) for each in decks.by_table.items()))
            stored = [await scoring.ended(table) for table in decks.by_table]
        finally:
            await scoring.stop()
            await scoring.engine.dispose()
        (opened,) = await tables.events(views[0].table.table_id, e.Opened)

    assert len(stored) == 60
    assert [tuple(each.rounds[0].points) for each in stored] == [
        record.scores for record in decks.by_table.values()
    ]
    assert opened.terms.test
    assert all(view.table.terms.test for view in views)


async def test_a_server_that_was_given_no_decks_opens_no_test_table(nats_url):
    async with Tables(nats_url) as tables:
        view = await tables.view(await tables.open(), "ann")

    assert not view.table.terms.test
