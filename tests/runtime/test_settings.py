import base64
import os
import traceback

import pytest

from cardhall_runtime.settings import DatabaseSettings, KeyList, NatsSettings, SettingsError, load

SECRET = base64.b64encode(b"\xfb\xff" * 16).decode()


class Everything(NatsSettings, DatabaseSettings):
    seal_keys: KeyList


@pytest.fixture
def load_with(monkeypatch):
    for name in [name for name in os.environ if name.startswith("CARDHALL_")]:
        monkeypatch.delenv(name)

    def load_with(**variables):
        keys = {"TOKEN_KEYS": f"a:{SECRET}", "SEAL_KEYS": f"b:{SECRET}"}
        for name, value in (keys | variables).items():
            monkeypatch.setenv(f"CARDHALL_{name}", value)
        return load(Everything)

    return load_with


def test_stray_spaces_case_and_empty_variables_read_as_clean_ones(load_with):
    settings = load_with(LISTEN=" [::1]:80\n", LOG_LEVEL="debug ", LOG_REPLICAS=" 3", ADVERTISE="")
    assert (settings.listen, settings.log_level) == ("[::1]:80", "DEBUG")
    assert (settings.log_replicas, settings.advertise) == (3, None)


def test_there_is_no_default_key_and_every_missing_variable_is_named(load_with):
    with pytest.raises(SettingsError) as raised:
        load_with(TOKEN_KEYS="", SEAL_KEYS="")
    assert str(raised.value).splitlines() == [
        "CARDHALL_SERVICE_KEYS: must be set, or else CARDHALL_TOKEN_KEYS.",
        "CARDHALL_SEAL_KEYS is not set.",
    ]


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("TOKEN_KEYS", SECRET, "key 1 is not written id:base64"),
        ("TOKEN_KEYS", f"{SECRET}:{SECRET}", "key 1 needs an id"),
        ("TOKEN_KEYS", f"a:{SECRET},a:{SECRET}", "key 2 has the same id"),
        ("TOKEN_KEYS", f"a:{SECRET[:20]}", "shorter than 32 bytes"),
        ("SEAL_KEYS", f"a:é{SECRET}", "not base64"),
        ("SEAL_KEYS", " , ", "at least one key"),
        ("LISTEN", "8080", "host:port"),
        ("TABLE_ADDRESS", "table:65536", "host:port"),
        ("LOBBY_ADDRESS", "http://lobby:80", "host:port"),
        ("NATS_URL", f"http://hall:{SECRET}@nats", "addresses look like"),
        ("NATS_CA_FILE", __file__, "holds no PEM certificate"),
        ("TLS_CA_FILE", "/no/such/file", "cannot be read"),
        ("ISSUER_KEY_FILE", __file__, "must hold PEM public keys"),
        ("ISSUER_JWKS_URL", f"http://id.example/?key={SECRET}", "https://"),
        ("LOG_LEVEL", "loud", "'DEBUG'"),
        ("LOG_REPLICAS", "9", "5"),
        ("DATABASE_URL", f"mysql://root:{SECRET}@db/hall", "sqlite:///FILE"),
    ],
)
def test_a_wrong_setting_is_named_and_never_quoted(load_with, name, value, cause):
    with pytest.raises(SettingsError, match=f"^CARDHALL_{name}: .*{cause}") as raised:
        load_with(**{name: value})
    assert SECRET[:12] not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize(
    ("variables", "named"),
    [
        ({"NATS_PASSWORD": SECRET}, "NATS_USER"),
        ({"NATS_USER": "hall", "NATS_PASSWORD": SECRET, "NATS_TOKEN": SECRET}, "NATS_TOKEN"),
        ({"ISSUER": "id", "ISSUER_JWKS_URL": "https://id.example"}, "ISSUER_AUDIENCE"),
        ({"ISSUER": "id", "ISSUER_AUDIENCE": "cards"}, "ISSUER_KEY_FILE"),
        (
            {"ISSUER": "cardhall", "ISSUER_AUDIENCE": "a", "ISSUER_JWKS_URL": "https://id.example"},
            "ISSUER:",
        ),
    ],
)
def test_settings_that_do_not_go_together_are_named(load_with, variables, named):
    with pytest.raises(SettingsError, match=f"CARDHALL_{named}") as raised:
        load_with(**variables)
    assert SECRET[:12] not in "".join(traceback.format_exception(raised.value))


def test_printing_settings_shows_no_secret(load_with):
    settings = load_with(
        NATS_TOKEN="hush", NATS_URL="nats://a:hush@n", DATABASE_URL="postgresql://a:hush@db/hall"
    )
    assert settings.nats_token == "hush"
    login = load_with(NATS_TOKEN="", NATS_USER="hall", NATS_PASSWORD="hush")
    for shown in (repr(settings), str(settings), repr(login)):
        assert "hush" not in shown
        assert SECRET not in shown
        assert "xfb" not in shown


def test_the_first_key_is_current_and_either_base64_alphabet_is_read():
    url_safe = SECRET.replace("+", "-").replace("/", "_").rstrip("=")
    keys = KeyList.parse(f"\ufeffnew: {url_safe},\r\n old:{SECRET},\n")
    assert keys.current_id == "new"
    assert keys["new"] == keys["old"] == b"\xfb\xff" * 16
    assert keys.reveal() == f"new:{SECRET},old:{SECRET}"
