import gzip
import json

import pytest
from click.testing import CliRunner

from cardhall_cli.commands import rules
from cardhall_domain.rules import Fact
from tests.support.cli import cardhall, complaint
from tests.support.rounds import recorded_lines, rounds_file
from tests.support.slow_games import SlowGames
from tests.support.toy_game import Shed

LINES = recorded_lines("oh_hell")[:3]
CLEAN = "\n".join(LINES) + "\n"


def run(*arguments):
    return CliRunner().invoke(rules.rules, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def check(tmp_path):
    def check(content, *flags):
        file = tmp_path / "rounds.jsonl"
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return run("check", file, *flags)

    return check


def test_all_of_oh_hell_agrees():
    finished = cardhall("rules", "check", rounds_file("oh_hell"), "--json")
    assert (finished.returncode, finished.stdout) == (0, '{"rounds": 60, "differ": 0}\n')


@pytest.mark.parametrize(
    "content",
    [
        pytest.param("\ufeff" + CLEAN, id="BOM"),
        pytest.param("\n".join("\ufeff" + line for line in LINES), id="joined files"),
        pytest.param(CLEAN.replace("\n", "\r\n"), id="CRLF"),
        pytest.param(CLEAN.replace("\n", "\r"), id="CR"),
        pytest.param("\n" + CLEAN.replace("\n", "\n \t\n"), id="blank lines"),
        pytest.param(CLEAN.upper(), id="upper case"),
        pytest.param(CLEAN.lower(), id="lower case"),
        pytest.param(gzip.compress(("\ufeff" + CLEAN).encode()), id="gzip by any name"),
    ],
)
def test_ordinary_variations_read_the_same(check, content):
    result = check(content)
    assert (result.exit_code, result.output) == (0, "Rounds checked: 3. All agree.\n")


def test_a_wrong_turn_legal_set_and_score_are_each_named_by_line_and_move(check):
    turn, legal, score = (json.loads(LINES[0]) for _ in range(3))
    turn["moves"][1]["seat"] = 1
    legal["moves"][3]["legal"].append("play 2C")
    score["scores"][0] = 1
    content = "\n".join([json.dumps(turn), "", LINES[1], json.dumps(legal), json.dumps(score)])

    in_words, as_json = check(content), check(content, "--json")

    assert in_words.output.splitlines() == [
        "Line 1, move 2 (seat 1: bid 1): The record has seat 1 to act, but the rules have seat 0.",
        "Line 4, move 4 (seat 2: play TH): The legal moves differ. Only in the record: play 2C.",
        "Line 5: The record scores [1, 10, 11], but the rules score [0, 10, 11].",
        "Rounds checked: 4. Differing: 3.",
    ]
    *found, last = map(json.loads, as_json.output.splitlines())
    assert [(each["line"], each["move"]) for each in found] == [(1, 2), (4, 4), (5, None)]
    assert last == {"rounds": 4, "differ": 3}
    assert in_words.exit_code == as_json.exit_code == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "holds no rounds"),
        ("\ufeff\n\n", "holds no rounds"),
        (CLEAN + LINES[0][:50], "line 4: This is not JSON"),
        (CLEAN.replace("oh_hell", "\\u001b[2Jsnap"), r"line 1: There is no game '\x1b[2Jsnap'"),
        (CLEAN.encode("utf-16"), "is not UTF-8"),
        (gzip.compress(CLEAN.encode())[:-20], "cannot be read"),
        (gzip.compress(b"x" * 2_000_000), "line 1: A line holds at most 1,000,000 characters"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "bytes",
)
def test_a_bad_file_gets_one_plain_error(check, content, cause):
    result = check(content, "--json")
    assert (result.exit_code, result.stdout) == (1, "")
    assert cause in result.stderr


def test_a_file_over_the_limit_is_refused(check, monkeypatch):
    monkeypatch.setattr(rules, "MAX_FILE_CHARACTERS", 5_000)
    assert "holds over 5,000 characters" in check("\n" * 5_001).stderr


def test_a_lawful_game_passes_with_its_counts():
    result = run("test", "Oh Hell", "--matches", 1, "--json")
    report = json.loads(result.output)
    assert (result.exit_code, report["passed"], report["matches"]) == (0, True, 1)
    assert report["views_compared"] > 100


def test_a_broken_law_is_printed_with_its_scene(monkeypatch):
    class Leaky(Shed):
        def more_facts(self, state):
            return (Fact("next", state.stock[0].code),)

    monkeypatch.setattr(rules, "_find", lambda name: Leaky())
    in_words, as_json = run("test", "shed"), run("test", "shed", "--json")

    report = json.loads(as_json.stdout)
    assert (report["passed"], report["law"]) == (False, "secrecy")
    assert in_words.output.startswith("Broken: Nothing unseen changes a seat's view.")
    assert in_words.output.endswith(report["scene"] + "\n")
    assert in_words.exit_code == as_json.exit_code == 1


def test_an_unknown_game_is_answered_with_the_installed_ones():
    result = run("test", "snap")
    assert result.exit_code == 1
    assert "There is no game 'snap'. The games are: " in result.stderr


def test_an_author_is_told_which_call_is_too_slow_for_a_hall(tmp_path):
    slow = SlowGames(tmp_path)
    slow.switch("loop", "play")

    finished = cardhall("rules", "test", "sluggish", env=slow.env)

    assert "sluggish's play ran for over 500 ms" in complaint(finished)
