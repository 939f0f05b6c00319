import pytest
from sqlalchemy import make_url

from cardhall_cli.cluster_secrets import complete
from cardhall_runtime.errors import StartupError
from cardhall_tooling.errors import CommandError

URL = "postgresql://owner:hush@db.example:6432/hall?sslmode=verify-full"


def login_of(secrets, service):
    return make_url(secrets[f"cardhall-{service}"]["database-url"])


def test_a_run_that_stopped_at_any_secret_is_finished_by_the_next():
    whole = list(complete({}, URL, "PEM").items())
    for count in range(len(whole) + 1):
        stored = dict(whole[:count])
        finished = complete(stored, URL, "PEM")
        assert {name: finished[name] for name in stored} == stored
        assert complete(finished) == finished


def test_two_halls_share_no_key_or_password():
    first, second = (
        {value for each in complete({}, URL, "PEM").values() for value in each.values()}
        for _ in range(2)
    )
    assert first & second == {URL, "PEM", ""}


@pytest.mark.parametrize("lost", ["cardhall-staff", "cardhall-seal-keys"])
def test_a_hall_that_has_lost_its_keys_is_not_given_new_ones(lost):
    found = dict(complete({}, URL, "PEM"))
    del found[lost]
    with pytest.raises(CommandError, match=f"no keys in the Secret {lost}"):
        complete(found)


def test_a_database_that_moves_keeps_each_services_login():
    before = complete({}, URL, "PEM")
    after = complete(before, " postgresql://x:y@new.example/hall?password=owners&ssl=require\n")

    for service in ("lobby", "scoring"):
        old, new = login_of(before, service), login_of(after, service)
        assert (old.username, old.port, old.query) == (f"hall_{service}", 6432, make_url(URL).query)
        assert (new.username, new.password) == (old.username, old.password)
        assert (new.host, new.query) == ("new.example", {"ssl": "require"})


def test_a_hall_keeps_the_url_that_it_runs_on_even_with_no_sslmode():
    database = {"url": URL.partition("?")[0], "ca.crt": "PEM"}
    assert complete({"cardhall-database": database})["cardhall-database"] == database


@pytest.mark.parametrize(
    ("found", "url", "cause"),
    [
        ({}, "", "needs --database-url and --database-ca"),
        ({}, "sqlite:///hush.db", "--database-url must be postgresql://"),
        ({}, "postgresql://owner:hush@db", "--database-url must be postgresql://"),
        ({}, "hush", "--database-url is not a well-formed URL"),
        ({}, f"postgresql://owner:hush@db/{'x' * 60}?sslmode=disable", "63 bytes"),
        ({}, "postgresql://owner:hush@db/hall", "needs .sslmode=verify-full"),
        ({}, "postgresql://owner:hush@db/hall?sslmode=verfy-full", "needs .sslmode=verify-full"),
        ({"cardhall-token-keys": {"keys": "hush"}}, URL, "cardhall-token-keys: key 1"),
        ({"cardhall-seal-keys": {"key": "hush"}}, URL, "cardhall-seal-keys: needs at least one"),
    ],
)
def test_bad_input_is_named_and_not_quoted(found, url, cause):
    with pytest.raises((CommandError, StartupError), match=cause) as raised:
        complete(found, url, "PEM")
    assert "hush" not in str(raised.value)
