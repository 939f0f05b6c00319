"""A timeline in words."""

from collections.abc import Iterator, Mapping
from datetime import date, timedelta, tzinfo

from google.protobuf.timestamp_pb2 import Timestamp

from cardhall.v1 import game_pb2
from cardhall.v1.log_pb2 import Event
from cardhall.v1.replay_pb2 import GetHistoryResponse, Moment
from cardhall_cli.disputes.times import day_of, local
from cardhall_cli.terminal import drawing
from cardhall_domain.cards import Card
from cardhall_domain.rules import Mover
from cardhall_wire.deal.checks import MAX_SEATS
from cardhall_wire.values import fact_from_proto
from cardhall_wire.views.parts import FACE_DOWN
from cardhall_wire.views.sights import seen_happening

_STAND_INS = {
    game_pb2.MOVER_TIMEOUT: "the timeout",
    game_pb2.MOVER_POLICY: "the standing policy",
    game_pb2.MOVER_BOT: "a bot",
}
_SENTENCES = {
    Moment.KIND_OPENED: "the table opened",
    Moment.KIND_SEATED: "{who} sat down in seat {seat}",
    Moment.KIND_TURNED_AWAY: "{who}'s stake was refused",
    Moment.KIND_ENTROPY_ADDED: "{who} added entropy for the next deal",
    Moment.KIND_TIMED_OUT: "{who} missed the deadline of {deadline}",
    Moment.KIND_DROPPED: "{who} lost the connection{until}",
    Moment.KIND_RECONNECTED: "{who} reconnected",
    Moment.KIND_WENT_AWAY: "{who} was marked away{until}",
    Moment.KIND_RETURNED: "{who} came back",
    Moment.KIND_VACATED: "{who} gave up seat {seat}",
    Moment.KIND_REPLACED: "a bot took over from {who}",
    Moment.KIND_ROUND_VOIDED: "the round was cut short, and is void",
    Moment.KIND_CLEARED: "the cards were gathered up",
    Moment.KIND_RESUMED: "a server took the table up again, and every clock started afresh",
    Moment.KIND_TOPPED_UP: "{who} added {chips:,} chips",
    Moment.KIND_EMOTED: "{who} sent the emote {emote}",
    Moment.KIND_SAT_OUT: "{who} asked to sit out",
    Moment.KIND_SAT_IN: "{who} asked to be dealt in again",
    Moment.KIND_OVERTIME_BEGAN: "the round had gone on too long, so default moves played it out",
}
_LEAVINGS = {
    Event.Left.HOW_FOR_NOW: "{who} stepped away{until}",
    Event.Left.HOW_FORFEIT: "{who} left for good",
    Event.Left.HOW_WINDOW_PASSED: "{who} did not return in time, and was out",
    Event.Left.HOW_REMOVED: "{who} was removed by an operator",
}


