import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[3]
RULES = "examples/spades/cardhall_spades/rules.py"
GUIDE = (ROOT / "docs" / "writing-a-game.md").read_text()
EXCERPTS = re.findall(r"<!-- (\S+) -->\n```\w+\n(.*?)```", GUIDE, re.DOTALL)


def code_lines(text):
    return [line for line in text.splitlines() if line]


def test_all_the_guides_code_is_quoted_from_the_example():
    assert len(EXCERPTS) == len(re.findall(r"```(?:python|toml)", GUIDE))
    assert [code for path, code in EXCERPTS if code not in (ROOT / path).read_text()] == []


def test_the_guide_shows_the_whole_rules_in_order():
    shown = "".join(code for path, code in EXCERPTS if path == RULES)
    assert code_lines(shown) == code_lines((ROOT / RULES).read_text())


def test_the_rules_take_under_two_hundred_lines():
    assert len((ROOT / RULES).read_text().splitlines()) < 200


def test_the_readmes_commands_test_the_game_and_install_it(tmp_path):
    page = (ROOT / "examples/spades/README.md").read_text()
    (block,) = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
    _, testing, installing = (line.partition("#")[0] for line in block.splitlines())
    script = f"{testing} --matches 1\n{installing} --target {tmp_path} --no-build-isolation"
    script = script.replace(".venv/bin", str(Path(sys.executable).parent))

    subprocess.run(
        ["sh", "-ec", script], cwd=ROOT, env=os.environ | {"UV_PYTHON": sys.executable}, check=True
    )

    assert (tmp_path / "cardhall_spades/rules.py").exists()
