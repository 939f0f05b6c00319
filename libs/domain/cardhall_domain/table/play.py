"""A round, from its deal to its result: the part of the fold that runs a game's code."""

from functools import lru_cache
from typing import Any

from cardhall_domain import deal
from cardhall_domain.interning import shared
from cardhall_domain.rules import (
    EVERYONE,
    NO_CARRY,
    NOBODY,
    AnyGame,
    Cards,
    Happening,
    Move,
    Mover,
    Outcome,
    Setup,
    Step,
)
from cardhall_domain.rules.sight import sees
from cardhall_domain.rules.tricks import with_entry
from cardhall_domain.table.clock import (
    deadline_from,
    extended_deadline,
    out_of_time_at,
    phase_due,
    proxy_for,
)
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
from cardhall_domain.table.intentions import intention_at
from cardhall_domain.table.legality import objection_to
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
from cardhall_domain.table.views import has_offers, offer_to, sight_of

_UNPAIRED_TIMEOUT = "a timeout and its move go together"


def next_setup(table: Table) -> Setup:
    """What the coming round would start from."""
    terms = table.terms
    first = table.dealer + 1 if table.next_dealer is None else table.next_dealer
    from_left = [(first + step) % terms.seats for step in range(terms.seats)]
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


def hand_size_of(game: AnyGame, setup: Setup) -> deal.HandSize:
    size = game.hand_size(setup)
    if isinstance(size, int):
        return size
    require(len(size) == setup.seats and min(size) >= 0, "the hand sizes must name every seat")
    sizes = tuple(size[seat] for seat in setup.playing)
    return sizes if len(set(sizes)) > 1 else sizes[0]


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

    hand_size = hand_size_of(terms.game, setup)
    hands, stock = deal.dealt_out(event.order, setup.playing, hand_size, terms.seats)
    step = terms.game.start(setup, hands, stock)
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
    unused = shared((0,) * terms.seats)
    round = Round(setup, made, seed, event.at, len(table.happenings), None, words_used, unused)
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


def acted(table: Table, event: Acted) -> Table:
    if event.offer:
        return _offer_taken(table, event)
    round, turn = open_round(table), table.turn_of(event.seat)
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
    elif 0 < out_of_time_at(table, turn) <= event.at:
        raise Impossible("only default moves are made for a seat that has had its time")
    elif 0 < turn.deadline <= event.at:
        raise Impossible("the move came after the deadline")
    elif turn.is_missed:
        raise Impossible(_UNPAIRED_TIMEOUT)
    else:
        seats[turn.seat] = seat._replace(
            own_move=event.move, own_turn=turn.number, proxy_move=None, misses=0
        )
    used_ms = with_entry(
        round.used_ms, turn.seat, round.used_ms[turn.seat] + event.at - turn.opened_at
    )
    round, step = _played(table, round._replace(used_ms=used_ms), event)
    return _advance(table, event.at, round, step, seats, 1, turn)


def _offer_taken(table: Table, event: Acted) -> Table:
    round, offer = open_round(table), offer_to(table, event.seat)
    if offer is None or offer.number != event.offer or event.turn or event.deadline:
        raise Impossible(f"seat {event.seat} did not have offer {event.offer}")
    if refusal := objection_to(table, offer, event.move):
        raise Impossible(f"seat {event.seat}'s move is illegal: {refusal.sentence}")
    seats, seat = [*table.seats], table.seats[event.seat]
    require(event.by is (Mover.BOT if seat.bot else Mover.PLAYER), "nobody else takes an offer")
    if not seat.bot:
        require(not seat.absent_at, "the seat's player was not there")
        seats[event.seat] = seat._replace(offer_taken=(event.offer, event.move))
    round, step = _played(table, round, event)
    return _advance(table, event.at, round, step, seats, 1, round.paused_after, event.seat)


def _played(table: Table, round: Round, event: Acted) -> tuple[Round, Step[Any]]:
    chance = deal.DealStream(round.seed, round.words_used)
    state, happenings = table.terms.game.play(round.state, event.seat, event.move, chance)
    if happenings and event.by is not Mover.PLAYER:
        happenings = (happenings[0]._replace(by=event.by), *happenings[1:])
    if chance.words_used != round.words_used:
        round = round._replace(words_used=chance.words_used)
    return round, (state, happenings)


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
        round=open_round(table)._replace(is_overtime=True, intention=None),
    )


def _advance(
    table: Table,
    at: int,
    round: Round,
    step: Step[Any],
    seats: list[Seat],
    moves: int = 0,
    answered: Turn | None = None,
    volunteer: int | None = None,
) -> Table:
    """Take the game's new state, and open a turn for each seat that has a new decision.

    `volunteer` is the seat whose optional move this is.
    """
    game, (state, happenings) = table.terms.game, step
    pause_ms, turns, opened = game.pause_ms(state), [], []
    for number in () if pause_ms else game.to_act(state):
        choices = game.choices(state, number)
        if not choices or number not in round.deal.playing:
            raise Impossible(f"seat {number} is to act, but cannot")
        waiting, prompt = table.turn_of(number), game.turn_prompt(state, number)
        if (
            waiting
            and waiting is not answered
            and not (number != volunteer and _is_asked_anew(table, round, state, number))
        ):
            turns.append(waiting._replace(choices=choices, prompt=prompt))
        else:
            seats[number] = seat = seats[number]._replace(turn=seats[number].turn + 1)
            opened.append(len(turns))
            deadline = deadline_from(table, at)
            turns.append(Turn(number, seat.turn, at, deadline, choices, at, False, prompt))
    if answered and [turns[n].seat for n in opened] == [answered.seat]:
        turns[opened[0]] = _going_on(table, seats[answered.seat], state, answered, turns[opened[0]])
    told = table.happenings
    for happening in happenings:
        told += (_shared(type(game), happening),)
    kept_pause = 0 if volunteer is None else round.paused_until
    round = round._replace(
        state=state,
        moves=round.moves + moves,
        paused_until=kept_pause or at + pause_ms if pause_ms else 0,
        paused_after=answered if pause_ms else None,
    )
    table = table._replace(
        at=at, seats=tuple(seats), round=round, turns=tuple(turns), happenings=told
    )
    if round.intention or has_offers(table):
        return table._replace(round=round._replace(intention=intention_at(table, round)))
    return table


def _is_asked_anew(table: Table, round: Round, state: Any, seat: int) -> bool:
    return table.terms.edition > 1 and table.terms.game.is_new_decision(round.state, state, seat)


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
    require(outcome.next_dealer in (None, *range(seats)), "the next dealer is not a seat")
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
        next_dealer=outcome.next_dealer,
    )
    if table.terms.game.teams == 1 and is_match_over(table):
        table = table._replace(is_won_together=table.terms.game.is_won_together(_scored(table)))
    return with_windows(table) if table.terms.has_sitting_out else table


def is_match_over(table: Table) -> bool:
    if table.phase is not Phase.SCORING or table.round is None:
        return False
    return table.terms.game.is_over(_scored(table))


def _scored(table: Table) -> Setup:
    assert table.round is not None
    return table.round.setup._replace(
        scores=tuple(seat.score for seat in table.seats),
        stacks=tuple(seat.stack for seat in table.seats),
        carry=table.carry,
    )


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
