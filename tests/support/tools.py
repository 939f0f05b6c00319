"""Outside programs that some tests need."""

import os
import shutil
from pathlib import Path

import pytest

TOOLS = Path(__file__).parents[2] / ".tools" / "bin"


def require_tool(name):
    """The program's path."""
    found = shutil.which(name, path=TOOLS) or shutil.which(name)
    return found or give_up(f"{name} is not installed; `make tools` or .ci/run fetches it.")


def give_up(what_is_missing):
    """Skip the test, or in CI fail it."""
    (pytest.fail if os.environ.get("CI", "").lower() == "true" else pytest.skip)(what_is_missing)
