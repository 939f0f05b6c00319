"""Someone at the card room, who uses only what the page shows."""

import asyncio
from collections import defaultdict

from google.protobuf import json_format
from playwright.async_api import expect

from cardhall.v1.gateway_pb2 import ClientFrame, ServerFrame
from cardhall_wire.views.deltas import DeltaReader

PATIENCE_MS = 60_000
PHONE = {"width": 360, "height": 640}


def as_json(message):
    return json_format.MessageToDict(message, always_print_fields_with_no_presence=True)


def whole(data, watches):
    """The frame, with a whole view in place of a delta. `watches` has a reader for each id."""
    frame = ServerFrame.FromString(data)
    if not frame.HasField("delta"):
        return frame
    watches[frame.id].apply(frame.delta)
    return ServerFrame(id=frame.id, view=watches[frame.id].view())


class Visitor:
    """`sent` and `received` have the frames as JSON, with each delta as the view that it gives."""

    def __init__(self, page):
        self.page = page
        self.received, self.sent, self.faults, self.views = [], [], [], []
        self.hand = page.get_by_role("group", name="Your hand").get_by_role("button")
        self.places = page.locator(".grid .card")
        self.turn = page.locator(".prompt.yours")
        self.ending = page.get_by_role("region", name="Result")
        self.status = page.get_by_role("status")
        page.on("websocket", self._record)
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        page.on("console", self._note_refusal)

    def _record(self, socket):
        watches = defaultdict(DeltaReader)
        socket.on("framereceived", lambda data: self._receive(whole(data, watches)))
        socket.on("framesent", lambda data: self.sent.append(as_json(ClientFrame.FromString(data))))

    def _note_refusal(self, message):
        if "Content Security Policy" in message.text:
            self.faults.append(message.text)

    def _receive(self, frame):
        self.received.append(as_json(frame))
        if frame.HasField("view"):
            self.views.append(as_json(frame.view))

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def link(self, name):
        return self.page.get_by_role("link", name=name, exact=True)

    def game(self, title):
        return self.page.get_by_role("region", name=title)

    async def cards_held(self):
        await expect(self.hand.first).to_be_visible()
        return await self.hand.evaluate_all("cards => cards.map(card => card.dataset.card)")

    async def open_table(self, title, seats, bots, turn=None, **options):
        await self.game(title).get_by_role("button", name="Invite friends").click()
        await self.page.locator("[name=seats]").select_option(str(seats))
        await self.page.locator("[name=bots]").select_option(str(bots))
        if turn:
            await self.page.locator("[name=turn]").select_option(turn)
        for name, value in options.items():
            field = self.page.locator(f"[name='option {name}']")
            is_menu = await field.evaluate("field => field.tagName === 'SELECT'")
            await (field.select_option if is_menu else field.fill)(str(value))
        await self.button("Open the table").click()
        await expect(self.page.locator(".felt")).to_be_visible()

    async def invite_link(self):
        is_in_play = await self.button("Invite").count()  # A cash table starts without waiting.
        if is_in_play:
            await self.button("Invite").click()
        link = await self.page.get_by_label("Invite link").input_value()
        if is_in_play:
            await self.button("Close").click()
        return link

    async def take_seat(self, name):
        await self.page.get_by_label("Your name").fill(name)
        await self.button("Take a seat").click()
        await expect(self.page.locator(".felt")).to_be_visible()

    async def move(self):
        """Answer one turn of any game: a card if there is one, and otherwise a button."""
        turn = await self.turn.get_attribute("data-key")
        this_turn = self.page.locator(f".prompt.yours[data-key='{turn}']")
        picked = self.page.locator(".card.picked")
        card = self.page.locator(".card.legal:not(.picked)")
        buttons = self.page.locator(".controls button:enabled")
        while await this_turn.count():
            if await self.button("Suggest").count():
                await self.button("Suggest").click()
                await self.page.locator(".controls .primary").click()
            elif await picked.count() and await buttons.count():
                await buttons.first.click()
            elif await card.count():
                # A fanned card shows only its corner. A grid is tried in a changing order.
                index = int(turn) ** 2 // 3 % await card.count()
                await card.nth(index).click(position={"x": 12, "y": 16})
            else:
                await buttons.filter(has_not_text="Fold").first.click()

    async def play_to_the_end(self):
        while True:
            await self.page.wait_for_selector(".prompt.yours, .ending, [data-key=result]")
            # It goes by itself after a moment, so it is pressed only if it is there.
            await self.button("See the result").evaluate_all("all => all[0]?.click()")
            if await self.ending.count():
                return
            if await self.turn.count():
                await self.move()

    async def flip(self, place):
        """Turn a card over at /memory, and return its face."""
        seen = len(self.views)
        await self.page.wait_for_selector(
            f".grid .card:nth-child({place + 1})[aria-disabled=false]"
        )
        await self.places.nth(place).click()
        async with asyncio.timeout(PATIENCE_MS / 1000):
            while True:
                for view in self.views[seen:]:
                    if (face := view["table"]["zones"][0]["cards"][place]) != "??":
                        return face
                await asyncio.sleep(0.01)

    async def win_memory(self):
        """Play with a perfect memory, and return the number of moves."""
        await expect(self.places.first).to_be_enabled()
        unseen, known, moves = list(range(await self.places.count())), {}, 0
        while unseen:
            first = unseen.pop()
            face = await self.flip(first)
            moves += 1
            if face in known:
                await self.flip(known.pop(face))
                continue
            second = unseen.pop()
            other = await self.flip(second)
            if other == face:
                continue
            known[face] = first
            await expect(self.places.nth(second)).to_have_accessible_name("face down")
            if other in known:
                await self.flip(second)
                await self.flip(known.pop(other))
                moves += 1
            else:
                known[other] = second
        return moves


async def seat_two(visit, title, seats, guest="Bob", **options):
    """A host and an invited friend, with bots in the other seats."""
    host = await visit()
    await host.open_table(title, seats, bots=seats - 2, **options)
    friend = await visit(await host.invite_link(), viewport=PHONE)
    await friend.take_seat(guest)
    return host, friend


async def finish(*visitors):
    await asyncio.gather(*(visitor.play_to_the_end() for visitor in visitors))
