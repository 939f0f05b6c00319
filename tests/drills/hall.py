"""A whole hall of real processes, and its on-call engineer's terminal."""

import asyncio
import json
import shlex
from contextlib import suppress
from pathlib import Path

from cardhall_client import Client, HallError
from cardhall_log.roster import Roster
from cardhall_runtime.auth.tokens import Role
from tests.chaos.bots import Party
from tests.chaos.hall import PATIENCE_S, ChaosHall
from tests.support.cli import cardhall

GIFT, STAKE, ROUNDS = 1_000, 100, 3

_RUNBOOK = Path(__file__).parents[2] / "docs" / "runbook.md"
_POOLS = f"""
[[pools]]
name = "match"
game = "oh_hell"
seats = 3
stake = {STAKE}
options = {{ rounds = {ROUNDS}, tricks = 2 }}

[[pools]]
name = "cash"
game = "holdem"
seats = 2
stake = {STAKE}
"""


async def eventually(look):
    async with asyncio.timeout(PATIENCE_S):
        while not (seen := await look()):
            await asyncio.sleep(0.1)
    return seen


class DrillHall(ChaosHall):
    """One lobby and one scoring replica beside the table servers. `env` is the engineer's."""

    def __init__(self, folder, nats_url, *, tables=1, gateway=False, **settings):
        (folder / "pools.toml").write_text(_POOLS)
        usual = {
            "pools_file": folder / "pools.toml",
            "guests": True,
            "guest_chips": GIFT,
            "lobby_retry_ms": 500,
            "round_pause_ms": 0,
            "turn_ms": 120_000,
            "entropy_wait_ms": 200,
            "trim_interval_s": 0.5,
            "log_streams": 2,
        }
        counts = {"tables": tables, "scoring": 1, "lobbies": 1, "gateways": int(gateway)}
        super().__init__(folder, nats_url, **counts, **usual | settings)

    async def __aenter__(self):
        await super().__aenter__()
        self.lobby, self.scorer = self.lobbies[0], self.scoring[0]
        tables = [server.address for server in self.tables]
        self.sdk = Client(self.lobby.address, tables, self.scorer.address, patience_s=PATIENCE_S)
        self._exits.push_async_callback(self.sdk.aclose)
        self.operator = self.sdk.player(self.token("auditor", Role.OPERATOR))
        named = {"table": self.tables, "lobby": self.lobbies, "scoring": self.scoring}
        named |= {"gateway": self.gateways} if self.gateways else {}
        self.env = {f"CARDHALL_{x.upper()}_ADDRESS": each[0].address for x, each in named.items()}
        self.env["CARDHALL_TOKEN_KEYS"] = self._token_keys.reveal()
        for name in self._settings.keys() & {"seal_keys", "database_url"}:
            self.env[f"CARDHALL_{name.upper()}"] = self._settings[name]
        return self

    async def admin(self, command, *arguments, exits=0):
        """Run `cardhall admin`, with a command that the runbook must give. Returns its output."""
        assert f"cardhall admin {command}" in _RUNBOOK.read_text(), "it is not in the runbook"
        words = [*shlex.split(command), *arguments]
        env = self.env | {"LOGNAME": "olga"}
        done = await asyncio.to_thread(cardhall, "admin", *words, env=env)
        print("$ cardhall admin", *words, f"\n{done.stdout}{done.stderr}")
        assert exits in (None, done.returncode), done.stdout + done.stderr
        if "--json" in words:
            return json.loads(done.stdout)
        return done.stdout if done.returncode == 0 else done.stdout + done.stderr

    async def reports(self, problem):
        """Run `status` until it names the problem, or with None until it names none."""

        async def look():
            printed = await self.admin("status", exits=None)
            return (problem or "Nothing needs attention.") in printed

        await eventually(look)

    async def operations(self):
        """The operator's own, oldest first."""
        listed = (await self.admin("operations", "--last", "500", "--json"))["operations"]
        listed = [each for each in listed if each["operator_id"] == "olga"]
        return [(each["action"], each["subject"]) for each in reversed(listed)]

    async def stored_owners(self):
        """The owners' addresses at this moment. `shares` may be a poll behind."""
        data, _ = await self.log.roster("tables").read()
        roster = Roster.decode(data)
        return {owner and roster.members[owner].address for owner in roster.owners}

    async def restart(self, server, **variables):
        """As a rollout does it: SIGTERM, start, and wait until it is ready."""
        await asyncio.to_thread(server.stop)
        server.configure(**variables)
        server.start()
        await self.healthy()

    async def guests(self, count):
        """Each with their gift, and their id as `id`."""

        async def guest():
            player = await self.sdk.guest("Guest")

            async def paid():
                (profile,) = await player.profiles()
                return profile.balance and profile

            player.id = (await eventually(paid)).player_id
            return player

        return await asyncio.gather(*(guest() for _ in range(count)))

    async def party(self, histories, players, pool="match", *, waiting=()):
        """The table that the lobby gives these players. `waiting` has the first ones' joins."""
        joins = (player.join(pool=pool) for player in players[len(waiting) :])
        tables = await asyncio.gather(*waiting, *joins)
        (table_id,) = {table.id for table in tables}
        histories[table_id].players = [player.id for player in players]
        return Party(table_id, tables, histories[table_id])

    async def balances(self, players):
        found = await self.operator.profiles(player.id for player in players)
        return {each.player_id: each.balance for each in found}

    async def scored(self, party, rounds):
        """Play into the next round, and wait until scoring has stored those before it."""
        while party.tables[0].view.table.round <= rounds:
            await party.play(1)
            await party.on_turn()
        await party.play(1)
        await self.stored(party, rounds)

    async def stored(self, party, rounds):
        async def is_stored():
            with suppress(HallError):  # Scoring may not know the table yet.
                return len((await self.operator.result(party.id, final=False)).rounds) >= rounds

        await eventually(is_stored)
