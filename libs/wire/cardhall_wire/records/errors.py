"""Why a table's records cannot be read."""


class BadRecord(Exception):
    """A record is damaged, missing, out of place, or tells of something that the rules forbid."""

    def __init__(self, number: int, cause: str) -> None:
        super().__init__(f"record {number}: {cause}")
        self.number = number
        self.cause = cause


class CannotRead(Exception):
    """The records need a format, rules version or key that only another process may have."""
