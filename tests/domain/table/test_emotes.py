"""Emotes change nothing but what a seat shows."""

import pytest

from cardhall_domain.table import Phase, due_at, evolve
from cardhall_domain.table import commands as c
from cardhall_domain.table import events as e
from cardhall_domain.table.emotes import EMOTE_GAP_MS, EMOTES_IN_A_ROUND
from tests.domain.table.helpers import ask, finish_round, forfeit, in_turn, kinds, opened, reason
from tests.support.games import InTurn


def emote(scene, after_ms, name="wow", number=0, player="p0"):
    return scene.run(c.Emote(scene.table.at + after_ms, player, name, number))


def test_an_emote_leaves_every_clock_turn_and_absence_as_it_was():
    scene = in_turn()
    ask(scene, c.Leave, "p0")
    before = scene.table

    assert kinds(emote(scene, 5)) == ["Emoted"]

    seats = tuple(seat._replace(emote=None) for seat in scene.table.seats)
    assert scene.table._replace(at=before.at, seats=seats) == before
    assert due_at(scene.table) == due_at(before)


def test_a_seat_has_so_many_in_a_round_with_gaps_between_and_a_retry_is_free():
    scene = in_turn()
    emote(scene, 0, number=1)

    assert emote(scene, EMOTE_GAP_MS, number=1)[1:] == ((), None)
    assert reason(emote(scene, EMOTE_GAP_MS - 1, "oops", number=1)) == "TOO_MANY_EMOTES"
    for _ in range(EMOTES_IN_A_ROUND - 1):
        assert kinds(emote(scene, EMOTE_GAP_MS)) == ["Emoted"]
    assert reason(emote(scene, EMOTE_GAP_MS)) == "TOO_MANY_EMOTES"
    assert kinds(emote(scene, 0, player="p1")) == ["Emoted"]

    finish_round(scene)
    while scene.table.phase is not Phase.PLAYING:
        scene.tick()
    assert kinds(emote(scene, EMOTE_GAP_MS)) == ["Emoted"]
    assert scene.table.seats[0].emote.number == EMOTES_IN_A_ROUND + 1


def test_only_a_seated_player_emotes_and_never_in_free_text():
    scene = in_turn(seats=3)
    forfeit(scene, "p1")

    assert reason(emote(scene, 0, player="stranger")) == "NOT_SEATED"
    assert reason(emote(scene, 0, player="p1")) == "SEAT_FORFEITED"
    assert reason(emote(scene, 0, "I have the ace")) == "BAD_EMOTE"
    with pytest.raises(e.Impossible):
        evolve(scene.table, e.Emoted(scene.table.at, 0, "I have the ace"))


def test_a_table_of_the_first_edition_takes_none():
    scene = opened(InTurn(), 2, "p0", "p1", edition=1)

    assert reason(emote(scene, 0)) == "NO_EMOTES"
    with pytest.raises(e.Impossible):
        evolve(scene.table, e.Emoted(scene.table.at, 0, "wow"))
