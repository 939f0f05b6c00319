import random

import pytest

from cardhall_log.roster import BadRoster, Member, Roster


def roster_of(owners, members="abc"):
    """`owners` has a letter for each share, or a dot if it is free."""
    return Roster(
        {name: Member(f"{name}:1", 1) for name in members},
        tuple(None if owner == "." else owner for owner in owners),
    )


def test_a_member_claims_free_shares_up_to_an_even_split():
    assert roster_of("aa....").balanced_for("b") == roster_of("aabb..")


def test_a_member_releases_its_excess_and_takes_nobody_elses():
    assert roster_of("aaaabb").balanced_for("a") == roster_of("aa..bb")
    assert roster_of("aaaabb").balanced_for("c") == roster_of("aaaabb")


def test_the_odd_share_stays_where_it_is():
    for name in "abc":
        assert roster_of("aabbccc").balanced_for(name) == roster_of("aabbccc")


def test_an_evicted_members_shares_are_free():
    assert roster_of("abcabc").without({"b"}) == roster_of("a.ca.c", members="ac")


def test_any_roster_balances_in_three_rounds_of_turns_in_any_order():
    chance = random.Random(1)
    for _ in range(300):
        members = "abcdefghi"[: chance.randint(1, 9)]
        shares = chance.choice([1, 4, 64])
        roster = roster_of(chance.choices(members[:3] + ".", k=shares), members)

        for _ in range(3):
            for name in chance.sample(members, len(members)):
                roster = roster.balanced_for(name)

        counts = [len(roster.shares_of(name)) for name in members]
        assert sum(counts) == shares and max(counts) - min(counts) <= 1
        assert all(roster.balanced_for(name) == roster for name in members)


def test_the_stored_form_is_plain_json():
    member = b'{"address":"a:1","beat":1,"declines":[],"is_busy":false,"is_leaving":false}'
    stored = b'{"members":{"a":' + member + b'},"owners":["a",null],"notes":{"0":"x"}}'

    assert roster_of("a.", "a").with_notes({0: "x"}).encode() == stored
    assert Roster.decode(stored) == roster_of("a.", "a").with_notes({0: "x"})


@pytest.mark.parametrize("stored", [b"{", b"[]", b"\xff", b'{"members":{"a":1},"owners":[]}'])
def test_a_damaged_roster_is_refused(stored):
    with pytest.raises(BadRoster, match="damaged"):
        Roster.decode(stored)


def test_a_roster_for_another_number_of_shares_is_refused():
    with pytest.raises(BadRoster, match="3 shares, not 4"):
        roster_of("abc").sized(4)
