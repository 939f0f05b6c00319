"""Secret keys with ids, so that a new one can take over while older ones are still read."""

from __future__ import annotations

import base64
import re
import secrets
from collections.abc import Iterator, Mapping

from pydantic_core import core_schema

MIN_KEY_BYTES = 32

_KEY_ID = re.compile(r"[A-Za-z0-9._-]{1,32}")


class KeyList(Mapping[str, bytes]):
    """Secrets by id. The first is the current one, which signs or seals.

    As the type of a setting it is read from "id:base64,id:base64". Neither its repr nor its errors
    show a secret.
    """

    def __init__(self, secrets_by_id: Mapping[str, bytes]) -> None:
        if not secrets_by_id:
            raise ValueError("needs at least one key, written id:base64")
        for position, (key_id, secret) in enumerate(secrets_by_id.items(), 1):
            if not _KEY_ID.fullmatch(key_id):
                raise ValueError(
                    f"key {position} needs an id of 1 to 32 letters, digits, dots or dashes"
                )
            if len(secret) < MIN_KEY_BYTES:
                raise ValueError(
                    f"key {position} is shorter than {MIN_KEY_BYTES} bytes; "
                    f"make one with `openssl rand -base64 {MIN_KEY_BYTES}`"
                )
        self._secrets = dict(secrets_by_id)
        self.current_id = next(iter(self._secrets))

    @classmethod
    def parse(cls, text: str) -> KeyList:
        """Read either base64 alphabet, padded or not, ignoring white space."""
        secrets_by_id: dict[str, bytes] = {}
        entries = "".join(text.removeprefix("\ufeff").split()).split(",")
        for position, entry in enumerate(filter(None, entries), 1):
            key_id, colon, encoded = entry.partition(":")
            if not colon:
                raise ValueError(f"key {position} is not written id:base64")
            if key_id in secrets_by_id:
                raise ValueError(f"key {position} has the same id as an earlier one")
            padded = encoded + "=" * (-len(encoded) % 4)
            try:
                secrets_by_id[key_id] = base64.b64decode(padded, altchars="-_", validate=True)
            except ValueError:
                raise ValueError(f"key {position} is not base64 after its id") from None
        return cls(secrets_by_id)

    @classmethod
    def generate(cls) -> KeyList:
        """Make a list of one new random key."""
        return cls({secrets.token_hex(4): secrets.token_bytes(MIN_KEY_BYTES)})

    def reveal(self) -> str:
        """Write the list, secrets included, as `parse` reads it."""
        return ",".join(f"{name}:{base64.b64encode(key).decode()}" for name, key in self.items())

    def __getitem__(self, key_id: str) -> bytes:
        return self._secrets[key_id]

    def __iter__(self) -> Iterator[str]:
        return iter(self._secrets)

    def __len__(self) -> int:
        return len(self._secrets)

    def __repr__(self) -> str:
        return f"<KeyList {', '.join(self)}>"

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(
            lambda value: value if isinstance(value, cls) else cls.parse(str(value)),
            serialization=core_schema.plain_serializer_function_ser_schema(repr, when_used="json"),
        )
