import json

import pytest
from click.testing import CliRunner

from cardhall_cli.main import main
from cardhall_local.folder import DataFolder
from cardhall_runtime.auth.keys import KeyList
from cardhall_runtime.auth.tokens import Role, Tokens
from cardhall_runtime.clock import now_ms


def token(*arguments, **env):
    return CliRunner().invoke(main, ["token", *map(str, arguments)], env=env)


def test_a_token_is_signed_with_the_keys_of_a_hall_that_has_yet_to_run(tmp_path):
    printed = token("ann", "--data", tmp_path).stdout
    caller = Tokens(KeyList.parse(DataFolder(tmp_path).secrets().token_keys)).verify(printed)
    assert (caller.player_id, caller.role) == ("ann", Role.PLAYER)


def test_a_token_for_a_remote_hall_has_the_role_and_life_asked_for():
    keys = KeyList.generate()
    arguments = ("ann", "--role", "Reviewer", "--ttl", 600, "--json")
    printed = json.loads(token(*arguments, CARDHALL_TOKEN_KEYS=keys.reveal()).stdout)
    caller = Tokens(keys).verify(printed["token"])
    assert caller.role == printed["role"] == "reviewer"
    assert caller.expires_at_ms <= now_ms() + 600_000


@pytest.mark.parametrize("player", ["", "two words", "x" * 65])
def test_a_name_that_cannot_be_a_players_id_is_refused(player, tmp_path):
    refused = token(player, "--data", tmp_path)
    assert refused.exit_code == 1
    assert refused.stderr.startswith("Error: A player's id is 1 to 64")


def test_malformed_keys_are_named_but_not_shown():
    refused = token("ann", CARDHALL_TOKEN_KEYS="hunter2")
    assert refused.exit_code == 1
    assert refused.stderr == "Error: CARDHALL_TOKEN_KEYS: key 1 is not written id:base64.\n"
