"""HS256 tokens, at a gateway that has no key to check them with."""

import time

import jwt
import pytest

from cardhall_gateway import shared_tokens
from cardhall_runtime.auth.service_keys import service_keys
from tests.support.sockets import connect


@pytest.fixture
def sign(room):
    keys = room.token_keys("to test")

    def sign(player, key=keys[keys.current_id], ttl_s=600):
        claims = {"iss": "cardhall", "aud": "cardhall", "sub": player, "exp": time.time() + ttl_s}
        return jwt.encode(claims, key, "HS256", {"kid": keys.current_id})

    return sign


async def test_frames_sent_right_behind_the_token_wait_for_it_and_the_match_is_played(room, sign):
    async with connect(room.gateway) as ann:
        signing_in = await ann.send(authenticate={"token": sign("veteran")})
        listing = await ann.send(list_seats={})
        assert (await ann.answer(signing_in)).authenticated.player_id == "veteran"
        assert not (await ann.answer(listing)).HasField("failure")
        options = {"tricks": "1", "rounds": "1"}
        _, watch = await ann.sit("oh_hell", seats=3, bots=2, options=options)
        assert (await ann.play_out(watch)).table.HasField("ending")


async def test_a_forged_or_expired_one_is_refused_and_so_is_the_call_behind_it(room, sign):
    bad = {"TOKEN_INVALID": sign("ann", key=b"x" * 32), "TOKEN_EXPIRED": sign("ann", ttl_s=-5)}
    for reason, token in bad.items():
        async with connect(room.gateway) as ann:
            calls = await ann.send(authenticate={"token": token}), await ann.send(list_seats={})
            reasons = [(await ann.answer(call)).failure.reason for call in calls]
        assert reasons == [reason, "TOKEN_MISSING"]


async def test_an_address_has_only_so_many_checked(room, sign, own_gateway, monkeypatch):
    monkeypatch.setattr(shared_tokens, "CHECKS", (0.001, 2))
    own = service_keys(room.token_keys("to test"), "gateway")
    async with own_gateway(token_keys=None, service_keys=own) as address, connect(address) as eve:
        forged = {"token": sign("ann", key=b"x" * 32)}
        reasons = [(await eve.ask(authenticate=forged)).failure.reason for _ in range(3)]
    assert reasons == ["TOKEN_INVALID", "TOKEN_INVALID", "TOO_MANY_REQUESTS"]
