import itertools
from dataclasses import dataclass

import pytest

from cardhall_domain.cards import ACE_HIGH, Rank, Suit, shuffled
from cardhall_domain.games.oh_hell import OhHell
from cardhall_domain.kit import BrokenLaw, Law, Scene, check_laws, check_scene
from cardhall_domain.rules import (
    EVERYONE,
    NOBODY,
    Catalog,
    Choice,
    Fact,
    Happening,
    Move,
    Outcome,
    ZoneKind,
    only,
)
from cardhall_domain.rules.tricks import with_entry
from tests.support.toy_game import Rule, Shed


def with_zone(layout, name, **changes):
    zones = (zone._replace(**changes) if zone.name == name else zone for zone in layout.zones)
    return layout._replace(zones=tuple(zones))


class LeaksTheNextCard(Shed):
    def more_facts(self, state):
        return (Fact("next", state.stock[0].code),)


class LeaksASuitCountInARealGame(OhHell):
    def layout(self, state):
        trumps = sum(card.suit is state.turned.suit for card in state.hands[0])
        layout = super().layout(state)
        return layout._replace(facts=(*layout.facts, Fact("trumps held", trumps, 0)))


class LeaksOnlyLateInTheThirdRound(Shed):
    def start(self, setup, hands, stock):
        state, told = super().start(setup, hands, stock)
        return state._replace(moves=1_200 * setup.round), told

    def more_facts(self, state):
        is_late = state.moves > 3_600 and sum(map(len, state.hands)) == 1
        return (Fact("hint", state.stock[-1].code),) if is_late else ()


class LeaksInAHappening(Shed):
    def play(self, state, seat, move, chance):
        state, (told,) = super().play(state, seat, move, chance)
        return state, (told._replace(suit=move.cards[0].suit),)


class LeaksInAChoice(Shed):
    def choices(self, state, seat):
        play, bury = super().choices(state, seat)
        return play._replace(label=state.stock[0].colour.name), bury


class LeaksInARefusal(Shed):
    def objection(self, state, seat, move):
        in_stock = set(move.cards) & set(state.stock)
        return Rule.NO_SUCH_LUCK if in_stock else super().objection(state, seat, move)


class LeaksByAPlaceInASortedRow(Shed):
    def layout(self, state):
        row = ACE_HIGH.sort(state.stock)
        seen_by = tuple(EVERYONE if card is state.stock[0] else NOBODY for card in row)
        return with_zone(super().layout(state), "stock", cards=row, seen_by=seen_by)


class LeaksInAShoe(LeaksInAHappening):
    def deck(self, setup):
        return super().deck(setup)[:8] * 2


class LeaksAPrivateCardAtTheEnd(Shed):
    private_hands = True

    def more_facts(self, state):
        return () if any(state.hands) else [Fact("buried", card.code) for card in state.buried]


class RoundNeverEnds(Shed):
    def choices(self, state, seat):
        return Choice("wait"), *super().choices(state, seat)

    def play(self, state, seat, move, chance):
        return (state, ()) if move.verb == "wait" else super().play(state, seat, move, chance)


class SoloRoundNeverEnds(RoundNeverEnds):
    seats = range(1, 2)
    usual_seats = 1


class MatchNeverEnds(Shed):
    def is_over(self, setup):
        return False


class LosesBuriedCards(Shed):
    def layout(self, state):
        return with_zone(super().layout(state), "buried", cards=())


class CopiesACard(Shed):
    def layout(self, state):
        return with_zone(super().layout(state), "buried", cards=state.buried + state.shown[2:3])


class OffersACardNotHeld(Shed):
    def choices(self, state, seat):
        return Choice("play", state.hands[seat] + state.shown[:1]), Choice(
            "bury", state.hands[seat]
        )

    def objection(self, state, seat, move):
        return None


class ObjectsToAnOfferedMove(Shed):
    def objection(self, state, seat, move):
        return Rule.NO_SUCH_LUCK if move.verb == "bury" else super().objection(state, seat, move)


