"""A real PostgreSQL server for tests."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path

import asyncpg

from cardhall_local.ports import HOST, free_port
from cardhall_local.processes import ProcessGroup
from tests.support.tools import give_up

START_LIMIT_SECONDS = 60


def _programs():
    """The folder of PostgreSQL's programs. Without it the test is skipped, or in CI fails."""
    if on_path := shutil.which("initdb"):
        return Path(on_path).resolve().parent
    if debian := list(Path("/usr/lib/postgresql").glob("*/bin/initdb")):
        return max(debian, key=lambda initdb: float(initdb.parts[-3])).parent
    return give_up("PostgreSQL is not installed: `apt-get install postgresql`.")


async def run_sql(url, *statements, **options):
    """The first value that each statement gives."""
    connection = await asyncpg.connect(url, **options)
    try:
        return [await connection.fetchval(statement) for statement in statements]
    finally:
        await connection.close()


class PostgresServer:
    """A server that keeps its port and data from one start to the next.

    Use it in a `with` block. No method is a coroutine; each returns once it has taken effect.
    `copy_of` is the `data` of a server that has stopped.
    """

    def __init__(self, *, copy_of=None, host=HOST):
        self._host = host
        self._copy_of = copy_of
        self.port = free_port()
        self._programs = _programs()
        self._client = ["-h", host, "-p", str(self.port), "-U", "postgres"]
        self._numbers = count(1)
        self._process = None
        self._frozen = []

    def __enter__(self):
        with ExitStack() as cleanup:
            # Not under pytest's folders, which the server's user may not enter.
            self._folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="pg-")))
            self.data = self._folder / "data"
            if self._copy_of:
                shutil.copytree(self._copy_of, self.data)
            self._as_owner = []
            if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
                nobody = pwd.getpwnam("nobody")
                for path in (self._folder, *self._folder.rglob("*")):
                    os.chown(path, nobody.pw_uid, nobody.pw_gid)
                # Popen's `user` needs a full fork, which is not safe beside a live gRPC server.
                ids = [f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}"]
                self._as_owner = ["setpriv", *ids, "--clear-groups"]
            self._group = ProcessGroup()
            cleanup.callback(self._group.close)
            cleanup.callback(self.stop)
            if not self._copy_of:
                options = "-D data -U postgres -A trust -E UTF8 --no-locale --no-sync"
                self._run("initdb", *options.split())
            if self._host != HOST:
                with (self.data / "pg_hba.conf").open("a") as rules:
                    rules.write(f"host all all {self._host}/24 trust\n")
            self.start()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *error):
        self._cleanup.close()

    def new_database(self):
        """Make an empty database, and give its URL."""
        name = f"test_{next(self._numbers)}"
        self._run("createdb", *self._client, name)
        return self.url_of(name)

    def new_owned_database(self, name, password, rights="CREATEROLE"):
        """The URL of its owner, as a hosted service gives. From now on passwords are checked."""
        (self.data / "pg_hba.conf").write_text(
            "host all postgres all trust\nhost all all all scram-sha-256\n"
        )
        for statement in (
            "SELECT pg_reload_conf()",
            f"CREATE USER {name} {rights} PASSWORD '{password}'",
            f"CREATE DATABASE {name} OWNER {name}",
        ):
            self._run("psql", *self._client, "-Xc", statement)
        return f"postgresql://{name}:{password}@{HOST}:{self.port}/{name}"

    def url_of(self, name):
        return f"postgresql://postgres@{self._host}:{self.port}/{name}"

    def back_up(self, url):
        """Dump a database, and give the file's name."""
        name = f"backup_{next(self._numbers)}.dump"
        self._run("pg_dump", "--format=custom", f"--file={name}", url)
        return name

    def restore(self, url, backup):
        self._run(
            "pg_restore",
            "--clean",
            "--if-exists",
            "--single-transaction",
            f"--dbname={url}",
            backup,
        )

    def start(self):
        assert self._process is None, "PostgreSQL is already running"
        log = self._folder / "postgres.log"
        options = f"-D data -h {self._host} -p {self.port} -c unix_socket_directories= -c fsync=off"
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                [*self._as_owner, self._programs / "postgres", *options.split()],
                stdout=output,
                stderr=output,
                process_group=self._group.id,
                cwd=self._folder,
            )
        deadline = time.monotonic() + START_LIMIT_SECONDS
        while subprocess.call([self._programs / "pg_isready", "-q", *self._client]):
            assert self._process.poll() is None, f"PostgreSQL stopped: {log.read_text()}"
            assert time.monotonic() < deadline, f"PostgreSQL did not start: {log.read_text()}"
            time.sleep(0.05)

    def stop(self):
        """Cut every connection, and shut down cleanly."""
        if self._process is not None:
            self.thaw()
            self._process.send_signal(signal.SIGINT)
            self._process.wait(START_LIMIT_SECONDS)
            self._process = None

    def restart(self):
        self.stop()
        self.start()

    def freeze(self):
        """Stop answering, with every connection left open."""
        query = "SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()"
        backends = self._run("psql", *self._client, "-XAtc", query).split()
        self._frozen = [self._process.pid, *map(int, backends)]
        self._signal_frozen(signal.SIGSTOP)

    def thaw(self):
        self._signal_frozen(signal.SIGCONT)
        self._frozen = []

    def _signal_frozen(self, number):
        for pid in self._frozen:
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    def _run(self, program, *arguments):
        command = [*self._as_owner, self._programs / program, *arguments]
        done = subprocess.run(
            command, capture_output=True, text=True, check=False, cwd=self._folder
        )
        assert done.returncode == 0, f"{program} failed: {done.stderr}"
        return done.stdout
