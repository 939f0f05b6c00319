import base64

import jwt
import pytest
from grpc import StatusCode

from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.tokens import Caller, Role, ServiceToken, Tokens, require_player_id
from cardhall_runtime.settings import KeyList

KEY = b"k" * 64
KEYS = KeyList({"one": KEY})


class Clock:
    ms = 1_000_000

    def __call__(self):
        return self.ms


def issued(key=KEY, algorithm="HS256", headers=(("kid", "one"),), **changes):
    """A token as an operator's own identity service would make it. None removes a claim."""
    claims = {"iss": "cardhall", "aud": "cardhall", "sub": "auth0|123", "exp": 2_000} | changes
    present = {name: value for name, value in claims.items() if value is not None}
    return jwt.encode(present, key, algorithm, dict(headers))


def with_header(header):
    return base64.urlsafe_b64encode(header).decode().rstrip("=") + ".e30.AAAA"


def refusal_of(tokens, token):
    with pytest.raises(HallError) as raised:
        tokens.verify(token)
    assert raised.value.code is StatusCode.UNAUTHENTICATED
    return raised.value


@pytest.mark.parametrize("role", Role)
def test_a_minted_token_names_its_caller_and_stays_out_of_their_repr(role):
    tokens = Tokens(KEYS, Clock())
    token = tokens.mint("ann", role, 60)
    caller = tokens.verify(f"{token}\n")
    assert (caller, caller.token) == (Caller("ann", role, 1_060_000), token)
    assert token not in repr(caller)


def test_an_outside_token_without_a_role_is_a_players_even_from_a_clock_that_is_ahead():
    caller = Tokens(KEYS, Clock()).verify(issued(iat=2**40))
    assert caller == Caller("auth0|123", Role.PLAYER, 2_000_000)


def test_a_token_is_decoded_once_and_still_expires_on_time(monkeypatch):
    clock = Clock()
    tokens = Tokens(KEYS, clock)
    token = tokens.mint("ann", Role.PLAYER, 60)
    tokens.verify(token)
    monkeypatch.delattr(jwt, "decode")
    clock.ms += 59_999
    assert tokens.verify(token).player_id == "ann"
    clock.ms += 1
    assert refusal_of(tokens, token).reason == "TOKEN_EXPIRED"


def test_the_cache_forgets_the_oldest_token_when_full(monkeypatch):
    monkeypatch.setattr("cardhall_runtime.auth.tokens.MAX_CACHED_TOKENS", 2)
    tokens = Tokens(KEYS, Clock())
    first, _, last = [tokens.verify(issued(sub=name)) for name in "abc"]
    assert tokens.verify(last.token) is last
    assert tokens.verify(first.token) is not first


def test_after_a_new_key_takes_over_the_old_ones_tokens_still_work():
    rotated = Tokens(KeyList({"two": b"n" * 32, "one": KEY}), Clock())
    assert rotated.verify(issued()).player_id == "auth0|123"
    assert jwt.get_unverified_header(rotated.mint("ann", Role.PLAYER, 60))["kid"] == "two/staff"


@pytest.mark.parametrize(
    ("token", "cause"),
    [
        (issued(key=b"x" * 32), "this hall's keys"),
        (issued(key=b"x" * 32, exp=1), "this hall's keys"),
        (issued(key=None, algorithm="none"), "this hall's keys"),
        (issued(algorithm="HS512"), "this hall's keys"),
        (issued(headers={"kid": "other"}), "this hall's keys"),
        (issued(headers={}), "this hall's keys"),
        (issued(aud="shop"), "issuer or audience"),
        (issued(iss="card"), "issuer or audience"),
        *[(issued(**{claim: None}), f"no '{claim}'") for claim in ("exp", "sub", "aud", "iss")],
        *[(issued(exp=exp), "malformed") for exp in ("soon", [], float("inf"), float("nan"))],
        (issued(role="king"), "malformed"),
        (issued(role=["operator"]), "malformed"),
        (issued(sub=7), "malformed"),
        (issued(sub="two words"), "subject"),
        (issued(nbf=2**40), "not yet"),
        (issued(padding="x" * 4_096), "longer than"),
        ("a.b", "malformed"),
        ("é\ud800.b.c", "malformed"),
        (with_header(b'{"kid": ["one"]}'), "malformed"),
        (with_header(b"[" * 3_000), "malformed"),
    ],
    ids=lambda value: ascii(value[-16:]),
)
def test_a_bad_token_is_refused_with_its_cause(token, cause):
    refusal = refusal_of(Tokens(KEYS, Clock()), token)
    assert refusal.reason == "TOKEN_INVALID"
    assert cause in refusal.message


@pytest.mark.parametrize("player_id", ["", "x" * 65, "a b", "ann\n", "\x7f", "zoë"])
def test_no_token_is_minted_for_an_id_that_breaks_the_rule(player_id):
    with pytest.raises(HallError, match="INVALID_PLAYER_ID"):
        Tokens(KEYS).mint(player_id, Role.PLAYER, 60)


@pytest.mark.parametrize("player_id", ["a", "x" * 64, "auth0|123", "ann@example.com"])
def test_ids_from_identity_services_are_accepted(player_id):
    assert require_player_id(player_id) == player_id


def test_a_service_token_is_reused_and_never_near_its_expiry():
    clock = Clock()
    tokens = Tokens(KEYS, clock)
    token = ServiceToken(tokens, "lobby")
    seen = set()
    for _ in range(120):
        clock.ms += 60_000
        caller = tokens.verify(token())
        assert (caller.player_id, caller.role) == ("lobby", Role.SERVICE)
        assert caller.expires_at_ms - clock.ms >= 1_800_000
        seen.add(caller.token)
    assert len(seen) == 4
