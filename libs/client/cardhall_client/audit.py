"""A seat's part in the provable deal: adding entropy, keeping the receipt, checking each round."""

import asyncio
import logging
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress

import grpc

from cardhall.v1.deal_pb2 import DealProof
from cardhall.v1.receipt_pb2 import Receipt, RoundReceipt
from cardhall.v1.replay_pb2 import GetDealProofRequest
from cardhall.v1.table_pb2 import AddEntropyRequest
from cardhall.v1.view_pb2 import PHASE_ENDED, SeatView, TableView
from cardhall_client.connection import Connection, delays
from cardhall_domain.deal import ENTROPY_BYTES
from cardhall_domain.games import installed_games
from cardhall_rpc.errors import HallError
from cardhall_wire.deal.checks import DealCheck, Verdict, check_deal
from cardhall_wire.deal.receipts import ReceiptKeeper

PROOF_WAIT_S = 15
_SCORING_IS_BEHIND = (grpc.StatusCode.NOT_FOUND, grpc.StatusCode.FAILED_PRECONDITION)

_log = logging.getLogger("cardhall_client")


class DealMismatch(Exception):
    """The hall's proof is not of the deal that it showed. Save the receipt."""

    def __init__(self, check: DealCheck, receipt: Receipt) -> None:
        super().__init__(f"Table {receipt.table_id!r}: {check}")
        self.check = check
        self.receipt = receipt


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
        self._keeper = ReceiptKeeper()
        self.checks: list[DealCheck] = []
        self.alarms: list[DealMismatch] = []
        self.proofs_awaited = 0
        self._offered_for = 0
        self._finished = 0
        self._taken_up: set[int] = set()
        self._contradicted: set[int] = set()

    @property
    def receipt(self) -> Receipt:
        return self._keeper.receipt

    def observe(self, table: TableView, you: SeatView) -> None:
        is_seated = you.HasField("seat")
        if is_seated and not self.receipt.format:
            self._begin(table, you.seat)
        keeper = self._keeper
        if is_seated:
            keeper.observe(table, you)
            if self._offered_for <= table.round and table.next_secret_hash:
                self._offer_entropy(keeper.rounds[table.round + 1], you)
            for number in (table.round, table.round + 1):
                record = keeper.rounds.get(number)
                if record and record.contradictions and number not in self._contradicted:
                    self._conclude(record, None)
        # Not only by its result, which a hall could leave out so as never to owe a proof.
        finished = max(table.last_result.round, table.round - (table.phase != PHASE_ENDED))
        if finished > self._finished:
            self._finished = finished
            for number in sorted(keeper.rounds.keys() - self._taken_up):
                if number <= finished:
                    self._take_up(keeper.rounds[number], you)

    def _begin(self, table: TableView, seat: int) -> None:
        find = self._connection.find_receipt
        if earlier := find and find(table.table_id, seat):
            if (earlier.table_id, earlier.seat) != (table.table_id, seat):
                raise ValueError("The receipt that was found is from another table or seat.")
            self._keeper = ReceiptKeeper(earlier)
            self._taken_up = {record.round for record in earlier.rounds if record.HasField("head")}

    def _offer_entropy(self, coming: RoundReceipt, you: SeatView) -> None:
        self._offered_for = coming.round
        if not you.entropy:
            coming.entropy = coming.entropy or secrets.token_bytes(ENTROPY_BYTES)
            self._connection.spawn(self._add_entropy(coming))

    async def _add_entropy(self, coming: RoundReceipt) -> None:
        request = AddEntropyRequest(
            table_id=self.receipt.table_id, secret_hash=coming.secret_hash, entropy=coming.entropy
        )
        with suppress(HallError):  # The round's check will say that none got in.
            await self._send(request)
            coming.entropy_acknowledged = True

    def _take_up(self, record: RoundReceipt, you: SeatView) -> None:
        self._taken_up.add(record.round)
        was_dealt_in = self.receipt.seat in record.deal.playing
        if not (was_dealt_in or (record.secret_hash and you.HasField("seat"))):
            return
        if you.proof.round == record.round:
            self._conclude(record, you.proof)
        else:
            self.proofs_awaited += 1
            self._connection.spawn(self._check_later(record)).add_done_callback(self._stop_awaiting)

    async def _check_later(self, record: RoundReceipt) -> None:
        self._conclude(record, await self._fetch_proof(record.round))

    def _stop_awaiting(self, _: object) -> None:
        self.proofs_awaited -= 1
        self._on_change()

    async def _fetch_proof(self, round: int) -> DealProof | None:
        connection, waits = self._connection, delays()
        request = GetDealProofRequest(table_id=self.receipt.table_id, round=round)
        with suppress(TimeoutError):
            async with asyncio.timeout(min(PROOF_WAIT_S, connection.patience_s)):
                while True:
                    try:
                        found = await connection.ask(
                            connection.replay.GetDealProof, request, self._token()
                        )
                    except HallError as error:
                        if error.code not in _SCORING_IS_BEHIND:
                            break
                        await asyncio.sleep(next(waits))
                    else:
                        return found.proof if found.HasField("proof") else None
        return None

    def _conclude(self, record: RoundReceipt, proof: DealProof | None) -> None:
        if proof:
            self._keeper.note_proof(proof)
        if record.round in self._contradicted:
            return
        if record.contradictions:
            self._contradicted.add(record.round)
        check = check_deal(self.receipt, record, proof, installed_games())
        self.checks.append(check)
        if check.verdict is Verdict.MISMATCH:
            self.alarms.append(DealMismatch(check, self.receipt))
            _log.error("%s", self.alarms[-1])
        elif proof is None:
            _log.warning("Table %r: %s", self.receipt.table_id, check)
