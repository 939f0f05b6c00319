"""A row of the ledger, as its player's statement and the feed show it."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any

from cardhall.v1.feed_pb2 import FeedEvent
from cardhall.v1.scoring_pb2 import LedgerEntry
from cardhall_scoring.feed.outbox import new_event

MINT, SHOP = "mint", "shop"
# Any other account's name is one of these, followed by an id.
PLAYER, HOLD, TABLE, LINK = "player:", "hold:", "table:", "link:"
# A caller's request_id is printable. The stored one begins with one of these if scoring drew it, or
# if it is a spend's, so that a grant and a spend can have the same.
DRAWN_KEY, SPEND_KEY = "\t", "\n"
TAKE_BACK_KEY = "\v"
"""After SPEND_KEY, it marks chips that staff took back. They leave play as spent ones do."""


class Kind(StrEnum):
    GRANT = "grant"
    SPEND = "spend"
    HOLD = "hold"
    SEAT = "seat"
    REFUND = "refund"
    PAYOUT = "payout"
    LINK = "link"


class Step(StrEnum):
    """What an entry does to a hold. Each happens once, so it names the entry's event in the feed.

    A restore can give back a hold that the log then shows being staked. That leads to two more.
    """

    HELD = "held"
    RETURNED = "returned"
    PAID = "paid"
    HELD_AGAIN = "held again"
    RETURNED_AGAIN = "returned again"


def is_take_back(row: Mapping[Any, Any]) -> bool:
    return (row.get("request_id") or "").startswith(SPEND_KEY + TAKE_BACK_KEY)


def write_entry(out: LedgerEntry, row: Mapping[Any, Any]) -> None:
    out.kind = getattr(LedgerEntry, f"KIND_{row['kind'].upper()}")
    out.amount = row["amount"] if row["credit"] == PLAYER + row["player_id"] else -row["amount"]
    out.at.FromMilliseconds(row["at"])
    out.hold_id, out.table_id = row.get("hold_id") or "", row.get("table_id") or ""
    if (key := row.get("request_id")) and not key.startswith(DRAWN_KEY):
        out.request_id = key.removeprefix(SPEND_KEY).removeprefix(TAKE_BACK_KEY)
    if is_take_back(row):
        out.kind = LedgerEntry.KIND_TAKE_BACK


def entry_event(row: Mapping[Any, Any], step: Step | None = None) -> FeedEvent:
    """A grant or a spend has no step."""
    key = ("hold", row["hold_id"], step) if step else ("request", row["request_id"])
    event = new_event(FeedEvent.KIND_LEDGER_ENTRY, row["at"], row["player_id"], *key)
    write_entry(event.entry, row)
    event.player_id, event.table_id = row["player_id"], event.entry.table_id
    return event
