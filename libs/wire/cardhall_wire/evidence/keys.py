"""The hall's public keys, as it publishes them and as a verifier reads them."""

import json
import re

from google.protobuf.json_format import MessageToDict

from cardhall.v1.replay_pb2 import ListSigningKeysResponse

MAX_KEY_FILE_BYTES = 1 << 20
_KEY = re.compile(r"[0-9a-fA-F]{64}")


class BadKeys(ValueError):
    """The text is not a list of public keys."""


def is_key(text: str) -> bool:
    return bool(_KEY.fullmatch(text.strip()))


def keys_to_json(published: ListSigningKeysResponse) -> str:
    keys = [MessageToDict(key, preserving_proto_field_name=True) for key in published.keys]
    return json.dumps({"keys": keys}, indent=2) + "\n"


def keys_from(data: bytes) -> set[bytes]:
    """Read what `keys_to_json` wrote, or lines that each begin with a key."""
    if len(data) > MAX_KEY_FILE_BYTES:
        raise BadKeys(f"it is over {MAX_KEY_FILE_BYTES >> 20} MiB")
    text = data.decode(json.detect_encoding(data), errors="replace").strip()
    try:
        if text.startswith("{"):
            found = [key["public_key"].strip() for key in json.loads(text)["keys"]]
        else:
            found = [line.split()[0] for line in text.splitlines() if line.strip()]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise BadKeys("it is not what `cardhall keys` prints") from None
    if not all(map(is_key, found)):
        raise BadKeys("a key is 64 hexadecimal digits")
    if not found:
        raise BadKeys("it has no key")
    return set(map(bytes.fromhex, found))
