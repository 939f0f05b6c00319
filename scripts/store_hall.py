"""Play a little of every game on a new hall, and pack its data for tests/stored to open."""

import asyncio
import json
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from cardhall_client import Client, Player, Table, receipt_to_json
from cardhall_local.hall import LocalHall

PACKED = Path(__file__).parents[1] / "tests" / "stored" / f"hall-{version('cardhall')}.tar.xz"
NAMES = ("Ann", "Bob", "Zoë", "Dee")
NO_PAUSES = {"CARDHALL_BOT_DELAY_MS": "0", "CARDHALL_ROUND_PAUSE_MS": "0"}
# Each game, how many people sit down, and on what terms.
MATCHES: dict[str, tuple[int, dict[str, Any]]] = {
    "oh_hell": (3, {"seats": 3, "stake": 100, "options": {"rounds": 2, "tricks": 2}}),
    "hearts": (1, {"bots": 3, "options": {"rounds": 1}}),
    "crazy_eights": (2, {"seats": 2, "options": {"rounds": 1}}),
    "memory": (1, {"seats": 1, "options": {"grid": "2x2"}}),
    "holdem": (2, {"seats": 2, "stake": 1_000, "options": {"rounds": 3}}),
    "euchre": (1, {"bots": 3, "options": {"rounds": 1}}),
    "gin_rummy": (2, {"options": {"rounds": 1}}),
    "dou_dizhu": (1, {"bots": 2, "options": {"rounds": 1}}),
    "fireworks": (2, {"seats": 2}),
    "last_card": (2, {"seats": 2, "options": {"rounds": 1, "catch_seconds": 0}}),
}
# In the second round, after a pass: the log then holds a checkpoint and sealed moves.
LIVE_TERMS: dict[str, Any] = {"seats": 4, "stake": 100, "options": {"rounds": 2}}
LIVE_ROUND, LIVE_MOVES = 2, 10


async def sit(players: Sequence[Player], game: str, terms: dict[str, Any]) -> list[Table]:
    host = await players[0].create_table(game, turn_timeout_s=600, **terms)
    return [host, *[await each.join(invite_code=host.invite_code) for each in players[1:]]]


async def play_out(table: Table) -> None:
    async for turn in table.turns():
        # At hold'em the bot could lose its stack, and the table would wait for another player.
        cautious = [choice.first() for choice in turn.choices if choice.verb in ("check", "call")]
        await turn.play(cautious[0] if cautious else turn.suggest())


async def play_part(table: Table) -> None:
    answered = 0
    async for view in table.views():
        if (view.table.round, view.table.moves) == (LIVE_ROUND, LIVE_MOVES):
            return
        if view.you.turn > answered:
            answered = view.you.turn
            await view.play(view.suggest())


async def finished_match(players: Sequence[Player], game: str, folder: Path) -> dict[str, object]:
    people, terms = MATCHES[game]
    tables = await sit(players[:people], game, terms)
    await asyncio.gather(*map(play_out, tables))
    (folder / f"{game}.receipt.json").write_text(receipt_to_json(tables[0].receipt))
    result = (await players[0].result(tables[0].id)).result
    return {"id": tables[0].id, "totals": list(result.totals), "rounds": result.round_count}


async def live_match(players: Sequence[Player], folder: Path) -> dict[str, object]:
    tables = await sit(players, "hearts", LIVE_TERMS)
    await asyncio.gather(*map(play_part, tables))
    for seat, table in enumerate(tables):
        (folder / f"live-{seat}.receipt.json").write_text(receipt_to_json(table.receipt))
    return {
        "id": tables[0].id,
        "stake": LIVE_TERMS["stake"],
        "round": LIVE_ROUND,
        "moves": LIVE_MOVES,
        "hands": [[card.code for card in table.view.hand] for table in tables],
    }


async def standing(player: Player) -> dict[str, object]:
    (own,) = await player.profiles()
    return {
        "id": own.player_id,
        "name": own.display_name,
        "balance": own.balance,
        "ratings": {rating.game: rating.mu for rating in own.ratings},
        "solo_bests": [best.game for best in own.solo_bests],
    }


async def cardhall(hall: LocalHall, *arguments: str) -> bytes:
    command = [sys.executable, "-m", "cardhall_cli", *arguments, "--data", str(hall.folder.path)]
    return await asyncio.to_thread(subprocess.check_output, command)


async def account_changes(hall: LocalHall, client: Client, ann: Player) -> dict[str, object]:
    """Ann spends chips and avoids a guest, who is then banned."""
    ann_id = str((await standing(ann))["id"])
    banned_id = str((await standing(await client.guest("Eve")))["id"])
    spend: dict[str, Any] = {"amount": 25, "request_id": "card-back"}
    await client.studio(hall.mint("shop", "service")).spend(ann_id, **spend)
    await ann.avoid(banned_id)
    await cardhall(hall, "admin", "ban", f"id:{banned_id}", "--for", "36500d")
    return {"banned": banned_id, "spend": spend}


async def fill(folder: Path) -> None:
    async with (
        LocalHall(folder / "data", env=NO_PAUSES) as hall,
        Client(hall.lobby, hall.table, hall.scoring) as client,
    ):
        players = [await client.guest(name) for name in NAMES]
        if missing := {game.name for game in await players[0].games()} - MATCHES.keys():
            sys.exit(f"Add a match of {min(missing)} to MATCHES.")
        finished = {game: await finished_match(players, game, folder) for game in MATCHES}
        accounts = await account_changes(hall, client, players[0])
        live = await live_match(players, folder)
        people = [await standing(player) for player in players]
        for game, table in finished.items():
            export = ["export", str(table["id"]), "--as", str(people[0]["id"])]
            await cardhall(hall, *export, "-o", f"{folder}/{game}.jsonl")
        (folder / "keys.json").write_bytes(await cardhall(hall, "keys"))
    contents = {"players": people, "finished": finished, "live": live, "accounts": accounts}
    (folder / "contents.json").write_text(json.dumps(contents, indent=2))


def worth_keeping(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    path = Path(member.name)
    if path.name in ("logs", "nats.conf") or path.suffix == ".lock":
        return None
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(fill(Path(folder)))
        with tarfile.open(PACKED, "w:xz") as packed:
            packed.add(folder, ".", filter=worth_keeping)
    print(f"Wrote {PACKED.name}, of {PACKED.stat().st_size:,} bytes.")


if __name__ == "__main__":
    main()
