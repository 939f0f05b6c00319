"""Telling whether a NATS node that answers pings still reaches the rest of its cluster."""

_FAIR_WAIT_TICKS = 10


class Progress:
    """How long JetStream has been failing one session, in ticks of that session's timer.

    Only a stored write proves a quorum. A node that is cut off goes on answering some reads, and
    refusing writes, from what it knows.
    """

    def __init__(self) -> None:
        self.ticks = 0
        self._write_failed_at: int | None = None
        self._failed_read: tuple[str, int] | None = None

    @property
    def ticks_failing(self) -> int:
        since = self._write_failed_at, self._failed_read and self._failed_read[1]
        return max((self.ticks - tick for tick in since if tick is not None), default=0)

    def failed(self, subject: str, asked_at: int) -> None:
        if subject.startswith("$JS.API.CONSUMER."):
            return  # It may have been put on any node, so it says nothing of this one.
        if _is_read(subject):
            self._failed_read = self._failed_read or (subject, asked_at)
        elif self._write_failed_at is None:
            self._write_failed_at = asked_at

    def abandoned(self, subject: str, asked_at: int) -> None:
        """Its caller has stopped waiting, perhaps for reasons of its own."""
        if self.ticks - asked_at >= _FAIR_WAIT_TICKS:
            self.failed(subject, asked_at)

    def answered(self, subject: str, *, is_refusal: bool) -> None:
        if not _is_read(subject) and not is_refusal:
            self._write_failed_at = self._failed_read = None
        elif self._failed_read and self._failed_read[0] == subject:
            self._failed_read = None


def _is_read(subject: str) -> bool:
    return subject.startswith("$JS.API.")
