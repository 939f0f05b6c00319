import base64
from itertools import product

import jwt
import pytest
from pydantic import ValidationError

from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.keys import KeyList
from cardhall_runtime.auth.needs import NEEDS
from cardhall_runtime.auth.service_keys import SIGNERS, ServiceKeys, service_keys
from cardhall_runtime.auth.tokens import Role, Tokens
from cardhall_runtime.settings import Settings
from tests.support.keys import tokens_of

KEY = b"k" * 32
ROOT = KeyList({"one": KEY})
CLAIMS = {"iss": "cardhall", "aud": "cardhall", "sub": "ann", "exp": 2**33}
SHARED_TOKEN = jwt.encode(CLAIMS, KEY, "HS256", {"kid": "one"})


def is_accepted(tokens, token):
    try:
        tokens.verify(token)
    except HallError as error:
        assert error.reason == "TOKEN_INVALID"  # noqa: PT017
        return False
    return True


@pytest.mark.parametrize("service", NEEDS)
def test_a_service_checks_what_staff_sign_and_signs_only_for_itself(service):
    own, staff = tokens_of(service, ROOT), Tokens(ROOT)
    names = list(product(("ann", "guest-1", *SIGNERS), Role))
    assert all(is_accepted(own, staff.mint(*name, 60)) for name in names)
    signed = {name for name in names if is_accepted(staff, own.mint(*name, 60))}
    guests = {("guest-1", Role.PLAYER)} if service == "lobby" else set()
    assert signed == {(service, Role.SERVICE)} | guests


def test_nothing_in_the_gateways_keys_signs_in_anothers_name():
    keys, staff = ServiceKeys.derive(ROOT, "gateway"), Tokens(ROOT)
    entry = KeyList.parse(keys.reveal())["one"]
    assert KEY not in entry
    secrets = [entry, entry[:32], *(entry[at : at + 33] for at in range(32, len(entry), 33))]
    ways = [(keys.signing[1], "ES256"), *((secret, "HS256") for secret in secrets), (None, "none")]
    for (key, algorithm), kid in product(ways, ["one", *(f"one/{name}" for name in SIGNERS)]):
        assert not is_accepted(staff, jwt.encode(CLAIMS, key, algorithm, {"kid": kid}))


def test_the_keys_are_derived_as_they_were_when_halls_stored_them():
    assert service_keys(ROOT, "gateway").startswith(
        "one:bcQ2/7wRTVwXwGxC1tRvKqvlU7+2SSA3Ka/UafzEwZsCO8KAaORMZXN0f/V1"
    )


def test_hs256_is_accepted_only_beside_the_token_key_and_until_it_is_retired():
    assert not is_accepted(tokens_of("table", ROOT), SHARED_TOKEN)
    assert is_accepted(tokens_of("table", ROOT, token_keys=ROOT), SHARED_TOKEN)
    rotated = KeyList({"two": b"n" * 32})
    assert not is_accepted(tokens_of("table", rotated, token_keys=ROOT), SHARED_TOKEN)


def test_with_only_the_token_keys_a_service_signs_what_the_first_release_can_check():
    token = Tokens.of(Settings(token_keys=ROOT)).mint("lobby", Role.SERVICE, 60)
    assert jwt.decode(token, KEY, ["HS256"], audience="cardhall")["sub"] == "lobby"


def test_after_a_new_key_takes_over_a_service_still_checks_the_old_ones_tokens():
    rotated = tokens_of("lobby", KeyList({"two": b"n" * 32, "one": KEY}))
    assert is_accepted(rotated, Tokens(ROOT).mint("ann", Role.PLAYER, 60))
    assert not is_accepted(Tokens(ROOT), rotated.mint("guest-1", Role.PLAYER, 60))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"service_keys": ROOT.reveal()}, "is not what `cardhall admin service-keys` prints"),
        ({"service_keys": f"one:{base64.b64encode(bytes(197)).decode()}"}, "is not what"),
        (
            {
                "service_keys": f"{service_keys(ROOT, 'lobby')},"
                f"{service_keys(KeyList({'two': KEY}), 'table')}"
            },
            "mixes the keys of different services",
        ),
        (
            {
                "service_keys": service_keys(ROOT, "lobby"),
                "token_keys": KeyList({"one": bytes(32)}),
            },
            "come from other keys",
        ),
    ],
)
def test_wrong_keys_are_refused_with_the_cause(settings, cause):
    with pytest.raises(ValidationError, match=cause):
        Settings(**settings)
