"""A player's link is read no faster than their rate limit."""

import asyncio

import pytest

from cardhall.v1 import table_pb2 as pb
from cardhall_rpc.channels import bearer
from cardhall_runtime.auth.tokens import Role
from cardhall_runtime.limits import RateLimit
from cardhall_table import service
from cardhall_table.link import session

BURST = 20


@pytest.fixture
def stingy(monkeypatch):
    """A burst, and then next to nothing. Ask for it before `tables`."""
    monkeypatch.setattr(session, "_player_calls", RateLimit(0.01, BURST))
    monkeypatch.setattr(service, "PLAYER_CALLS", (0.01, BURST))


def moves(table, tokens, padding=0):
    act = pb.ActRequest(table_id=table, turn=99, move={"verb": "play"})
    calls = [pb.LinkCall(id=n, token=token, act=act) for n, token in enumerate(tokens, 1)]
    return pb.LinkRequest(
        calls=[*calls, *[pb.LinkCall(id=999, token="x" * padding)] * (padding > 0)]
    )


async def answered(tables, token, batches):
    """How many calls are answered before the link falls quiet."""
    link, count = tables.servers[0].play.Link(metadata=bearer(token)), 0
    for batch in batches:
        await link.write(batch)
    while replies := (await link.read()).replies:
        count += len(replies)
    link.cancel()
    return count


@pytest.fixture(autouse=True)
def quick_heartbeat(monkeypatch):
    monkeypatch.setattr(session, "HEARTBEAT_S", 1)


async def test_one_players_links_share_a_limit(stingy, tables):
    table = await tables.open()
    flood = [moves(table, [""] * 500)]

    counts = await asyncio.gather(*(answered(tables, tables.token("ann"), flood) for _ in range(3)))

    assert sum(counts) == BURST


async def test_bad_tokens_empty_batches_and_bytes_all_count(stingy, tables):
    table = await tables.open()
    ten = moves(table, [""] * 10)

    counts = await asyncio.gather(
        answered(tables, tables.token("ann"), [moves(table, ["forged"] * 500)]),
        answered(tables, tables.token("bob"), [pb.LinkRequest()] * (BURST - 3) + [ten]),
        answered(tables, tables.token("cy"), [ten, moves(table, [""], padding=100_000)]),
    )

    assert counts == [BURST, 3, 10]


async def test_players_who_share_a_link_each_have_their_own_limit_and_a_service_has_none(
    stingy, tables
):
    table = await tables.open()
    many = [tables.token(f"p{number}") for number in range(10)] * BURST

    counts = await asyncio.gather(
        answered(tables, many[0], [moves(table, many)]),
        answered(tables, tables.token("gateway", Role.SERVICE), [moves(table, many[:1] * 200)]),
    )

    assert counts == [200, 200]
