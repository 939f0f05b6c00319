# ruff: noqa: RUF001
"""No name passes for another, and staff find a player however they type the name."""

import re

import pytest

from cardhall.v1.accounts_pb2 import Candidate
from cardhall_rpc.errors import HallError
from cardhall_scoring import schema
from cardhall_scoring.accounts.likeness import skeleton
from cardhall_scoring.accounts.names import tidy_name
from tests.support.scoring import eventually


@pytest.mark.parametrize(
    "alike",
    [
        ["Ann", "ANN", "Аnn", "A\u200dnn", "Ann\u3164", "An\u034fn", "Ann\ufe0f", "Ａｎｎ", "𝐀nn"],
        ["Bill", "BiII", "Bi11", "Вill", "B i l l", "Bi\u0307ll", "Bill\u2800"],
        ["Tom", "Torn", "T0m", "Τom"],
        ["Zoë", "Zoe\u0308", "Zoё", "Zoe\u0308\u0308"],
        ["Ваня", "Baня"],
        ["カナ", "力ナ"],
    ],
)
def test_names_that_look_alike_have_one_skeleton(alike):
    assert {skeleton(name) for name in alike} == {skeleton(alike[0])}


def test_names_in_every_script_are_allowed_and_told_apart():
    names = """Zoë Zoe Ann Anna Ваня Таня Γιώργος 美咲 美月 민준 민수 अर्जुन अर्जन محمد أحمد שרה สมชาย
    Nguyễn Nguyên 🃏 🎲 Botond Bottas Young Yousef Stafford Badminton Supporter"""
    assert len({skeleton(tidy_name(name)) for name in names.split()}) == len(names.split())


@pytest.mark.parametrize(
    "name",
    [
        *("You", "YOU", "Yоu", "Y\u200dou", "(you)", "Yóu", "Free seat"),
        *("Bot 8", "bot8", "Вot 8", "B0t l0", "Bot\u31648", "Bot #8", "Bot"),
        *("Admin", "[Аdmin] Bob", "Support Team", "CardhallStaff", "|Moderator|", "adrnin7"),
        *("guest-0123456", "\u034f", "\ufe0f\u115f", "\u17b4", "\U000e0100"),
    ],
)
def test_a_name_that_is_blank_or_could_pass_for_a_bot_you_or_staff_is_refused(name):
    with pytest.raises(HallError, match="BAD_DISPLAY_NAME"):
        tidy_name(name)


async def name(hall, player, display_name):
    return (await hall.call("SetDisplayName", by=player, display_name=display_name)).display_name


async def test_whoever_takes_a_name_that_looks_like_anothers_gets_a_tag(hall):
    assert [await name(hall, "ann", "Ann") for _ in range(2)] == ["Ann", "Ann"]
    second, third = await name(hall, "bo", "Ann"), await name(hall, "cy", "Аnn")
    assert re.fullmatch(r"Ann #\d{4}", second)
    assert re.fullmatch(r"Аnn #\d{4}", third)
    assert [await name(hall, "bo", again) for again in ("Ann", second)] == [second] * 2
    assert re.fullmatch(rf"{second} #\d{{4}}", await name(hall, "di", second))

    await name(hall, "ann", "x" * 40)
    assert re.fullmatch(r"x{34} #\d{4}", await name(hall, "bo", "x" * 40))
    assert await name(hall, "cy", "Ann") == "Ann"


async def test_names_from_an_earlier_release_are_told_apart_and_can_be_found(hall):
    await hall.stop()
    old = {"a": "Ann", "b": "Аnn", "c": "Bot 8", "d": "\u034f\u3164", "e": "Émile"}
    for player_id, display_name in old.items():
        await hall.tamper(
            schema.names.insert().values(player_id=player_id, display_name=display_name)
        )
    await hall.start()
    assert await eventually(lambda: found(hall, "emile")) == [("e", Candidate.FIT_NAME)]
    shown = (await hall.call("GetPlayers", player_ids=list(old))).players
    untagged = [re.sub(r"\d{4}", "", each.display_name) for each in shown]
    assert untagged == ["Ann", "Аnn #", "Bot 8 #", "", "Émile"]


async def found(hall, query, **fields):
    answer = await hall.call("FindPlayers", query=query, **fields)
    return [(each.player_id, each.fit) for each in answer.candidates]


async def test_a_player_is_found_by_id_or_by_name_in_any_case_and_without_accents(hall):
    names = {"a": "Zoë Øst", "p1": "zoe ost", "c": "Zоë Øst", "d": "Zoë Østby", "e": "ЁЖИК"}
    for player_id, display_name in names.items():
        await name(hall, player_id, display_name)
    journal = hall.table().play()
    await hall.publish(journal)
    await hall.ended(journal)

    exact, alike, start = Candidate.FIT_NAME, Candidate.FIT_LOOK_ALIKE, Candidate.FIT_START
    assert await found(hall, " ZOE  OST\n") == [("p1", exact), ("a", exact), ("d", start)]
    assert await found(hall, "Zoë Øst") == [("p1", exact), ("a", exact), ("c", alike), ("d", start)]
    assert await found(hall, "ежик") == [("e", exact)]
    assert await found(hall, "p0") == [("p0", Candidate.FIT_ID)]
    assert (
        await found(hall, "nobody") == await found(hall, "%") == await found(hall, "\u200d") == []
    )
    few = await hall.call("FindPlayers", query="zo", limit=1)
    assert (few.more, [each.last_game for each in few.candidates]) == (True, ["in_turn"])
    assert await hall.refusal("FindPlayers", query=" ") == "BAD_REQUEST"
