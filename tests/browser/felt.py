"""Getting to a table without the lobby's forms, and measuring what is drawn there."""

from playwright.async_api import expect

SIZES = [(320, 568), (360, 640), (640, 360), (844, 390), (1366, 625), (1440, 900)]

WITH_THE_SDK = """async ([work, request]) => {
  const sdk = await import("/static/sdk.js");
  const client = new sdk.Client(`ws://${location.host}/ws`);
  const player = await client.player(JSON.parse(localStorage.getItem("cardhall.guest")));
  if (work === "play on") {
    const table = await player.join(request);
    return void table.onTurn((turn) => turn.play(sdk.randomMove(turn.choices)));
  }
  const answer = await player.call(work, request);
  client.close();
  const { tableId, inviteCode } = answer.seat ?? answer.place.value;
  return [tableId, answer.inviteCode ?? inviteCode];
}"""

MISFITS = """() => {
  const all = (selector) => [...document.querySelectorAll(selector)].filter((e) => e.offsetWidth);
  const box = (element) => element.getBoundingClientRect();
  const named = (why) => (e) => `${why}: ${e.ariaLabel ?? (e.textContent || e.className)}`;
  const isOut = ({ left, top, right, bottom }) =>
    left < -1 || top < -1 || right > innerWidth + 1 || bottom > innerHeight + 1;
  const meet = (a, b) =>
    Math.min(a.right, b.right) - Math.max(a.left, b.left) > 6 &&
    Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 6;
  const needed = ".card, .plate, .prompt, .banner, .ending, .bar > *, .dock :is(button, input)";
  const plates = all(".plate").map(box);
  return [
    ...(document.documentElement.scrollHeight > innerHeight + 1 ? ["it scrolls"] : []),
    ...all(needed).filter((e) => isOut(box(e))).map(named("off the screen")),
    ...all("h1, .free .name, .button").filter((e) => e.scrollWidth > e.clientWidth + 1)
      .map(named("cut")),
    ...all(".middle .card, .shelf .card").filter((e) => plates.some((p) => meet(p, box(e))))
      .map(named("on a plate")),
  ];
}"""


async def arrive(visit, hall, **settings):
    """A new guest."""
    visitor = await visit("/#/sign-in", origin=f"http://{hall.gateway}", **settings)
    await expect(visitor.page.get_by_text("You are signed in")).to_be_visible()
    return visitor


async def sit(visitor, call, **request):
    """Sits down by `createTable` or `join`, and gives the invite code."""
    table_id, code = await visitor.page.evaluate(WITH_THE_SDK, [call, request])
    await visitor.page.goto(f"/#/table/{table_id}/{code}")
    await expect(visitor.page.locator(".felt")).to_be_visible()
    return code


async def against_bots(visitor, game, seats, **options):
    options = {name: str(value) for name, value in options.items()}
    await visitor.page.goto("/#/sign-in")
    await expect(visitor.page.locator(".felt")).to_have_count(0)
    await sit(visitor, "createTable", game=game, seats=seats, bots=seats - 1, options=options)


async def play_on_unseen(visitor, code):
    await visitor.page.evaluate(WITH_THE_SDK, ["play on", {"inviteCode": code}])


async def misfits(visitor, shots=None):
    """What does not fit, at each size. With `shots`, a path's stem, it saves pictures."""
    page, found = visitor.page, []
    usual = page.viewport_size
    for width, height in SIZES:
        await page.set_viewport_size({"width": width, "height": height})
        found += [f"{width}x{height} {each}" for each in await page.evaluate(MISFITS)]
        if shots:
            await page.screenshot(path=f"{shots}-{width}.png")
    await page.set_viewport_size(usual)
    return found
