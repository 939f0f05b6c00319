"""Seeded random matches, over a game's seats and options."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from cardhall_domain.cards import RandomSource, SeededRandom
from cardhall_domain.kit.laws.breach import BrokenLaw, Law, blaming
from cardhall_domain.kit.laws.script import Deal, Play, Script, coming_setup, take, wait_out_pauses
from cardhall_domain.kit.scene import Scene
from cardhall_domain.notation import write_move
from cardhall_domain.refusal import Refusal
from cardhall_domain.rules import AnyGame, Option
from cardhall_domain.table.legality import objection_to
from cardhall_domain.table.state import Turn
from cardhall_domain.table.terms import settle_game
from cardhall_domain.table.views import has_offers, offers_at

MOVES_IN_A_MATCH = 120
"""Random play stops here, and default moves take the match on from wherever it stands."""

_ROUNDS_IN_A_MATCH = 8
_TRIES_AT_OPTIONS = 20
_SMALL_NUMBERS = 16


def settings(game: AnyGame, seed: int) -> Iterator[Script]:
    """Tables without end: random ones, and between the first of them the plainest."""
    chance = SeededRandom(seed)
    plain: list[tuple[int, Mapping[str, str]]]
    plain = [(seats, {}) for seats in (game.usual_seats, game.seats[0], game.seats[-1])]
    plain.append((game.usual_seats, game.recorded))
    for number, (seats, options) in enumerate(plain):
        if not number or ((seats, options) not in plain[:number] and fits(game, seats, options)):
            yield Script(game, seats, options, chance.below(10_000))
            yield _random_setting(game, chance)
    while True:
        yield _random_setting(game, chance)


def fits(game: AnyGame, seats: int, options: Mapping[str, str]) -> bool:
    try:
        settle_game(game, seats, options)
    except Refusal:
        return False
    return True


def played(setting: Script, rounds: int = _ROUNDS_IN_A_MATCH) -> Script:
    """The setting with steps, at random and by the bot, up to any step that raises an error."""
    chance, steps = SeededRandom(setting.seed), list[Deal | Play]()
    bot_quarters = chance.below(4)  # good moves reach endings that random ones rarely do
    with suppress(BrokenLaw):
        scene = setting.open()
        while len(steps) <= MOVES_IN_A_MATCH:
            with blaming(Law.RUNS, "Looking for optional moves"):
                offers = offers_at(scene.table)
            if offers and chance.below(2):
                steps.append(_next_play(scene, offers, chance, by_bot=False))
            elif scene.table.turns:
                by_bot = chance.below(4) < bot_quarters
                steps.append(_next_play(scene, scene.table.turns, chance, by_bot=by_bot))
            elif isinstance(last := steps[-1] if steps else None, Play) and not last.waits:
                steps[-1] = last._replace(waits=True)
                wait_out_pauses(scene)
                continue
            elif scene.table.round_number < rounds and coming_setup(scene):
                steps.append(Deal())
            else:
                break
            take(scene, steps[-1])
    return setting._replace(steps=tuple(steps))


def _next_play(scene: Scene, turns: Sequence[Turn], chance: RandomSource, *, by_bot: bool) -> Play:
    turn = turns[chance.below(len(turns))]
    with blaming(Law.PROXIES, "Choosing a move"):
        choice = turn.choices[chance.below(len(turn.choices))]
        if choice.amounts and chance.below(4):
            # Bets drawn from a whole stack would end nearly every round at once.
            choice = choice._replace(amounts=choice.amounts[:_SMALL_NUMBERS])
        move = choice.at_random(chance)
        if by_bot:
            move = scene.game.bot_move(scene.sight(turn.seat), chance).normalised()
        is_legal = any(each.allows(move) for each in turn.choices)
        is_legal = is_legal and not objection_to(scene.table, turn, move)
    if not is_legal:
        # The check of this position will name the fault, in the choices or in the bot.
        raise BrokenLaw(Law.PROXIES, "The chosen move is not on offer.")
    return Play(turn.seat, move, write_move(move, turn.choices), not has_offers(scene.table))


def _random_setting(game: AnyGame, chance: RandomSource) -> Script:
    setting = Script(game, game.usual_seats, {}, chance.below(10_000))
    for _ in range(_TRIES_AT_OPTIONS):
        seats = game.seats[chance.below(len(game.seats))]
        options = {option.name: _random_value(option, chance) for option in game.options}
        if fits(game, seats, options):
            setting = setting._replace(seats=seats, options=options, dealer=chance.below(seats))
            break
    return setting._replace(stacks=_random_stacks(setting, chance)) if game.cash else setting


def _random_value(option: Option, chance: RandomSource) -> str:
    values = [option.default, *option.words]
    if numbers := option.numbers:
        small = numbers[:_SMALL_NUMBERS]
        drawn = [span[chance.below(len(span))] for span in (small, small, numbers)]
        values += map(str, [numbers[0], numbers[-1], *drawn])
    return values[chance.below(len(values))]


def _random_stacks(setting: Script, chance: RandomSource) -> tuple[int, ...]:
    """Deep and very short stacks, and sometimes a free seat."""
    game = setting.game
    usual = game.buy_in(settle_game(game, setting.seats, setting.options)[1])
    depths = [max(1, usual // share) for share in (1, 1, 5, 50)]
    stacks = [1 + chance.below(depths[chance.below(len(depths))]) for _ in range(setting.seats)]
    if setting.seats > game.seats[0] and chance.below(2):
        stacks[chance.below(setting.seats)] = 0
    return tuple(stacks)
