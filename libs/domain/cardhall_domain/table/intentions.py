"""Which bot will make an optional move, and when."""

from cardhall_domain.cards import SeededRandom, shuffled
from cardhall_domain.table.state import Intention, Round, Table
from cardhall_domain.table.views import offer_to, sight_of

REACTION_IN_BOT_DELAYS = 3
"""Out of turn a bot is slower, so that people can get in first."""


def intention_at(table: Table, round: Round) -> Intention | None:
    """Settled as the offers open, because a bot that passes them up leaves nothing in the log."""
    bots = [n for n in round.deal.playing if table.seats[n].bot and offer_to(table, n)]
    if not bots:
        return None
    chance, intentions = SeededRandom(round.seed + round.moves.to_bytes(4)), []
    for seat in shuffled(bots, chance):
        if move := table.terms.game.bot_optional_move(sight_of(table, seat), chance):
            delays = 1 if table.turn_of(seat) else REACTION_IN_BOT_DELAYS
            due = table.at + delays * table.terms.timing.bot_delay_ms
            intentions.append(Intention(due, seat, move.normalised()))
    return min(intentions, key=lambda intention: intention.due, default=None)
