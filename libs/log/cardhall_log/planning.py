"""Choosing how to read many tables' records, when a few of them begin far behind the rest."""

from collections.abc import Iterable

from cardhall_log.contract import Size


def start_of_pass(starts: Iterable[int], stream: Size, solo_cost_bytes: int) -> int:
    """Where a pass to the stream's end should begin, if earlier tables are read one by one.

    Reading one table by itself costs as much as passing over `solo_cost_bytes`. The answer is past
    the end if no pass is worth making.
    """
    record_bytes = stream.bytes / max(stream.records, 1)
    candidates = enumerate(sorted([*starts, stream.last_sequence + 1]))
    return min(
        (solo * solo_cost_bytes - start * record_bytes, start) for solo, start in candidates
    )[1]
