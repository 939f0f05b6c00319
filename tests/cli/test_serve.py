import pytest
from click.testing import CliRunner

from cardhall_cli.main import main
from cardhall_tooling.services import SERVICE_NAMES


@pytest.mark.parametrize("service", SERVICE_NAMES)
def test_wrong_and_missing_settings_stop_a_service_and_are_named(service):
    env = {"CARDHALL_LISTEN": "nowhere", "CARDHALL_TOKEN_KEYS": None}
    refused = CliRunner().invoke(main, ["serve", service], env=env)
    assert refused.exit_code == 1
    assert "CARDHALL_LISTEN: must be host:port" in refused.stderr
    assert "CARDHALL_TOKEN_KEYS is not set." in refused.stderr
