"""Emotes, which change nothing but what a seat shows: no clock, turn or absence."""

import re

from cardhall_domain.refusal import Reason, Refusal
from cardhall_domain.table import commands as c
from cardhall_domain.table import events as e
from cardhall_domain.table import wording
from cardhall_domain.table.presence import seat_named
from cardhall_domain.table.state import Absence, Phase, SeatEmote, Table

# Replay does not check these two, so they may change. They bound what a seat can add to the log.
EMOTE_GAP_MS = 2_000
EMOTES_IN_A_ROUND = 10

_NAME = re.compile(r"[a-z][a-z0-9_]{0,23}")


def is_repeat(table: Table, command: c.Emote) -> bool:
    number = table.seat_of(command.player)
    last = None if number is None else table.seats[number].emote
    return last is not None and (last.number, last.name) == (command.number, command.name)


def objection(table: Table, command: c.Emote) -> Refusal | None:
    number = table.seat_of(command.player)
    if number is None:
        return Refusal(Reason.NOT_SEATED, "You have no seat at this table.")
    seat = table.seats[number]
    if table.phase is Phase.ENDED:
        return Refusal(Reason.TABLE_ENDED, wording.ending(table))
    if seat.absence is Absence.OUT:
        return Refusal(Reason.SEAT_FORFEITED, "You have left this table for good.")
    if table.terms.edition == 1:
        return Refusal(Reason.NO_EMOTES, "This table opened before there were emotes.")
    if not _NAME.fullmatch(command.name):
        return Refusal(Reason.BAD_EMOTE, "That is not the name of an emote.")
    if _sent_this_round(table, seat.emote) >= EMOTES_IN_A_ROUND:
        return Refusal(Reason.TOO_MANY_EMOTES, "You have no more emotes until the next deal.")
    if seat.emote and command.at < seat.emote.at + EMOTE_GAP_MS:
        return Refusal(Reason.TOO_MANY_EMOTES, "Wait a moment before your next emote.")
    return None


def emoted(table: Table, event: e.Emoted) -> Table:
    seat = seat_named(table, event.seat)
    e.require(table.terms.edition > 1, "the table has no emotes")
    e.require(seat.player and seat.absence is not Absence.OUT, "the seat has no player")
    e.require(_NAME.fullmatch(event.name), "that is not the name of an emote")
    number, in_round = seat.emote.number if seat.emote else 0, _sent_this_round(table, seat.emote)
    emote = SeatEmote(event.name, number + 1, event.at, table.round_number, in_round + 1)
    return table.with_seat(event.seat, seat._replace(emote=emote))


def _sent_this_round(table: Table, last: SeatEmote | None) -> int:
    return last.in_round if last and last.round == table.round_number else 0
