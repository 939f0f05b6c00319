"""What signing adds to a round: CPU on the table server, and bytes. See bench/README.md."""

import time
from statistics import median

from bench.script import markdown
from cardhall_wire.evidence.signatures import Signer
from cardhall_wire.evidence.statements import FinishedRound
from tests.support.journal import Journal

ROUNDS = 100
TABLES = {"oh_hell": {"tricks": "8", "rounds": "10"}, "holdem": {"rounds": "10"}}


def measured(game: str, signer: Signer) -> tuple[str, int, int]:
    """Each round is signed once, so that no cache knows more of it than a server's would."""
    took_us, sizes = [], []
    for seed in range(ROUNDS):
        journal = Journal(game, 6, TABLES[game], seed=seed)
        journal.signer = None
        journal.play(until=lambda table: table.last_result)
        *_, before, after = journal.snapshots
        began = time.thread_time_ns()
        finished = FinishedRound(before.table, journal.events[-1], after.table)
        signed = signer.sign(finished.statement(after.head, follows_unsigned=False))
        took_us.append((time.thread_time_ns() - began) // 1000)
        sizes.append(len(signed))
    return game, round(median(took_us)), round(median(sizes))


if __name__ == "__main__":
    rows = [measured(game, Signer(bytes(32))) for game in TABLES]
    print(markdown(("Six seats of", "CPU µs a round", "Bytes"), rows))
