"""The checker passes a true history, and fails each doctored copy of it."""

import copy
from itertools import product

import pytest
import pytest_asyncio

from cardhall.v1.log_pb2 import Record
from cardhall.v1.table_admin_pb2 import EndTableRequest
from tests.chaos.bots import STAKE, Crowd, Party
from tests.chaos.checker import Broken, audit_breaches, breaches
from tests.chaos.faults import OUTAGES, STEPPED, STEPS_S, STOPPED, Target, plan
from tests.chaos.hall import PATIENCE_S, ChaosHall
from tests.chaos.history import add_records, add_results, recording
from tests.support.nats import NatsServer

pytestmark = pytest.mark.chaos

MATCH = {"tricks": "2", "rounds": "2"}


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def played(tmp_path_factory):
    """A hall's key, and the histories of a clean match and of one that went badly."""
    folder = tmp_path_factory.mktemp("checker")
    with NatsServer(folder) as nats, recording() as histories:
        async with ChaosHall(folder, nats.url, tables=1, scoring=1, round_pause_ms=0) as hall:
            clients = [hall.client()]
            clean = await Party.sit(
                hall, clients, histories, "oh_hell", 3, options=MATCH, turn_s=60, stake=STAKE
            )
            await clean.play_out()
            bad = await Party.sit(hall, clients, histories, "oh_hell", 3, turn_s=1)
            await bad.tables[0].until(lambda view: view.table.moves)
            await hall.administer(EndTableRequest(table_id=bad.id))
            await add_records(hall, histories)
            await add_results(hall, histories)
    return hall.keyring, clean.history, bad.history


def found_in(history, keyring):
    return {breach.kind for breach in breaches({"table": history}, keyring)}


def a_move_that_was_acknowledged_and_not_logged(history):
    history.moves.append(history.moves[0]._replace(turn=99))


def a_log_that_lost_its_tail(history):
    del history.records[-4:]


def a_logged_move_that_was_not_sent(history):
    history.moves.pop()


def two_records_with_one_number(history):
    rival = Record.FromString(history.records[8])
    rival.at_ms += 1
    history.records.insert(9, rival.SerializeToString())


def a_gap_in_the_log(history):
    del history.records[8]


def a_view_that_the_log_does_not_give(history):
    version, digest = max(history.views)
    history.views.add((version - 1, digest))


def a_round_listed_twice(history):
    history.result.rounds.append(history.result.rounds[0])


def a_round_counted_twice(history):
    history.result.result.round_count += 1


def a_match_rated_twice(history):
    history.rated_matches[history.players[0]] *= 2


def a_missing_round(history):
    del history.result.rounds[0]


def a_wrong_score(history):
    history.result.rounds[0].points[0] += 1


def a_wrong_total(history):
    history.result.result.totals[0] += 1


def no_result(history):
    history.result = None


def _winner(history):
    player = max(history.balances, key=history.balances.get)
    return player, history.ledgers[player]


def a_stake_paid_twice(history):
    _, entries = _winner(history)
    entries.append(max(entries, key=lambda entry: entry.kind))


def a_stake_never_paid(history):
    player, entries = _winner(history)
    entries.remove(max(entries, key=lambda entry: entry.kind))
    history.balances[player] = 0


def a_stake_never_taken(history):
    _, entries = _winner(history)
    entries.remove(min(entries, key=lambda entry: entry.amount))


def a_chip_paid_to_the_wrong_player(history):
    history.balances[history.players[0]] += 1
    history.balances[history.players[1]] -= 1


def test_a_true_history_passes_even_with_a_record_stored_twice(played):
    keyring, history, _ = played
    repeating = copy.deepcopy(history)
    repeating.records.insert(8, history.records[8])

    assert history.moves and history.views
    assert found_in(history, keyring) == found_in(repeating, keyring) == set()


@pytest.mark.parametrize(
    ("doctor", "kind"),
    [
        (a_move_that_was_acknowledged_and_not_logged, Broken.LOST),
        (a_log_that_lost_its_tail, Broken.LOST),
        (a_log_that_lost_its_tail, Broken.STALLED),
        (a_logged_move_that_was_not_sent, Broken.TWICE),
        (two_records_with_one_number, Broken.FORK),
        (a_gap_in_the_log, Broken.FORK),
        (a_view_that_the_log_does_not_give, Broken.FORK),
        (a_round_listed_twice, Broken.SCORED_TWICE),
        (a_round_counted_twice, Broken.SCORED_TWICE),
        (a_match_rated_twice, Broken.SCORED_TWICE),
        (a_missing_round, Broken.UNSCORED),
        (a_wrong_score, Broken.UNSCORED),
        (a_wrong_total, Broken.UNSCORED),
        (no_result, Broken.UNSCORED),
        (a_stake_paid_twice, Broken.STAKES),
        (a_stake_never_paid, Broken.STAKES),
        (a_stake_never_taken, Broken.STAKES),
        (a_chip_paid_to_the_wrong_player, Broken.STAKES),
    ],
)
def test_the_checker_finds(doctor, kind, played):
    keyring, history, _ = played
    doctored = copy.deepcopy(history)

    doctor(doctored)

    assert kind in found_in(doctored, keyring)


def test_the_checker_finds_a_real_timeout_and_a_real_void_round(played):
    keyring, _, history = played

    assert {Broken.TIMED_OUT, Broken.VOID} <= found_in(history, keyring)


async def test_the_audit_finds_a_stake_that_is_still_held(tmp_path, own_nats):
    async with ChaosHall(tmp_path, own_nats.url, tables=1, scoring=1) as hall:
        assert audit_breaches(await hall.audit()) == []

        await hall.open("oh_hell", 3, turn_s=60, stake=STAKE)

        assert {each.kind for each in audit_breaches(await hall.audit())} == {Broken.AUDIT}


async def test_tables_whose_only_server_stays_frozen_are_found_stalled(tmp_path, own_nats):
    with recording() as histories:
        async with ChaosHall(tmp_path, own_nats.url, tables=1) as hall:
            crowd = Crowd(hall, histories, size=3, seed=1)
            async with crowd.playing(finish_within_s=0):
                assert await crowd.stalled(PATIENCE_S) == []

                hall.tables[0].freeze()
                await crowd.stalled(1)  # Answers that were already on their way arrive.

                assert sorted(await crowd.stalled(3)) == sorted(histories)


def test_a_seed_gives_one_plan_which_has_every_fault_and_keeps_a_quorum():
    sizes = dict.fromkeys(Target, 3)

    waves = plan(7, 100, sizes)

    faults = [fault for wave in waves for fault in wave]
    assert waves == plan(7, 100, sizes) != plan(8, 100, sizes)
    assert len(faults) >= 100
    assert {fault[:2] for fault in faults} == {
        *product(STOPPED, OUTAGES),
        *product(STEPPED, STEPS_S),
    }
    for wave in waves:
        stopped = [fault.target for fault in wave if fault.harm in OUTAGES]
        assert len(set(stopped)) == len(stopped) >= len(wave) - 1
