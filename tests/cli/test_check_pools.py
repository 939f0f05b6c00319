import json

from click.testing import CliRunner

from cardhall_cli.commands.admin import admin


def check(path, text, *options):
    path.write_text(text)
    done = CliRunner().invoke(admin, ["check-pools", str(path), *options])
    return done.exit_code, done.output


def test_a_good_file_lists_its_pools(tmp_path):
    code, printed = check(tmp_path / "p", 'pools = [{ name = "A", game = "hearts" }]', "--json")
    pool = {"name": "a", "game": "hearts", "seats": 4, "stake": 0}
    assert (code, json.loads(printed)) == (0, {"pools": [pool], "mistakes": []})


def test_each_mistake_gets_a_line_of_plain_text(tmp_path):
    pools = r"""pools = [{ name = "a", game = "\u001b[2J" }, { name = "b b", game = "hearts" }]"""
    code, printed = check(tmp_path / "p", pools)
    first, second = printed.splitlines()
    assert code == 1 and first.isprintable()
    assert "pools[0].game: " in first and "pools[1].name: " in second
