"""A person playing one seat from the keyboard."""

import asyncio
import re
import textwrap
from collections.abc import Callable
from contextlib import suppress

import grpc

from cardhall.v1.view_pb2 import ABSENCE_AWAY, ABSENCE_LEFT
from cardhall_cli.terminal import drawing
from cardhall_cli.terminal.console import Console
from cardhall_cli.terminal.narrator import Narrator
from cardhall_client import DealMismatch, HallError, NotationError, Player, Table, View
from cardhall_domain.rules import Choice

HELP = (
    "Type a move, such as 'play QS', or just the card, number or place: qs, 10h, 3.",
    "A verb can be cut short. 'suggest' gives a bot's move, and 'auto' makes it.",
    "'look' shows the table again, 'rules' how to play, and 'quit' leaves it for good.",
    "Ctrl-C leaves too, but keeps your seat for a while if other people are playing.",
)
CASH_HELP = "'sit out' skips the coming rounds, and 'top up' or 'top up 300' adds to your stack."
_TOP_UP = re.compile(r"top[ -]?up\s*([0-9][0-9,]{0,14})?")
_MISTAKES = (grpc.StatusCode.INVALID_ARGUMENT, grpc.StatusCode.FAILED_PRECONDITION)
_COUNTDOWN_STEP_S = 0.25
_TEXT_COLUMNS = 78


