import re

import pytest

from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.invites import invite_digest, new_invite_code, normalise


def test_new_codes_differ_and_use_all_32_symbols_in_each_of_12_places():
    codes = {new_invite_code() for _ in range(2_000)}
    assert len(codes) == 2_000
    assert all(re.fullmatch(r"\w{4}-\w{4}-\w{4}", code) for code in codes)
    assert all(normalise(code) == code for code in codes)
    places = zip(*(code.replace("-", "") for code in codes), strict=True)
    assert [len(set(symbols)) for symbols in places] == [32] * 12


@pytest.mark.parametrize(
    "typed",
    [
        "7gq2m0xd411c",
        " 7GQ2 MOXD 4ILC\r\n",
        "\ufeff7gq2\u2013moxd\u20144ilc\u200b",
        "\uff17GQ2\u00a0M0XD--411C",
    ],
)
def test_a_code_is_the_same_however_it_is_typed(typed):
    assert normalise(typed) == "7GQ2-M0XD-411C"
    assert invite_digest(typed) == invite_digest("7GQ2-M0XD-411C") != invite_digest("0" * 12)


@pytest.mark.parametrize(
    "typed", ["", "7GQ2-M0XD", "0" * 13, "U" * 12, "♠" * 12, "0" * 12 + " " * 99]
)
def test_what_cannot_be_a_code_is_refused_with_an_example(typed):
    with pytest.raises(HallError, match=r"like 7GQ2.*INVALID_INVITE_CODE"):
        invite_digest(typed)
