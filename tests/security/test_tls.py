import ast
import shutil
from contextlib import asynccontextmanager
from pathlib import Path

import grpc
import pytest

from cardhall_client import Client
from cardhall_rpc.channels import open_channel
from cardhall_runtime.auth.tokens import Tokens
from cardhall_runtime.serving import serve
from cardhall_runtime.settings import KeyList, Settings, SettingsError
from tests.support.certificates import Authority
from tests.support.cli import cardhall, complaint
from tests.support.echo import echo_service, echo_stub, text

ROOT = Path(__file__).parents[2]


@asynccontextmanager
async def serving(**tls):
    settings = Settings(token_keys=KeyList.generate(), **tls)
    async with serve(settings, Tokens.of(settings), [echo_service()]) as server:
        yield server.address


async def answers(channel):
    try:
        return (await echo_stub(channel).Open(text("hi"), timeout=60)).value == "somebody: hi"
    except grpc.aio.AioRpcError as error:
        if error.code() is not grpc.StatusCode.UNAVAILABLE:
            raise
        return False


async def connects(address, *trust, **how):
    async with open_channel(address, *trust, **how) as channel:
        return await answers(channel)


async def test_only_a_client_that_trusts_the_authority_is_answered(authority, tmp_path):
    async with serving(**authority.certify("127.0.0.1").settings) as address:
        assert await connects(address, authority.pem)
        assert not await connects(address, Authority(tmp_path).pem)
        assert not await connects(address)


async def test_a_client_that_wants_tls_does_not_fall_back_to_plaintext(authority):
    async with serving() as address:
        assert await connects(address)
        assert not await connects(address, authority.pem)


async def test_a_server_dialled_by_ip_must_be_certified_for_the_name_it_is_known_as(authority):
    async with serving(**authority.certify("table.example").settings) as address:
        assert await connects(address, authority.pem, known_as="table.example:7401")
        assert not await connects(address, authority.pem, known_as="lobby.example:7400")
        assert not await connects(address, authority.pem)


async def test_a_renewal_needs_no_restart_and_a_half_written_one_is_passed_over(
    authority, tmp_path, caplog
):
    successor = Authority(tmp_path)
    pair, renewed = authority.certify("127.0.0.1"), successor.certify("127.0.0.1")
    async with serving(**pair.settings) as address, open_channel(address, authority.pem) as earlier:
        assert await answers(earlier)

        shutil.copy(renewed.cert_file, pair.cert_file)
        assert await connects(address, authority.pem)
        pair.key_file.unlink()
        assert await connects(address, authority.pem)
        assert await connects(address, authority.pem)
        assert caplog.messages.count("Keeping the earlier certificate") == 2

        shutil.copy(renewed.key_file, pair.key_file)
        assert await connects(address, successor.pem)
        assert not await connects(address, authority.pem)
        assert await answers(earlier)


async def test_a_certificate_that_cannot_serve_stops_start_up_and_is_named(authority, tmp_path):
    cert, key = authority.certify("127.0.0.1")
    for files, cause in [
        ((cert, None), "Set both CARDHALL_TLS_CERT_FILE and CARDHALL_TLS_KEY_FILE"),
        ((tmp_path / "gone", key), "CARDHALL_TLS_CERT_FILE: cannot be read"),
        ((key, key), "CARDHALL_TLS_CERT_FILE: holds no PEM certificate"),
        ((cert, cert), "CARDHALL_TLS_KEY_FILE: holds no PEM private key"),
        ((authority.file, key), "CARDHALL_TLS_KEY_FILE: is not the key of"),
        (authority.certify("127.0.0.1", days=-1), "CARDHALL_TLS_CERT_FILE: expired on"),
    ]:
        with pytest.raises(SettingsError, match=cause):
            async with serving(tls_cert_file=files[0], tls_key_file=files[1]):
                pass


def test_the_sdk_names_a_file_of_authorities_that_it_cannot_use(authority, monkeypatch):
    key_file = authority.certify("127.0.0.1").key_file
    with pytest.raises(ValueError, match=r"^ca_file: holds no PEM certificate"):
        Client(ca_file=key_file)
    monkeypatch.setenv("CARDHALL_TLS_CA_FILE", f"{key_file}.gone")
    with pytest.raises(ValueError, match=r"^CARDHALL_TLS_CA_FILE: cannot be read"):
        Client()


@pytest.mark.slow
def test_so_does_a_command(tmp_path):
    env = {
        "CARDHALL_SCORING_ADDRESS": "127.0.0.1:0",
        "CARDHALL_TOKEN": "any",
        "CARDHALL_TLS_CA_FILE": str(tmp_path / "gone"),
    }
    assert "CARDHALL_TLS_CA_FILE: cannot be read" in complaint(cardhall("history", "ann", env=env))


def test_no_code_opens_a_channel_without_saying_whom_it_trusts():
    calls = [
        (f"{path.relative_to(ROOT)}:{node.lineno}", len(node.args))
        for folder in ("libs", "services", "tools", "cli")
        for path in (ROOT / folder).rglob("*.py")
        if "open_channel(" in (source := path.read_text())
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "open_channel"
    ]
    assert len(calls) > 5
    assert [place for place, arguments in calls if arguments < 2] == []
