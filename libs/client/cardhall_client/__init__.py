"""The Python SDK: join a hall's tables and play. docs/clients.md shows how."""

from cardhall_client.audit import DealMismatch
from cardhall_client.client import Client
from cardhall_client.player import Player
from cardhall_client.studio import Studio
from cardhall_client.table import Table
from cardhall_client.view import View
from cardhall_domain.notation import NotationError
from cardhall_rpc.errors import HallError
from cardhall_wire.deal.checks import DealCheck, Verdict
from cardhall_wire.deal.receipts import BadReceipt, receipt_from_json, receipt_to_json

__all__ = [
    "BadReceipt",
    "Client",
    "DealCheck",
    "DealMismatch",
    "HallError",
    "NotationError",
    "Player",
    "Studio",
    "Table",
    "Verdict",
    "View",
    "receipt_from_json",
    "receipt_to_json",
]