class OffersAnEmptyChoice(Shed):
    def choices(self, state, seat):
        return *super().choices(state, seat), Choice("bid", amounts=range(0))


class OffersEveryOtherAmount(Shed):
    def choices(self, state, seat):
        return tuple(each._replace(amounts=range(0, 3, 2)) for each in super().choices(state, seat))


class RaisesOnAMoveWithoutCards(Shed):
    def objection(self, state, seat, move):
        return None if move.cards[0] in state.hands[seat] else Rule.NOT_HELD


class IllegalByDefault(Shed):
    def default_move(self, sight):
        return Move("play", sight.cards("shown")[:1] or sight.choices[0].cards[:1])


class IllegalBot(Shed):
    def bot_move(self, sight, chance):
        return Move("play", sight.choices[0].cards)


class Cash(Shed):
    cash = True
    chips = (0, 0)

    def buy_in(self, options):
        return 100

    def is_over(self, setup):
        return False

    def outcome(self, state):
        if any(state.hands):
            return None
        chips = dict(zip(state.order, self.chips, strict=False))
        seats = range(len(state.hands))
        return Outcome((0,) * len(seats), tuple(chips.get(seat, 0) for seat in seats))


class MintsChips(Cash):
    chips = (1, 0)


class TakesMoreThanAStack(Cash):
    chips = (500, -500)


class CountsOutsideItsState(Shed):
    ticks = itertools.count()

    def play(self, state, seat, move, chance):
        state, (told,) = super().play(state, seat, move, chance)
        return state, (told._replace(amount=next(self.ticks)),)


class ChangesItsStateInPlace(Shed):
    def start(self, setup, hands, stock):
        state, told = super().start(setup, hands, stock)
        return state._replace(hands=list(state.hands)), told

    def play(self, state, seat, move, chance):
        after, told = super().play(state, seat, move, chance)
        state.hands[:] = after.hands
        return after._replace(hands=state.hands), told


class CallsAHiddenMoveOpen(Shed):
    open_verbs = frozenset({"play", "bury"})


class ShowsAPrivateCardInNoHappening(Shed):
    private_hands = True

    def layout(self, state):
        return with_zone(super().layout(state), "buried", seen_by=only(0))


class KeepsAShoePrivate(Shed):
    private_hands = True

    def deck(self, setup):
        return super().deck(setup) * 2


class RaisesAfterAPause(Shed):
    def pause_ms(self, state):
        return 500 * (len(state.shown) == 2)


class RaisesInItsLayout(Shed):
    def layout(self, state):
        return super().layout(state) if state.moves else state.shown[0]


class ListsItsChoices(Shed):
    def choices(self, state, seat):
        return list(super().choices(state, seat))


class ListsItsHappenings(Shed):
    def play(self, state, seat, move, chance):
        state, told = super().play(state, seat, move, chance)
        return state, list(told)


class ListsAZonesCards(Shed):
    def layout(self, state):
        return with_zone(super().layout(state), "stock", cards=list(state.stock))


class StatesAFraction(Shed):
    def more_facts(self, state):
        return (Fact("share", 0.5),)


class CarriesAList(Shed):
    def outcome(self, state):
        outcome = super().outcome(state)
        return outcome and outcome._replace(carry={"bags": [1]})


class DefaultsToAFraction(Shed):
    def default_move(self, sight):
        return super().default_move(sight)._replace(amount=0.0)


class OpensASet(Shed):
    open_verbs = {"play"}  # noqa: RUF012


class LabelsItsHiddenOwnHand(Shed):
    def choices(self, state, seat):
        label = f"Play {state.hands[seat][0]}"
        return (Choice("play", positions=(0,), zone="hand", zone_seat=seat, label=label),)

    def play(self, state, seat, move, chance):
        return super().play(state, seat, Move("bury", state.hands[seat][:1]), chance)

    def layout(self, state):
        return with_zone(super().layout(state), "hand", seen_by=NOBODY)

    open_verbs = frozenset()


