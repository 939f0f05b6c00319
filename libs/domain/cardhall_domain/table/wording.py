"""Plain words for what a table has done."""

from collections.abc import Sequence

from cardhall_domain.rules import Move
from cardhall_domain.table.state import Absence, Ending, Table

_ENDINGS = {
    Ending.COMPLETED: "The match is over.",
    Ending.ABANDONED: "This table has ended because all its players have gone.",
    Ending.NOBODY_TO_PLAY: "This table has ended because too few players have chips left.",
    Ending.WAITED_TOO_LONG: "This table has ended because it waited too long for players.",
    Ending.ROUND_TOO_LONG: "This table has ended because a round went on too long.",
    Ending.RULES_FAILED: "This table has ended because of a fault in the game's rules.",
    Ending.OUTAGE: "This table has ended because the hall was out of service for too long.",
    Ending.OPERATOR: "This table was ended by the hall's operator.",
    Ending.GAVE_WAY: "This table has ended because the hall was full, and needed room for another.",
    Ending.FORFEIT: "The match is won, because every rival has left.",
}
_LOST_TO_THE_BOTS = "This table has ended because the bots have won all the players' chips."
_ONE_HAS_IT_ALL = "This table has ended because one player has won all the chips."


def ending(table: Table) -> str:
    """Why a table ended and what stands, or "" while it goes on."""
    if table.ending is None:
        return ""
    sentence, result = _ENDINGS[table.ending], table.last_result
    if table.ending is Ending.NOBODY_TO_PLAY and table.terms.edition > 1:
        with_chips = [seat for seat in table.seats if seat.stack]
        if not any(seat.player for seat in with_chips):
            sentence = _LOST_TO_THE_BOTS
        elif len(with_chips) == 1 and with_chips[0].absence is not Absence.OUT:
            sentence = _ONE_HAS_IT_ALL
    if table.ending is Ending.COMPLETED and table.terms.game.teams == 1:
        sentence += f" You have {'won' if table.is_won_together else 'lost'} it together."
    if result is None or not result.void:
        return sentence
    if result.round == 1:
        return f"{sentence} The round is void, and nothing was scored."
    return (
        f"{sentence} Round {result.round} is void; the scores after round {result.round - 1} stand."
    )


def move(made: Move, *, has_amount: bool = False, names: Sequence[str] = ()) -> str:
    """A move as a player says it: "play Q♠", "raise 300", "flip place 1" for position 0.

    A move cannot tell an amount of 0 from none, so 0 is said only with `has_amount`.
    """
    words = [made.verb, *(card.pretty for card in made.cards)]
    words += (f"place {position + 1}" for position in made.positions)
    if made.amount or has_amount:
        words.append(str(made.amount))
    if made.suit:
        words.append(f"naming {made.suit.name.lower()}")
    if made.target is not None:
        words.append(names[made.target] if names else f"seat {made.target + 1}")
    if made.word:
        words.append(made.word)
    words += (" ".join(["|", *(card.pretty for card in group)]) for group in made.groups)
    return " ".join(words)
