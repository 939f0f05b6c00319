"""Whether a move answers a turn or an offer, and if not, why."""

from cardhall_domain.refusal import Reason, Refusal, quoted
from cardhall_domain.rules import Choice, Foul, Move
from cardhall_domain.rules.moves import is_among
from cardhall_domain.table.state import Round, Table, Turn
from cardhall_domain.table.views import sight_of


def objection_to(table: Table, turn: Turn, move: Move) -> Refusal | None:
    """The choices decide, and the game names the rule. It judges only from the seat's sight."""
    needs_judging = False
    for choice in turn.choices:
        if choice.allows(move):
            if not choice.judged:
                return None
            needs_judging = True
    if needs_judging:
        foul = table.terms.game.judge(sight_of(table, turn.seat), move)
        return None if foul is None else _breaking(foul)
    return _why_it_fits_none(table, turn, move)


def _why_it_fits_none(table: Table, turn: Turn, move: Move) -> Refusal:
    game, round = table.terms.game, table.round
    assert round is not None
    if stranger := _stranger_in(move, table, round):
        return Refusal(Reason.BAD_CARD, f"{quoted(stranger)} is not a card in this game.")
    meant = [choice for choice in turn.choices if choice.verb == move.verb]
    if not meant:
        verbs = " or ".join(dict.fromkeys(choice.verb for choice in turn.choices))
        sentence = f"You {'may' if turn.is_offer else 'must'} {verbs} now, not {quoted(move.verb)}."
        return Refusal(Reason.ILLEGAL_MOVE, sentence, "VERB_NOT_OFFERED")
    is_judged = any(choice.judged for choice in meant)
    names_a_seat = move.target is None or move.target in range(table.terms.seats)
    if not is_judged and names_a_seat and (foul := game.objection(round.state, turn.seat, move)):
        return _breaking(foul)
    sentence = _lack(meant, move) or f"That is not one of the ways to {move.verb} now."
    return Refusal(Reason.ILLEGAL_MOVE, sentence, "NOT_AMONG_CHOICES")


def _stranger_in(move: Move, table: Table, round: Round) -> str:
    """A card of a kind that the game has never met, and that could make its code raise."""
    if table.terms.game.card_faces:
        deck = set(round.deal.order)
        return next((card.code for card in move.all_cards if card not in deck), "")
    return next((card.code for card in move.all_cards if not card.is_standard), "")


def _lack(meant: list[Choice], move: Move) -> str:
    """What the choices alone can say against a move."""
    if any(choice.targets for choice in meant):
        meant = [choice for choice in meant if move.target in (choice.targets or (None,))]
        if not meant:
            return "You must name a seat." if move.target is None else "You may not name that seat."
    words = dict.fromkeys(word for choice in meant for word in choice.words or ("",))
    if "" not in words and move.word not in words:
        return f"You must name one of: {', '.join(words)}."
    if len(meant) > 1 or not (choice := meant[0]).judged or not choice.cards:
        return ""
    if not is_among(move.all_cards, choice.cards):
        return "You may use only the cards on offer, and each of them once."
    if len(move.groups) > choice.groups:
        return f"You may make at most {choice.groups} groups." if choice.groups else ""
    if len(move.cards) not in choice.counts:
        span = " to ".join(dict.fromkeys(str(choice.counts[end]) for end in (0, -1)))
        return f"You must pick {span} of the cards{' before any group' if choice.groups else ''}."
    return ""


def _breaking(foul: Foul) -> Refusal:
    return Refusal(Reason.ILLEGAL_MOVE, foul.value, foul.name)
