"""`cardhall dev`, as an author uses it."""

import asyncio
import subprocess
import sys

import psutil
import pytest
from playwright.async_api import expect

from tests.browser.visitor import PATIENCE_MS, Visitor
from tests.support.cli import CARDHALL, clean_env
from tests.support.dev import Project

pytestmark = [pytest.mark.browser, pytest.mark.asyncio(loop_scope="session")]


async def test_an_author_plays_every_seat_mends_the_rules_and_saves_a_test(browser, tmp_path):
    project = Project(tmp_path)
    env = clean_env(PYTHONPATH=str(tmp_path))
    command = await asyncio.create_subprocess_exec(
        *CARDHALL, "dev", "show_off", "--port", "0", env=env, stdout=subprocess.PIPE
    )
    try:
        address = (await command.stdout.readline()).decode().split()[-1]
        sockets = psutil.Process(command.pid).net_connections()
        assert [each.laddr.ip for each in sockets] == ["127.0.0.1"]
        async with await browser.new_context(reduced_motion="reduce") as context:
            context.set_default_timeout(PATIENCE_MS)
            author = Visitor(await context.new_page())
            await author.page.goto(address)
            await play(author, project)
            assert author.faults == []
    finally:
        command.terminate()
        await command.communicate()
    assert command.returncode == 0

    script = "import test_saved; test_saved.test_show_off_plays_as_it_did()"
    subprocess.run([sys.executable, "-c", script], env=env, check=True)


async def play(author, project):
    page = author.page

    def card(code):
        return page.locator(f".dock [data-card='{code}']")

    await author.button("New table…").click()
    await page.get_by_label("Seat 0's hand").fill("AS KS")
    await page.get_by_label("Seat 1's hand").fill("2d 3d")
    await author.button("Deal").click()
    await expect(page.get_by_role("dialog")).to_have_count(0)
    await card("AS").click()
    await card("2D").click()
    await expect(card("KS")).to_be_visible()
    await author.button("Step back").click()
    await expect(card("2D")).to_be_visible()

    await page.get_by_label("Seen by").select_option("Seat 0")
    await expect(card("KS")).to_be_visible()
    await page.get_by_label("Seen by").select_option("A spectator")
    await expect(page.locator("[data-card='KS'], [data-card='2D']")).to_have_count(0)
    await page.get_by_label("Seen by").select_option("Whoever is to act")

    project.save("return 2", "return 2 +")
    await expect(page.locator(".dev-fault")).to_contain_text("SyntaxError")
    project.save("label=LABEL", 'label="Flaunt one"')
    await expect(author.turn).to_contain_text("Flaunt one")
    await expect(page.locator(".dev-fault")).to_have_count(0)
    await card("3D").click()
    await expect(card("KS")).to_be_visible()

    await author.button("Save as a test…").click()
    async with page.expect_download() as download:
        await author.button("Save the file").click()
    saved = project.folder / "test_saved.py"
    await (await download.value).save_as(saved)
    assert 'scene.play(1, "show 3D")\n\n    assert scene.to_act == (0,)' in saved.read_text()