class RefusesAGuessAtItsHiddenOwnHand(LabelsItsHiddenOwnHand):
    def choices(self, state, seat):
        others = tuple(each for each in state.order if each != seat)
        return (Choice("ask", targets=others, words=("ace",)),)

    def objection(self, state, seat, move):
        if move.target is None or move.word not in {rank.name.lower() for rank in Rank}:
            return None
        held = {card.rank.name.lower() for card in state.hands[seat]}
        return Rule.NOT_HELD if move.target == seat and move.word not in held else None


class RefusesASuitThatIsNotOnTheStock(Shed):
    def choices(self, state, seat):
        return (Choice("bury", state.hands[seat], suits=(Suit.CLUBS,)),)

    def objection(self, state, seat, move):
        return None if move.suit in (None, Suit.CLUBS, state.stock[0].suit) else Rule.NO_SUCH_LUCK


class OffersATap(Shed):
    def optional_choices(self, state, seat):
        return (Choice("tap"),)

    def play(self, state, seat, move, chance):
        if move.verb == "tap":
            return state, (Happening("tapped", seat),)
        return super().play(state, seat, move, chance)


class LeaksInAnOffer(OffersATap):
    def optional_choices(self, state, seat):
        return (Choice("tap", label=state.stock[0].code),)


class LeaksInAPrompt(Shed):
    def turn_prompt(self, state, seat):
        return state.stock[0].code


class Judged(Shed):
    def choices(self, state, seat):
        hand = state.hands[seat]
        return (Choice("play", hand, judged=True, suggestions=(Move("play", hand[:1]),)),)

    def judge(self, sight, move):
        return None


class SuggestsNothing(Judged):
    def choices(self, state, seat):
        return (Choice("play", state.hands[seat], judged=True),)


class RefusesItsOwnSuggestion(Judged):
    def judge(self, sight, move):
        return Rule.NO_SUCH_LUCK


class BotTakesWhatIsNotOffered(OffersATap):
    def bot_optional_move(self, sight, chance):
        return Move("slap")


class CapitalisesAVerb(Shed):
    def choices(self, state, seat):
        return (Choice("Bury", state.hands[seat]),)


class SpacesAVerb(Shed):
    def choices(self, state, seat):
        return (Choice("go fish", state.hands[seat]),)


class NamesAMissingZone(Shed):
    def choices(self, state, seat):
        return (Choice("bury", state.hands[seat], zone="sleeve"),)


class ExchangesInStart(Shed):
    def start(self, setup, hands, stock):
        return super().start(setup, (hands[1], hands[0], *hands[2:]), stock)


class ExchangesAndSaysSo(ExchangesInStart):
    def start(self, setup, hands, stock):
        state, _ = super().start(setup, hands, stock)
        return state, tuple(Happening("received", n, state.hands[n], only(n)) for n in (0, 1))


class ExchangesInALongFirstMove(Shed):
    def play(self, state, seat, move, chance):
        state, told = super().play(state, seat, move, chance)
        if state.moves > 1:
            return state, told
        other = state.order[1]
        hand, stock = state.hands[other], state.stock
        hands = with_entry(state.hands, other, (*hand[1:], stock[0]))
        state = state._replace(hands=hands, stock=(hand[0], *stock[1:]))
        return state, (*told, *[Happening("counted", seat)] * 10)


class ShrinksItsDeckLateInAMatch(Shed):
    def deck(self, setup):
        return super().deck(setup)[max(setup.scores) >= 10 :]

    def outcome(self, state):
        return None if any(state.hands) else Outcome((1,) * len(state.hands))

    def is_over(self, setup):
        return setup.round > 10


class ReadsTheCarryForItsDeck(Shed):
    def deck(self, setup):
        return super().deck(setup)[len(setup.carry) :]

    def outcome(self, state):
        outcome = super().outcome(state)
        return outcome and outcome._replace(carry={"gone": (1,)})


