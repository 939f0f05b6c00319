"""Reading the blinds from what a hold'em table told its players."""


def posted(table):
    """The round's small blind (None if it is dead), big blind, and those who posted to enter."""
    told = table.happenings[table.round.first_happening :]
    small, (big,), entering = (
        tuple(each.seat for each in told if each.verb == f"posted {name} blind of")
        for name in ("a small", "a big", "an entry")
    )
    return small[0] if small else None, big, entering
