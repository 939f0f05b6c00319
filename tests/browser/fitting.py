"""Checking that a screen fits the smallest and lowest screens that players have."""

import os
from pathlib import Path

from playwright.async_api import expect

from tests.browser.felt import SIZES

MISFITS = """(inSight) => {
  const root = document.querySelector("dialog[open]") ?? document.body;
  const name = (element) => `${element.tagName} ${element.textContent.slice(0, 30)}`;
  const shown = (selector) => [...root.querySelectorAll(selector)]
    .filter((element) => element.checkVisibility() && !element.closest(".unseen"));
  const box = (element) => element.getBoundingClientRect();
  return [
    ...shown("h1, h2, p, li, a, button, input, select, td, dd")
      .filter((each) => box(each).left < 0 || box(each).right > innerWidth + 0.5)
      .map((each) => `${name(each)} is off the side`),
    ...shown("h1, h2, .button, dd, .panel")
      .filter((each) => each.scrollWidth > each.clientWidth + 1)
      .map((each) => `${name(each)} is cut`),
    ...(inSight ? shown(inSight) : [])
      .filter((each) => box(each).top < 0 || box(each).bottom > innerHeight + 0.5)
      .map((each) => `${name(each)} is out of sight`),
  ];
}"""


async def fits(visitor, name, in_sight=""):
    """Nothing is cut or off the side, and what `in_sight` selects needs no scrolling.

    With CARDHALL_SCREENSHOTS set to a folder, it also saves a picture at each size.
    """
    page = visitor.page
    before, misfits = page.viewport_size, []
    if in_sight:
        await expect(page.locator(in_sight).first).to_be_visible()
    for width, height in SIZES:
        await page.set_viewport_size({"width": width, "height": height})
        await page.evaluate("scrollTo(0, 0)")
        misfits += [f"{width}x{height}: {each}" for each in await page.evaluate(MISFITS, in_sight)]
        if folder := os.environ.get("CARDHALL_SCREENSHOTS"):
            await page.screenshot(path=Path(folder) / f"{name}-{width}x{height}.png")
    await page.set_viewport_size(before)
    visitor.faults += [f"{name} at {each}" for each in misfits]