class ScoresOnlyByBurying(Shed):
    def outcome(self, state):
        return None if any(state.hands) else Outcome((len(state.buried),) * len(state.hands))

    def is_over(self, setup):
        return max(setup.scores) > 5


MISTYPED = {
    OpensASet: "`open_verbs` has set for frozenset.",
    ListsItsChoices: "`choices` gave list for tuple.",
    ListsItsHappenings: "`play` gave list for tuple.",
    ListsAZonesCards: "`layout` gave list for tuple in `Zone.cards` in `Layout.zones`.",
    StatesAFraction: "`layout` gave float for int or str in `Fact.value` in `Layout.facts`.",
    CarriesAList: "`outcome` gave list for tuple in `Outcome.carry`.",
    DefaultsToAFraction: "`default_move` gave float for int in `Move.amount`.",
}
PLANTED = {
    Law.TYPES: list(MISTYPED),
    Law.SECRECY: [
        LeaksTheNextCard,
        LeaksASuitCountInARealGame,
        LeaksInAHappening,
        LeaksInAChoice,
        LeaksInARefusal,
        LeaksByAPlaceInASortedRow,
        LeaksInAShoe,
        LabelsItsHiddenOwnHand,
        RefusesAGuessAtItsHiddenOwnHand,
        RefusesASuitThatIsNotOnTheStock,
        LeaksInAnOffer,
        LeaksInAPrompt,
        LeaksAPrivateCardAtTheEnd,
    ],
    Law.ENDS: [RoundNeverEnds, SoloRoundNeverEnds, MatchNeverEnds],
    Law.CARDS: [LosesBuriedCards, CopiesACard],
    Law.CHOICES: [
        OffersACardNotHeld,
        ObjectsToAnOfferedMove,
        OffersAnEmptyChoice,
        OffersEveryOtherAmount,
        RaisesOnAMoveWithoutCards,
        SuggestsNothing,
        RefusesItsOwnSuggestion,
    ],
    Law.WORDING: [CapitalisesAVerb, SpacesAVerb, NamesAMissingZone],
    Law.DEAL_PROOF: [
        ExchangesInStart,
        ExchangesInALongFirstMove,
        ReadsTheCarryForItsDeck,
        ShrinksItsDeckLateInAMatch,
    ],
    Law.PROXIES: [IllegalByDefault, IllegalBot, BotTakesWhatIsNotOffered],
    Law.CHIPS: [MintsChips, TakesMoreThanAStack],
    Law.REPLAY: [CountsOutsideItsState, ChangesItsStateInPlace],
    Law.OPEN_VERBS: [CallsAHiddenMoveOpen],
    Law.PRIVATE_HANDS: [ShowsAPrivateCardInNoHappening, KeepsAShoePrivate],
    Law.RUNS: [RaisesAfterAPause, RaisesInItsLayout],
}


def breach_of(game):
    with pytest.raises(BrokenLaw) as caught:
        check_laws(game)
    return caught.value


def error_from_pasting(game, scene):
    try:
        exec(scene, {"game": game, "Scene": Scene, "check_scene": check_scene})
    except Exception as error:
        return error
    return None


@pytest.mark.parametrize(
    ("law", "faulty"), [(law, faulty) for law in Law for faulty in PLANTED[law]]
)
def test_a_planted_fault_is_named_in_a_short_scene_that_fails_when_pasted(law, faulty):
    broken = breach_of(faulty())

    assert broken.law is law
    assert broken.scene.count("scene.play(") <= 4
    pasted = error_from_pasting(faulty(), broken.scene)
    if isinstance(pasted, BrokenLaw):
        assert pasted.law is law
    else:
        assert broken.__cause__ and repr(pasted) == repr(broken.__cause__)


