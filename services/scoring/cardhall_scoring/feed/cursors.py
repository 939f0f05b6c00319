"""A consumer's place in the feed, which stays meaningful across restores. No I/O.

After a restore, page numbers are used again for other events. So each page has a random tag, and
each declared restore begins a new era. The database lists the last page of each earlier era, and a
cursor lists the latest few eras that it has been through. The newest era that both know gives the
last page that they share.
"""

import base64
import struct
from typing import NamedTuple

from cardhall_rpc.errors import HallError
from cardhall_runtime.refusals import invalid, not_now

_ERAS_IN_A_CURSOR = 6
_PLACE = struct.Struct(">qqq")


class Place(NamedTuple):
    """Just after a page. Page 0 is the start of the feed."""

    era: int
    page: int
    tag: int


class Head(NamedTuple):
    newest: Place
    ends: list[Place]
    """Where each earlier era ended, the latest first."""

    def cursor_at(self, page: int, tag: int) -> str:
        here = Place(self.newest.era, page, tag)
        earlier = (end if end.page < page else here._replace(era=end.era) for end in self.ends)
        places = [here, *earlier][:_ERAS_IN_A_CURSOR]
        return base64.urlsafe_b64encode(b"".join(_PLACE.pack(*x) for x in places)).decode()

    def shared_with(self, cursor: list[Place]) -> Place:
        """The last place that this database and the cursor should have in common."""
        ends = {end.era: end for end in self.ends}
        for place in cursor:
            if place.era == self.newest.era:
                return place
            if end := ends.get(place.era):
                return end if end.page < place.page else place
        raise unknown_cursor()


def read_cursor(text: str) -> list[Place]:
    try:
        data = base64.b64decode(text, altchars="-_", validate=True)
        places = [Place(*each) for each in _PLACE.iter_unpack(data)]
    except (ValueError, struct.error):
        places = []
    if not 0 < len(places) <= _ERAS_IN_A_CURSOR or any(each.page < 0 for each in places):
        raise invalid("BAD_CURSOR", "That cursor is not one that WatchFeed gave.")
    return places


def unknown_cursor() -> HallError:
    sentence = (
        "That cursor is another hall's, or this hall's database has gone back. "
        "Start again with no cursor, and skip the ids that you have had."
    )
    return not_now("CURSOR_UNKNOWN", sentence)
