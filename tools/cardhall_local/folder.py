"""A local hall's data folder."""

import json
import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from filelock import FileLock, Timeout

from cardhall_runtime.auth.keys import KeyList
from cardhall_tooling.errors import CommandError

FORMAT = 1
"""Of the folder's own files and where things lie in it. The log and SQL each have their own."""

# Long enough to outlast another command that is only looking at the lock.
_CLAIM_WAIT_SECONDS = 1


class FolderInUse(CommandError):
    """Another process runs a hall on this folder."""


class Secrets(NamedTuple):
    nats_token: str
    token_keys: str
    seal_keys: str


class DataFolder:
    def __init__(self, path: Path | str) -> None:
        self.path = Path(path).expanduser().absolute()
        self.logs = self.path / "logs"
        self.nats = self.path / "nats"
        self.sql = self.path / "sql"
        self._secrets = self.path / "secrets.json"
        self._notice = self.path / "running.json"
        self._lock = self.path / "hall.lock"
        self._format = self.path / "format.json"
        self._refuse_a_newer_format()

    @property
    def holds_a_hall(self) -> bool:
        with self._plain_errors():
            return self._secrets.exists()

    def database_url(self, service: str) -> str:
        return f"sqlite:///{quote(str(self.sql))}/{service}.db"

    def secrets(self) -> Secrets:
        """The hall's keys, which are drawn the first time that they are asked for."""
        with self._plain_errors():
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(self.path / "secrets.lock", mode=0o600):
                if not self._secrets.exists():
                    _write_private(self._format, {"format": FORMAT})
                    drawn = Secrets(secrets.token_hex(32), _new_key(), _new_key())
                    _write_private(self._secrets, drawn._asdict())
            stored = self._secrets.read_bytes()
        try:
            found = Secrets(**json.loads(stored))
        except (ValueError, TypeError):
            found = None
        if found is None or not all(isinstance(value, str) and value for value in found):
            raise CommandError(f"{self._secrets} is damaged. Restore it from a backup.")
        return found

    def change_secrets(self, changed: Secrets) -> None:
        """A running hall keeps the old ones until it is started again."""
        with self._plain_errors(), FileLock(self.path / "secrets.lock", mode=0o600):
            _write_private(self._secrets, changed._asdict())

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Hold the folder for one hall. The system lets go of it if this process dies."""
        lock = FileLock(self._lock, mode=0o600, thread_local=False)
        with self._plain_errors():
            for folder in (self.path, self.logs, self.nats, self.sql):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            try:
                lock.acquire(timeout=_CLAIM_WAIT_SECONDS)
            except Timeout:
                raise FolderInUse(
                    f"The data folder {self.path} is in use by another hall. "
                    "Stop that one, or choose another folder with --data."
                ) from None
        try:
            self._notice.unlink(missing_ok=True)
            yield
        finally:
            lock.release()

    @contextmanager
    def announcing(self, env: Mapping[str, str]) -> Iterator[None]:
        """Tell other commands how to reach the hall that has claimed this folder."""
        with self._plain_errors():
            _write_private(self._notice, env)
        try:
            yield
        finally:
            self._notice.unlink(missing_ok=True)

    def announced(self) -> dict[str, str] | None:
        """The variables that reach the hall running here, if one is."""
        with self._plain_errors():
            try:
                env: dict[str, str] = json.loads(self._notice.read_bytes())
                with FileLock(self._lock, mode=0o600, timeout=0):
                    # Nobody holds the folder, so the notice is a killed hall's.
                    self._notice.unlink(missing_ok=True)
            except Timeout:
                return env
            except FileNotFoundError:
                pass
        return None

    def _refuse_a_newer_format(self) -> None:
        with self._plain_errors():
            if not self._format.exists():
                return
            stored = self._format.read_bytes()
        try:
            found = int(json.loads(stored)["format"])
        except (ValueError, TypeError, KeyError, OverflowError):
            raise CommandError(f"{self._format} is damaged. Restore it from a backup.") from None
        if found > FORMAT:
            raise CommandError(
                f"The data folder {self.path} has format {found}, and this release of cardhall "
                f"reads {FORMAT}. Run a newer release, or choose another folder with --data."
            )

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            reason = error.strerror or error
            raise CommandError(f"The data folder {self.path} cannot be used: {reason}.") from error


def _new_key() -> str:
    return KeyList.generate().reveal()


def _write_private(path: Path, content: Mapping[str, object]) -> None:
    temporary = path.with_suffix(".tmp")
    temporary.touch(mode=0o600)
    with temporary.open("w") as file:
        json.dump(dict(content), file, indent=2)
        file.flush()
        os.fsync(file.fileno())
    temporary.replace(path)
    # Otherwise a power cut could keep the log, and lose the keys that open it.
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
