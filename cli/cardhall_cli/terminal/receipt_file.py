"""Keeping a seat's receipt on disk, so that a crash or a second sitting loses nothing."""

import re
from contextlib import suppress
from pathlib import Path

from cardhall.v1.receipt_pb2 import Receipt
from cardhall_tooling.errors import CommandError
from cardhall_wire.deal.receipts import BadReceipt, receipt_from_json, receipt_to_json


class ReceiptFile:
    def __init__(self, folder: Path, player: str, table_id: str, seat: int) -> None:
        name = re.sub(r"[^\w-]", "_", f"{table_id}-{player}")[:100]
        self._folder, self._name = folder, name
        self.path = self._path_of(seat)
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
        self.path = self._path_of(receipt.seat)
        temporary = self.path.with_suffix(".tmp")
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            temporary.touch(mode=0o600)  # It holds a live hand.
            temporary.write_text(receipt_to_json(receipt), encoding="utf-8")
            if not (self._saved and _sitting(self._saved) == _sitting(receipt)):
                self._set_aside_another_than(receipt)
            temporary.replace(self.path)
        except OSError as error:
            self.problem = error.strerror or str(error)
        else:
            self.problem, self._saved = "", Receipt.FromString(receipt.SerializeToString())

    def _path_of(self, seat: int) -> Path:
        return self._folder / f"{self._name}-seat-{seat}.json"

    def _set_aside_another_than(self, receipt: Receipt) -> None:
        with suppress(FileNotFoundError, BadReceipt):
            earlier = receipt_from_json(self.path.read_bytes())
            if earlier.rounds and _sitting(earlier) != _sitting(receipt):
                _, first = _sitting(earlier)
                self.path.replace(self.path.with_stem(f"{self.path.stem}-from-round-{first}"))


def _sitting(receipt: Receipt) -> tuple[int, int]:
    return receipt.seat, min(kept.round for kept in receipt.rounds)
