"""Ways to play a `Journal`'s turns. A style takes the table, the turn and a source of chance."""

from cardhall_domain.rules import Move
from cardhall_domain.table import Phase
from cardhall_domain.table import commands as c
from cardhall_domain.table.views import sight_of


def plays(journal, styles, until=lambda table: False, move_ms=100):
    """Each player moves in their style. Gives the moves, each with its player."""
    made = []
    while journal.table.phase is not Phase.ENDED and not until(journal.table):
        if not journal.table.turns:
            journal.step()
            continue
        turn = journal.table.turns[0]
        player = journal.table.seats[turn.seat].player
        move = styles[player](journal.table, turn, journal.chance)
        journal.now += move_ms
        decision = journal.run(c.Act(journal.now, player, turn.number, move))
        assert not decision.refusal, decision.refusal
        made.append((player, move))
    return made


def bot(table, turn, chance):
    return table.terms.game.bot_move(sight_of(table, turn.seat), chance)


def calls_down(table, turn, chance):
    return Move("check" if any(each.verb == "check" for each in turn.choices) else "call")


def shoves(table, turn, chance):
    totals = _totals(turn)
    return Move("raise", amount=totals[-1]) if totals else calls_down(table, turn, chance)


def folds_at_the_last(table, turn, chance):
    """Puts in all but one chip, and folds."""
    totals = _totals(turn)
    return Move("raise", amount=totals[-2]) if len(totals) > 1 else Move("fold")


def at_random(table, turn, chance):
    return turn.choices[chance.below(len(turn.choices))].at_random(chance)


def bets_and_folds(table, turn, chance):
    """Raises to 100 before the flop, and then gives the pot up."""
    is_early = 100 in _totals(turn) and not table.round.state.board
    return Move("raise", amount=100) if is_early else Move("fold")


def _totals(turn):
    return next((each.amounts for each in turn.choices if each.verb == "raise"), ())
