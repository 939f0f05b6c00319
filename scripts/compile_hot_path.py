"""Compile the modules that every move runs through, with mypyc. Usage: compile_hot_path.py FOLDER

CONTRIBUTING.md says what such a module may hold.
"""

import shutil
import sys
import tomllib
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mypyc.build import mypycify
from setuptools import setup

ROOT = Path(__file__).resolve().parent.parent
HOT_PATH = {
    "cardhall_domain": "deal",
    "cardhall_domain/rules": "sight",
    "cardhall_domain/table": "clock decide draft evolve play seating state tick views",
    "cardhall_wire": (
        "checkpoints reading replay sealing splicing tip values view_parts views writing"
    ),
    "cardhall_rpc": "link tables",
    "cardhall_runtime": "clock routing",
    "cardhall_table": "drafting gallery host link_outbox live lockstep metrics requests",
    "cardhall_gateway": "batching calls frames outbox session watch websocket",
    "cardhall_scoring/fold": "news table",
}


def compile_into(folder: Path) -> None:
    config = tomllib.loads((ROOT / "pyproject.toml").read_text())
    sources = [f"{home}/{name}.py" for home, names in HOT_PATH.items() for name in names.split()]
    with TemporaryDirectory() as side_by_side, chdir(side_by_side):
        for package in config["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]:
            shutil.copytree(ROOT / package, Path(package).name)
        shutil.copy(ROOT / "pyproject.toml", "mypy.toml")
        extensions: Any = mypycify(
            ["--config-file=mypy.toml", *sources],
            opt_level="2",
            debug_level="0",
            multi_file=True,
            group_name="cardhall",
        )
        build = ["build_ext", f"--build-lib={folder}"]
        setup(name="cardhall", packages=[], ext_modules=extensions, script_args=["-q", *build])


if __name__ == "__main__":
    compile_into(Path(sys.argv[1]).absolute())
