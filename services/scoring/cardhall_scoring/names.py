"""Display names, in any script."""

import unicodedata

from cardhall_rpc.errors import HallError
from cardhall_runtime.refusals import invalid

MAX_NAME_CHARACTERS = 40

# Persian, the scripts of India and emoji need the two joiners. Other format characters hide text
# or turn it around.
_JOINERS = "\u200c\u200d"
_FORBIDDEN_CATEGORIES = ("Cc", "Cf", "Cs", "Co", "Zl", "Zp")
_BLANK_LETTERS = "\u115f\u1160\u3164\uffa0\u2800"


def tidy_name(text: str) -> str:
    """The name as it is stored, or "" for none."""
    if len(text) > 25 * MAX_NAME_CHARACTERS:  # Not worth normalising.
        raise _too_long()
    text = unicodedata.normalize("NFC", text.removeprefix("\ufeff").strip())
    for character in text:
        if unicodedata.category(character) in _FORBIDDEN_CATEGORIES and character not in _JOINERS:
            raise _bad_name(f"A name cannot hold the control character U+{ord(character):04X}.")
    name = " ".join(text.split())
    if len(name) > MAX_NAME_CHARACTERS:
        raise _too_long()
    if name and not any(map(_is_visible, name)):
        raise _bad_name("A name needs at least one character that can be seen.")
    return name


def _is_visible(character: str) -> bool:
    is_mark = unicodedata.category(character).startswith("M")
    return not is_mark and character not in f" {_JOINERS}{_BLANK_LETTERS}"


def _too_long() -> HallError:
    return _bad_name(f"A name has {MAX_NAME_CHARACTERS} characters at most.")


def _bad_name(sentence: str) -> HallError:
    return invalid("BAD_DISPLAY_NAME", sentence)
