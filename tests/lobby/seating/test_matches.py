"""A studio's own matches."""

import asyncio

import pytest

from cardhall.v1 import lobby_pb2 as pb
from cardhall.v1.accounts_pb2 import BanPlayerRequest
from cardhall.v1.accounts_pb2_grpc import AccountServiceStub
from cardhall_lobby import peers
from cardhall_lobby.seating import announcing
from cardhall_rpc.channels import bearer, open_channel
from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.tokens import Role
from tests.lobby.harness import refusal
from tests.support.tables import until

TAGS = {"cup": "Spring cup", "round": "1"}


async def error_of(call):
    with pytest.raises(HallError) as raised:
        await call
    return raised.value.reason, raised.value.metadata


async def test_a_match_is_each_players_one_seat_and_its_rematch_has_no_tags(harness):
    await harness.add_lobby()
    waiting = (await harness.join("bob", pool="trio")).ticket

    made = await harness.match("final", "bob", "ann", tags=TAGS, rated=True, season="Spring")

    terms = (await harness.view(made)).terms
    assert await harness.players_at(made) == ["bob", "ann"]
    assert (terms.tags, terms.unrated, terms.season, terms.private) == (TAGS, False, "spring", True)
    (seat,) = await harness.seats_of("ann")
    assert (seat.table_id, seat.seat, seat.arranged, seat.tags) == (made.table_id, 1, True, TAGS)
    displaced = await harness.call("WatchTicket", "bob", ticket_id=waiting.ticket_id)
    assert displaced.ticket.state == pb.TICKET_STATE_CLOSED
    busy = {"table_id": made.table_id}
    assert await error_of(harness.join("ann", pool="pair")) == ("ALREADY_PLAYING", busy)
    await harness.join("cy", pool="trio")
    other = await error_of(harness.match("other", "cy", "ann"))
    assert other == ("ALREADY_PLAYING", busy | {"player_id": "ann"})
    assert (await harness.call("ListSeats", "cy")).HasField("ticket")
    assert (await harness.join("ann", invite_code=made.invite_code)).seat == seat
    assert (await refusal(harness.join("di", invite_code=made.invite_code)))[1] == "TABLE_FULL"

    await harness.end(made)
    again = await harness.call("Rematch", "ann", table_id=made.table_id)

    assert not (await harness.view(again.seat)).terms.tags
    listed = await harness.match("other", "cy", "ann", None, public=True, tags=TAGS)
    (shown,) = (await harness.call("ListTables", "di")).tables
    assert (shown.table_id, shown.bots, shown.tags) == (listed.table_id, 1, TAGS)
    assert not listed.invite_code


async def test_a_request_opens_one_match_and_its_players_hear_at_any_replica(harness, monkeypatch):
    monkeypatch.setattr(announcing, "MAX_WATCHES_A_PLAYER", 1)
    monkeypatch.setattr("cardhall_lobby.seating.bookings.RETENTION_MS", 0)
    lobbies = [await harness.add_lobby() for _ in range(2)]
    token = bearer(harness.tables.token("ann"))
    news = lobbies[1].stub.WatchMatches(pb.WatchMatchesRequest(), metadata=token)
    assert not (await news.read()).seats
    assert (await refusal(harness.call("WatchMatches", "ann", via=lobbies[1])))[1] == (
        "TOO_MANY_REQUESTS"
    )

    made = await asyncio.gather(*(harness.match("1", "ann", "bob", via=x) for x in lobbies * 2))

    assert {each.table_id for each in made} == {(await news.read()).seats[0].table_id}
    await harness.end(made[0])
    second = await harness.match("2", "ann", "bob")
    assert [seat.table_id for seat in (await news.read()).seats] == [second.table_id]
    assert await harness.match("1", "ann", "bob") == made[0]
    assert (await refusal(harness.match("1", "bob", "ann")))[1] == "REQUEST_ID_REUSED"
    news.cancel()


