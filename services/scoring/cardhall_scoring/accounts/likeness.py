"""Two spellings of a name to compare by: how it looks, and how somebody would type it."""

import unicodedata
from functools import cache

import regex
from anyascii import anyascii

# Unicode counts the blank Braille pattern as a symbol.
_UNSEEN = regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{White_Space}\u2800]")
# A mark that is drawn on top of itself, or a dot on a letter that has one.
_HIDDEN_MARK = regex.compile(r"(?<=(\p{M}))\1|(?<=[ijl])\u0307")
_ACCENT = regex.compile(r"(?V1)[\p{Mn}&&[\p{Diacritic}\p{Inherited}]]")
_LATIN = regex.compile(r"[\p{Latin}\p{P}]+")
_DIRECTION_MARK = "\u200e"


def skeleton(name: str) -> str:
    """The same for names that look alike (UTS #39, section 4), or differ in case or spaces."""
    text = _UNSEEN.sub("", name)
    # Capitals have their own look-alikes, so letters are replaced both before and after folding.
    text = _with_prototypes(unicodedata.normalize("NFKD", _with_prototypes(text)))
    text = _with_prototypes(text.casefold()).casefold()
    # "I" looks like "l", and is "i" in another case.
    return _HIDDEN_MARK.sub("", _UNSEEN.sub("", text)).replace("i", "l")


def plain(name: str) -> str:
    """Without case, accents or spaces, and with letters such as "ø" and "ł" in ASCII."""
    text = without_accents(unicodedata.normalize("NFKD", name).casefold())
    return _UNSEEN.sub("", _LATIN.sub(lambda found: anyascii(found[0]), text)).lower()


def without_accents(decomposed: str) -> str:
    return _ACCENT.sub("", decomposed)


def can_be_seen(name: str) -> bool:
    return any(not unicodedata.category(each).startswith("M") for each in _UNSEEN.sub("", name))


def _with_prototypes(text: str) -> str:
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", text).translate(_prototypes()))


@cache
def _prototypes() -> dict[int, str]:
    """Unicode's confusables.txt. The library lists each pair both ways round, so the prototype is
    the one with more look-alikes, or else the longer, or else the first."""
    from confusable_homoglyphs.confusables import confusables_data  # noqa: PLC0415  # A megabyte.

    def rank(text: str) -> tuple[int, int, str]:
        bare = text.strip(_DIRECTION_MARK)
        return -len(confusables_data[text]), -len(bare), bare

    prototypes = {}
    for text, alike in confusables_data.items():
        source = text.strip(_DIRECTION_MARK)
        if len(source) == 1 and rank(alike[0]["c"]) < rank(text):
            prototypes[ord(source)] = alike[0]["c"].strip(_DIRECTION_MARK)
    return prototypes
