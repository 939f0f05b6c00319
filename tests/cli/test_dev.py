import sys

import pytest
from aiohttp.test_utils import TestClient, TestServer
from click.testing import CliRunner

from cardhall_cli.dev import faults
from cardhall_cli.dev.rules_source import RulesSource
from cardhall_cli.dev.server import application
from cardhall_cli.dev.workshop import Workshop
from cardhall_cli.main import main
from cardhall_domain import games
from tests.support.dev import Project

HANDS = ["AS KS", "2D 3D"]
IN_PLAY = "hands = with_entry("


class Page:
    def __init__(self, client):
        self.client, self.picture = client, {"mark": ""}
        self.origin = str(client.make_url("").origin())

    async def ask(self, do, **fields):
        request = {"do": do, "seen": self.picture["mark"], **fields}
        response = await self.client.post("/table", json=request, headers={"Origin": self.origin})
        reply = await response.json()
        self.picture = reply.pop("picture", self.picture)
        return reply

    async def faults(self):
        await self.ask("look")
        return "\n".join(self.picture["faults"])

    def own(self, seat):
        return self.picture["table"]["seats"][seat]["you"]

    @property
    def to_act(self):
        views = self.picture["table"]["seats"]
        return [seat for seat, view in enumerate(views) if "turn" in view["you"]]


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield Project(tmp_path)
    for name in ("show_off", "show_off_words"):
        sys.modules.pop(name, None)


@pytest.fixture
async def open_page():
    clients = []

    async def opened(source):
        clients.append(client := TestClient(TestServer(application(Workshop(source)))))
        await client.start_server()
        await (page := Page(client)).ask("look")
        return page

    yield opened
    for client in clients:
        await client.close()


@pytest.fixture
async def page(project, open_page):
    page = await open_page(RulesSource("Show Off"))
    assert await page.ask("start", hands=HANDS) == {}
    assert await page.ask("type", seat=0, text="show AS") == {}
    return page


async def test_each_seat_sees_its_own_stacked_hand_and_no_clock(page):
    table = page.picture["table"]
    assert page.own(1)["zones"][0]["cards"] == ["2D", "3D"]
    assert "2D" not in str(
        [table["seats"][0]["you"]["zones"], table["spectator"]["table"]["zones"]]
    )
    assert "you" not in table["spectator"]
    assert "deadline" not in str(table)
    assert "(2D, 3D)" in table["state"]


async def test_a_step_is_taken_back_and_forward_until_another_replaces_it(page):
    await page.ask("go", step=1)
    assert page.to_act == [0]
    await page.ask("go", step=2)
    assert page.to_act == [1]
    await page.ask("go", step=1)
    await page.ask("move", seat=0, move={"verb": "show", "cards": ["KS"]})
    assert page.picture["steps"] == ["A stacked deal", "Seat 0: show KS"]


@pytest.mark.parametrize(
    ("do", "fields", "cause"),
    [
        ("type", {"seat": 0, "text": "show KS"}, "turn"),
        ("type", {"seat": 9, "text": "show KS"}, "no seat 9"),
        ("type", {"seat": 1, "text": "show ZZ"}, "ZZ"),
        ("type", {"seat": 1, "text": "show 2D", "seen": "older"}, "has changed"),
        ("move", {"seat": 1, "move": {"verb": 3}}, "verb"),
        ("bot", {"seat": 0}, "not to act"),
        ("wait", {}, "not paused"),
        ("deal", {}, "No deal is due"),
        ("start", {"hands": ["AS", "AS"]}, "holds 1 of AS"),
        ("start", {"seats": 7}, "2 to 3 seats"),
        ("start", {"dealer": 2}, "no seat 2"),
        ("start", {"options": {"x": "1"}}, "'x'"),
        ("start", {"seed": -1}, "seed"),
    ],
)
async def test_a_refusal_names_its_cause_and_loses_nothing(page, do, fields, cause):
    before = page.picture
    assert cause in (await page.ask(do, **fields))["refusal"]
    await page.ask("look")
    assert page.picture == before


async def test_a_save_beside_the_rules_plays_the_same_moves_under_the_new_rules(page, project):
    project.label("Show another")
    assert await page.faults() == ""
    assert page.own(1)["choices"][0]["label"] == "Show another"


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("return 2", "return 2 +", "SyntaxError"),
        ("import LABEL", "import NOTHING", "ImportError"),
        ("class Round", "raise SystemExit(3)\nclass Round", "SystemExit"),
        ("class ShowOff", "class Other", "ShowOff"),
        (IN_PLAY, f"1 / 0; {IN_PLAY}", "in play"),
        (IN_PLAY, f"while True: pass\n        {IN_PLAY}", "stopped after"),
        ("stock = rules.Zone", "1 / 0; stock = rules.Zone", "in layout"),
        ("cards=state.hands[seat]", "cards=state.hands[seat][1:]", "show AS) was refused"),
    ],
)
async def test_a_fault_is_shown_and_mending_it_brings_the_play_back(
    page, project, monkeypatch, old, new, told
):
    project.save(old, new)
    with monkeypatch.context() as patch:
        if "while" in new:
            patch.setattr(faults, "TIME_LIMIT_S", 1)
        assert told in await page.faults()

    project.save()

    assert await page.faults() == ""
    assert page.to_act == [1]


async def test_a_move_that_raises_is_made_once_the_rules_are_mended(page, project):
    project.save(IN_PLAY, f"1 / (1 - seat); {IN_PLAY}")
    await page.ask("look")
    await page.ask("type", seat=1, text="show 2D")
    assert "ZeroDivisionError" in await page.faults()

    project.save()

    assert await page.faults() == ""
    assert page.picture["taken"] == 3


async def test_a_game_that_is_broken_from_the_start_is_dealt_once_it_is_mended(project, open_page):
    project.save("return 2", "return 2 +")
    page = await open_page(RulesSource("show_off"))
    assert "SyntaxError" in await page.faults()
    project.save()
    assert await page.faults() == ""
    assert page.to_act == [0]


@pytest.mark.parametrize("game", [*games.Catalog(games.BUILT_IN)], ids=lambda game: game.name)
async def test_the_play_so_far_is_saved_as_a_test_that_passes(game, open_page, monkeypatch):
    source = RulesSource(game.name)
    monkeypatch.setattr(source, "load", lambda: game)  # Other tests hold the game's modules.
    page = await open_page(source)
    await page.ask("start", seed=3, dealer=game.usual_seats - 1)
    for _ in range(14):
        table = page.picture["table"]
        do = "wait" if table["isPaused"] else "deal" if table["isDealDue"] else "bot"
        assert await page.ask(do, seat=next(iter(page.to_act), 0)) == {}
    await page.ask("go", step=14)

    source = (await page.ask("test"))["test"]

    exec(source, names := {})
    names[f"test_{game.name}_plays_as_it_did"]()
    assert source.count("\n    scene.") == 13
    assert f"assert scene.to_act == {tuple(page.to_act)}" in source


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Origin": "null"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "http://other.example", "Host": "other.example"},
    ],
)
async def test_no_other_page_is_answered(page, headers):
    response = await page.client.post("/table", json={"do": "start"}, headers=headers)
    assert response.status == 403
    await page.ask("look")
    assert page.picture["taken"] == 2


def test_an_unknown_game_is_named(project):
    refused = CliRunner().invoke(main, ["dev", "snap"])
    assert refused.exit_code == 1
    assert "There is no game 'snap'" in refused.stderr
