"""Hold'em as the engine sees it: the options, the choices and what lies on the table."""

from collections.abc import Iterator, Mapping
from types import MappingProxyType

from cardhall_domain.cards import RandomSource
from cardhall_domain.games.holdem import blinds, bot
from cardhall_domain.games.holdem.streets import Round, deal_street, move_on, post_blinds, put_in
from cardhall_domain.rules import (
    EVERYONE,
    NO_CARRY,
    Cards,
    Choice,
    Fact,
    Foul,
    Game,
    Happening,
    Layout,
    Move,
    Option,
    Outcome,
    Setup,
    Sight,
    Step,
    Zone,
    ZoneKind,
    only,
)

RUN_OUT_PAUSE_MS = 1_500
LEAST_BUY_IN_BIG_BLINDS = 10
CHIPS = range(1, 10**9 + 1)
NOT_REOPENED = "You may not raise, because nobody has made a full raise since you acted."


class Rule(Foul):
    RAISE_TOO_SMALL = (
        "A bet or raise must add at least the big blind and the last full raise, or put you all in."
    )
    NOT_ENOUGH_CHIPS = "You do not have that many chips."


class Holdem(Game[Round]):
    name = "holdem"
    title = "No-limit hold'em"
    how_to_play = """
        Make the best five cards from your two and the five on the board, or bet so that everyone
        else folds.

        Two players post the blinds. There is a round of betting after the deal, and after the flop
        of three cards, the turn and the river. You may fold, check if nobody has bet, call or
        raise. A raise adds at least the big blind and the last full raise, unless it is all in.

        From the best hand down: straight flush, four of a kind, full house, flush, straight, three
        of a kind, two pair, one pair, high card. Equal hands split the pot.

        From each rival you can win only as much as you put in. You take your stack when you get up.
    """
    version = 2
    seats = range(2, 7)
    usual_seats = 6
    cash = True
    private_hands = True
    open_verbs = frozenset({"fold", "check", "call", "raise"})
    options = (
        Option("small_blind", "5", "The small blind.", numbers=CHIPS),
        Option("big_blind", "10", "The big blind, which is also the least bet.", numbers=CHIPS),
        Option("buy_in", "1000", "Each player's stack at a table with no stake.", numbers=CHIPS),
        Option(
            "rounds",
            "unlimited",
            "Rounds after which the table ends.",
            words=("unlimited",),
            numbers=range(1, 10_001),
        ),
        Option(
            "fold",
            "any_time",
            "Whether a player who could check may fold, or only one who faces a bet.",
            words=("any_time", "facing_a_bet"),
        ),
    )
    recorded = MappingProxyType({"fold": "facing_a_bet"})

    def check(self, options: Mapping[str, str], seats: int) -> str | None:
        if int(options["small_blind"]) > int(options["big_blind"]):
            return (
                f"The small blind ({options['small_blind']}) may not be more than "
                f"the big blind ({options['big_blind']})."
            )
        return None

    def buy_in(self, options: Mapping[str, str]) -> int:
        return int(options["buy_in"])

    def least_buy_in(self, options: Mapping[str, str]) -> int:
        return LEAST_BUY_IN_BIG_BLINDS * int(options["big_blind"])

    def line_up(self, setup: Setup) -> tuple[int, ...]:
        return blinds.line_up(setup)

    def hand_size(self, setup: Setup) -> int:
        return 2

    def start(self, setup: Setup, hands: tuple[Cards, ...], stock: Cards) -> Step[Round]:
        return post_blinds(setup, hands, stock)

    def to_act(self, state: Round) -> tuple[int, ...]:
        seat = None if state.face_up else state.betting.next_to_act()
        return () if seat is None else (seat,)

    def choices(self, state: Round, seat: int) -> tuple[Choice, ...]:
        betting = state.betting
        price, totals = betting.to_call(seat), betting.raises(seat)
        choices = []
        if price or state.setup.options["fold"] == "any_time":
            choices.append(Choice("fold", label="Fold"))
        if price:
            all_in = " (all in)" if price == betting.players[seat].behind else ""
            choices.append(Choice("call", label=f"Call {price}{all_in}"))
        else:
            choices.append(Choice("check", label="Check"))
        if totals:
            label = "Raise to" if betting.level else "Bet"
            choices.append(Choice("raise", amounts=totals, label=label))
        elif betting.can_be_raised_by(seat):
            choices[-1] = choices[-1]._replace(barred=NOT_REOPENED)
        return tuple(choices)

    def objection(self, state: Round, seat: int, move: Move) -> Foul | None:
        totals = state.betting.raises(seat)
        if move.verb != "raise" or move.amount in totals:
            return None
        return Rule.RAISE_TOO_SMALL if move.amount < totals.start else Rule.NOT_ENOUGH_CHIPS

    def play(self, state: Round, seat: int, move: Move, chance: RandomSource) -> Step[Round]:
        before = state.betting
        told: tuple[Happening, ...]
        match move.verb:
            case "fold":
                after, told = before.folded(seat), (Happening("folded", seat),)
            case "check":
                after, told = before.called(seat), (Happening("checked", seat),)
            case "call":
                after = before.called(seat)
                told = put_in("called", seat, before.to_call(seat), after)
            case _:
                after = before.raised(seat, move.amount)
                told = put_in("raised to" if before.level else "bet", seat, move.amount, after)
        return move_on(state._replace(betting=after), *told)

    def pause_ms(self, state: Round) -> int:
        return RUN_OUT_PAUSE_MS if state.face_up and not state.won else 0

    def after_pause(self, state: Round) -> Step[Round]:
        return deal_street(state)

    def earns_another_turn(self, state: Round) -> bool:
        return True  # Opening the next street is a new decision.

    def outcome(self, state: Round) -> Outcome | None:
        if not state.won:
            return None
        results = zip(state.won, state.betting.players, strict=True)
        changes = tuple(won - player.staked for won, player in results)
        return Outcome(points=changes, chips=changes, carry=blinds.blinds_of(state.setup).carry)

    def is_over(self, setup: Setup) -> bool:
        rounds = setup.options["rounds"]
        return rounds != "unlimited" and setup.round >= int(rounds)

    def layout(self, state: Round) -> Layout:
        zones = [Zone("board", ZoneKind.ROW, state.board, EVERYONE)]
        facts = [
            Fact("pot", sum(player.staked for player in state.betting.players)),
            Fact("blinds", "{small_blind}/{big_blind}".format_map(state.setup.options)),
        ]
        for seat in sorted(state.setup.playing):
            on_show = state.face_up and state.betting.players[seat].in_hand
            audience = EVERYONE if on_show else only(seat)
            zones.append(Zone("hand", ZoneKind.HAND, state.hands[seat], audience, seat))
            facts += _facts_about(state, seat)
        zones.append(Zone("stock", ZoneKind.PILE, state.stock))
        return Layout(tuple(zones), tuple(facts))

    def default_move(self, sight: Sight) -> Move:
        return Move("check" if any(c.verb == "check" for c in sight.choices) else "fold")

    def bot_move(self, sight: Sight, chance: RandomSource) -> Move:
        return bot.move(sight, chance)


class FirstHoldem(Holdem):
    """The rules of old tables. It forgets the blinds, which so follow the button each round."""

    version = 1

    def outcome(self, state: Round) -> Outcome | None:
        outcome = super().outcome(state)
        return outcome and outcome._replace(carry=NO_CARRY)


def _facts_about(state: Round, seat: int) -> Iterator[Fact]:
    player, won = state.betting.players[seat], state.won[seat] if state.won else 0
    yield Fact("chips behind", player.behind + won, seat)
    if player.bet:
        yield Fact("bet", player.bet, seat)
    if not player.in_hand:
        yield Fact("status", "folded", seat)
    elif not player.behind and not state.won:
        yield Fact("status", "all in", seat)
    if player.in_hand and state.face_up:
        yield Fact("shows", state.strength(seat).name, seat)
    if won:
        yield Fact("won", won, seat)
