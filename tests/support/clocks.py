"""Stepping the wall clock of one running process, with libfaketime. Monotonic clocks stay true."""

from pathlib import Path

from cardhall_local.hall import LocalHall
from tests.support.tools import give_up

HOUR_S = 3_600


class WallClock:
    """The clock of each process that is started with `env`. It keeps its step over a restart."""

    def __init__(self, file):
        library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
        if library is None:
            give_up("libfaketime is not installed: `apt-get install libfaketime`.")
        self._file = file
        self.env = {
            "LD_PRELOAD": str(library),
            "FAKETIME_TIMESTAMP_FILE": str(file),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",
            "NO_FAKE_STAT": "1",  # Python would take its cached bytecode for stale.
        }
        self.set_off_by(0)

    def set_off_by(self, seconds):
        """From now on it is this far ahead of the true time. 0 puts it right."""
        temporary = self._file.with_suffix(".tmp")
        temporary.write_text(f"{seconds:+}\n")
        temporary.replace(self._file)


class SteppableHall(LocalHall):
    """A local hall in which each service's process has a wall clock of its own.

    async with SteppableHall(folder, table_servers=2) as hall:
        hall.clock("table", 1).set_off_by(-HOUR_S)

    A clock may be set before the hall starts, too.
    """

    def __init__(self, data, **options):
        super().__init__(data, **options)
        self._clocks = {}

    def clock(self, service, number=0):
        if (service, number) not in self._clocks:
            self.folder.path.mkdir(parents=True, exist_ok=True)
            file = self.folder.path / f"{service}-{number}.clock"
            self._clocks[service, number] = WallClock(file)
        return self._clocks[service, number]

    def _service_env(self, service, address):
        clock = self.clock(service.name, self._addresses(service.name).index(address))
        return super()._service_env(service, address) | clock.env
