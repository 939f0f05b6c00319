"""The chaos run. `make chaos` sets its size by CHAOS_TABLES and CHAOS_FAULTS."""

import asyncio
import os
import secrets
import time
from collections import Counter, defaultdict
from statistics import median

import pytest

from cardhall_domain.games import installed_games
from cardhall_wire import parse_record
from tests.chaos import bots
from tests.chaos.bots import Crowd
from tests.chaos.checker import Breach, Broken, breaches
from tests.chaos.faults import Target, inflict, kind_of, plan
from tests.chaos.hall import PATIENCE_S, Hall
from tests.chaos.history import add_records, add_results, recording
from tests.support.cluster import NatsCluster

TABLES = int(os.environ.get("CHAOS_TABLES") or 30)
FAULTS = int(os.environ.get("CHAOS_FAULTS") or 12)
SEED = int(os.environ.get("CHAOS_SEED") or secrets.randbelow(10**6))
STALL_S = 30

pytestmark = [pytest.mark.chaos, pytest.mark.timeout(600 + 60 * FAULTS)]


async def test_random_kills_and_freezes_break_no_promise(tmp_path, postgres, capsys):
    def say(text):
        with capsys.disabled():
            print(text, flush=True)

    say(f"\nSEED={SEED} TABLES={TABLES} FAULTS={FAULTS}; the servers' logs are in {tmp_path}")
    settings = {"database_url": postgres.new_database(), "round_pause_ms": 500}
    with NatsCluster(tmp_path) as cluster, recording() as histories:
        await cluster.settled()
        async with Hall(tmp_path, cluster.url, tables=3, scoring=2, **settings) as hall:
            crowd = Crowd(hall, histories, TABLES, SEED)
            started_at = time.monotonic()
            async with crowd.playing(finish_within_s=PATIENCE_S):
                assert not await crowd.stalled(PATIENCE_S), "play did not begin"
                waves, stalls = await strike(cluster, hall, crowd, say)
            minutes = (time.monotonic() - started_at) / 60
            await add_records(hall, histories)
            await add_results(hall, histories)

    found = stalls + breaches(histories, hall.keyring)
    say(report(histories, waves, found, minutes))
    assert not found, f"SEED={SEED}\n" + "\n".join(" ".join(each) for each in found[:30])


async def test_a_cash_table_where_one_player_wins_every_chip_is_not_taken_for_a_stall(
    tmp_path, own_nats, monkeypatch
):
    monkeypatch.setattr(bots, "installed_games", lambda: [installed_games().find("holdem")])
    monkeypatch.setattr(bots, "short_match", lambda game: (2, {"buy_in": "10"}))
    monkeypatch.setattr(bots, "THINK_S", (0, 0))
    with recording() as histories:
        async with Hall(tmp_path, own_nats.url, tables=1, scoring=1, round_pause_ms=0) as hall:
            crowd = Crowd(hall, histories, 1, SEED)
            async with crowd.playing(finish_within_s=STALL_S):
                assert not await crowd.stalled(STALL_S)
            await add_records(hall, histories)
            await add_results(hall, histories)

    assert histories and not breaches(histories, hall.keyring)


async def strike(cluster, hall, crowd, say):
    """Each wave with its pause in seconds, and the stalls. It stops at a wave that stalls any."""
    victims = {Target.TABLE: hall.tables, Target.NATS: cluster.nodes, Target.SCORING: hall.scoring}
    waves = []
    for wave in plan(SEED, FAULTS, {target: len(each) for target, each in victims.items()}):
        crowd.take_longest_wait_s()
        began, name = time.strftime("%X"), " + ".join(map(str, wave))
        await asyncio.gather(*(inflict(fault, victims, hall) for fault in wave))
        stalled = await crowd.stalled(STALL_S)
        if not stalled:
            await cluster.settled()
            await hall.healthy()
            # A server that is back takes its share, and that pause is this wave's too.
            stalled = await crowd.stalled(STALL_S)
        waves.append((wave, crowd.take_longest_wait_s()))
        say(f"{began} pause {waves[-1][1]:4.1f} s  {name}")
        if stalled:
            return waves, [Breach(Broken.STALLED, table, f"after {name}") for table in stalled]
    return waves, []


def report(histories, waves, found, minutes):
    pauses = defaultdict(list)
    for wave, pause_s in waves:
        pauses[kind_of(wave)].append(pause_s)
    rows = [*sorted(pauses.items()), ("All", [pause_s for _, pause_s in waves])]
    struck = Counter(fault.target for wave, _ in waves for fault in wave)
    broken = Counter(breach.kind for breach in found)
    moves = sum(move.acknowledged for history in histories.values() for move in history.moves)
    rounds = sum(
        event.HasField("round_scored")
        for history in histories.values()
        for data in set(history.records)
        for event in parse_record(data).events
    )
    summary = (
        f"\nSeed {SEED}, {minutes:.1f} minutes: {struck.total()} faults "
        f"({', '.join(f'{target}: {struck[target]}' for target in Target)}), "
        f"{TABLES} tables at a time, {len(histories):,} in all, {rounds:,} rounds, "
        f"{moves:,} acknowledged moves.\n"
    )
    return "\n".join(
        [
            summary,
            "| Looked for | Found |\n|---|---|",
            *(f"| {kind} | {broken[kind]} |" for kind in Broken),
            "\n| Fault | Times | Median pause | Worst pause |\n|---|---|---|---|",
            *(f"| {k} | {len(s)} | {median(s):.1f} s | {max(s):.1f} s |" for k, s in rows),
        ]
    )
