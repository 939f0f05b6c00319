"""A round, from its deal to its result: the part of the fold that runs a game's code."""

from functools import lru_cache
from typing import Any

from cardhall_domain import deal
from cardhall_domain.cards import round_robin
from cardhall_domain.interning import shared
from cardhall_domain.refusal import Reason, Refusal, quoted
from cardhall_domain.rules import (
    EVERYONE,
    NO_CARRY,
    NOBODY,
    Cards,
    Happening,
    Move,
    Mover,
    Outcome,
    Setup,
    Step,
)
from cardhall_domain.rules.sight import sees
from cardhall_domain.table.clock import deadline_from, extended_deadline, phase_due, proxy_for
from cardhall_domain.table.events import (
    Acted,
    Dealt,
    Impossible,
    OvertimeBegan,
    PauseEnded,
    RoundScored,
    RoundVoided,
    require,
)
from cardhall_domain.table.presence import is_willing, with_windows
from cardhall_domain.table.seating import must_go
from cardhall_domain.table.state import (
    HAPPENINGS_SHOWN,
    MAX_MOVES_IN_A_ROUND,
    Deal,
    MoveMade,
    Phase,
    Round,
    RoundResult,
    Seat,
    Table,
    Turn,
    deal_parts,
)
from cardhall_domain.table.views import sight_of

_UNPAIRED_TIMEOUT = "a timeout and its move go together"


def next_setup(table: Table) -> Setup:
    """What the coming round would start from."""
    terms = table.terms
    from_left = [(table.dealer + step) % terms.seats for step in range(1, terms.seats + 1)]
    dealer, *others = (number for number in from_left if is_willing(terms, table.seats[number]))
    setup = Setup(
        options=terms.options,
        seats=terms.seats,
        round=table.round_number + 1,
        dealer=dealer,
        playing=shared((*others, dealer)),
        scores=tuple(seat.score for seat in table.seats),
        stacks=shared(tuple(seat.stack for seat in table.seats)),
        carry=table.carry,
    )
    return _lined_up(table, setup) if terms.has_sitting_out else setup


def _lined_up(table: Table, setup: Setup) -> Setup:
    game = table.terms.game
    newcomers = tuple(number for number in setup.playing if not table.seats[number].has_played)
    playing = game.line_up(setup._replace(newcomers=newcomers))
    require(len(playing) >= game.seats[0], "the game deals too few seats in")
    clockwise = sorted({*playing} & {*setup.playing}, key=lambda n: (n - playing[0]) % setup.seats)
    require(list(playing) == clockwise, "the game's line-up is not some of the seats, clockwise")
    newcomers = tuple(number for number in playing if number in newcomers)
    return setup._replace(dealer=playing[-1], playing=shared(playing), newcomers=newcomers)


def fair_shuffle(table: Table, secret: bytes) -> tuple[bytes, Cards, int]:
    """The coming round's seed, the order that it gives, and the words that shuffling used."""
    setup = next_setup(table)
    entropies = [seat.entropy for seat in table.seats]
    seed = deal.shuffle_seed(secret, table.terms.table_id, setup.round, entropies)
    return seed, *deal.shuffle(seed, table.terms.game.deck(setup))


