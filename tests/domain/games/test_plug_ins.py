from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from cardhall_cli.commands import rules
from cardhall_domain import games
from cardhall_domain.rules import Catalog, Face
from tests.support.toy_game import Shed


class TheirEuchre(Shed):
    name = "euchre"


def broken():
    raise ImportError("no module named 'typo'")


@pytest.fixture
def install(monkeypatch):
    def as_entry_points(**loaders):
        entries = [SimpleNamespace(name=name, load=load) for name, load in loaders.items()]
        monkeypatch.setattr(games, "entry_points", lambda group: entries)

    yield as_entry_points
    rules._find.cache_clear()


def test_a_plug_in_keeps_a_name_that_a_later_release_also_uses(install):
    install(euchre=lambda: TheirEuchre)
    catalog = games.installed_games.__wrapped__()

    assert type(catalog.find("euchre")) is type(catalog.find("euchre", 1)) is TheirEuchre
    assert len(list(catalog)) == 10


def test_a_faulty_plug_in_stops_a_hall_but_not_the_test_of_another_game(install):
    install(bad=broken, shed=lambda: Shed)
    with pytest.raises(ImportError):
        games.installed_games.__wrapped__()

    other, own = (CliRunner().invoke(rules.test, [name, "--matches=1"]) for name in ("shed", "bad"))

    assert other.exit_code == 0 and "The plug-in bad cannot be loaded" in other.stderr
    assert own.exit_code == 1 and "no module named 'typo'" in own.stderr


@pytest.mark.parametrize(
    ("change", "need"),
    [
        ({"code": "wild"}, "a code like red-3"),
        ({"code": "Red-3"}, "a code like red-3"),
        ({"code": "red-1"}, "a code of its own"),
        ({"text": ""}, "a text of 1 to 8"),
        ({"colour": "red;"}, "a colour like"),
        ({"picture": "https://example.com/red.png"}, "a picture like data:"),
    ],
)
def test_a_bad_face_is_named_when_the_game_is_loaded(change, need):
    good = Face("red-1", "Red 1", "1", "#c62828", "data:image/png;base64,AAAA")

    class Painted(Shed):
        card_faces = (good, good._replace(**{"code": "red-3", **change}))

    with pytest.raises(ValueError, match=f"in the game shed, the face '.*' needs {need}"):
        Catalog([Painted()])
