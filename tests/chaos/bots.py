"""Players who use the SDK, and write down what they send."""

import asyncio
import itertools
import random
import time
from contextlib import asynccontextmanager
from functools import partial

from cardhall_cli.commands.demo import leave_if_left_alone
from cardhall_domain.games import installed_games
from tests.chaos.history import Sent
from tests.chaos.socket_bots import play_by_socket

TURN_S = 15
"""Half the usual, and still longer than a move's thought plus the 8 s to give up a frozen relay."""
THINK_S = (0.5, 2.5)
STAKE = 100
_EVERY_NTH_AT_THE_GATEWAY = 5


def short_match(game):
    """The seats and options for a few rounds of any game, with rivals if it allows them."""
    seats = max(game.usual_seats, min(2, game.seats[-1]))
    short = {"rounds": "2", "catch_seconds": "0"}
    return seats, {each.name: short[each.name] for each in game.options if each.name in short}


class Party:
    """All the players of one table. `tables` are their SDK tables, by seat."""

    def __init__(self, table_id, tables, history):
        self.id = table_id
        self.tables = tables
        self.history = history

    @classmethod
    async def sit(cls, hall, clients, histories, game, seats, **terms):
        """Open a table, and connect each player through the next of the clients in turn."""
        table_id, players = await hall.open(game, seats, **terms)
        histories[table_id].players = players
        histories[table_id].stake = terms.get("stake", 0)
        tables = await asyncio.gather(
            *(
                client.player(hall.token(player)).resume(table_id)
                for player, client in zip(players, itertools.cycle(clients))
            )
        )
        return cls(table_id, tables, histories[table_id])

    async def send(self, view):
        """Answer the view's turn, however long that takes."""
        move = view.suggest()
        acknowledged = await view.play(move)
        self.history.moves.append(Sent(view.seat, view.you.turn, move, acknowledged))

    async def on_turn(self):
        """The SDK table of a player who is to act, once all have the news. None at the end."""
        while True:
            newest = max(table.view.table.version for table in self.tables)
            for table in self.tables:
                await table.until(lambda view, newest=newest: view.table.version >= newest)
            if any(table.view.table.version > newest for table in self.tables):
                continue
            if self.tables[0].view.has_ended:
                return None
            if due := [table for table in self.tables if table.view.you.turn]:
                return due[0]
            await self.tables[0].until(lambda view, newest=newest: view.table.version > newest)

    async def play(self, moves):
        for _ in range(moves):
            await self.send((await self.on_turn()).view)

    async def play_out(self):
        await asyncio.gather(self._play_every_turn(), *map(leave_if_left_alone, self.tables))

    async def _play_every_turn(self):
        while table := await self.on_turn():
            await self.send(table.view)
            await asyncio.sleep(0)  # A closed table never waits, so this could not be cancelled.


class Crowd:
    """Keeps a number of tables in play, opening another whenever one ends."""

    def __init__(self, hall, histories, size, seed, stake=0):
        self._hall = hall
        self._histories = histories
        self._stake = stake
        self._chance = random.Random(seed)
        # Each client's one link carries tables of every server, so most go through a relay.
        self._clients = [hall.client(first) for first in range(len(hall.tables))]
        self._games = itertools.cycle(list(installed_games()))
        self._is_closing = False
        self._table_ids = [""] * size
        self._moved_at = [0.0] * size
        self._longest_wait_s = 0.0

    @property
    def at_the_gateway(self):
        """The ids of the tables whose players use WebSockets."""
        return self._table_ids[::_EVERY_NTH_AT_THE_GATEWAY] if self._hall.gateways else []

    @asynccontextmanager
    async def playing(self, *, finish_within_s):
        """Play for the length of the block, and then play every open table out at full speed."""
        async with asyncio.TaskGroup() as group:
            places = [group.create_task(self._keep(n)) for n in range(len(self._table_ids))]
            yield
            self._is_closing = True
            await asyncio.wait(places, timeout=finish_within_s)
            for place in places:
                place.cancel()

    async def stalled(self, limit_s):
        """Wait for every table to take a move from now on, and name those that take none."""
        since = time.monotonic()
        while min(self._moved_at) <= since and time.monotonic() < since + limit_s:
            await asyncio.sleep(0.05)
        places = zip(self._table_ids, self._moved_at, strict=True)
        return [table_id for table_id, moved_at in places if moved_at <= since]

    def take_longest_wait_s(self):
        """The longest that any move waited for its answer, since this was last asked."""
        longest, self._longest_wait_s = self._longest_wait_s, 0.0
        return longest

    async def _keep(self, place):
        by_socket = self._hall.gateways and place % _EVERY_NTH_AT_THE_GATEWAY == 0
        while not self._is_closing:
            await (self._match_by_socket if by_socket else self._match_by_sdk)(place)

    async def _match_by_socket(self, place):
        terms = {"options": {"rounds": "2"}, "turn_s": TURN_S, "stake": self._stake}
        table_id, players = await self._hall.open("oh_hell", 3, **terms)
        self._table_ids[place], history = table_id, self._histories[table_id]
        history.players, history.stake = players, self._stake
        pace = partial(self._taking_a_turn, place)
        await asyncio.gather(
            *(play_by_socket(self._hall, table_id, player, history, pace) for player in players)
        )

    async def _match_by_sdk(self, place):
        game = next(self._games)
        seats, options = short_match(game)
        clients = self._chance.sample(self._clients, len(self._clients))
        party = await Party.sit(
            self._hall,
            clients,
            self._histories,
            game.name,
            seats,
            options=options,
            turn_s=TURN_S,
            stake=self._stake,
        )
        self._table_ids[place] = party.id
        await asyncio.gather(
            *(self._play(place, party, table) for table in party.tables),
            *map(leave_if_left_alone, party.tables),
        )

    async def _play(self, place, party, table):
        async for view in table.turns():
            async with self._taking_a_turn(place):
                await party.send(view)
        await table.until(lambda view: view.has_ended)

    @asynccontextmanager
    async def _taking_a_turn(self, place):
        """Think, and then time the move that the block sends."""
        if not self._is_closing:
            await asyncio.sleep(self._chance.uniform(*THINK_S))
        sent_at = time.monotonic()
        yield
        self._moved_at[place] = time.monotonic()
        self._longest_wait_s = max(self._longest_wait_s, self._moved_at[place] - sent_at)