def dealt(table: Table, event: Dealt) -> Table:
    require(table.phase is Phase.DEALING, "no deal was due")
    require(phase_due(table) <= event.at, "the deal did not wait for entropy")
    require(not any(must_go(table, seat) for seat in table.seats), "a leaver was dealt in")
    terms, setup = table.terms, next_setup(table)
    require(event.round == setup.round, f"round {setup.round} was due")
    committed = deal.secret_hash(event.secret) == table.commitment.secret_hash
    require(committed, "the secret is not the one that was committed to")
    seed, order, words_used = fair_shuffle(table, event.secret)
    if terms.test:
        whole = deal.sorted_by_code(event.order) == deal.sorted_by_code(order)
        require(whole, "the stacked deck is not the game's deck")
        # Later shuffles follow from the secret alone, so that a test can repeat them too.
        seed, words_used = deal.shuffle_seed(event.secret, "", setup.round, ()), 0
    else:
        require(event.order == order, "the order is not the one that the shuffle gives")
    require(event.deck_hash == deal.deck_hash(event.secret, event.order), "wrong deck hash")

    hand_size = terms.game.hand_size(setup)
    in_turn, stock = round_robin(event.order, len(setup.playing), hand_size)
    by_seat = dict(zip(setup.playing, in_turn, strict=True))
    step = terms.game.start(setup, tuple(by_seat.get(n, ()) for n in range(terms.seats)), stock)
    entropies = [seat.entropy for seat in table.seats]
    parts = deal_parts(event.secret, event.deck_hash, event.order, entropies)
    made = Deal(setup.playing, hand_size, parts)
    table = table._replace(
        phase=Phase.PLAYING,
        phase_until=event.at + terms.timing.round_limit_ms,
        seats=tuple(
            _after_deal(table, seat, number in setup.playing)
            for number, seat in enumerate(table.seats)
        ),
        dealer=setup.dealer,
        commitment=event.commitment,
        round_number=setup.round,
    )
    round = Round(setup, made, seed, event.at, len(table.happenings), None, words_used)
    return _advance(table, event.at, round, step, list(table.seats))


def _after_deal(table: Table, seat: Seat, is_dealt_in: bool) -> Seat:
    seat = seat._replace(entropy=b"")
    if not table.terms.has_sitting_out or seat.is_free:
        return seat
    if is_dealt_in:
        return seat._replace(has_played=True, skipped_since=0)
    if is_willing(table.terms, seat):
        return seat
    return seat._replace(skipped_since=seat.skipped_since or table.at)


def objection_to(table: Table, turn: Turn, move: Move) -> Refusal | None:
    """Why a move does not answer a turn. The choices decide, and the game names the rule."""
    for choice in turn.choices:
        if choice.allows(move):
            return None
    verbs = list(dict.fromkeys(choice.verb for choice in turn.choices))
    if move.verb not in verbs:
        sentence = f"You must {' or '.join(verbs)} now, not {quoted(move.verb)}."
        return Refusal(Reason.ILLEGAL_MOVE, sentence, "VERB_NOT_OFFERED")
    if foul := table.terms.game.objection(open_round(table).state, turn.seat, move):
        return Refusal(Reason.ILLEGAL_MOVE, foul.value, foul.name)
    sentence = f"That is not one of the ways to {move.verb} now."
    return Refusal(Reason.ILLEGAL_MOVE, sentence, "NOT_AMONG_CHOICES")


def acted(table: Table, event: Acted) -> Table:
    game, round, turn = table.terms.game, open_round(table), table.turn_of(event.seat)
    if turn is None or turn.number != event.turn:
        raise Impossible(f"seat {event.seat} did not have turn {event.turn}")
    if refusal := objection_to(table, turn, event.move):
        raise Impossible(f"seat {event.seat}'s move is illegal: {refusal.sentence}")
    if event.deadline != turn.deadline:
        raise Impossible("that was not the turn's deadline")
    seats, is_own = [*table.seats], event.by is Mover.PLAYER
    seat = seats[turn.seat]
    if not is_own:
        seats[turn.seat] = seat._replace(proxy_move=_proxy_move(table, turn, event))
    elif seat.bot or seat.absent_at:
        raise Impossible("the seat's player was not there")
    elif round.is_overtime:
        raise Impossible("only default moves are made in overtime")
    elif 0 < turn.deadline <= event.at:
        raise Impossible("the move came after the deadline")
    elif turn.is_missed:
        raise Impossible(_UNPAIRED_TIMEOUT)
    else:
        seats[turn.seat] = seat._replace(
            own_move=event.move, own_turn=turn.number, proxy_move=None, misses=0
        )

    chance = deal.DealStream(round.seed, round.words_used)
    state, happenings = game.play(round.state, event.seat, event.move, chance)
    if happenings and not is_own:
        happenings = (happenings[0]._replace(by=event.by), *happenings[1:])
    if chance.words_used != round.words_used:
        round = round._replace(words_used=chance.words_used)
    return _advance(table, event.at, round, (state, happenings), seats, 1, turn)


