"""The compiled build is what it should be."""

import ast
import importlib
import sys
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import pytest

from scripts.compile_hot_path import HOT_PATH, ROOT

pytestmark = pytest.mark.compiled

NAMES = [
    f"{home.replace('/', '.')}.{name}" for home, names in HOT_PATH.items() for name in names.split()
]


def is_native(cls):
    return "__mypyc_attrs__" in vars(cls)


@pytest.mark.parametrize("name", NAMES)
def test_a_listed_module_is_loaded_as_machine_code(name):
    assert Path(importlib.import_module(name).__file__).name.endswith(tuple(EXTENSION_SUFFIXES))


def test_no_compiled_class_extends_an_uncompiled_one_that_holds_anything():
    """mypyc accepts such a class, lays it out wrongly, and the process crashes some time later."""
    members = [each for name in NAMES for each in vars(importlib.import_module(name)).values()]
    classes = [each for each in members if isinstance(each, type) and is_native(each)]

    def is_safe(base):
        is_empty = base.__basicsize__ == object.__basicsize__ and not base.__dictoffset__
        return is_native(base) or is_empty or base is Exception

    assert len(classes) > 20
    assert [cls for cls in classes if not all(map(is_safe, cls.__bases__))] == []


@pytest.mark.parametrize("name", NAMES)
def test_no_compiled_code_waits_while_it_handles_an_exception(name):
    """mypyc leaves the exception set for the whole thread meanwhile, and sometimes for good."""
    (source,) = Path(sys.prefix).glob(f"lib/*/site-packages/{name.replace('.', '/')}.py")
    handlers = [x for x in ast.walk(ast.parse(source.read_text())) if type(x) is ast.ExceptHandler]
    waits = (ast.Await, ast.AsyncFor, ast.AsyncWith, ast.Yield, ast.YieldFrom)

    assert [x.lineno for each in handlers for x in ast.walk(each) if isinstance(x, waits)] == []


def test_it_runs_on_the_same_python_as_the_interpreted_build():
    """Another one could be slower by more than compiling saves."""
    assert Path(sys.executable).resolve() == (ROOT / ".venv/bin/python").resolve()