@pytest.mark.parametrize(("faulty", "sentence"), MISTYPED.items())
def test_a_wrong_type_is_described_by_its_method_and_its_place(faulty, sentence):
    assert breach_of(faulty()).sentence == sentence


def test_a_game_with_an_attribute_of_the_wrong_type_is_not_loaded():
    with pytest.raises(ValueError, match="in the game shed, `open_verbs` has set for frozenset"):
        Catalog([OpensASet()])


def test_a_leak_is_described_by_its_cards_its_seat_and_its_fact():
    broken = breach_of(LeaksTheNextCard())
    assert "swapped in the deal, both unseen by seat" in broken.sentence
    assert "its view changes from the fact 'next'" in broken.sentence
    assert "scene.play(" not in broken.scene
    assert error_from_pasting(Shed(), broken.scene) is None


def test_a_fault_that_needs_earlier_rounds_keeps_them_in_its_scene():
    broken = breach_of(LeaksOnlyLateInTheThirdRound())
    assert broken.scene.count("scene.deal(") == 2
    assert error_from_pasting(LeaksOnlyLateInTheThirdRound(), broken.scene).law is Law.SECRECY


class ScoresTheHiddenCards(Shed):
    def more_facts(self, state):
        return () if any(state.hands) else (Fact("kings buried", self.kings(state)),)

    def outcome(self, state):
        return None if any(state.hands) else Outcome((self.kings(state),) * len(state.hands))

    def kings(self, state):
        return sum(card.rank is Rank.KING for card in state.buried)


class ScoresPrivateCards(ScoresTheHiddenCards):
    private_hands = True


class DealsFromAShoe(Shed):
    def deck(self, setup):
        return super().deck(setup)[:8] * 2


class ReshufflesWhatIsBuried(DealsFromAShoe):
    def play(self, state, seat, move, chance):
        state, told = super().play(state, seat, move, chance)
        if len(state.buried) < 2:
            return state, told
        top, *stock = shuffled(ACE_HIGH.sort(state.stock + state.buried), chance)
        state = state._replace(stock=tuple(stock), buried=(), shown=(*state.shown, top))
        return state, (*told, Happening("turned up", None, (top,), EVERYONE))


class PassesBuriedCardsOn(Shed):
    def layout(self, state):
        return with_zone(super().layout(state), "buried", seen_by=only(0), kind=ZoneKind.ROW)


@dataclass(frozen=True)
class IsFrozen(Shed):
    pass


class LetsTheLowestClubLead(Shed):
    def start(self, setup, hands, stock):
        state, told = super().start(setup, hands, stock)
        clubs = ACE_HIGH.sort(card for hand in hands for card in hand if card.suit is Suit.CLUBS)
        holders = (n for n, seat in enumerate(state.order) if set(clubs[:1]) & set(hands[seat]))
        return state._replace(moves=0, order=self.rotated(state.order, next(holders, 0))), told

    def rotated(self, order, first):
        return with_entry(with_entry(order, 0, order[first]), first, order[0])


@pytest.mark.parametrize(
    "lawful",
    [
        Shed,
        Cash,
        ScoresTheHiddenCards,
        ScoresPrivateCards,
        DealsFromAShoe,
        ReshufflesWhatIsBuried,
        PassesBuriedCardsOn,
        LetsTheLowestClubLead,
        IsFrozen,
        OffersATap,
        Judged,
        ExchangesAndSaysSo,
        ScoresOnlyByBurying,
    ],
)
def test_what_the_rules_rightly_make_public_raises_no_alarm(lawful):
    tally = check_laws(lawful(), matches=4)
    assert tally.matches == 4
    assert tally.views_compared > 100


def test_the_same_seed_plays_the_same_matches_and_another_seed_others():
    first, again, other = (check_laws(Shed(), matches=2, seed=seed) for seed in (1, 1, 2))
    assert first == again != other


def test_no_matches_is_an_error_rather_than_a_pass():
    with pytest.raises(ValueError, match="at least one match"):
        check_laws(Shed(), matches=0)
