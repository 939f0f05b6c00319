"""The names that docs/compatibility.md promises. Run this file to write them down again."""

import dataclasses
import enum
import importlib
import inspect
import re
from pathlib import Path

PINNED = Path(__file__).with_name("public_surface.txt")
PAGE = Path(__file__).parents[1] / "docs" / "compatibility.md"
MODULES = re.findall(r"^\| `(cardhall_[\w.]+)` \|", PAGE.read_text(), re.MULTILINE)
MADE_BY_THE_SDK = {"Player", "Studio", "Table", "View"}
NOT_PUBLIC = {
    "Deck": {"lock"},
    "HallError": {"from_rpc", "from_status", "to_status"},
    "Scene": {"act", "decisions", "events", "pack", "run", "table"},
}


def signature(function):
    """Without annotations and intricate defaults, which each Python prints in its own way."""

    def plain(parameter):
        default = parameter.default
        is_simple = default is parameter.empty or type(default) in (bool, int, str, type(None))
        return parameter.replace(annotation=parameter.empty, default=default if is_simple else ...)

    parameters = inspect.signature(function).parameters.values()
    shown = inspect.Signature([plain(each) for each in parameters if each.name != "self"])
    is_async = inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)
    return str(shown).replace("Ellipsis", "...") + (" async" if is_async else "")


def members(kind):
    if issubclass(kind, enum.Enum):
        yield from kind.__members__
    own = {*inspect.get_annotations(kind), *vars(kind)}
    own |= set(re.findall(r"self\.(\w+)[,:]? ", inspect.getsource(kind)))
    hidden = {*getattr(kind, "__members__", ()), *NOT_PUBLIC.get(kind.__name__, ())}
    for name in sorted(own - hidden):
        if not name.startswith("_"):
            member = getattr(kind, name, None)
            is_method = inspect.isfunction(member) or inspect.ismethod(member)
            yield name + (signature(member) if is_method else "")


def describe(name, value):
    if inspect.isfunction(inspect.unwrap(value)):
        yield name + signature(value)
    elif inspect.isclass(value) and value.__module__.startswith("cardhall"):
        is_made = dataclasses.is_dataclass(value) or {"__init__", "__new__"} & vars(value).keys()
        is_hidden = name in MADE_BY_THE_SDK or issubclass(value, enum.Enum)
        is_protocol = getattr(value, "_is_protocol", False)
        yield name + (signature(value) if is_made and not (is_hidden or is_protocol) else "")
        yield from (f"  .{member}" for member in members(value))
    else:
        yield name


def surface():
    lines = []
    for module in map(importlib.import_module, MODULES):
        lines.append(f"# {module.__name__}")
        for name in sorted(module.__all__):
            lines += describe(name, getattr(module, name))
    return "\n".join(lines) + "\n"


def test_the_public_names_and_their_signatures_are_the_pinned_ones():
    assert surface() == PINNED.read_text()


def test_the_manual_and_the_examples_import_only_what_is_public():
    root = PAGE.parents[1]
    files = [*root.glob("docs/*.md"), *root.glob("examples/*.py")]
    files += root.glob("examples/tournament/*.py")
    files += root.glob("examples/spades/cardhall_spades/*.py")
    text = "".join(file.read_text() for file in files)
    imports = re.findall(r"from (cardhall_(?!spades)[\w.]+) import (.+)", text)

    assert len(imports) > 10
    for module, names in imports:
        for name in names.split(", "):
            is_public = module in MODULES and name in importlib.import_module(module).__all__
            assert is_public or f"{module}.{name}" in MODULES, f"{module}.{name}"


if __name__ == "__main__":
    PINNED.write_text(surface())
