import os

import aiohttp
import pytest
from yarl import URL

from cardhall_gateway import site


@pytest.fixture
async def http(own_gateway, tmp_path, monkeypatch):
    page = tmp_path / "page"
    (page / "ui").mkdir(parents=True)
    for name in (
        "index.html",
        "memory.html",
        "desk.html",
        "ui/app.js",
        "ui/app.css",
        "icon.svg",
        "../secret",
    ):
        (page / name).write_text(name)
    monkeypatch.setattr(site, "PAGE_FOLDER", page)
    async with own_gateway() as address, aiohttp.ClientSession(f"http://{address}") as session:
        yield session


async def test_each_file_has_its_type_a_strict_policy_and_a_tag_to_cache_by(http):
    for path, name, content_type in (
        ("/?invite=ABC", "index.html", "text/html"),
        ("/memory", "memory.html", "text/html"),
        ("/desk", "desk.html", "text/html"),
        ("/static/ui/app.js", "ui/app.js", "text/javascript"),
        ("/static/ui/app.css", "ui/app.css", "text/css"),
        ("/static/icon.svg", "icon.svg", "image/svg+xml"),
    ):
        response = await http.get(path)
        assert (await response.text(), response.content_type) == (name, content_type)
        headers = response.headers
        policy = headers["Content-Security-Policy"]
        sources = {word for rule in policy.split(";") for word in rule.split()[1:]}
        assert policy.startswith("default-src 'none';")
        assert sources == {"'none'", "'self'", "data:"}
        assert headers["X-Content-Type-Options"] == "nosniff"
        assert headers["Cache-Control"] == "no-cache"
        assert (await http.get(path, headers={"If-None-Match": headers["ETag"]})).status == 304


async def test_a_file_is_compressed_for_those_who_can_read_that_and_follows_its_changes(http):
    file, tags = site.PAGE_FOLDER / "ui/app.js", set()
    for version, text in enumerate(("one " * 5000, "two " * 5000)):
        file.write_text(text)
        os.utime(file, (version, version))
        packed = await http.get("/static/ui/app.js", headers={"Accept-Encoding": "br, GZIP"})
        plain = await http.get("/static/ui/app.js", headers={"Accept-Encoding": "identity"})

        assert await packed.text() == await plain.text() == text
        assert packed.content_length < 200 < plain.content_length
        assert packed.headers["Vary"] == plain.headers["Vary"] == "Accept-Encoding"
        tags |= {packed.headers["ETag"], plain.headers["ETag"]}
    assert len(tags) == 4


async def test_nothing_else_is_served(http):
    for path in (
        "/static/../secret",
        "/static/%2e%2e/secret",
        "/static/ui/",
        "/static/no.js",
        "/x",
    ):
        response = await http.get(URL(path, encoded=True))
        assert response.status in (403, 404)
        assert "Content-Security-Policy" in response.headers
