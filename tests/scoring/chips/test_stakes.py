import asyncio
import random
from contextlib import suppress
from datetime import timedelta

import pytest
from sqlalchemy import select

from cardhall_rpc.errors import HallError
from cardhall_runtime.auth.tokens import GUEST_GIFT_ID
from cardhall_scoring import schema
from tests.support.scoring import eventually


async def hold(hall, hold_id, amount=60, player="ann", **fields):
    fields |= {"hold_id": hold_id, "player_id": player, "amount": amount}
    try:
        return (await hall.lobby("HoldStake", **fields)).balance
    except HallError as error:
        return error.reason


async def grant(hall, amount=100, player="ann", **fields):
    return (await hall.call("GrantChips", player_id=player, amount=amount, **fields)).balance


async def bind(hall, table_id, *hold_ids):
    return (await hall.lobby("BindStakes", table_id=table_id, hold_ids=hold_ids)).bad_hold_ids


async def test_a_grant_is_made_once_for_each_request_id_and_recorded(hall):
    await asyncio.gather(*(grant(hall, request_id="welcome") for _ in range(5)))
    assert await grant(hall, player="bob", request_id="welcome") == 100
    assert [await grant(hall, 1), await grant(hall, 1)] == [101, 102]
    reused = {"player_id": "ann", "amount": 5, "request_id": "welcome"}
    assert await hall.refusal("GrantChips", **reused) == "REQUEST_ID_REUSED"
    await hall.lobby("GrantChips", player_id="guest-1", amount=7, request_id=GUEST_GIFT_ID)

    first = await hall.call("ListOperations", page_size=3)
    rest = await hall.call("ListOperations", page_token=first.next_page_token)
    made = [(x.operator_id, x.subject, x.detail) for x in (*first.operations, *rest.operations)]
    assert made == [*[("olive", "ann", "1")] * 2, ("olive", "bob", "100"), ("olive", "ann", "100")]
    assert (await hall.audited()).chips_granted == 209


async def test_a_repeated_hold_takes_nothing_more_and_a_different_one_is_refused(hall):
    assert await hold(hall, "a") == "INSUFFICIENT_CHIPS"
    await grant(hall)
    assert await asyncio.gather(*(hold(hall, "a") for _ in range(5))) == [40] * 5
    assert await hold(hall, "a", amount=10) == "HOLD_ID_REUSED"
    assert await hold(hall, "a", player="bob") == "HOLD_ID_REUSED"
    assert await hold(hall, "b") == "INSUFFICIENT_CHIPS"
    report = await hall.audited()
    assert (report.open_holds, report.sum_of_balances, report.chips_held) == (1, 40, 60)


async def test_of_stakes_that_race_for_a_balance_that_covers_one_all_others_are_refused(hall):
    await grant(hall)
    await hall.start()
    racing = []
    for number in range(8):
        hall.replicas.reverse()
        racing.append(asyncio.create_task(hold(hall, f"hold-{number}")))
        await asyncio.sleep(0)
    assert sorted(await asyncio.gather(*racing), key=str) == [40, *["INSUFFICIENT_CHIPS"] * 7]
    assert await hall.balances("ann") == [40]


async def test_a_release_gives_the_stake_back_once_and_fences_a_late_hold(hall):
    await grant(hall)
    await hold(hall, "a")
    for hold_id in ("a", "a", "late"):
        await hall.lobby("ReleaseStake", hold_id=hold_id)
    assert [await hold(hall, "a"), await hold(hall, "late")] == ["HOLD_CLOSED"] * 2
    assert await hall.balances("ann") == [100]
    assert (await hall.audited()).open_holds == 0


async def test_binding_is_all_or_nothing_and_names_the_holds_that_are_no_good(hall):
    here, elsewhere = hall.new_table_id(), hall.new_table_id()
    await grant(hall)
    for hold_id in ("a", "b", "released", "taken"):
        await hold(hall, hold_id, 10)
    await hall.lobby("ReleaseStake", hold_id="released")
    await bind(hall, elsewhere, "taken")

    bad = ["released", "unknown", "taken"]
    assert await bind(hall, here, "a", *bad) == bad
    assert await hall.refusal("ResolveSettlement", hold_id="a") == "HOLD_NOT_BOUND"
    for _ in range(2):
        assert await bind(hall, here.upper(), "a", "b") == []
    assert await hall.refusal("ReleaseStake", hold_id="a") == "HOLD_BOUND"
    assert await hold(hall, "a", 10) == 70


async def test_only_an_unbound_hold_expires_and_a_repeat_renews_it(hall):
    await grant(hall)
    for hold_id in ("bound", "renewed", "idle"):
        await hold(hall, hold_id, 10, ttl=timedelta(hours=1))
    await bind(hall, hall.new_table_id(), "bound")
    await hold(hall, "renewed", 10, ttl=timedelta(hours=3))
    await hall.tamper(schema.holds.update().values(due_at=schema.holds.c.due_at - 7_200_000))
    assert await bind(hall, hall.new_table_id(), "idle") == ["idle"]

    async def swept():
        return await hall.balances("ann") == [80]

    await eventually(swept)
    states = await hall.rows(select(schema.holds.c.hold_id, schema.holds.c.state))
    assert dict(states) == {"bound": "bound", "renewed": "held", "idle": "released"}


@pytest.mark.slow
async def test_audits_among_racing_holds_binds_and_releases_find_nothing_wrong(hall):
    chance, players, table_id = random.Random(7), ["ann", "bob"], hall.new_table_id()
    for player in players:
        await grant(hall, 100, player)

    async def meddle():
        for _ in range(12):
            number = chance.randrange(12)
            hold_id = f"hold-{number}"
            await hold(hall, hold_id, 30, players[number % 2])
            with suppress(HallError):
                if number % 5:
                    await hall.lobby("ReleaseStake", hold_id=hold_id)
                else:
                    await bind(hall, table_id, hold_id, f"hold-{chance.randrange(12)}")

    meddling = asyncio.gather(*(meddle() for _ in range(6)))
    while not meddling.done():
        await hall.audited()
    await meddling
    report = await hall.audited()
    assert report.sum_of_balances + 30 * report.open_holds == 200


async def test_ledger_entries_come_in_pages_newest_first_and_only_to_their_owner(hall):
    for amount in range(1, 6):
        await grant(hall, amount)
    amounts, token = [], ""
    for _ in range(3):
        page = await hall.call("ListLedgerEntries", by="ann", page_size=2, page_token=token)
        amounts += [entry.amount for entry in page.entries]
        token = page.next_page_token
    assert (amounts, token) == ([5, 4, 3, 2, 1], "")
    assert await hall.refusal("ListLedgerEntries", by="bob", player_id="ann") == "NOT_YOURS"
