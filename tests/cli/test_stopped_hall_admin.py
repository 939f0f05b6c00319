"""The admin commands that change a local hall's folder."""

import json

import pytest

from cardhall_client import Client, HallError
from cardhall_local.folder import DataFolder
from cardhall_local.hall import LocalHall
from cardhall_runtime.auth.keys import KeyList
from tests.support.cli import cardhall

pytestmark = pytest.mark.slow


async def test_a_rotated_token_key_ends_its_tokens_and_the_hall_opens_after_a_restore(tmp_path):
    def admin(*arguments):
        done = cardhall("admin", *arguments, "--data", tmp_path, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    async with LocalHall(tmp_path, services=["scoring"]) as hall:
        old_token = hall.mint("ann")
    before = DataFolder(tmp_path).secrets()

    old, new = admin("rotate-keys", "token", "add")["key_ids"]
    assert admin("rotate-keys", "token", "promote")["key_ids"] == [new, old]
    assert admin("rotate-keys", "token", "retire")["key_ids"] == [new]
    assert admin("restored") == {"tickets": 0, "holds": 0}

    after = DataFolder(tmp_path).secrets()
    assert list(KeyList.parse(after.token_keys)) == [new]
    assert after._replace(token_keys=before.token_keys) == before
    async with (
        LocalHall(tmp_path, services=["scoring"]) as hall,
        Client(hall.scoring, hall.scoring, hall.scoring) as client,
    ):
        assert await client.player(hall.mint("ann")).profiles(["ann"])
        with pytest.raises(HallError, match="TOKEN_INVALID"):
            await client.player(old_token).profiles(["ann"])
