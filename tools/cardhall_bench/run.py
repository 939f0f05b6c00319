"""The rivals' method from start to finish: seat, warm up flat out, settle, measure."""

import asyncio
from contextlib import aclosing, suppress
from typing import NamedTuple

from cardhall_bench.accounts import Accounts
from cardhall_bench.crowd import Crowd
from cardhall_bench.framing import Framing
from cardhall_bench.measuring import Figures, Say, measure
from cardhall_bench.probe import usage
from cardhall_local.hall import LocalHall
from cardhall_rpc.errors import HallError
from cardhall_tooling.hall import Hall

WARM_UP_S = 5

_TIDY_UP_S = 10


class Load(NamedTuple):
    tables: int
    seconds: float
    think_ms: int = 0
    via: str = "grpc"
    framing: Framing = Framing()
    warm_up_s: float = WARM_UP_S


async def run(hall: Hall, load: Load, say: Say) -> Figures:
    own = hall if isinstance(hall, LocalHall) else None
    crowd = Crowd(hall, load.via, load.framing)
    async with aclosing(crowd):
        accounts = Accounts(hall, crowd.token)
        await accounts.begin()
        empty = usage(own) if own else None
        try:
            say(f"Seating {load.tables:,} tables, spread over a round.")
            await crowd.spread(load.tables)
            say(f"Warming up flat out for {load.warm_up_s:g} s.")
            crowd.play(0)
            await asyncio.sleep(load.warm_up_s)
            crowd.play(load.think_ms)
            await asyncio.sleep(2 * load.think_ms / 1000)
            say("Measuring.")
            figures = await measure(crowd, own, load.seconds, empty, say)
        except BaseException:
            # The hall, or its folder, may outlive us.
            with suppress(HallError, TimeoutError):
                await asyncio.wait_for(crowd.finish(), _TIDY_UP_S)
            raise
        say("Ending the tables, and checking the hall's accounts.")
        counted = await crowd.finish()
        return {
            "peer": "cardhall",
            "via": load.via,
            "frames": str(load.framing) if load.via == "websocket" else "whole views",
            "compression": load.framing.compression,
            "whole_views": load.framing.watch == "watch" or load.via == "grpc",
            "think_ms": load.think_ms,
            **figures,
            "actions_in_all": crowd.pace.actions,
            "accounted_by": await accounts.check(counted),
        }