class TimelineFormatter:
    def __init__(self, zone: tzinfo) -> None:
        self._zone = zone
        self._names = [f"seat {seat + 1}" for seat in range(MAX_SEATS)]
        self._day: date | None = None
        self._offset: timedelta | None = None
        self.called: dict[str, str] = {}
        """Players' names, by id. Add those of `players_in` a history before it is told."""

    def lines(self, history: GetHistoryResponse) -> Iterator[str]:
        """Each moment under its version and time, with the date wherever it changes."""
        for moment in history.moments:
            at = local(moment.at, self._zone)
            if at.date() != self._day:
                self._day = at.date()
                yield f"{'':>5}  {day_of(at)}"
            if self._offset not in (None, at.utcoffset()):
                yield f"{'':>5}  The clocks changed to {at:%Z}."
            self._offset = at.utcoffset()
            margin = f"{moment.version:>5}  {self._clock(moment.at)}"
            for sentence in self._sentences(moment, is_cash=history.terms.cash):
                yield f"{margin}  {sentence}"
                margin = " " * len(margin)

    def _sentences(self, moment: Moment, *, is_cash: bool) -> list[str]:
        who = self.called.get(moment.player_id, moment.player_id)
        if moment.HasField("seat"):
            who = self._names[moment.seat] = name_of(moment.player_id, moment.seat, self.called)
        told = map(self._happening, moment.happenings)
        match moment.kind:
            case Moment.KIND_DEALT:
                return [*self._deal(moment), *told]
            case Moment.KIND_ACTED:
                return [self._move(moment, who), *list(told)[1:]]
            case Moment.KIND_PAUSE_ENDED:
                return list(told)
            case Moment.KIND_TOO_LATE:
                return [self._late_move(moment, who)]
            case Moment.KIND_ROUND_SCORED:
                changes = moment.result.chips if is_cash else moment.result.points
                named = zip(self._names, changes, strict=False)
                shares = ", ".join(f"{name} {n:+}" for name, n in named if n or not is_cash)
                return [f"the round was scored: {shares or 'no chips changed hands'}"]
            case Moment.KIND_ENDED:
                return [moment.ending.message, *_standings(moment, self.called, is_cash=is_cash)]
        sentence = _LEAVINGS.get(moment.how) or _SENTENCES.get(moment.kind, "something happened")
        deadline = self._clock(moment.deadline)
        until = f", and had until {deadline} to return" if moment.HasField("deadline") else ""
        details = {"chips": moment.chips, "deadline": deadline, "until": until}
        return [sentence.format(who=who, seat=moment.seat + 1, emote=moment.emote, **details)]

    def _deal(self, moment: Moment) -> Iterator[str]:
        for seat, player in enumerate(moment.player_ids):
            self._names[seat] = name_of(player, seat, self.called)
        seats = ", ".join(f"{self._names[seat]} (seat {seat + 1})" for seat in moment.deal.playing)
        yield f"{self._names[moment.seat]} dealt to {seats}"
        yield f"the deck's hash was {moment.deal.deck_hash.hex()}"
        for zone in (zone for zone in moment.zones if zone.cards):
            owner = f"{self._names[zone.seat]}'s" if zone.HasField("seat") else "the"
            faces = (None if code == FACE_DOWN else Card.parse(code) for code in zone.cards)
            yield f"{owner} {zone.name}: {drawing.cards(faces)}"
        facts = (fact for fact in map(fact_from_proto, moment.facts) if fact.seat is None)
        if stated := ", ".join(f"{fact.name} {fact.value}".strip() for fact in facts):
            yield stated

    def _move(self, moment: Moment, who: str) -> str:
        if moment.by in _STAND_INS and moment.player_id:
            return f"{self._deed(moment, _STAND_INS[moment.by])} for {who}"
        if moment.by != game_pb2.MOVER_PLAYER or not moment.HasField("deadline"):
            return self._deed(moment, who)
        return f"{self._deed(moment, who)}, with {_seconds(moment.at, moment.deadline)} left"

    def _late_move(self, moment: Moment, who: str) -> str:
        due = (
            "the deadline was" if moment.by == game_pb2.MOVER_TIMEOUT else "the seat was played at"
        )
        return (
            f"{who} was too late: {due} {self._clock(moment.deadline)}; "
            f"the move arrived {_seconds(moment.deadline, moment.at)} later; "
            + self._deed(moment, _STAND_INS.get(moment.by, "the server"))
        )

    def _deed(self, moment: Moment, doer: str) -> str:
        if not moment.happenings:
            return f"{doer} moved"
        names = [doer if seat == moment.seat else name for seat, name in enumerate(self._names)]
        return self._happening(moment.happenings[0], names)

    def _happening(self, told: game_pb2.Happening, names: list[str] | None = None) -> str:
        plain = seen_happening(told)._replace(by=Mover.PLAYER)
        return drawing.happening(plain, told.hidden_cards, names or self._names)

    def _clock(self, stamp: Timestamp) -> str:
        return f"{local(stamp, self._zone):%H:%M:%S.%f}"[:-5]


def players_in(history: GetHistoryResponse) -> Iterator[str]:
    for moment in history.moments:
        yield moment.player_id
        yield from moment.player_ids
        yield from (each.player_id for each in moment.ending.standings)


def name_of(player_id: str, seat: int, called: Mapping[str, str]) -> str:
    """A bot has the name that the players saw at the table."""
    return called.get(player_id, player_id) or f"Bot {seat + 1}"


def _seconds(start: Timestamp, end: Timestamp) -> str:
    ms = end.ToMilliseconds() - start.ToMilliseconds()
    return f"{ms} ms" if ms < 100 else f"{ms / 1000:.1f} s"


def _standings(moment: Moment, called: Mapping[str, str], *, is_cash: bool) -> Iterator[str]:
    for each in sorted(moment.ending.standings, key=lambda standing: standing.place):
        merit = f"chips {each.stack}" if is_cash else f"score {each.score}"
        left = ", left" if each.left else ""
        yield f"{each.place}. {name_of(each.player_id, each.seat, called)}, {merit}{left}"
