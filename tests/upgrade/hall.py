"""Two replicas of each service on the last release, which can be moved to this one singly."""

import asyncio
import json
import subprocess
import sys
import time
from contextlib import asynccontextmanager
from pathlib import Path

from tests.chaos.hall import PATIENCE_S, ChaosHall
from tests.support.cli import cardhall, clean_env

RELEASE, COMMIT = "0.1.0", "5361900"
GIFT = 100_000

_HERE = Path(__file__).parent
_POOLS = """pools = [
  { name = "long", game = "hearts", stake = 100, options = { target = 25 } },
  { name = "short", game = "oh_hell", seats = 3, stake = 10, options = { rounds = 2, tricks = 2 } },
  { name = "cash", game = "holdem", seats = 2, stake = 5000 },
  { name = "late", game = "crazy_eights", seats = 2, stake = 100 },
]"""


def install_release(folder):
    """Build it from git's history. Returns its PYTHONPATH; the dependencies are today's."""
    source, site = folder / "source", folder / "site"
    source.mkdir()
    archive = subprocess.check_output(["git", "archive", COMMIT], cwd=_HERE.parents[1])
    subprocess.run(["tar", "-x", "-C", source], input=archive, check=True)
    install = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--compile-bytecode"]
    alone = ["--no-deps", "--no-build-isolation", "--no-cache"]
    subprocess.run(
        [*install, *alone, "--python", sys.executable, "--target", site, source], check=True
    )
    return str(site)


class OldHall(ChaosHall):
    def __init__(self, folder, nats_url, database_url, release):
        (folder / "pools.toml").write_text(_POOLS)
        self.old = {"PYTHONPATH": release}
        super().__init__(
            folder,
            nats_url,
            **dict.fromkeys(("tables", "scoring", "lobbies", "gateways"), 2),
            database_url=database_url,
            migrate=False,
            pools_file=folder / "pools.toml",
            guests=True,
            guest_chips=GIFT,
            lobby_retry_ms=500,
            round_pause_ms=0,
            turn_ms=600_000,
            entropy_wait_ms=200,
        )
        # That release's services all held these, and no keys of their own.
        self._shared = {
            "CARDHALL_TOKEN_KEYS": self._token_keys.reveal(),
            "CARDHALL_NATS_URL": nats_url,
            "CARDHALL_SERVICE_KEYS": "",
        }
        self.env = self._shared | {"CARDHALL_DATABASE_URL": database_url}

    def _make_servers(self, group):
        made = super()._make_servers(group)
        # Each replica calls its own number of the others, so that old and new ones meet both ways.
        for replicas in zip(*made, strict=True):
            peers = {
                f"CARDHALL_{service.upper()}_ADDRESS": server.address
                for service, server in zip(self._counts, replicas, strict=True)
            }
            self.env |= peers
            for server in replicas:
                server.configure(**peers, **self._shared, **self.old)
        return made

    async def roll(self, servers, tell=None, **variables):
        """Restart each with these variables, and see the players move before the next."""
        for server in servers:
            await asyncio.to_thread(server.stop)
            server.configure(**variables)
            server.start()
            await self.healthy()
            if tell:
                await tell("step")
            print(time.strftime("%X"), server.name, "has restarted with a new", *variables)

    async def command(self, *arguments, env=None):
        """What a command that must succeed prints."""
        done = await asyncio.to_thread(cardhall, *arguments, env=self.env | (env or {}))
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def errors(self):
        logs = (path.read_text().splitlines() for path in self.folder.glob("*.log"))
        return [x for log in logs for x in log if '"ERROR"' in x.upper() or "Traceback" in x]

    @asynccontextmanager
    async def old_players(self, *, only_long=False):
        """Gives a function that tells old_players.py a word, and returns its answer."""
        token = (await self.command("token", "minted", env=self.old)).strip()
        await self.command("admin", "grant", "minted", GIFT, env=self.old)
        groups = self.tables, self.scoring, self.lobbies, self.gateways
        named = {
            service: [server.address for server in group]
            for service, group in zip(self._counts, groups, strict=True)
        }
        plan = named | {"token": token, "only_long": only_long}
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", _HERE / "old_players.py", json.dumps(plan)),
            env=clean_env(**self.old),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            limit=2**20,
        )

        async def tell(word):
            process.stdin.write(f"{word}\n".encode())
            answer = await asyncio.wait_for(process.stdout.readline(), PATIENCE_S)
            assert answer, "the old players have failed"
            return json.loads(answer)

        try:
            yield tell
        finally:
            if process.returncode is None:
                process.kill()
            await process.wait()
