"""cardhall and its SDK work when they are installed away from the checkout, alone or together."""

import json
import re
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from tests.support.cli import clean_env

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

ROOT = Path(__file__).parents[1]
GIT_URL = f"git+{ROOT.as_uri()}"
SERVERS = ("cardhall_lobby", "cardhall_table", "cardhall_scoring", "cardhall_gateway")
IMPORT_EVERY_MODULE = """
import importlib, pkgutil
for name in "cardhall", "cardhall_client", "cardhall_domain", "cardhall_rpc", "cardhall_wire":
    for module in pkgutil.walk_packages(importlib.import_module(name).__path__, f"{name}."):
        importlib.import_module(module.name)
"""


def run(*command, cwd, **settings):
    env = clean_env(**settings)
    env.pop("PYTHONPATH", None)
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Environment:
    """A new virtual environment."""

    def __init__(self, folder):
        venv.create(folder, symlinks=True)
        self.folder = folder
        (self.packages,) = folder.glob("lib/*/site-packages")

    def python(self, *arguments, **settings):
        return run(self.folder / "bin/python", *arguments, cwd=self.folder, **settings)

    def pip(self, *arguments):
        pip = (sys.executable, "-m", "pip", "--python", self.folder / "bin/python")
        return run(*pip, *arguments, cwd=self.folder)

    def install(self, source):
        # Compiling every dependency takes longer than compiling what the demo imports.
        self.pip("install", "--no-compile", "--constraint", ROOT / "requirements.lock", source)

    def file_of(self, module):
        code = f"import importlib.util as u; print((s := u.find_spec({module!r})) and s.origin)"
        origin = self.python("-c", code).strip()
        return None if origin == "None" else Path(origin)

    def assert_is_a_whole_hall(self):
        output = run(self.folder / "bin/cardhall", "demo", "--json", cwd=self.folder)
        assert json.loads(output.splitlines()[-1])["replay_matches"] is True
        assert (self.packages / "cardhall_web/page/index.html").is_file()
        assert (self.packages / "cardhall_web/page/ui/dom.js").is_file()

    def assert_plays_at(self, hall):
        addresses = {name: value for name, value in hall.env.items() if name.endswith("_ADDRESS")}
        printed = self.python(ROOT / "examples/play_a_match.py", **addresses)
        assert re.search(r"The deal of round 2 is proved\.\nScores: \d+ \d+ \d+\n$", printed)


def wheel_of(project, folder):
    pip = (sys.executable, "-m", "pip")
    run(*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", folder, project, cwd=ROOT)
    (built,) = folder.glob("*.whl")
    return built


def test_the_sdk_installs_alone_and_outlasts_a_hall_installed_after_it(brisk_hall, tmp_path):
    environment = Environment(tmp_path / "venv")
    page = (ROOT / "docs/clients.md").read_text()
    (source,) = re.findall(r'^pip install "(git\+URL#.*)"', page, re.MULTILINE)

    environment.install(source.replace("git+URL", GIT_URL))

    assert len(list(environment.packages.glob("*.dist-info"))) <= 10
    assert [name for name in (*SERVERS, "cardhall_cli", "nats") if environment.file_of(name)] == []
    environment.python("-c", IMPORT_EVERY_MODULE)
    environment.assert_plays_at(brisk_hall)

    environment.install(GIT_URL)
    environment.assert_is_a_whole_hall()

    environment.pip("uninstall", "--yes", "cardhall")
    environment.assert_plays_at(brisk_hall)


def test_a_hall_keeps_its_own_code_while_the_sdk_comes_and_goes(tmp_path):
    environment = Environment(tmp_path / "venv")
    environment.install(wheel_of(ROOT, tmp_path / "hall"))
    rules = environment.file_of("cardhall_domain")

    environment.install(wheel_of(ROOT / "libs/client", tmp_path / "sdk"))
    assert environment.file_of("cardhall_domain") == rules

    environment.pip("uninstall", "--yes", "cardhall-client")
    environment.assert_is_a_whole_hall()
