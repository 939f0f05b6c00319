"""Debian's Firefox and WebKitGTK, which Playwright cannot drive, through their W3C protocols.

Both give `open(url)`, `evaluate(expression)` for anything that JSON holds, `click(x, y)` with a
real pointer, and `screenshot()` in base 64.
"""

import json
import shutil
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from itertools import count

import aiohttp
import pytest

from cardhall_local.ports import HOST, free_port
from cardhall_local.processes import Process, ProcessGroup
from tests.support.cli import clean_env
from tests.support.tables import until


def clicking(x, y):
    steps = [{"type": "pointerMove", "x": round(x), "y": round(y)}]
    steps += [{"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}]
    return [{"type": "pointer", "id": "mouse", "actions": steps}]


@asynccontextmanager
async def running(command, folder, url):
    """Starts a driver with a home of its own, and gives an HTTP client once it answers."""
    async with AsyncExitStack() as stack:
        group = ProcessGroup()
        stack.callback(group.close)
        env = clean_env(HOME=str(folder), TMPDIR=str(folder))
        process = Process(command[0], command, folder / "driver.log", group, env)
        process.start()
        stack.callback(process.kill)
        http = await stack.enter_async_context(aiohttp.ClientSession())

        async def answers():
            with suppress(aiohttp.ClientConnectionError):
                async with http.get(url):
                    return True

        await until(answers)
        yield http


def installed(program, package):
    return shutil.which(program) or pytest.fail(f"{program} is missing: apt install {package}")


class Firefox:
    """WebDriver BiDi is built in, so it needs no geckodriver."""

    @classmethod
    @asynccontextmanager
    async def start(cls, folder):
        # With no names to look up, it cannot call its maker's services.
        (folder / "user.js").write_text('user_pref("network.dns.disabled", true);')
        port = free_port()
        command = [installed("firefox-esr", "firefox-esr"), "--headless", "--no-remote"]
        command += ["--profile", str(folder), "--remote-debugging-port", str(port)]
        async with (
            running(command, folder, f"http://{HOST}:{port}/") as http,
            http.ws_connect(f"ws://{HOST}:{port}/session") as socket,
        ):
            browser = cls(socket)
            await browser._send("session.new", capabilities={})
            browser._tab = await browser._send("browsingContext.create", type="tab")
            yield browser

    def __init__(self, socket):
        self._socket, self._ids, self._tab = socket, count(), {}

    async def _send(self, method, **params):
        await self._socket.send_json({"id": next(self._ids), "method": method, "params": params})
        answer = await self._socket.receive_json()
        assert answer["type"] == "success", answer
        return answer["result"]

    async def open(self, url):
        context = self._tab["context"]
        await self._send("browsingContext.navigate", context=context, url=url, wait="complete")

    async def evaluate(self, expression):
        answer = await self._send(
            "script.evaluate",
            expression=f"JSON.stringify(({expression}) ?? null)",
            target={"context": self._tab["context"]},
            awaitPromise=False,
        )
        assert answer["type"] == "success", answer
        return json.loads(answer["result"]["value"])

    async def click(self, x, y):
        context = self._tab["context"]
        await self._send("input.performActions", context=context, actions=clicking(x, y))

    async def screenshot(self):
        context = self._tab["context"]
        return (await self._send("browsingContext.captureScreenshot", context=context))["data"]


class WebKit:
    """Classic WebDriver. It has no headless mode, so it gets a display from Xvfb."""

    @classmethod
    @asynccontextmanager
    async def start(cls, folder):
        port = free_port()
        command = [installed("xvfb-run", "xvfb xauth"), "--auto-servernum"]
        command += [installed("WebKitWebDriver", "webkit2gtk-driver"), f"--port={port}"]
        async with running(command, folder, f"http://{HOST}:{port}/status") as http:
            browser = cls(http, f"http://{HOST}:{port}/session")
            session = await browser._send("POST", "", capabilities={})
            browser._url += f"/{session['sessionId']}"
            yield browser

    def __init__(self, http, url):
        self._http, self._url = http, url

    async def _send(self, method, path, **body):
        async with self._http.request(method, self._url + path, json=body or None) as response:
            answer = await response.json()
        assert response.ok, answer
        return answer["value"]

    async def open(self, url):
        await self._send("POST", "/url", url=url)

    async def evaluate(self, expression):
        return await self._send("POST", "/execute/sync", script=f"return ({expression})", args=[])

    async def click(self, x, y):
        await self._send("POST", "/actions", actions=clicking(x, y))

    async def screenshot(self):
        return await self._send("GET", "/screenshot")
