import asyncio
import base64
import hashlib
import hmac
import json
import ssl
import time
from contextlib import asynccontextmanager

import jwt
import pytest
from aiohttp import web
from cryptography.hazmat.primitives.asymmetric import ed25519, rsa

from cardhall_rpc.errors import HallError
from cardhall_rpc.retry import retrying
from cardhall_runtime.auth import jwks
from cardhall_runtime.auth.tokens import Role, Tokens
from cardhall_runtime.settings import KeyList, Settings
from cardhall_runtime.tasks import running
from tests.support.issuer import AUDIENCE, NAME, Jwks, Signer

KEYS = KeyList.generate()
ONE, TWO = Signer("one"), Signer("two")
RSA = Signer("rsa", rsa.generate_private_key(65_537, 2_048), "RS256")
EDWARDS = Signer("edwards", ed25519.Ed25519PrivateKey.generate(), "EdDSA")


def tokens_with(**source):
    return Tokens.of(Settings(token_keys=KEYS, issuer=NAME, issuer_audience=AUDIENCE, **source))


@pytest.fixture(scope="module")
def tokens(tmp_path_factory):
    file = tmp_path_factory.mktemp("issuer") / "keys.pem"
    file.write_bytes(ONE.pem + RSA.pem + EDWARDS.pem)
    return tokens_with(issuer_key_file=file)


def refusal_of(tokens, token):
    with pytest.raises(HallError) as raised:
        tokens.verify(token)
    return raised.value


