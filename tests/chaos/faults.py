"""The faults, and a seeded plan of them that never takes away a quorum."""

import asyncio
import itertools
import random
from enum import StrEnum
from typing import NamedTuple

from tests.chaos.cuts import Cut
from tests.support.clocks import HOUR_S


class Target(StrEnum):
    TABLE = "Table server"
    NATS = "NATS node"
    SCORING = "Scoring replica"
    LOBBY = "Lobby"
    GATEWAY = "Gateway"


class Harm(StrEnum):
    KILL = "`kill -9`, restarted at once"
    LONG_KILL = "`kill -9`, left down"
    FREEZE = "short freeze"
    LONG_FREEZE = "long freeze"
    TERM = "SIGTERM, restarted"
    CLOCK_FORWARD = "clock an hour forward"
    CLOCK_BACK = "clock an hour back"


STEPS_S = {Harm.CLOCK_FORWARD: HOUR_S, Harm.CLOCK_BACK: -HOUR_S}
OUTAGES = [harm for harm in Harm if harm not in STEPS_S]
STOPPED = (Target.TABLE, Target.NATS, Target.SCORING)
STEPPED = (Target.TABLE, Target.SCORING, Target.LOBBY, Target.GATEWAY)
_A_CLOCK = None


# What is struck together, and how often. Play never waits for scoring, so scoring mostly shares.
_WAVES = (
    *[(Target.TABLE, Target.SCORING), (Target.NATS, Target.SCORING)] * 2,
    (Target.TABLE, Target.NATS, Target.SCORING),
    (Target.TABLE,),
    (Target.NATS,),
    (Target.TABLE, Target.NATS),
    (Target.SCORING,),
    *[(_A_CLOCK,)] * 2,
    (_A_CLOCK, Target.TABLE),
)
_LONGER_THAN_A_LEASE_S = 5


class Fault(NamedTuple):
    target: Target
    harm: Harm
    victim: int
    delay_s: float
    length: float
    """From 0 to 1: how long it lasts, within its harm's range."""

    def __str__(self):
        return f"{self.target} {self.victim}: {self.harm}"


def plan(seed, count, sizes):
    """Waves of at least `count` faults in all. A wave stops at most one of each target."""
    chance = random.Random(seed)
    shapes = _shuffled_for_ever(_WAVES, chance)
    harms = {x: _shuffled_for_ever([(x, harm) for harm in OUTAGES], chance) for x in STOPPED}
    harms[_A_CLOCK] = _shuffled_for_ever(list(itertools.product(STEPPED, STEPS_S)), chance)
    waves = []
    while sum(map(len, waves)) < count:
        waves.append(
            [
                Fault(
                    target,
                    harm,
                    victim=chance.randrange(sizes[target]),
                    delay_s=chance.uniform(0, 1),
                    length=chance.random(),
                )
                for target, harm in [next(harms[each]) for each in next(shapes)]
            ]
        )
    return waves


def kind_of(wave):
    """What a wave's pause is put down to."""
    if isinstance(wave, Cut):
        return f"Cut: {wave.between}"
    if wave[0].harm in STEPS_S:
        return (
            "A clock step and a table server together"
            if wave[1:]
            else f"{wave[0].target}: {wave[0].harm}"
        )
    felt = [fault for fault in wave if fault.target is not Target.SCORING]
    if len(felt) > 1:
        return "Table server and NATS node together"
    return f"{felt[0].target}: {felt[0].harm}" if felt else f"{Target.SCORING} alone"


async def inflict(fault, victims, hall, meanwhile):
    """Do the harm, and return once it is undone. A clock stays wrong until `meanwhile()` ends."""
    victim = victims[fault.target][fault.victim]
    await asyncio.sleep(fault.delay_s)
    if fault.harm in STEPS_S:
        victim.clock.set_off_by(STEPS_S[fault.harm])
        await asyncio.sleep(1 + _LONGER_THAN_A_LEASE_S * fault.length)
        await meanwhile()
        victim.clock.set_off_by(0)
    else:
        await _interrupt(victim, fault, hall)


async def _interrupt(victim, fault, hall):
    assert victim.pid, f"{fault.target} {fault.victim} died by itself"
    is_freeze = fault.harm in (Harm.FREEZE, Harm.LONG_FREEZE)
    strike = victim.freeze if is_freeze else victim.stop if fault.harm is Harm.TERM else victim.kill
    await asyncio.to_thread(strike)
    if fault.harm is Harm.FREEZE:
        await asyncio.sleep(0.5 + 3 * fault.length)  # Some of these just outlast a lease.
    elif fault.harm in (Harm.LONG_KILL, Harm.LONG_FREEZE):
        if fault.target is Target.TABLE:
            await hall.replaced(victim)
        else:
            await asyncio.sleep(_LONGER_THAN_A_LEASE_S)
        await asyncio.sleep(4 * fault.length)
    await asyncio.to_thread(victim.thaw if is_freeze else victim.start)


def _shuffled_for_ever(items, chance):
    """So that even a short run meets every kind."""
    while True:
        yield from chance.sample(items, len(items))
