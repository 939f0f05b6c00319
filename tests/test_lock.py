import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PINS = [Requirement(line) for line in (ROOT / "requirements.lock").read_text().splitlines()]


def test_the_lock_holds_exact_versions_and_no_addresses():
    assert PINS
    for pin in PINS:
        assert [each.operator for each in pin.specifier] == ["=="], pin


def test_every_dependency_is_locked_at_a_version_that_it_allows():
    config = tomllib.loads((ROOT / "pyproject.toml").read_text())
    declared = [
        *config["build-system"]["requires"],
        *config["project"]["dependencies"],
        *(x for group in config["dependency-groups"].values() for x in group if type(x) is str),
    ]
    for need in map(Requirement, declared):
        pins = [pin for pin in PINS if pin.name == canonicalize_name(need.name)]
        versions = [each.version for pin in pins for each in pin.specifier]
        assert versions and all(map(need.specifier.contains, versions)), f"{need}: run `make lock`"


def test_the_sdk_asks_for_the_versions_that_the_hall_is_tested_with():
    hall, sdk = (
        tomllib.loads((folder / "pyproject.toml").read_text())
        for folder in (ROOT, ROOT / "libs/client")
    )

    assert sdk["build-system"] == hall["build-system"]
    assert sdk["project"]["requires-python"] == hall["project"]["requires-python"]
    assert set(sdk["project"]["dependencies"]) <= set(hall["project"]["dependencies"])
