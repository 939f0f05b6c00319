import importlib
import re
from pathlib import Path

import click
import pytest

from cardhall_cli.main import main
from cardhall_domain.games.oh_hell import OhHell
from cardhall_domain.kit import BrokenLaw, Scene, check_scene
from cardhall_domain.rules import Fact
from cardhall_tooling.services import SERVICE_NAMES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
OTHER_PAGES = [ROOT / "CONTRIBUTING.md", ROOT / "bench/README.md"]
ALL_PAGES = [*PAGES, *OTHER_PAGES, *sorted(ROOT.glob("examples/*/README.md"))]


def fields_of(service):
    module = importlib.import_module(f"cardhall_{service}.settings")
    fields = getattr(module, f"{service.title()}Settings").model_fields
    return {f"CARDHALL_{name.upper()}": field for name, field in fields.items()}


@pytest.mark.parametrize("service", SERVICE_NAMES)
def test_every_setting_is_in_the_manual(service):
    manual = "".join(page.read_text() for page in PAGES)

    assert [name for name in fields_of(service) if f"`{name}" not in manual] == []


def test_the_settings_page_gives_the_real_defaults():
    fields = {
        name: field for service in SERVICE_NAMES for name, field in fields_of(service).items()
    }
    page = (ROOT / "docs/settings.md").read_text()
    stated = re.findall(r"^\| `(CARDHALL_\w+)` \| (?:`(.+?)`|([\d,]+)) \|", page, re.MULTILINE)

    assert len(stated) > 15
    for name, text, number in stated:
        written = text or int(number.replace(",", ""))
        assert fields[name].default == {"true": True, "false": False}.get(written, written), name


def anchors_in(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", ALL_PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_in(target), anchor


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()

    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def code_in(page):
    """Each line of the page's code blocks, and each piece of code in its text."""
    text = page.read_text()
    blocks = re.findall(r"```(?:sh|console)\n(.*?)```", text, re.DOTALL)
    inline = re.findall(r"`([^`\n]+)`", re.sub(r"```.*?```", "", text, flags=re.DOTALL))
    return [line.partition(" #")[0] for line in "\n".join([*blocks, *inline]).splitlines()]


def unknown_words_in(line):
    """The subcommand or the options that `cardhall` does not have."""
    command, words = main, line.split()
    while isinstance(command, click.Group) and words and words[0].islower() and words[0][0] != "-":
        name = words.pop(0)
        if not (command := command.get_command(click.Context(command), name)):
            return [name]
    known = {"--help", *(name for each in command.params for name in each.opts)}
    return sorted(set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", " ".join(words))) - known)


def test_a_wrong_command_would_be_noticed():
    assert unknown_words_in("admin audit --json") == []
    assert unknown_words_in("admin audits") == ["audits"]
    assert unknown_words_in("play hearts [--sead 1] -o rounds=2") == ["--sead"]


@pytest.mark.parametrize("page", ALL_PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_command_option_and_task_exists(page):
    tasks = re.findall(r"^([a-z-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    for line in code_in(page):
        if found := re.search(r"(?:^|\$ |-- |bin/)cardhall ([^|]+)", line):
            assert unknown_words_in(found[1]) == [], line
        if found := re.match(r"make ([a-z-]+)", line):
            assert found[1] in tasks, line


def test_the_games_page_measures_a_bot(capsys):
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/games.md").read_text(), re.DOTALL)

    exec(code.replace("rounds=300", "rounds=2"), {})

    assert capsys.readouterr().out.startswith("Edge(bot=")


def test_the_guides_failure_fails_again_when_it_is_pasted():
    class Leaky(OhHell):
        def layout(self, state):
            layout = super().layout(state)
            return layout._replace(facts=(*layout.facts, Fact("next", state.out_of_play[0].code)))

    guide = (ROOT / "docs/writing-a-game.md").read_text()
    (code,) = re.findall(r"```text\nBroken: .*?\n\n(.*?)```", guide, re.DOTALL)
    kit = {"Scene": Scene, "check_scene": check_scene}

    exec(code, kit | {"game": OhHell()})
    with pytest.raises(BrokenLaw, match="the fact 'next'"):
        exec(code, kit | {"game": Leaky()})


def test_the_settings_page_gives_the_real_ranges():
    page = (ROOT / "docs/settings.md").read_text()
    stated = re.findall(
        r"^\| `(CARDHALL_\w+)` \| [\d,]+ \| ([\d,]+) to ([\d,]+) \|", page, re.MULTILINE
    )

    assert len(stated) == 8
    for name, *ends in stated:
        least, most = fields_of("table")[name].metadata
        assert [f"{least.ge:,}", f"{most.le:,}"] == ends, name
