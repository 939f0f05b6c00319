import re
from pathlib import Path

import pytest

from cardhall_domain.games import installed_games
from cardhall_lobby.pools.config import Level
from cardhall_lobby.pools.reloading import PoolsFile
from cardhall_runtime.settings import SettingsError

HEARTS = '[[pools]]\nname = "a"\ngame = "hearts"\n'


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "pools.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return PoolsFile(installed_games(), path).pools

    return load


def test_with_no_file_each_game_has_a_free_pool_and_a_staked_one_for_rivals():
    pools = PoolsFile(installed_games(), None).pools
    assert [pool.stake for pool in pools.of(installed_games().find("fireworks"))] == [0]
    for game in (game for game in installed_games() if game.teams != 1):
        free, staked = pools.of(game)
        assert (free.stake, free.seats, free.bots_after_ms) == (0, game.usual_seats, None)
        assert staked.stake == (1_000 if game.cash else 100)
        assert staked.seats == max(game.usual_seats, 2)


def test_a_bom_crlf_and_letter_case_read_like_clean_text(load):
    text = '[[pools]]\nname = " Quick "\ngame = "Oh Hell"\nby_level = true\noptions.Rounds = 2\n'
    pool = load("\ufeff" + text.replace("\n", "\r\n")).choose("oh_hell", 0, "")
    assert (pool.name, pool.options, pool.level) == ("quick", {"rounds": "2"}, Level(2, 0.5))


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (HEARTS + "stak = 5", "pools[0].stak:"),
        (HEARTS + 'stake = "5"', "pools[0].stake:"),
        (HEARTS + "stake = -5", "pools[0].stake:"),
        (HEARTS + "seats = 5", "pools[0].seats:"),
        (HEARTS + "options.jokers = true", "pools[0].options: There is no option 'jokers'"),
        (HEARTS + "turn_timeout_s = 0", "pools[0].turn_timeout_s:"),
        (HEARTS + "bots_after_s = nan", "pools[0].bots_after_s:"),
        (HEARTS + "stake = 5\nbots_after_s = 9", "pools[0].bots_after_s:"),
        (HEARTS + "level_range = 3", "pools[0].level_range:"),
        (HEARTS + 'season = "winter 27"', "pools[0].season:"),
        (HEARTS + 'season = "winter"\nrated = false', "pools[0].season:"),
        (HEARTS.replace('"a"', '"high stakes"'), "pools[0].name: A pool's name has up to 64"),
        (HEARTS + HEARTS, "pools[1].name:"),
        (HEARTS.replace("hearts", "snap"), "pools[0].game:"),
        (HEARTS.replace("hearts", "holdem") + "by_level = true", "pools[0].by_level:"),
        ('[[pools]]\ngame = "hearts"', "pools[0].name:"),
        (HEARTS.replace("pools", "pool"), " pool:"),
        (HEARTS.replace("hearts", "holdem") + "rated = true", "pools[0].rated:"),
        ('[[private]]\ngame = "holdem"\nrated = true', "private[0].rated:"),
        ('[[private]]\n[[private]]\ngame = "snap"', "private[1].game:"),
        ("[[private]]\nstakes = []", "private[0].stakes:"),
        ("[[private]]\nstakes = [-1]", "private[0].stakes:"),
        ("[[private]]\nstake = 5", "private[0].stake:"),
        ("", "neither pools nor private"),
        (HEARTS + "stake", "not TOML"),
        pytest.param(HEARTS + "stake = " + "9" * 5_000, "not TOML", id="long"),
        pytest.param("pools = " + "[" * 5_000, "nested too deeply", id="deep"),
        (HEARTS.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_mistake_names_its_key(load, content, named):
    with pytest.raises(SettingsError, match=f"CARDHALL_POOLS_FILE.*{re.escape(named)}"):
        load(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(SettingsError, match=r"nowhere\.toml.*No such file"):
        PoolsFile(installed_games(), tmp_path / "nowhere.toml")


def test_the_example_in_the_manual_loads(load):
    manual = (Path(__file__).parents[3] / "docs/lobby.md").read_text()
    example = "".join(re.findall(r"```toml\n(.*?)```", manual, re.DOTALL))
    pools = load(example)
    assert len(pools.by_queue) == example.count("[[pools]]") > 0
    assert pools.private_offer(installed_games().find("hearts"), 500).rated
