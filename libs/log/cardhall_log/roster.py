"""Who is in a group and who owns each share, as pure values.

A group has one key, so a member makes one write a second however many shares it holds.
"""

import json
from collections import Counter
from collections.abc import Collection, Mapping
from types import MappingProxyType
from typing import NamedTuple


class Member(NamedTuple):
    address: str
    beat: int
    declines: frozenset[int] = frozenset()
    """Shares that it cannot serve in full, and holds only if no other member can."""
    is_busy: bool = False
    """It is still taking up shares that it has gained."""
    is_leaving: bool = False


class BadRoster(ValueError):
    """The stored roster is damaged, or is for another number of shares."""


class Roster(NamedTuple):
    members: Mapping[str, Member]
    owners: tuple[str | None, ...]
    notes: Mapping[int, str] = MappingProxyType({})
    """What each share's owner leaves for the next.

    A release that keeps no index of live tables drops these whenever it writes the roster, which
    is how the next owner learns that the index may lack some.
    """

    @staticmethod
    def decode(data: bytes) -> "Roster":
        if not data:
            return Roster({}, ())
        try:
            stored = json.loads(data)
            members = {
                name: Member(
                    str(member["address"]),
                    int(member["beat"]),
                    frozenset(member.get("declines", ())),
                    bool(member.get("is_busy")),
                    bool(member.get("is_leaving")),
                )
                for name, member in stored["members"].items()
            }
            owners = tuple(owner if owner in members else None for owner in stored["owners"])
            notes = {int(share): str(note) for share, note in stored.get("notes", {}).items()}
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise BadRoster(f"the stored roster is damaged: {error!r}") from error
        return Roster(members, owners, notes)

    def encode(self) -> bytes:
        members = {
            name: member._asdict() | {"declines": sorted(member.declines)}
            for name, member in self.members.items()
        }
        stored = {"members": members, "owners": self.owners, "notes": dict(self.notes)}
        return json.dumps(stored, separators=(",", ":")).encode()

    def sized(self, shares: int) -> "Roster":
        if self.owners and len(self.owners) != shares:
            raise BadRoster(f"the stored roster has {len(self.owners)} shares, not {shares}")
        return self._replace(owners=self.owners or (None,) * shares)

    def shares_of(self, name: str) -> set[int]:
        return {share for share, owner in enumerate(self.owners) if owner == name}

    def members_at(self, address: str) -> set[str]:
        return {name for name, member in self.members.items() if member.address == address}

    def staying(self) -> dict[str, Member]:
        return {name: member for name, member in self.members.items() if not member.is_leaving}

    def is_at_rest_but_for(self, name: str) -> bool:
        """Whether every share has an owner, and every other member has taken its own up."""
        others = (member for other, member in self.members.items() if other != name)
        return None not in self.owners and not any(member.is_busy for member in others)

    def giving(self, shares: Collection[int], name: str) -> "Roster":
        owners = (name if share in shares else owner for share, owner in enumerate(self.owners))
        return self._replace(owners=tuple(owners))

    def with_notes(self, notes: Mapping[int, str]) -> "Roster":
        return self._replace(notes={**self.notes, **notes})

    def with_member(self, name: str, member: Member) -> "Roster":
        return self._replace(members={**self.members, name: member})

    def without(self, names: Collection[str]) -> "Roster":
        return Roster(
            {name: member for name, member in self.members.items() if name not in names},
            tuple(None if owner in names else owner for owner in self.owners),
            self.notes,
        )

    def balanced_for(self, name: str) -> "Roster":
        """Bring one member to its quota, as far as free shares allow. Nobody else's are touched."""
        if self.members[name].is_leaving:
            return self._replace(owners=tuple(None if o == name else o for o in self.owners))
        declined = [member.declines for member in self.staying().values()]
        # Shares that only some members can serve go to one of those, outside the quotas.
        choosy = frozenset.union(*declined) - frozenset.intersection(*declined)
        plain = {share: owner for share, owner in enumerate(self.owners) if share not in choosy}
        quota = self._quota(name, plain.values())
        own = [share for share, owner in plain.items() if owner == name]
        free = [share for share, owner in plain.items() if owner is None]
        owners = list(self.owners)
        for place, share in enumerate(own + free):
            owners[share] = name if place < quota else None
        for share in choosy:
            if owners[share] in (None, name):
                owners[share] = None if share in self.members[name].declines else name
        return self._replace(owners=tuple(owners))

    def _quota(self, name: str, owners: Collection[str | None]) -> int:
        # The odd shares go to those who have most, so that as few as possible move.
        counts = Counter(owners)
        ranking = sorted(self.staying(), key=lambda member: (-counts[member], member))
        each, odd = divmod(len(owners), len(ranking))
        return each + (ranking.index(name) < odd)


class Silence(NamedTuple):
    """For how long an observer has watched a member's beat stand still."""

    beat: int
    seconds: float


def silences_after(
    before: Mapping[str, Silence], roster: Roster, watched_s: float
) -> dict[str, Silence]:
    return {
        name: Silence(member.beat, known.seconds + watched_s)
        if (known := before.get(name)) and known.beat == member.beat
        else Silence(member.beat, 0)
        for name, member in roster.members.items()
    }