def _proxy_move(table: Table, turn: Turn, event: Acted) -> MoveMade:
    proxy, due = proxy_for(table, turn)
    require(event.by is proxy and 0 < due <= event.at, f"the {event.by} moved too soon")
    require(proxy is Mover.BOT or event.move == default_move(table, turn), "not the default")
    require(turn.is_missed == (proxy is Mover.TIMEOUT), _UNPAIRED_TIMEOUT)
    return MoveMade(turn.number, event.move, proxy, due)


def default_move(table: Table, turn: Turn) -> Move:
    return table.terms.game.default_move(sight_of(table, turn.seat)).normalised()


def pause_ended(table: Table, event: PauseEnded) -> Table:
    round = open_round(table)
    require(0 < round.paused_until <= event.at, "no pause had run out")
    step = table.terms.game.after_pause(round.state)
    return _advance(table, event.at, round, step, list(table.seats), 1, round.paused_after)


def has_too_many_moves(table: Table) -> bool:
    round = open_round(table)
    return round.moves >= MAX_MOVES_IN_A_ROUND * (1 + round.is_overtime)


def can_go_to_overtime(table: Table) -> bool:
    """A lone player's stalling costs nobody anything, and default moves would set their best."""
    terms = table.terms
    return terms.edition > 1 and terms.seats > 1 and not open_round(table).is_overtime


def overtime_began(table: Table, event: OvertimeBegan) -> Table:
    is_due = table.phase_until <= event.at or has_too_many_moves(table)
    require(can_go_to_overtime(table) and is_due, "the round was within its limits")
    return table._replace(
        phase_until=event.at + table.terms.timing.round_limit_ms,
        round=open_round(table)._replace(is_overtime=True),
    )


def _advance(
    table: Table,
    at: int,
    round: Round,
    step: Step[Any],
    seats: list[Seat],
    moves: int = 0,
    answered: Turn | None = None,
) -> Table:
    """Take the game's new state, and open a turn for each seat that is newly awaited."""
    game, (state, happenings) = table.terms.game, step
    pause_ms, turns, opened = game.pause_ms(state), [], []
    for number in () if pause_ms else game.to_act(state):
        choices = game.choices(state, number)
        if not choices or number not in round.deal.playing:
            raise Impossible(f"seat {number} is to act, but cannot")
        waiting = table.turn_of(number)
        if waiting and waiting is not answered:
            turns.append(waiting._replace(choices=choices))
        else:
            seats[number] = seat = seats[number]._replace(turn=seats[number].turn + 1)
            opened.append(len(turns))
            turns.append(Turn(number, seat.turn, at, deadline_from(table, at), choices, at))
    if answered and [turns[n].seat for n in opened] == [answered.seat]:
        turns[opened[0]] = _going_on(table, seats[answered.seat], state, answered, turns[opened[0]])
    told = table.happenings
    for happening in happenings:
        told += (_shared(type(game), happening),)
    round = round._replace(
        state=state,
        moves=round.moves + moves,
        paused_until=at + pause_ms if pause_ms else 0,
        paused_after=answered if pause_ms else None,
    )
    return table._replace(
        at=at, seats=tuple(seats), round=round, turns=tuple(turns), happenings=told
    )


def _going_on(table: Table, seat: Seat, state: Any, answered: Turn, turn: Turn) -> Turn:
    """The turn of a seat whose move has given nobody else one. It is still on the same clock."""
    terms = table.terms
    if terms.edition == 1 or not turn.deadline or seat.bot or terms.game.earns_another_turn(state):
        return turn
    deadline = extended_deadline(terms.timing, seat, answered, turn.opened_at)
    return turn._replace(deadline=deadline, began_at=answered.began_at)


@lru_cache(maxsize=8_192)
def _shared(game: type, happening: Happening) -> Happening:
    """One object for all of a game's tables where it happened. No game gets another's mistake."""
    return happening


def is_played_out(table: Table) -> bool:
    """Whether the round awaits nobody and nothing, and so must be scored."""
    return not table.turns and table.phase is Phase.PLAYING and not open_round(table).paused_until


