"""The chaos run. Without CHAOS_AGED, it starts from a small aged hall of its own."""

import asyncio
import os
import random
import secrets
import time
from collections import Counter, defaultdict
from pathlib import Path
from statistics import median

import pytest

from cardhall_client import HallError
from cardhall_domain.games import installed_games
from cardhall_wire import parse_record
from tests.chaos import bots
from tests.chaos.aged.making import SMALL_SIZE, make_aged_hall
from tests.chaos.aged.stores import stores
from tests.chaos.bots import STAKE, Crowd
from tests.chaos.checker import Breach, Broken, audit_breaches, breaches
from tests.chaos.consumer import consumer_of
from tests.chaos.cuts import Between, Cut, plan_cuts
from tests.chaos.faults import Target, inflict, kind_of, plan
from tests.chaos.hall import PATIENCE_S, ChaosHall
from tests.chaos.history import add_records, add_results, ends_of_the_log, recording
from tests.chaos.newcomers import play_a_staked_match

TABLES = int(os.environ.get("CHAOS_TABLES") or 30)
FAULTS = int(os.environ.get("CHAOS_FAULTS") or 12)
CUTS = int(os.environ.get("CHAOS_CUTS") or 2)
BETWEEN = [Between[name] for name in os.environ.get("CHAOS_BETWEEN", "").upper().split()]
SEED = int(os.environ.get("CHAOS_SEED") or secrets.randbelow(10**6))
AGED = os.environ.get("CHAOS_AGED")
STALL_S = 30

pytestmark = [
    pytest.mark.chaos,
    pytest.mark.timeout((3_000 if AGED else 600) + 60 * (FAULTS + CUTS)),
]


@(pytest.mark.namespaced if CUTS else pytest.mark.chaos)
async def test_random_kills_freezes_cuts_and_clock_steps_break_no_promise(
    tmp_path, capsys, network
):
    def say(text):
        with capsys.disabled():
            print(text, flush=True)

    say(f"\n{SEED=} {TABLES=} {FAULTS=} {CUTS=}; the servers' logs are in {tmp_path}")
    aged = Path(AGED or tmp_path / "aged")
    if not AGED:
        await make_aged_hall(aged, tmp_path / "ageing", say, **SMALL_SIZE)
    async with stores(tmp_path, aged, network=network) as old:
        settings = old.settings | {"round_pause_ms": 500, "steppable": True, "network": network}
        settings["websocket_max_per_address"] = 3 * TABLES  # Every bot has the same address.
        counts = {"tables": 3, "scoring": 2, "lobbies": 1, "gateways": 1}
        with recording() as histories:
            async with (
                ChaosHall(tmp_path, old.cluster.url, **counts, **settings) as hall,
                consumer_of(hall, settings["database_url"]) as consumer,
            ):
                crowd = Crowd(hall, histories, TABLES, SEED, STAKE)
                started_at, old_ends = time.monotonic(), await ends_of_the_log(hall)
                async with consumer.following():
                    async with crowd.playing(finish_within_s=PATIENCE_S):
                        assert not await crowd.stalled(PATIENCE_S), "play did not begin"
                        waves, stalls = await strike(
                            network, old.cluster, hall, crowd, histories, say
                        )
                    minutes = (time.monotonic() - started_at) / 60
                    await add_records(hall, histories, after=old_ends)
                    await add_results(hall, histories)
                misfed = await consumer.breaches(histories)
                say(f"The feed gave {len(consumer.events):,} events.")
                audit_began, audit = time.monotonic(), await hall.audit()
                say(f"`cardhall admin audit` took {time.monotonic() - audit_began:.0f} s: {audit}")

    found = stalls + breaches(histories, hall.keyring) + misfed + audit_breaches(audit)
    say(report(histories, waves, found, minutes))
    assert not found, f"SEED={SEED}\n" + "\n".join(" ".join(each) for each in found[:30])


async def test_a_cash_table_where_one_player_wins_every_chip_is_not_taken_for_a_stall(
    tmp_path, own_nats, monkeypatch
):
    monkeypatch.setattr(bots, "installed_games", lambda: [installed_games().find("holdem")])
    monkeypatch.setattr(bots, "short_match", lambda game: (2, {"buy_in": "100"}))
    monkeypatch.setattr(bots, "THINK_S", (0, 0))
    with recording() as histories:
        async with ChaosHall(tmp_path, own_nats.url, tables=1, scoring=1, round_pause_ms=0) as hall:
            crowd = Crowd(hall, histories, 1, SEED)
            async with crowd.playing(finish_within_s=STALL_S):
                assert not await crowd.stalled(STALL_S)
            await add_records(hall, histories)
            await add_results(hall, histories)

    assert histories and not breaches(histories, hall.keyring)


async def strike(network, cluster, hall, crowd, histories, say):
    """Each wave with its pause in seconds, and the stalls. It stops at a wave that stalls any."""
    victims = {
        Target.TABLE: hall.tables,
        Target.NATS: cluster.nodes,
        Target.SCORING: hall.scoring,
        Target.LOBBY: hall.lobbies,
        Target.GATEWAY: hall.gateways,
    }
    waves, turned_away = [], []

    async def newcomers_play():
        try:
            await asyncio.wait_for(play_a_staked_match(hall, histories), 2 * STALL_S)
        except (TimeoutError, HallError) as error:
            turned_away.append(f"the newcomers' table ({error!r})")

    async def sever(cut):
        """Tables must play on while the cut lasts. Newcomers may have to wait until it heals."""
        dropped = network.packets_dropped()
        with network.dropping(await cut.pairs(cluster, hall, crowd)):
            heal_by = time.monotonic() + STALL_S
            arriving = asyncio.create_task(newcomers_play())
            await asyncio.sleep(cut.least_s)
            stalled = [] if cut.is_brief else await crowd.stalled(heal_by - time.monotonic())
        dropped, healed_at = network.packets_dropped() - dropped, time.monotonic()
        assert dropped or cut.is_brief, f"nothing was sent across the cut ({cut})"
        stalled += await crowd.stalled(STALL_S)
        moved_s = time.monotonic() - healed_at
        await arriving
        return stalled, f"{cut}; {dropped} packets lost; all moved {moved_s:.1f} s after healing"

    async def harm(wave):
        await asyncio.gather(*(inflict(fault, victims, hall, newcomers_play) for fault in wave))
        return [], " + ".join(map(str, wave))

    chance = random.Random(SEED)
    planned = plan(SEED, FAULTS, {target: len(each) for target, each in victims.items()})
    for cut in plan_cuts(chance, CUTS, BETWEEN):
        planned.insert(chance.randint(0, len(planned)), cut)
    for wave in planned:
        crowd.take_longest_wait_s()
        began = time.strftime("%X")
        stalled, name = await (sever if isinstance(wave, Cut) else harm)(wave)
        stalled = stalled or turned_away or await crowd.stalled(STALL_S)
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
    harms = [wave for wave, _ in waves if not isinstance(wave, Cut)]
    struck = Counter(fault.target for wave in harms for fault in wave)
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
        f"{len(waves) - len(harms)} cuts, "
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
