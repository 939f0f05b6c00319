import pytest

from cardhall.v1.log_pb2 import Record
from cardhall.v1.view_pb2 import TableView, View
from cardhall_domain.games import installed_games
from cardhall_domain.rules import Catalog
from cardhall_domain.table import Ending, Phase
from cardhall_domain.table.commands import End
from cardhall_wire import (
    BadRecord,
    CannotRead,
    Keyring,
    Replayer,
    encode_views,
    parse_record,
    replay,
    starts_a_segment,
)
from tests.support.journal import Journal
from tests.support.sockets import changed

GAMES = installed_games()


MOST_RECORDS = 300


def short_match(game, seed, mischief=0.15):
    options = {"rounds": "3"} if any(option.name == "rounds" for option in game.options) else {}
    journal = Journal(game, game.seats[seed % len(game.seats)], options, seed=seed)
    journal.play(until=lambda _: len(journal.records) > MOST_RECORDS, mischief=mischief)
    journal.run(End(journal.now, Ending.OPERATOR))
    return journal


def in_mid_round():
    journal = Journal(seats=3, options={"rounds": "2", "tricks": "3"})
    return journal.play(until=lambda t: t.round_number == 2 and t.round.moves == 5)


@pytest.mark.parametrize("game", list(GAMES), ids=lambda game: game.name)
def test_the_replayed_table_equals_the_live_one_after_every_record(game):
    for seed in range(6):
        live = short_match(game, seed)

        steps = list(replay(live.records, GAMES))

        assert [step.snapshot for step in steps] == live.snapshots
        assert [step.events for step in steps] == live.events
        assert encode_views(steps[-1].snapshot) == encode_views(live.snapshot)


@pytest.mark.parametrize("game", list(GAMES), ids=lambda game: game.name)
def test_a_server_with_the_key_can_take_up_a_table_from_its_latest_checkpoint(game):
    live = short_match(game, seed=1)
    for data, snapshot in zip(live.records, live.snapshots, strict=True):
        if starts_a_segment(parse_record(data)):
            replayer = Replayer(GAMES, live.keyring)
        replayer.feed(data)
        assert replayer.snapshot == snapshot


@pytest.mark.parametrize("game", list(GAMES), ids=lambda game: game.name)
def test_views_made_from_the_parts_of_earlier_ones_are_the_same_bytes(game):
    for seed, stride in enumerate((1, 1, 2, 11)):
        cache = None
        for snapshot in short_match(game, seed).snapshots[::stride]:
            views, afresh = encode_views(snapshot, cache), encode_views(snapshot)
            assert (views.table, views.seats) == (afresh.table, afresh.seats)
            assert stride == 1 or views.change is None
            cache = views.cache


@pytest.mark.parametrize("game", list(GAMES), ids=lambda game: game.name)
def test_a_change_turns_the_view_before_it_into_the_whole_view(game):
    changes = 0
    for seed in range(3):
        before = None
        for snapshot in short_match(game, seed).snapshots:
            views = encode_views(snapshot, before and before.cache)
            if views.change is not None:
                change = View(table=TableView.FromString(views.change))
                change.table.version = snapshot.head.number
                assert changed(before.of(None), change) == views.of(None)
                changes += 1
            before = views
    assert changes


def test_without_the_key_a_live_round_is_not_replayed():
    live = in_mid_round()

    last = list(replay(live.records, GAMES))[-1].snapshot.table

    assert (last.phase, last.round_number) == (Phase.DEALING, 1)


def test_a_repeated_record_is_skipped():
    live = short_match(GAMES.find("oh_hell"), 0)
    repeated = [*live.records[:9], live.records[4], live.records[8], *live.records[9:]]

    assert [step.snapshot for step in replay(repeated, GAMES)] == live.snapshots


def test_a_gap_stops_the_replay_and_is_named():
    live = short_match(GAMES.find("oh_hell"), 0)

    with pytest.raises(BadRecord, match="record 10: it is missing"):
        list(replay(live.records[:9] + live.records[10:], GAMES))


def forged(records, wanted, change):
    """The history up to the first wanted record, which is changed."""
    index = next(n for n, data in enumerate(records) if wanted(parse_record(data)))
    record = parse_record(records[index])
    change(record)
    return [*records[:index], record.SerializeToString()]


def test_a_score_that_the_rules_do_not_give_fails_the_replay():
    def cheat(record):
        record.events[-1].round_scored.points[0] += 1

    records = forged(in_mid_round().records, lambda r: r.events[-1].HasField("round_scored"), cheat)

    with pytest.raises(BadRecord, match="the rules score"):
        list(replay(records, GAMES))


def test_a_checkpoint_that_is_not_the_fold_fails_the_replay():
    def cheat(record):
        record.checkpoint.seats[0].score += 1

    live = in_mid_round()
    replayer = Replayer(GAMES, live.keyring)
    *honest, last = forged(live.records, lambda record: record.checkpoint.rounds == 1, cheat)
    for data in honest:
        replayer.feed(data)

    with pytest.raises(BadRecord, match="checkpoint is not the table that led to it"):
        replayer.feed(last)


def test_a_newer_format_or_missing_rules_or_key_is_not_taken_for_damage():
    live = in_mid_round()
    newer = Record.FromString(live.records[0])
    newer.format = 3

    with pytest.raises(CannotRead, match="format 3"):
        Replayer(GAMES).feed(newer.SerializeToString())
    with pytest.raises(CannotRead, match="no game 'oh_hell'"):
        Replayer(Catalog([])).feed(live.records[0])
    deal = next(data for data in live.records if parse_record(data).HasField("checkpoint"))
    with pytest.raises(CannotRead, match="key 'test', which is not set"):
        Replayer(GAMES, Keyring({"other": bytes(32)})).feed(deal)
    with pytest.raises(CannotRead, match="not the one that sealed"):
        Replayer(GAMES, Keyring({"test": bytes(32)})).feed(deal)
