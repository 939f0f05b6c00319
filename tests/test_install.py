"""cardhall works when it is installed away from the checkout."""

import json
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from tests.support.cli import clean_env

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

ROOT = Path(__file__).parents[1]


def run(*command, cwd):
    env = clean_env()
    env.pop("PYTHONPATH", None)
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(folder):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, ROOT, cwd=folder)
    (built,) = folder.glob("cardhall-*.whl")
    return built


def git_url(folder):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_cardhall_plays_the_demo_and_has_the_card_room(source, tmp_path):
    venv.create(tmp_path / "venv", symlinks=True)
    programs = tmp_path / "venv" / "bin"
    pip = (sys.executable, "-m", "pip", "--python", programs / "python")
    locked = ("--constraint", ROOT / "requirements.lock")
    # Compiling every dependency takes longer than compiling what the demo imports.
    run(*pip, "install", "--no-compile", *locked, source(tmp_path), cwd=tmp_path)

    output = run(programs / "cardhall", "demo", "--json", cwd=tmp_path)

    assert json.loads(output.splitlines()[-1])["replay_matches"] is True
    (page,) = (tmp_path / "venv").glob("lib/*/site-packages/cardhall_web/page")
    assert (page / "index.html").is_file() and (page / "ui" / "dom.js").is_file()
