"""The cards of a game that has a deck of its own."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from cardhall_domain.cards import Card, CardError
from cardhall_domain.cards.card import MAX_CODE_CHARACTERS
from cardhall_domain.refusal import quoted

MAX_FACES = 512
MAX_NAME_CHARACTERS = 60
MAX_TEXT_CHARACTERS = 8
MAX_PICTURE_CHARACTERS = 256_000
"""Of all a game's faces together, since `ListGames` carries them."""

_COLOUR = re.compile(r"#[0-9a-fA-F]{6}")
# Inline, so that drawing a card tells no other server who holds it.
_PICTURE = re.compile(r"data:image/(png|jpeg|webp|svg\+xml);base64,[A-Za-z0-9+/]+=*")


class Face(NamedTuple):
    """What clients draw for one of a game's own cards."""

    code: str
    """Small letters and digits, with at least one hyphen: "red-3"."""
    name: str
    """As it is read out: "Red 3"."""
    text: str
    """What is printed on it: "3", "+2"."""
    colour: str
    """As "#c62828"."""
    picture: str = ""
    """A `data:` URL of a PNG, JPEG, WebP or SVG image, in base64."""

    @property
    def card(self) -> Card:
        return Card.parse(self.code)


def fault_among(faces: Sequence[Face]) -> str | None:
    if len(faces) > MAX_FACES:
        return f"there are over {MAX_FACES} faces"
    if sum(len(face.picture) for face in faces) > MAX_PICTURE_CHARACTERS:
        return f"the faces' pictures have over {MAX_PICTURE_CHARACTERS:,} characters"
    copies = Counter(face.code for face in faces)
    for face in faces:
        if need := "a code of its own" if copies[face.code] > 1 else _need_of(face):
            return f"the face {quoted(face.code)} needs {need}"
    return None


def _need_of(face: Face) -> str | None:
    if not _is_own_code(face.code):
        return f"a code like red-3, with a hyphen and at most {MAX_CODE_CHARACTERS} characters"
    if not 0 < len(face.name) <= MAX_NAME_CHARACTERS:
        return f"a name of 1 to {MAX_NAME_CHARACTERS} characters"
    if not 0 < len(face.text) <= MAX_TEXT_CHARACTERS:
        return f"a text of 1 to {MAX_TEXT_CHARACTERS} characters"
    if not _COLOUR.fullmatch(face.colour):
        return "a colour like #c62828"
    if face.picture and not _PICTURE.fullmatch(face.picture):
        return "a picture like data:image/png;base64,..."
    return None


def _is_own_code(code: str) -> bool:
    try:
        card = Card.parse(code)
    except CardError:
        return False
    return card.code == code and not card.is_standard
