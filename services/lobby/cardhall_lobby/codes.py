"""Invite codes are derived from the lobby's key, and only their digests are stored."""

import hmac
from collections.abc import Sequence

from cardhall_lobby.tables import Table
from cardhall_runtime.auth.invites import invite_digest, new_invite_code

WRONG_CODES_AT_ONCE = 10
WRONG_CODES_PER_S = 0.1


def new_code(keys: Sequence[bytes], subject: str) -> str:
    return _code(keys[0], subject)


def code_of(keys: Sequence[bytes], table: Table) -> str:
    """Empty for a public table, and for one whose key has been retired."""
    codes = (_code(key, table.id) for key in keys)
    return next((code for code in codes if invite_digest(code) == table.invite_digest), "")


def _code(key: bytes, subject: str) -> str:
    return new_invite_code(hmac.digest(key, f"cardhall invite:{subject}".encode(), "sha256"))