async def test_stakes_are_held_from_all_or_none_and_nobody_banned_is_seated(harness):
    await harness.start_scoring(ann=100, bob=99)
    await harness.add_lobby()
    await harness.join("ann", pool="trio-100")

    short = await error_of(harness.match("1", "ann", "bob", stake=100))

    assert short == ("INSUFFICIENT_CHIPS", {"player_id": "bob"})
    assert [await harness.balance("ann"), await harness.seats_of("ann")] == [100, []]
    await harness.ask_scoring("GrantChips", player_id="bob", amount=1)
    made = await harness.match("1", "ann", "bob", stake=100, tags=TAGS)
    assert [await harness.balance("ann"), await harness.balance("bob")] == [0, 0]
    await harness.forfeit("bob", made)
    await harness.balance_becomes("ann", 200)
    result = (await harness.ask_scoring("GetResult", table_id=made.table_id)).result
    assert result.terms.tags == TAGS
    noted = (await harness.ask_scoring("ListOperations")).operations[0]
    assert (noted.operator_id, noted.action) == ("studio", "CreateMatch")

    async with open_channel(harness.scoring.settings.listen) as channel:
        ban = BanPlayerRequest(player_id="bob", duration={"seconds": 600})
        operator = bearer(harness.tables.token("operator", Role.OPERATOR))
        await AccountServiceStub(channel).BanPlayer(ban, metadata=operator)

    async def is_refused_for_the_ban():
        refused = await error_of(harness.match("2", "ann", "bob", stake=100))
        return refused == ("PLAYER_BANNED", {"player_id": "bob"})

    await until(is_refused_for_the_ban)
    assert await harness.match("1", "ann", "bob", stake=100, tags=TAGS) == made


async def test_a_bad_match_is_refused_with_its_cause(harness):
    await harness.add_lobby()
    cases = [
        ("BAD_REQUEST", "", ["ann", "bob"], {}),
        ("BAD_SEATS", "1", ["ann", "ann"], {}),
        ("BAD_SEATS", "1", [None, None], {}),
        ("BAD_SEATS", "1", ["ann"], {}),
        ("INVALID_PLAYER_ID", "1", ["ann", "b b"], {}),
        ("BAD_STAKE", "1", ["ann", None], {"stake": 5}),
        ("BAD_REQUEST", "1", ["ann", None], {"rated": True}),
        ("BAD_REQUEST", "1", ["ann", "bob"], {"season": "spring"}),
        ("BAD_TAG", "1", ["ann", "bob"], {"tags": {"a b": ""}}),
        ("BAD_TAG", "1", ["ann", "bob"], {"tags": {"a": "line\nbreak"}}),
        ("BAD_TAG", "1", ["ann", "bob"], {"tags": dict.fromkeys("abcdefghi", "")}),
    ]
    for reason, request_id, players, fields in cases:
        refused = await refusal(harness.match(request_id, *players, **fields))
        assert refused == ("INVALID_ARGUMENT", reason), (players, fields)


async def die_after(harness, monkeypatch, peer, step):
    """Ask for a staked match, and stop the lobby before it can note that this step was taken."""
    taken, real = asyncio.Event(), getattr(peer, step)

    async def hang(*arguments):
        await real(*arguments)
        taken.set()
        await asyncio.Future()

    with monkeypatch.context() as patch:
        patch.setattr(peer, step, hang)
        asking = asyncio.create_task(harness.match("1", "ann", "bob", stake=100))
        await taken.wait()
        asking.cancel()
        await harness.stop_lobby()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("peer", "step"), [(peers.Scoring, "hold"), (peers.Scoring, "bind"), (peers.Tables, "open")]
)
async def test_another_replica_finishes_a_match_unasked(harness, monkeypatch, peer, step):
    await harness.start_scoring(ann=250, bob=250)
    await harness.add_lobby()
    await die_after(harness, monkeypatch, peer, step)
    await harness.add_lobby()

    (seat,) = await until(lambda: harness.seats_of("bob"))

    assert (await harness.match("1", "ann", "bob", stake=100)).table_id == seat.table_id
    assert [await harness.balance("ann"), await harness.balance("bob")] == [150, 150]


@pytest.mark.slow
async def test_a_match_that_was_left_half_staked_for_too_long_gives_every_stake_back(
    harness, monkeypatch
):
    await harness.start_scoring(ann=100, bob=100)
    await harness.add_lobby(ticket_ttl_ms=100)
    await die_after(harness, monkeypatch, peers.Scoring, "hold")
    await harness.add_lobby()

    for player in ("ann", "bob"):
        await harness.balance_becomes(player, 100)

    assert await harness.players_at(await harness.match("1", "ann", "bob", stake=100))
