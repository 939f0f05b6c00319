import pytest
from click.testing import CliRunner

from cardhall_cli.main import main
from cardhall_runtime.auth.keys import KeyList
from cardhall_tooling.services import SERVICE_NAMES


@pytest.mark.parametrize("service", SERVICE_NAMES)
def test_wrong_and_missing_settings_stop_a_service_and_are_named(service):
    env = {"CARDHALL_LISTEN": "nowhere", "CARDHALL_TOKEN_KEYS": None}
    refused = CliRunner().invoke(main, ["serve", service], env=env)
    assert refused.exit_code == 1
    assert "CARDHALL_LISTEN: must be host:port" in refused.stderr
    assert "CARDHALL_SERVICE_KEYS: must be set, or else CARDHALL_TOKEN_KEYS." in refused.stderr


def test_a_service_refuses_the_keys_printed_for_another():
    root = {"CARDHALL_TOKEN_KEYS": KeyList.generate().reveal()}
    printed = CliRunner().invoke(main, ["admin", "service-keys", "Lobby"], env=root).stdout
    refused = CliRunner().invoke(main, ["serve", "gateway"], env={"CARDHALL_SERVICE_KEYS": printed})
    assert refused.exit_code == 1
    assert "CARDHALL_SERVICE_KEYS: are for the lobby service, not gateway." in refused.stderr
