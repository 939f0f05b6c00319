"""Keeping a seat's receipt on disk, so that a crash or a second sitting loses nothing."""

import re
from pathlib import Path

from cardhall.v1.receipt_pb2 import Receipt
from cardhall_tooling.errors import CommandError
from cardhall_wire.deal.receipts import BadReceipt, receipt_from_json, receipt_to_json


class ReceiptFile:
    def __init__(self, folder: Path, player: str, table_id: str, seat: int) -> None:
        name = re.sub(r"[^\w-]", "_", f"{table_id}-{player}")[:100]
        self.path = folder / f"{name}-seat-{seat}.json"
        self.problem = ""
        self._saved: Receipt | None = None

    def load(self) -> Receipt | None:
        try:
            return receipt_from_json(self.path.read_bytes())
        except FileNotFoundError:
            return None
        except (OSError, BadReceipt) as error:
            raise CommandError(f"{self.path} cannot be read: {error}") from None

    def save(self, receipt: Receipt) -> None:
        """A failure is kept in `problem`, since a full disk is no reason to stop a match."""
        if receipt == self._saved or not receipt.rounds:
            return
        temporary = self.path.with_suffix(".tmp")
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            temporary.touch(mode=0o600)  # It holds a live hand.
            temporary.write_text(receipt_to_json(receipt), encoding="utf-8")
            temporary.replace(self.path)
        except OSError as error:
            self.problem = error.strerror or str(error)
        else:
            self.problem, self._saved = "", Receipt.FromString(receipt.SerializeToString())