class Match:
    """`save` is called whenever the receipt has something new to keep."""

    def __init__(
        self, console: Console, player: Player, table: Table, save: Callable[[], None]
    ) -> None:
        self._console, self._table, self._save = console, table, save
        self._player = player
        self._narrator = Narrator(console, player, table)
        self._asking: View | None = None
        self._is_asking = asyncio.Event()
        self._drawn_turn = 0
        self._offers: tuple[Choice, ...] = ()
        self._was_away = False
        self.has_quit = False

    async def play(self) -> None:
        """Until the table ends, the seat is lost, the player quits or their input ends."""
        if self._is_absent() or self._is_sitting_out():
            await self._table.come_back()
        jobs = [asyncio.create_task(job()) for job in (self._follow, self._listen, self._count)]
        try:
            done, _ = await asyncio.wait(jobs, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for job in jobs:
                job.cancel()
            await asyncio.gather(*jobs, return_exceptions=True)
        done.pop().result()

    async def _follow(self) -> None:
        while True:
            with suppress(DealMismatch):  # The narrator tells of it, and the player may play on.
                async for view in self._table.views():
                    self._save()
                    await self._catch_up()
                    if view.seat is None and not view.has_ended:
                        self._console.say("You no longer have a seat at this table.", bold=True)
                        return
                self._narrator.tell_ending(self._table.view)
                return

    async def _catch_up(self) -> None:
        view = self._table.view
        self._narrator.tell_of_pauses()
        if self._asking and self._asking.you.turn == view.you.turn:
            self._asking = view
            self._narrator.hear(view)  # Other seats' moves can wait until this one is typed.
            if view.offers != self._offers:
                await self._narrator.tell(view)
                self._tell_of_offers(view)
            return
        if self._asking:
            self._stop_asking()
            self._console.forget_typing()
        await self._narrator.tell(view)
        if self._is_absent() and not self._was_away:
            cost = "you are not dealt in" if view.table.terms.cash else "the server plays for you"
            notice = f"You are marked away, and {cost}. Press Enter to return."
            self._console.say(notice, colour="yellow")
        self._was_away = self._is_absent()
        if view.you.turn > self._drawn_turn:
            self._drawn_turn, self._asking = view.you.turn, view
            if not self._was_away:
                self._draw(view)
            self._is_asking.set()
        if view.offers != self._offers:
            self._tell_of_offers(view)

    def _tell_of_offers(self, view: View) -> None:
        self._offers = view.offers
        for line in drawing.offers(view.offers, self._narrator.names):
            self._console.say(f"If you wish: {line}", colour="green")

    def _draw(self, view: View) -> None:
        say = self._console.say
        say()
        for line in drawing.board(view, self._narrator.names):
            say(f"  | {line}")
        say()
        if view.choices:
            say(f"Your turn: {view.you.prompt}".rstrip(), bold=True)
            for line in drawing.offers(view.choices, self._narrator.names):
                say(f"  {line}")
        self._tell_of_offers(view)
        self._prompt()

    def _prompt(self) -> None:
        if self._asking and not self._is_absent():
            self._console.prompt(self._asking.seconds_left())

    async def _count(self) -> None:
        while True:
            await asyncio.sleep(_COUNTDOWN_STEP_S)
            if not self._table.paused:
                self._prompt()

    async def _listen(self) -> None:
        while not self.has_quit:
            if not self._console.is_interactive:
                await self._is_asking.wait()  # Each line of a script is meant for a turn.
            line = await self._console.read_line()
            if line is None:
                return
            with suppress(DealMismatch):
                await self._obey(line)

    async def _obey(self, line: str) -> None:
        say, view = self._console.say, self._asking
        is_verb = view and any(choice.verb == line.lower() for choice in view.choices)
        word = "" if is_verb else " ".join(line.lower().split())
        if word in ("quit", "exit"):
            self.has_quit = True
            return
        if self._is_absent():
            await self._table.come_back()
            say("You are back.")
            word = word if line else "look"
        if word in ("help", "?"):
            for each in (*HELP, CASH_HELP) if self._table.view.table.terms.cash else HELP:
                say(each)
        elif word in ("sit out", "sit in") or _TOP_UP.fullmatch(word):
            await self._mind_the_seat(word)
        elif word == "look":
            self._draw(self._table.view)
        elif word == "rules":
            await self._tell_the_rules()
        elif not line:
            pass
        elif view is None and self._table.view.offers and word not in ("hint", "suggest", "auto"):
            await self._move(self._table.view, line)
        elif view is None:
            say("It is not your turn.")
        elif word in ("hint", "suggest"):
            say(f"A bot would {drawing.move(view.suggest(), view.choices, self._narrator.names)}.")
        else:
            await self._move(view, None if word == "auto" else line)
        self._prompt()

    async def _tell_the_rules(self) -> None:
        name = self._table.view.table.terms.game
        try:
            rules = next((g.rules for g in await self._player.games() if g.name == name), "")
        except HallError as error:
            rules = error.message
        for paragraph in rules.splitlines() or ["This game does not give its rules."]:
            for line in (*textwrap.wrap(paragraph, _TEXT_COLUMNS), ""):
                self._console.say(line)

    async def _mind_the_seat(self, words: str) -> None:
        say = self._console.say
        try:
            if asked := _TOP_UP.fullmatch(words):
                amount = int((asked[1] or "0").replace(",", ""))
                paid = await self._player.top_up(self._table.id, amount)
                say(f"You added {paid:,} chips." if paid else "Your stack has been filled up.")
            elif words == "sit in":
                await self._table.come_back()
                say("You are back.")
            else:
                await self._table.sit_out()
                say("You will not be dealt in again until you type 'sit in'.")
        except HallError as error:
            say(error.message, colour="yellow")

    async def _move(self, view: View, line: str | None) -> None:
        self._stop_asking()
        try:
            if not await view.play(line or view.suggest()):
                self._console.say("Too late: that turn is over.", colour="yellow")
        except (NotationError, HallError) as error:
            if isinstance(error, HallError) and error.code not in _MISTAKES:
                raise
            sentence = error.message if isinstance(error, HallError) else str(error)
            self._console.say(sentence, colour="yellow")
        if self._table.view.you.turn == view.you.turn != 0:  # After a mistake or an optional move.
            self._asking = self._table.view
            self._is_asking.set()

    def _stop_asking(self) -> None:
        self._asking = None
        self._is_asking.clear()

    def _is_sitting_out(self) -> bool:
        view = self._table.view
        return view.seat is not None and view.table.seats[view.seat].sitting_out

    def _is_absent(self) -> bool:
        view = self._table.view
        if view.seat is None or view.has_ended:
            return False
        return view.table.seats[view.seat].absence in (ABSENCE_AWAY, ABSENCE_LEFT)
