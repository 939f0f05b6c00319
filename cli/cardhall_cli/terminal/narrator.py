"""Telling what has happened at a table since the last view."""

import asyncio
from collections import deque
from contextlib import suppress
from functools import partial

from cardhall.v1.game_pb2 import Happening
from cardhall.v1.view_pb2 import PHASE_SCORING, PHASE_WAITING, Standing
from cardhall_cli.terminal import drawing
from cardhall_cli.terminal.console import Console
from cardhall_client import HallError, Player, Table, Verdict, View
from cardhall_domain.rules import Choice
from cardhall_wire.values import move_from_proto
from cardhall_wire.views.sights import happenings_after, seen_happening

_NAMES_WAIT_S = 2
_LONGEST_NAME = 20


class Narrator:
    def __init__(self, console: Console, player: Player, table: Table) -> None:
        self._console, self._player, self._table = console, player, table
        self._display_names: dict[str, str] = {}
        self.names: list[str] = []
        first = table.view
        self._round = 0
        self._scored = first.table.last_result.round
        self._told = max(0, first.table.first_happening - 1)
        self._untold: deque[Happening] = deque()
        self._played_for_you = first.you.played_for_you.turn
        self._offered: tuple[Choice, ...] = ()
        self._checks = 0
        self._waiting = ""
        self._paused = self._standby = ""
        self._player_id = "" if first.seat is None else first.table.seats[first.seat].player_id

    def tell_of_pauses(self) -> None:
        was, self._paused = self._paused, self._table.paused
        if was != self._paused:
            self._console.say(self._paused or "Play goes on.", colour="yellow")

    def hear(self, view: View) -> None:
        """Note what has happened, to tell it later."""
        heard = self._untold[-1].number if self._untold else self._told
        self._untold += happenings_after(heard, view.table, view.you)

    async def tell(self, view: View) -> None:
        table, say = view.table, self._console.say
        self.hear(view)
        await self._learn_names(view)
        self._tell_of_waiting(view)
        if table.round > self._round:
            self._tell_happenings(before=table.first_happening)
            if self._round:
                self._tell_result(view)
            if table.HasField("deal"):
                self._round = table.round
                say()
                say(f"Round {table.round}", bold=True)
                self._tell_if_waiting_to_enter(view)
        self._tell_happenings(before=2**32)
        if (made := view.you.played_for_you).turn > self._played_for_you:
            self._played_for_you = made.turn
            move = drawing.move(move_from_proto(made.move), self._offered, self.names)
            say(f"The server played for you: {move}.", colour="yellow")
        self._offered = view.choices or self._offered
        self._tell_result(view)
        self._tell_of_standby(view)

    def tell_ending(self, view: View) -> None:
        self._console.say()
        self._console.say(view.table.ending.message, bold=True)
        for line in drawing.standings(view, partial(self._name_in_standings, view)):
            self._console.say(line)

    def _tell_of_waiting(self, view: View) -> None:
        seats = view.table.seats
        free = sum(not (seat.player_id or seat.bot) for seat in seats)
        resting = sum(seat.HasField("return_by") for seat in seats) if view.table.round else 0
        news = f"Waiting for players: {free} of {len(seats)} seats are free."
        news += f" Sitting out: {resting}." if resting else ""
        if view.table.phase != PHASE_WAITING:
            self._waiting = ""
        elif news != self._waiting:
            self._waiting = news
            self._console.say(news)

    def _tell_if_waiting_to_enter(self, view: View) -> None:
        is_left_out = view.seat is not None and view.seat not in view.table.deal.playing
        if is_left_out and not view.table.seats[view.you.seat].HasField("return_by"):
            self._console.say("You are not in this round, and will be dealt in within three more.")

    def _tell_of_standby(self, view: View) -> None:
        standby = drawing.standby(view)
        if standby and standby != self._standby:
            kept = f"Your seat is kept for {view.seconds_to_return():.0f} s."
            self._console.say(f"{standby} {kept}", colour="yellow")
        if view.table.phase != PHASE_SCORING:
            self._standby = standby

    def _tell_happenings(self, before: int) -> None:
        while self._untold and self._untold[0].number < before:
            told = self._untold.popleft()
            if told.number > self._told + 1:
                self._console.say("  ...")
            self._told = told.number
            line = drawing.happening(seen_happening(told), told.hidden_cards, self.names)
            self._console.say(f"  {line}")

    def _tell_result(self, view: View) -> None:
        if view.table.last_result.round > self._scored:
            self._scored = view.table.last_result.round
            for line in drawing.round_result(view, self.names):
                self._console.say(line)
        for check in self._table.checks[self._checks :]:
            is_bad = check.verdict is Verdict.MISMATCH
            self._console.say(str(check), bold=is_bad, colour="red" if is_bad else "cyan")
        self._checks = len(self._table.checks)

    async def _learn_names(self, view: View) -> None:
        seats, known = view.table.seats, self._display_names
        named = {seat.player_id for seat in seats}
        named.update(each.player_id for each in view.table.ending.standings)
        if new := named - {""} - known.keys():
            known.update({player_id: player_id for player_id in new})
            with suppress(HallError, TimeoutError):  # Play does not depend on scoring.
                async with asyncio.timeout(_NAMES_WAIT_S):
                    found = await self._player.profiles(new)
                known.update(
                    {each.player_id: each.display_name or each.player_id for each in found}
                )
        self.names = [self._name(view, number) for number in range(len(seats))]

    def _name_in_standings(self, view: View, standing: Standing) -> str:
        """By player, because one who got up earlier may have given the seat to another."""
        if not standing.player_id:
            return f"Bot {standing.seat + 1}"
        if standing.player_id == self._player_id:
            return "You"
        seat = view.table.seats[standing.seat]
        if seat.player_id == standing.player_id and not seat.bot:
            return self.names[standing.seat]
        return self._display_names[standing.player_id][:_LONGEST_NAME]

    def _name(self, view: View, number: int) -> str:
        seat = view.table.seats[number]
        if number == view.seat:
            return "You"
        if seat.bot:
            return f"Bot {number + 1}"
        if not seat.player_id:  # One who has just got up is still in the last round's result.
            return self.names[number] if self.names else f"Seat {number + 1}"
        name = self._display_names[seat.player_id]
        is_shared = name.casefold() == "you" or list(self._display_names.values()).count(name) > 1
        return name[:_LONGEST_NAME] + (f" (seat {number + 1})" if is_shared else "")
