"""The rules for a display name, in any script."""

import unicodedata
from collections.abc import Iterator
from functools import cache
from hashlib import sha256

import regex

from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.tokens import GUEST_PREFIX
from cardhall_runtime.refusals import invalid
from cardhall_scoring.accounts.likeness import can_be_seen, skeleton, without_accents

MAX_NAME_CHARACTERS = 40
TAG_SIGN = "#"

# Persian, the scripts of India and emoji need the two joiners. Other format characters hide text
# or turn it around.
_JOINERS = "\u200c\u200d"
_FORBIDDEN_CATEGORIES = ("Cc", "Cf", "Cs", "Co", "Zl", "Zp")
_TAG_DIGITS = range(4, 17)
# What clients call a seat, and words that would speak for the hall.
_LABELS = ("you", "free seat", "the server", "the timeout", "system", "the hall")
_STAFF_WORDS = (
    *("admin", "administrator", "cardhall", "moderator"),
    *("operator", "reviewer", "staff", "support"),
)
_WORD = regex.compile(r"[\p{L}\p{N}]+")
_CAPITAL_IN_A_WORD = regex.compile(r"(?<=\p{Ll})(?=\p{Lu})")
_DIGITS = "0123456789"


def tidy_name(text: str) -> str:
    """The name as it is stored if nobody has its like, or "" for none."""
    if len(text) > 25 * MAX_NAME_CHARACTERS:  # Not worth normalising.
        raise _too_long()
    text = unicodedata.normalize("NFC", text.removeprefix("\ufeff").strip())
    for character in text:
        if unicodedata.category(character) in _FORBIDDEN_CATEGORIES and character not in _JOINERS:
            raise _bad_name(f"A name cannot hold the control character U+{ord(character):04X}.")
    name = " ".join(text.split())
    if len(name) > MAX_NAME_CHARACTERS:
        raise _too_long()
    if name and not can_be_seen(name):
        raise _bad_name("A name needs at least one character that can be seen.")
    if is_reserved(name):
        raise _bad_name(
            "That name could pass for a bot, a guest's id, \"You\" or the hall's staff."
        )
    return name


def is_reserved(name: str) -> bool:
    whole, digits = _letters(name), _letters(_DIGITS)
    if whole in map(_letters_of_word, _LABELS) or skeleton(name).startswith(skeleton(GUEST_PREFIX)):
        return True
    if whole.startswith("bot") and not whole[3:].strip(digits):
        # "Botio" is only a name, though it is drawn much like "Bot10".
        return len(whole) <= 4 or any(each.isdigit() or each.isspace() for each in name)
    pieces = name.split() + _WORD.findall(_CAPITAL_IN_A_WORD.sub(" ", name))
    words = {whole, *(word for piece in pieces for word in _words(piece))}
    return any(
        word.startswith(staff) and not word.removeprefix(staff).strip(digits)
        for word in words
        for staff in map(_letters_of_word, _STAFF_WORDS)
    )


def tagged(name: str, player_id: str) -> Iterator[str]:
    """The name with ever longer tags. They follow from the id, so a retry gets the same one."""
    number = str(int.from_bytes(sha256(player_id.encode()).digest()))[::-1]
    for digits in _TAG_DIGITS:
        tag = f" {TAG_SIGN}{number[:digits]}"
        yield name[: MAX_NAME_CHARACTERS - len(tag)].rstrip() + tag


def _words(text: str) -> list[str]:
    return _WORD.findall(without_accents(skeleton(text)))


def _letters(text: str) -> str:
    return "".join(_words(text))


_letters_of_word = cache(_letters)


def _too_long() -> HallError:
    return _bad_name(f"A name has {MAX_NAME_CHARACTERS} characters at most.")


def _bad_name(sentence: str) -> HallError:
    return invalid("BAD_DISPLAY_NAME", sentence)
