"""Run a knockout: take entry fees, make each match, follow the feed, and pay the champion.

It can be killed at any moment and started again. Every call that changes something has a request
id, and the results are saved together with the feed's cursor.
"""

import argparse
import asyncio
import json
import os
import time
from contextlib import aclosing
from pathlib import Path

from cardhall.v1.feed_pb2 import FeedEvent
from cardhall.v1.scoring_pb2 import TableResult
from cardhall_client import Client, HallError

GAMES_IN_A_TIE = 3
"""If none has a winner, the player who was listed first goes through."""
WAIT_FOR_A_BUSY_PLAYER_S = 300


class Tournament:
    def __init__(self, client: Client, token: str, plan: argparse.Namespace) -> None:
        self.studio, self.reader, self.plan = client.studio(token), client.player(token), plan
        self.file = Path(f"{plan.name}.json")
        saved = json.loads(self.file.read_text()) if self.file.exists() else {}
        self.cursor: str = saved.get("cursor", "")
        self.entrants: list[str] = saved.get("entrants", [])
        self.winners: dict[str, str] = saved.get("winners", {})
        """By match. Empty for a match with no one winner."""
        self.news = asyncio.Condition()

    def save(self) -> None:
        saved = {"cursor": self.cursor, "entrants": self.entrants, "winners": self.winners}
        draft = self.file.with_suffix(".new")
        draft.write_text(json.dumps(saved))
        draft.replace(self.file)

    async def run(self) -> None:
        if not self.entrants:
            # Before the first match is made, so that no result can come before the cursor.
            async with aclosing(self.studio.feed(from_now=True)) as batches:
                self.cursor = (await anext(batches)).cursor
            named = dict.fromkeys(self.plan.players)
            self.entrants = [player for player in named if await self.enter(player)]
            self.save()
        if not self.entrants:
            raise SystemExit("Nobody could pay the entry fee.")
        async with asyncio.TaskGroup() as tasks:
            following = tasks.create_task(self.follow_the_feed())
            champion = await self.champion_of(self.entrants, "1")
            following.cancel()
        prize, name = self.plan.fee * len(self.entrants), self.plan.name
        await self.studio.grant(champion, prize, request_id=f"{name}/prize", memo=f"Won {name}")
        print(f"{champion} is the champion, and wins {prize} chips.")

    async def enter(self, player: str) -> bool:
        fee, name = self.plan.fee, self.plan.name
        try:
            await self.studio.spend(player, fee, request_id=f"{name}/fee", memo=f"Entry to {name}")
        except HallError as error:
            if error.reason != "INSUFFICIENT_CHIPS":
                raise
            print(f"{player} cannot pay the entry fee.")
            return False
        return True

    async def champion_of(self, players: list[str], tie: str) -> str:
        """Tie 1 is the final, between the winners of 1.1 and 1.2. A player alone has a bye."""
        if len(players) == 1:
            return players[0]
        halves = (self.champion_of(players[n::2], f"{tie}.{n + 1}") for n in (0, 1))
        pair = sorted(await asyncio.gather(*halves), key=players.index)
        for game in range(1, GAMES_IN_A_TIE + 1):
            if winner := await self.winner_of(f"{tie}/{game}", pair):
                break
        print(f"{tie}: {winner or pair[0]} goes through from {' and '.join(pair)}.", flush=True)
        return winner or pair[0]

    async def winner_of(self, match: str, pair: list[str]) -> str:
        if match not in self.winners and (absent := await self.seat(match, pair)):
            self.winners[match] = pair[1 - pair.index(absent)]
            self.save()
        async with self.news:
            await self.news.wait_for(lambda: match in self.winners)
        return self.winners[match]

    async def seat(self, match: str, pair: list[str]) -> str:
        """Make the match, or name the player who cannot play it."""
        deadline = time.monotonic() + WAIT_FOR_A_BUSY_PLAYER_S
        while True:
            try:
                await self.studio.create_match(
                    self.plan.game,
                    pair,
                    request_id=f"{self.plan.name}/{match}",
                    options=dict(self.plan.option),
                    tags={"tournament": self.plan.name, "match": match},
                    public=True,
                )
            except HallError as error:
                if error.reason == "HALL_CLOSED":
                    deadline = time.monotonic() + WAIT_FOR_A_BUSY_PLAYER_S
                elif "player_id" not in error.metadata:
                    raise
                elif error.reason != "ALREADY_PLAYING" or time.monotonic() > deadline:
                    return error.metadata["player_id"]
                await asyncio.sleep(2)
            else:
                return ""

    async def follow_the_feed(self) -> None:
        kinds = [FeedEvent.KIND_TABLE_ENDED, FeedEvent.KIND_TABLE_FROZEN]
        async for batch in self.studio.feed(self.cursor, kinds=kinds):
            for event in batch.events:
                if event.kind == FeedEvent.KIND_TABLE_FROZEN:
                    self.note((await self.reader.result(event.table_id, final=False)).result)
                else:
                    self.note(event.ended.result)
            self.cursor = batch.cursor
            self.save()
            async with self.news:
                self.news.notify_all()

    def note(self, result: TableResult) -> None:
        if result.terms.tags.get("tournament") == self.plan.name:
            first = [each.player_id for each in result.ending.standings if each.place == 1]
            self.winners.setdefault(result.terms.tags["match"], first[0] if len(first) == 1 else "")


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="one that no tournament has had; NAME.json keeps its progress")
    parser.add_argument("players", nargs="+", help="their ids, strongest first")
    parser.add_argument("--fee", type=int, default=100)
    parser.add_argument("--game", default="crazy_eights", help="a game for two, not for cash")
    parser.add_argument("--option", action="append", default=[], nargs=2, metavar=("NAME", "VALUE"))
    plan = parser.parse_args()
    async with Client() as client:
        await Tournament(client, os.environ["STUDIO_TOKEN"], plan).run()


if __name__ == "__main__":
    asyncio.run(main())
