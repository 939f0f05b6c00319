"""Keeping the garbage collector's pauses short in a process that holds a great many objects.

Python's own schedule looks at every object again and again, and with thousands of tables that takes
a tenth of a second. Here an object is looked at only soon after it is made, and is then frozen.

By `make bench-turns` that saves 8% of the whole hall's CPU. At 1,500 tables it keeps a table
server's longest pause under 15 ms of CPU, where Python's own is over 150 ms.
"""

import asyncio
import ctypes
import gc
import sys
import time
from collections.abc import Callable

from cardhall_runtime.dozing import doze
from cardhall_runtime.telemetry.metrics import COLLECTOR_PAUSES

_INTERVAL_S = 0.05
_PASSES_BETWEEN_WEIGHINGS = 200
# Play makes no cycles, and looking in every pass would be a sixth of a table server's work.
_MOST_PASSES_BETWEEN_LOOKS = 16
# A frozen cycle that dies stays until a full pass, which is made when the heap has grown this much.
_GROWTH_BEFORE_A_FULL_PASS = 1.25
# Unless it is asked, glibc keeps what a burst took. Other C libraries have no such call.
_give_back_free_pages = sys.platform == "linux" and getattr(ctypes.CDLL(None), "malloc_trim", None)


async def collect_in_short_pauses(blocks_in_use: Callable[[], float]) -> None:
    """Take over from the automatic collector until cancelled.

    `blocks_in_use` is a generous estimate of the memory blocks that the present load needs. Growth
    that it explains brings no full pass, which takes a second for every few thousand tables.
    """
    gc.disable()
    try:
        gc.collect()
        weight, in_use, spacing = sys.getallocatedblocks(), blocks_in_use(), 1
        while True:
            for number in range(_PASSES_BETWEEN_WEIGHINGS):
                if number % spacing == 0:
                    spacing = 1 if gc.collect(0) else min(2 * spacing, _MOST_PASSES_BETWEEN_LOOKS)
                gc.freeze()
                await asyncio.sleep(_INTERVAL_S)
                await doze()
            if _give_back_free_pages:
                began = time.perf_counter()
                _give_back_free_pages(0)
                COLLECTOR_PAUSES.observe(time.perf_counter() - began)
            explained = max(0, blocks_in_use() - in_use)
            if sys.getallocatedblocks() > weight * _GROWTH_BEFORE_A_FULL_PASS + explained:
                gc.unfreeze()
                gc.collect()
                weight, in_use = sys.getallocatedblocks(), blocks_in_use()
    finally:
        gc.unfreeze()
        gc.enable()