def by_hand(header, claims, secret):
    """PyJWT will not make these."""

    def encoded(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    signed = b".".join(encoded(json.dumps(part).encode()) for part in (header, claims))
    signature = hmac.digest(secret, signed, "sha256") if secret else b""
    return (signed + b"." + encoded(signature)).decode()


@pytest.mark.parametrize("signer", [ONE, RSA, EDWARDS], ids=lambda signer: signer.algorithm)
def test_any_key_in_the_file_names_a_player(tokens, signer):
    caller = tokens.verify(signer.token(aud=["other", AUDIENCE], nbf=int(time.time()) + 30))
    assert (caller.player_id, caller.role) == ("auth0|123", Role.PLAYER)


def test_a_token_with_no_audience_is_taken_for_the_client_that_it_names(tokens):
    assert tokens.verify(ONE.token(aud=None, client_id=AUDIENCE)).player_id == "auth0|123"


def test_the_halls_own_tokens_still_carry_roles_and_an_issuers_never_do(tokens):
    assert tokens.verify(tokens.mint("ops", Role.OPERATOR, 60)).role is Role.OPERATOR
    for claimed in (*Role, "authenticated"):
        assert tokens.verify(ONE.token("ops", role=claimed)).role is Role.PLAYER


@pytest.mark.parametrize(
    ("claims", "cause"),
    [
        ({"exp": 1}, "expired"),
        ({"exp": None}, "no 'exp'"),
        ({"exp": "soon"}, "malformed"),
        ({"nbf": 2**40}, "not yet come"),
        ({"aud": "other"}, "another issuer or audience"),
        ({"aud": None}, "no 'aud'"),
        ({"aud": None, "client_id": "other"}, "another issuer or audience"),
        ({"aud": "other", "client_id": AUDIENCE}, "another issuer or audience"),
        ({"aud": f"post{AUDIENCE}"}, "another issuer or audience"),
        ({"iss": NAME[:-1]}, "by a trailing slash"),
        ({"iss": NAME + "x"}, "not signed with"),
        ({"iss": None}, "not signed with"),
        ({"iss": "cardhall", "aud": "cardhall", "role": "operator"}, "not signed with"),
        ({"sub": None}, "no 'sub'"),
        ({"sub": ""}, "subject is empty"),
        ({"sub": 7}, "malformed"),
    ],
)
def test_a_wrong_claim_is_refused_and_named(tokens, claims, cause):
    refusal = refusal_of(tokens, ONE.token(**claims))
    assert refusal.code.name == "UNAUTHENTICATED" and cause in refusal.message


def test_a_token_cannot_choose_its_algorithm_or_bring_its_key(tokens):
    claims = {"iss": NAME, "aud": AUDIENCE, "sub": "ann", "exp": 2**33}
    own = claims | {"iss": "cardhall", "aud": "cardhall", "role": "operator"}
    kid = KEYS.current_id
    assert tokens.verify(by_hand({"alg": "HS256", "kid": kid}, own, KEYS[kid])).player_id == "ann"
    for forged in [
        TWO.token(),
        jwt.encode(claims, TWO.key, "ES256", headers={"jwk": TWO.jwk}),
        jwt.encode(own, ONE.key, "ES256", headers={"kid": kid}),
        by_hand({"alg": "none"}, claims, None),
        by_hand({"alg": ["RS256"]}, claims, None),
        by_hand({"alg": "HS256"}, claims, RSA.pem),
        by_hand({"alg": "HS256", "kid": kid}, claims, KEYS[kid]),
        by_hand({"alg": "HS256", "kid": kid}, own, RSA.pem),
    ]:
        assert refusal_of(tokens, forged).reason == "TOKEN_INVALID"


def test_a_subject_that_cannot_be_an_id_or_could_be_anothers_becomes_its_digest(tokens):
    def id_of(subject):
        return tokens.verify(ONE.token(subject)).player_id

    assert id_of("x" * 64) == "x" * 64
    for subject in ("x" * 65, "Ann Lee", "zoë", "ann\n", "guest-0123456789", id_of("zoë")):
        assert id_of(subject) == "sub-" + hashlib.sha256(subject.encode()).hexdigest()[:40]


def test_a_weak_or_private_key_is_a_wrong_setting(tmp_path, authority):
    weak = tmp_path / "weak.pem"
    weak.write_bytes(Signer(key=rsa.generate_private_key(65_537, 1_024)).pem)
    cert_file, key_file = authority.certify("id.example")
    assert tokens_with(issuer_key_file=cert_file).is_ready
    for file, cause in ((weak, "2048 bits"), (key_file, "no private key")):
        with pytest.raises(ValueError, match=cause):
            tokens_with(issuer_key_file=file)


@pytest.fixture
def brisk(monkeypatch):
    monkeypatch.setattr(jwks, "MIN_INTERVAL_S", 0.01)


@asynccontextmanager
async def following(published, tls=None):
    async with published.serving(tls):
        tokens = tokens_with(issuer_jwks_url=published.url)
        async with running(tokens.run()):
            yield tokens


async def verified(tokens, token):
    """As a client would, trying again when it is told to."""

    async def attempt():
        try:
            return tokens.verify(token)
        except HallError as error:
            error.retry_after_ms = error.retry_after_ms and 1
            raise

    return await retrying(attempt, give_up_after_s=60)


async def test_a_new_key_is_fetched_on_sight_and_an_unknown_one_is_then_denied(brisk):
    published = Jwks(ONE)
    async with following(published) as tokens:
        await verified(tokens, ONE.token())
        published.keys.append(RSA.jwk)
        assert refusal_of(tokens, RSA.token()).reason == "ISSUER_KEY_PENDING"
        assert (await verified(tokens, RSA.token())).player_id == "auth0|123"
        for token in (TWO.token(), Signer("rsa", RSA.key, "PS256").token()):
            with pytest.raises(HallError, match="TOKEN_INVALID"):
                await verified(tokens, token)


async def test_a_token_need_not_name_the_key_of_an_issuer_that_has_only_one(brisk):
    claims = {"iss": NAME, "aud": AUDIENCE, "sub": "ann", "exp": 2**33}
    async with following(Jwks(ONE)) as tokens:
        assert (await verified(tokens, jwt.encode(claims, ONE.key, "ES256"))).player_id == "ann"
        with pytest.raises(HallError, match="TOKEN_INVALID"):
            await verified(tokens, jwt.encode(claims, TWO.key, "ES256"))


async def test_a_withdrawn_key_stops_a_token_that_was_already_accepted(brisk, monkeypatch):
    monkeypatch.setattr(jwks, "REFRESH_S", 0.02)
    published, token = Jwks(ONE, TWO), ONE.token()
    async with following(published) as tokens:
        await verified(tokens, token)
        del published.keys[0]
        await published.until_fetched(2)
        monkeypatch.setattr(jwks, "REFRESH_S", 300)  # Each refresh forgets which keys are absent.
        with pytest.raises(HallError, match="TOKEN_INVALID"):
            await verified(tokens, token)


async def test_a_flood_of_unknown_keys_costs_the_issuer_no_fetch_before_its_time(monkeypatch):
    monkeypatch.setattr(jwks, "MIN_INTERVAL_S", 200)
    published = Jwks(ONE)
    async with following(published) as tokens:
        await verified(tokens, ONE.token())
        for number in range(200):
            assert refusal_of(tokens, Signer(str(number), ONE.key).token()).retryable
            await asyncio.sleep(0.001)
    assert published.fetches == 1


async def test_the_last_keys_outlive_every_kind_of_outage(brisk, monkeypatch, caplog):
    published = Jwks(ONE)

    def answering(**response):
        async def fault():
            return web.Response(**response)

        return fault

    good = json.dumps({"keys": [TWO.jwk]})
    secret = {"kty": "oct", "k": "a" * 43, "kid": "two"}
    unusable = [secret, TWO.jwk | {"use": "enc"}, TWO.jwk | {"alg": "HS256"}, {"kty": "RSA"}, 7]
    faults = [
        answering(status=500, text=good),
        answering(status=302, headers={"Location": "/jwks"}),
        answering(text="<html>"),
        answering(text="[" * 100_000),
        answering(text=json.dumps({"keys": unusable})),
        answering(text=good + " " * jwks.MAX_BYTES),
        asyncio.Event().wait,
    ]
    async with following(published) as tokens:
        await verified(tokens, ONE.token())
        monkeypatch.setattr(jwks, "TIMEOUT_S", 0.2)
        for number, published.fault in enumerate(faults):
            assert refusal_of(tokens, TWO.token()).reason == "ISSUER_KEY_PENDING"
            await published.until_fetched(2)
            assert tokens.verify(ONE.token(f"p{number}")).player_id == f"p{number}"
        published.fault, published.keys = None, [*unusable, TWO.jwk]
        await verified(tokens, TWO.token())
    causes = {record.cause for record in caplog.records if record.name == jwks.__name__}
    assert {"it answered with status 302", "TimeoutError"} <= causes


async def test_an_issuer_whose_certificate_is_not_trusted_gives_no_key(authority, caplog):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*authority.certify("127.0.0.1"))
    async with following(Jwks(ONE), tls) as tokens:
        while "Cannot use CARDHALL_ISSUER_JWKS_URL" not in caplog.messages:
            await asyncio.sleep(0.01)
        assert not tokens.is_ready
        assert refusal_of(tokens, ONE.token()).reason == "ISSUER_KEY_PENDING"
