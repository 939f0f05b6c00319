"""A player's part in the provable deal: adding entropy, keeping receipts, checking each round."""

import asyncio
import logging
import secrets
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NamedTuple

import grpc

from cardhall.v1.deal_pb2 import DealProof
from cardhall.v1.receipt_pb2 import Receipt, RoundReceipt
from cardhall.v1.replay_pb2 import GetDealProofRequest
from cardhall.v1.table_pb2 import AddEntropyRequest
from cardhall.v1.view_pb2 import PHASE_ENDED, SeatView, TableView
from cardhall_client.connection import Connection, delays
from cardhall_client.sitting import Sitting
from cardhall_domain.deal import ENTROPY_BYTES
from cardhall_domain.games import installed_games
from cardhall_rpc.errors import HallError
from cardhall_wire.deal.checks import DealCheck, Verdict, check_deal

PROOF_WAIT_S = 15
_SCORING_IS_BEHIND = (grpc.StatusCode.NOT_FOUND, grpc.StatusCode.FAILED_PRECONDITION)

_log = logging.getLogger("cardhall_client")


class DealMismatch(Exception):
    """The hall's proof is not of the deal that it showed. Save the receipt."""

    def __init__(self, check: DealCheck, receipt: Receipt) -> None:
        super().__init__(f"Table {receipt.table_id!r}: {check}")
        self.check = check
        self.receipt = receipt


class _Due(NamedTuple):
    """A finished round, and its proof if a view has shown it."""

    sitting: Sitting
    record: RoundReceipt
    shown: DealProof | None


class Audit:
    def __init__(
        self,
        connection: Connection,
        token: Callable[[], str],
        send: Callable[[AddEntropyRequest], Awaitable[None]],
        on_change: Callable[[], None],
    ) -> None:
        self._connection, self._token, self._send, self._on_change = (
            connection,
            token,
            send,
            on_change,
        )
        self.checks: list[DealCheck] = []
        self.alarms: list[DealMismatch] = []
        self._sittings: list[Sitting] = []
        self._offered_for: RoundReceipt | None = None
        self._due: deque[_Due] = deque()
        """Rounds are checked one after another, so that their verdicts come in order."""

    @property
    def receipts(self) -> list[Receipt]:
        return [sitting.receipt for sitting in self._sittings]

    @property
    def proofs_awaited(self) -> int:
        return len(self._due)

    def observe(self, table: TableView, you: SeatView) -> None:
        sittings = self._sittings
        if sittings:
            sittings[-1].observe(table, you)
        if (not sittings or sittings[-1].is_over) and you.HasField("seat"):
            sittings.append(self._sit_down(table, you))
        if sittings and not sittings[-1].is_over:
            self._follow(sittings[-1], table, you)
        # Not only by its result, which a hall could leave out so as never to owe a proof.
        finished = max(table.last_result.round, table.round - (table.phase != PHASE_ENDED))
        for sitting in sittings:
            for record in sitting.take_up(finished):
                shown = you.proof if you.proof.round == record.round else None
                self._take_up(_Due(sitting, record, shown))

    def _sit_down(self, table: TableView, you: SeatView) -> Sitting:
        find = None if self._sittings else self._connection.find_receipt
        earlier = find(table.table_id, you.seat) if find else None
        if earlier and (earlier.table_id, earlier.seat) != (table.table_id, you.seat):
            raise ValueError("The receipt that was found is from another table or seat.")
        sitting = Sitting(earlier)
        # An ended table has no round to come, so every receipt of it looks finished.
        sitting.is_over &= table.phase != PHASE_ENDED
        if not sitting.continues_in(table, you):
            sitting = Sitting()
        sitting.observe(table, you)
        return sitting

    def _follow(self, sitting: Sitting, table: TableView, you: SeatView) -> None:
        current, coming = map(sitting.keeper.rounds.get, (table.round, table.round + 1))
        if coming and coming is not self._offered_for and table.next_secret_hash:
            self._offered_for = coming
            if not you.entropy:
                coming.entropy = coming.entropy or secrets.token_bytes(ENTROPY_BYTES)
                self._connection.spawn(self._add_entropy(table.table_id, coming))
        for record in (current, coming):
            if record and record.contradictions:
                self._conclude(sitting, record, None)

    async def _add_entropy(self, table_id: str, coming: RoundReceipt) -> None:
        request = AddEntropyRequest(
            table_id=table_id, secret_hash=coming.secret_hash, entropy=coming.entropy
        )
        with suppress(HallError):  # The round's check will say that none got in.
            await self._send(request)
            coming.entropy_acknowledged = True

    def _take_up(self, due: _Due) -> None:
        if due.shown and not self._due:
            self._settle(due, due.shown)
            return
        self._due.append(due)
        if len(self._due) == 1:
            self._connection.spawn(self._check_those_due()).add_done_callback(self._stop_awaiting)

    async def _check_those_due(self) -> None:
        scoring_is_down = False
        while self._due:
            due = self._due[0]
            try:
                proof = due.shown or (None if scoring_is_down else await self._fetch_proof(due))
            except (TimeoutError, HallError) as error:
                scoring_is_down = isinstance(error, TimeoutError)
                is_refused = isinstance(error, HallError) and error.reason == "NOT_SEATED"
                self._settle(due, None, is_refused=is_refused)
            else:
                self._settle(due, proof)
            self._due.popleft()
            self._on_change()

    def _stop_awaiting(self, task: asyncio.Task[None]) -> None:
        if task.cancelled() or task.exception():
            self._due.clear()
            self._on_change()

    async def _fetch_proof(self, due: _Due) -> DealProof | None:
        connection, waits = self._connection, delays()
        request = GetDealProofRequest(table_id=due.sitting.receipt.table_id, round=due.record.round)
        async with asyncio.timeout(min(PROOF_WAIT_S, connection.patience_s)):
            while True:
                try:
                    found = await connection.ask(
                        connection.replay.GetDealProof, request, self._token()
                    )
                except HallError as error:
                    if error.code not in _SCORING_IS_BEHIND:
                        raise
                    await asyncio.sleep(next(waits))
                else:
                    return found.proof if found.HasField("proof") else None

    def _settle(self, due: _Due, proof: DealProof | None, *, is_refused: bool = False) -> None:
        if (proof or is_refused) and not due.sitting.played(due.record, proof):
            due.sitting.forget(due.record.round)
        else:
            self._conclude(due.sitting, due.record, proof)

    def _conclude(self, sitting: Sitting, record: RoundReceipt, proof: DealProof | None) -> None:
        if proof:
            sitting.keeper.note_proof(proof)
        if record.round in sitting.contradicted:
            return
        if record.contradictions:
            sitting.contradicted.add(record.round)
        check = check_deal(sitting.receipt, record, proof, installed_games())
        self.checks.append(check)
        if check.verdict is Verdict.MISMATCH:
            self.alarms.append(DealMismatch(check, sitting.receipt))
            _log.error("%s", self.alarms[-1])
        elif proof is None:
            _log.warning("Table %r: %s", sitting.receipt.table_id, check)
