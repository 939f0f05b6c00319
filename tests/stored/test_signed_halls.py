"""What halls store from release 0.2.0 on. Like the halls, this file may not change."""

import json
import subprocess
import tarfile

import pytest

from cardhall_client import Client, HallError
from tests.stored.test_released_halls import (
    CARDHALL,
    ENV,
    FIRST_RELEASE,
    RELEASES,
    cardhall,
    each_at_once,
)

pytestmark = pytest.mark.slow

LATER_RELEASES = sorted({FIRST_RELEASE.with_name("hall-0.2.0.tar.xz"), *RELEASES} - {FIRST_RELEASE})


@pytest.mark.parametrize("release", LATER_RELEASES, ids=lambda path: path.name)
async def test_it_keeps_its_signatures_bans_spends_and_avoid_lists(release, tmp_path):
    with tarfile.open(release) as packed:
        packed.extraction_filter = getattr(tarfile, "data_filter", None)
        packed.extractall(tmp_path)
    contents = json.loads((tmp_path / "contents.json").read_text())
    ann, accounts = contents["players"][0], contents["accounts"]

    def verdict_of(export):
        return cardhall(tmp_path, "verify", export, "--key", "keys.json")["verdict"]

    def token_of(caller):
        return cardhall(tmp_path, "token", caller[0], "--role", caller[1])["token"]

    callers = (ann["id"], "player"), (accounts["banned"], "player"), ("shop", "service")
    anns, banned, shops = each_at_once(token_of, callers)
    command = [CARDHALL, "up", "--data", "data", "--port", "0", "--json"]
    with subprocess.Popen(command, cwd=tmp_path, env=ENV, stdout=subprocess.PIPE) as up:
        try:
            hall = json.loads(up.stdout.readline())
            async with Client(hall["lobby"], hall["table"], hall["scoring"]) as client:
                assert await client.player(anns).avoided() == [accounts["banned"]]
                with pytest.raises(HallError, match="BANNED"):
                    await client.player(banned).profiles()
                await client.studio(shops).spend(ann["id"], **accounts["spend"])
                assert (await client.player(anns).profiles())[0].balance == ann["balance"]
            cardhall(tmp_path, "export", contents["finished"]["oh_hell"]["id"], "-o", "again.jsonl")
        finally:
            up.terminate()
    assert each_at_once(verdict_of, ["oh_hell.jsonl", "again.jsonl"]) == ["verified"] * 2