def outcome_of(table: Table) -> Outcome:
    round, seats = open_round(table), table.terms.seats
    outcome = table.terms.game.outcome(round.state)
    if outcome is None:
        raise Impossible("the round is not over, yet nobody is to act")
    chips = outcome.chips or shared((0,) * seats)
    require(len(outcome.points) == len(chips) == seats, "the outcome must name every seat")
    require(sum(chips) == 0, "the chips do not sum to zero")
    for stack, change in zip(round.setup.stacks, chips, strict=True):
        require(stack + change >= 0, "a seat lost more than its stack")
    idle = (n for n in range(seats) if n not in round.deal.playing)
    require(not any(chips[n] or outcome.points[n] for n in idle), "a seat scored without playing")
    return outcome._replace(chips=chips)


def round_scored(table: Table, event: RoundScored) -> Table:
    require(is_played_out(table) and event.round == table.round_number, "the round is not over")
    outcome = outcome_of(table)
    logged, ruled = (event.points, event.chips), (outcome.points, outcome.chips)
    require(logged == ruled, f"the rules score {outcome.points} and move chips by {outcome.chips}")
    facts = table.terms.game.layout(open_round(table).state).facts
    result = _result(table, event.at)._replace(
        void=False, points=event.points, chips=event.chips, facts=facts
    )
    table = table._replace(
        phase=Phase.SCORING,
        phase_until=event.at + table.terms.timing.round_pause_ms,
        seats=tuple(
            seat._replace(score=seat.score + points, stack=seat.stack + chips)
            for seat, points, chips in zip(table.seats, event.points, event.chips, strict=True)
        ),
        carry=dict(outcome.carry) or NO_CARRY,
        last_result=result,
    )
    return with_windows(table) if table.terms.has_sitting_out else table


def is_match_over(table: Table) -> bool:
    if table.phase is not Phase.SCORING or table.round is None:
        return False
    setup = table.round.setup._replace(
        scores=tuple(seat.score for seat in table.seats),
        stacks=tuple(seat.stack for seat in table.seats),
        carry=table.carry,
    )
    return table.terms.game.is_over(setup)


def round_voided(table: Table, event: RoundVoided) -> Table:
    """Runs none of the game's code, which may be what failed."""
    require(event.round == table.round_number, "that is not the open round")
    result = _result(table, event.at)
    return gathered(table)._replace(phase=Phase.SCORING, turns=(), last_result=result)


def gathered(table: Table) -> Table:
    """The table without its round: only the public side of the last few happenings stays."""
    kept = table.happenings[-HAPPENINGS_SHOWN:]
    return table._replace(
        round=None,
        happenings=tuple(map(_made_public, kept)),
        happenings_dropped=table.happenings_dropped + len(table.happenings) - len(kept),
    )


def _made_public(happening: Happening) -> Happening:
    if happening.seen_by == NOBODY or (happening.cards and happening.seen_by == EVERYONE):
        return happening
    return happening._replace(seen_by=NOBODY)


def _result(table: Table, at: int) -> RoundResult:
    round, nothing = open_round(table), (0,) * table.terms.seats
    seen: tuple[tuple[int, ...], ...] = ()
    if table.terms.game.private_hands:
        order = round.deal.order
        seen = tuple(_seen(table, round, order, seat) for seat in range(table.terms.seats))
    return RoundResult(
        round=table.round_number,
        void=True,
        points=nothing,
        chips=nothing,
        facts=(),
        moves=round.moves,
        started_at=round.started_at,
        ended_at=at,
        deal=round.deal,
        seen=seen,
    )


def _seen(table: Table, round: Round, order: Cards, seat: int) -> tuple[int, ...]:
    made = round.deal
    if seat not in made.playing:
        return ()
    positions = set(deal.hand_positions(made.playing, made.hand_size, seat))
    for happening in table.happenings[round.first_happening :]:
        if sees(seat, happening.seen_by):
            positions.update(order.index(card) for card in happening.cards if card in order)
    return tuple(sorted(positions))


def open_round(table: Table) -> Round:
    if table.phase is not Phase.PLAYING or table.round is None:
        raise Impossible("no round is being played")
    return table.round
