import asyncio
import importlib

import pytest

from cardhall_runtime.errors import StartupError
from cardhall_runtime.jetstream import open_log
from cardhall_runtime.settings import KeyList, NatsSettings
from tests.log.helpers import table_in
from tests.support.certificates import Authority
from tests.support.nats import NatsServer

LOGIN = {"nats_user": "hall", "nats_password": "p@ss:word/#1"}
KEYS = {"token_keys": KeyList.generate()}


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="module")
def guarded(authority, tmp_path_factory):
    config = authority.certify("127.0.0.1").nats_config
    config += f'authorization {{ user: hall, password: "{LOGIN["nats_password"]}" }}'
    with NatsServer(tmp_path_factory.mktemp("guarded"), config=config) as server:
        yield server


async def refusal_of(**settings):
    with pytest.raises(StartupError) as raised:
        async with open_log(NatsSettings(**KEYS, **settings)) as log:
            await log.wait_ready()
    return str(raised.value)


@pytest.mark.parametrize("fault", ["kill", pytest.param("freeze", marks=pytest.mark.slow)])
async def test_a_password_over_tls_reaches_the_log_and_does_so_again_after_a_fault(
    guarded, authority, fault, caplog
):
    settings = NatsSettings(
        **KEYS, **LOGIN, log_namespace=fault, nats_url=guarded.url, nats_ca_file=authority.file
    )
    table = table_in(0)
    async with open_log(settings) as log:
        await log.wait_ready()
        await log.append(table, b"opened", 0)
        getattr(guarded, fault)()
        while log.ready:
            await asyncio.sleep(0.01)
        guarded.restart()
        await log.wait_ready()
        assert (await log.last(table)).data == b"opened"
    assert [each.message for each in caplog.records if each.levelname == "ERROR"] == []


async def test_a_server_that_does_not_prove_itself_is_refused(guarded, nats_url, tmp_path):
    stranger = Authority(tmp_path).file
    for settings, cause in [
        ({"nats_url": guarded.url, "nats_ca_file": stranger}, "is not trusted"),
        ({"nats_url": guarded.url}, "is not trusted"),
        ({"nats_url": nats_url, "nats_ca_file": stranger}, "does not offer TLS"),
        ({"nats_url": nats_url.replace("nats:", "tls:")}, "does not offer TLS"),
    ]:
        refusal = await refusal_of(**LOGIN, **settings)
        assert cause in refusal and "CARDHALL_NATS_CA_FILE" in refusal


async def test_a_certificate_for_another_host_is_refused(authority, tmp_path):
    with NatsServer(tmp_path, config=authority.certify("other.example").nats_config) as server:
        assert "mismatch" in await refusal_of(nats_url=server.url, nats_ca_file=authority.file)


@pytest.mark.parametrize("service", ["table", pytest.param("scoring", marks=pytest.mark.slow)])
async def test_a_wrong_password_stops_a_service_and_is_named_but_not_quoted(
    service, guarded, authority, tmp_path, monkeypatch, caplog
):
    monkeypatch.setenv("CARDHALL_SEAL_KEYS", KeyList.generate().reveal())
    monkeypatch.setenv("CARDHALL_DATABASE_URL", f"sqlite:///{tmp_path}/hall.db")
    module = importlib.import_module(f"cardhall_{service}.settings")
    settings = getattr(module, f"{service.title()}Settings")(
        **KEYS,
        **LOGIN | {"nats_password": "barley"},
        nats_url=guarded.url,
        nats_ca_file=authority.file,
    )
    caplog.set_level("DEBUG")
    with pytest.raises(StartupError, match=r"refused the credentials.*NATS_PASSWORD") as raised:
        await importlib.import_module(f"cardhall_{service}.main").run(settings, asyncio.Event())
    assert "barley" not in str(raised.value) + caplog.text


async def test_a_user_without_the_permissions_is_told_which(tmp_path, caplog):
    user = '{ user: hall, password: pw, permissions: { publish: { deny: "$JS.>" } } }'
    with NatsServer(tmp_path, config=f"authorization {{ users: [{user}] }}") as server:
        login = {"nats_user": "hall", "nats_password": "pw"}
        async with open_log(NatsSettings(**KEYS, **login, nats_url=server.url)):
            while "permissions violation for publish" not in caplog.text:
                await asyncio.sleep(0.01)
