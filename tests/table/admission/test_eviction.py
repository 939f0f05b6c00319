"""Which table gives way at a full server."""

import asyncio

import pytest

from cardhall.v1 import table_admin_pb2 as admin
from cardhall.v1 import view_pb2
from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.tokens import Role
from cardhall_runtime.telemetry import troubles
from cardhall_table import attendance
from cardhall_table.admission import eviction
from cardhall_table.admission.closing import Closing
from cardhall_table.admission.load import Load
from tests.support.tables import Tables, until


@pytest.fixture(autouse=True)
def fresh_rankings(monkeypatch):
    monkeypatch.setattr(eviction, "RANKING_LIFE_MS", 0)


@pytest.fixture
def no_patience(monkeypatch):
    """A table is unattended, or idle, as soon as it is not being watched or played."""
    monkeypatch.setattr(eviction, "UNATTENDED_MS", 1)
    monkeypatch.setattr(eviction, "IDLE_MS", 1)
    monkeypatch.setattr(attendance, "SILENCE_MS", 1)


class Room:
    def __init__(self, tables):
        self.tables, self.ids, self._streams = tables, {}, []

    async def open(self, name, *players, watched=True, stake=0, **fields):
        if stake:
            fields["entrants"] = [admin.Entrant(player_id=x, hold_id=name + x) for x in players]
        table = await self.tables.open(
            players=players, turn_s=600, stake=stake, patient=False, **fields
        )
        for player in filter(None, players if watched else ()):
            self._streams.append(self.tables.watch(table, player))
            await self._streams[-1].read()
        self.ids[name] = table
        await asyncio.sleep(0.005)  # No two tables are of the same millisecond.

    async def refuses(self, *players, **fields):
        with pytest.raises(HallError) as caught:
            await self.open("refused", *players, **fields)
        assert caught.value.reason == "HALL_FULL"

    async def next_to_go(self):
        async def ended():
            for name, table in self.ids.items():
                view = await self.tables.view(table, "olga", role=Role.OPERATOR)
                if view.table.ending.reason == view_pb2.END_REASON_GAVE_WAY:
                    return name
            return None

        del self.ids[name := await until(ended)]
        return name


async def test_the_unattended_go_before_the_idle_and_the_longest_idle_first(nats_url, no_patience):
    async with Tables(nats_url, max_tables=5) as tables:
        room = Room(tables)
        await room.open("practice", "ann", "")
        await room.open("waiting", "bob", seats=4, stake=1)
        await room.open("solo", "cy")
        await room.open("deserted", "di", "ed", watched=False)
        await room.open("staked", "flo", "gus", watched=False, stake=1)
        await tables.play(room.ids["practice"], moves=1)

        gone = []
        for number in range(4):
            await room.open(f"pair {number}", f"a{number}", f"b{number}")
            gone.append(await room.next_to_go())

        assert gone == ["deserted", "waiting", "solo", "practice"]
        await room.refuses("hal", "ivy")
        assert "CARDHALL_MAX_TABLES" in troubles.current()[troubles.Kind.HALL_FULL]


async def test_a_full_server_refuses_without_asking_nats_whether_the_hall_is_closed(
    nats_url, monkeypatch
):
    async with Tables(nats_url, max_tables=1) as tables:
        room = Room(tables)
        await room.open("pair", "ann", "bob")
        with monkeypatch.context() as patch:
            patch.setattr(Closing, "require_open", None)
            await room.refuses("cy", "di")

        await tables.call("CloseHall", admin.CloseHallRequest(), "olga", role=Role.OPERATOR)

        with pytest.raises(HallError, match="HALL_CLOSED"):
            await room.open("late", "cy", "di")


async def test_a_game_played_alone_gives_way_only_to_a_table_for_company(nats_url):
    async with Tables(nats_url, max_tables=2) as tables:
        room = Room(tables)
        await room.open("gathering", "di", seats=2)
        await room.open("solo", "ann")
        stream = tables.watch(room.ids["solo"], "ann")
        await stream.read()

        await room.refuses("bob")
        await room.refuses("bob", "")
        await room.open("private", "bob", seats=2)

        assert await room.next_to_go() == "solo"
        await room.refuses("cy", "ed")
        while not (news := await stream.read()).HasField("closed"):
            pass
        assert "the hall was full" in news.closed.message


async def test_one_who_holds_many_tables_loses_them_first_however_busy_they_look(nats_url):
    async with Tables(nats_url, max_tables=6) as tables:
        room = Room(tables)
        await room.open("ann's", "ann")
        for number in range(5):
            await room.open(f"hoarded {number}", "eve", seats=2)

        await room.open("bob's", "bob")
        assert await room.next_to_go() == "hoarded 0"
        await room.open("cy's", "cy")
        assert await room.next_to_go() == "hoarded 1"

        await room.refuses("di")


async def test_one_caller_cannot_end_table_after_table_by_opening_their_own(nats_url):
    async with Tables(nats_url, max_tables=5) as tables:
        room = Room(tables)
        for number in range(5):
            await room.open(f"solo {number}", f"p{number}")

        for number in range(3):
            await room.open(f"eve's {number}", "eve", seats=2)
            assert await room.next_to_go() == f"solo {number}"

        await room.refuses("eve", seats=2)
        await room.open("pair", "ann", "bob")


async def test_overload_ends_only_a_table_that_makes_work(nats_url, no_patience, monkeypatch):
    async with Tables(nats_url) as tables:
        room = Room(tables)
        await room.open("waiting", "ann", seats=4, watched=False)
        await room.open("practice", "bob", "", watched=False)
        monkeypatch.setattr(
            Load, "_is_overloaded", property(lambda _: True, lambda *_: None), False
        )

        await room.open("pair", "cy", "di")

        assert await room.next_to_go() == "practice"
        await room.refuses("ed", "flo")
        assert "overloaded" in troubles.current()[troubles.Kind.HALL_FULL]


async def test_many_opens_share_one_ranking(nats_url, no_patience, monkeypatch):
    monkeypatch.setattr(eviction, "RANKING_LIFE_MS", 600_000)
    looks, look = [], eviction._as_candidate
    monkeypatch.setattr(eviction, "_as_candidate", lambda *x: looks.append(1) or look(*x))
    async with Tables(nats_url, max_tables=30) as tables:
        for number in range(30):
            await tables.open(players=[f"p{number}"])

        await asyncio.gather(*(tables.open(players=[f"a{n}", f"b{n}"]) for n in range(20)))

    assert len(looks) == 30 + 20
