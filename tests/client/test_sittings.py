"""A receipt belongs to one sitting, and only that sitting's rounds get a verdict."""

import asyncio

import pytest

from cardhall.v1.lobby_pb2 import JoinRequest
from cardhall.v1.lobby_pb2_grpc import LobbyServiceStub
from cardhall.v1.receipt_pb2 import CONTRADICTION_SEAT, Receipt, RoundReceipt
from cardhall_cli.terminal.receipt_file import ReceiptFile
from cardhall_client import Client, Verdict, receipt_from_json, receipt_to_json
from cardhall_client.sitting import Sitting
from cardhall_domain.table import Phase
from cardhall_rpc.channels import bearer, open_channel
from cardhall_wire import encode_views
from tests.support.halls import client_of, play_out, verified_with
from tests.support.journal import Journal


async def call_down(table):
    async for view in table.views():
        if view.choices:
            await view.play("check" if any(c.verb == "check" for c in view.choices) else "call")


def carrying_on(hall, saved):
    return Client(
        hall.lobby, hall.table, hall.scoring, find_receipt=lambda *_: receipt_from_json(saved)
    )


@pytest.mark.parametrize("second_seat", [2, 3], ids=["the same seat", "another seat"])
@pytest.mark.slow
async def test_each_sitting_has_a_receipt_that_verifies(brisk_hall, second_seat):
    async with client_of(brisk_hall) as client, open_channel(brisk_hall.lobby) as lobby:
        ann, bob, cy = [await client.guest() for _ in range(3)]
        options = {"rounds": 1000, "buy_in": 1_000_000}
        hosts = await bob.create_table("holdem", seats=4, options=options)
        code = hosts.invite_code
        table = await ann.join(invite_code=code, seat=2)
        tables = [table, hosts, await cy.join(invite_code=code, seat=1)]
        playing = asyncio.gather(*map(call_down, tables))

        await table.until(lambda _: len(table.checks) >= 2)
        await table.leave(forfeit=True)
        left = (await table.until(lambda view: not view.table.seats[2].player_id)).table.round
        await table.until(lambda view: view.table.round > left + 1)
        before, again = len(table.checks), JoinRequest(invite_code=code, seat=second_seat)
        await LobbyServiceStub(lobby).Join(again, metadata=bearer(ann.token))
        await table.until(lambda _: len(table.checks) >= before + 2)
        for each in tables:
            await each.leave(forfeit=True)
        await playing
        await ann.result(table.id)

    rounds = [check.round for check in table.checks]
    assert {check.verdict for check in table.checks} == {Verdict.PARTLY_PROVED}
    assert rounds == sorted(set(rounds)) and left + 1 not in rounds
    assert [receipt.seat for receipt in table.receipts] == [2, second_seat]
    for receipt in table.receipts:
        for reader in (ann.token, brisk_hall.mint("rita", "reviewer")):
            assert await verified_with(brisk_hall, reader, receipt)


@pytest.mark.slow
async def test_turns_go_on_in_another_seat_whose_count_is_lower(brisk_hall):
    async with client_of(brisk_hall) as client, open_channel(brisk_hall.lobby) as lobby:
        ann, bob, cy = [await client.guest() for _ in range(3)]
        hosts = await bob.create_table("holdem", seats=4, options={"buy_in": 1_000_000})
        code = hosts.invite_code
        table = await ann.join(invite_code=code, seat=2)
        playing = asyncio.gather(*map(call_down, [hosts, await cy.join(invite_code=code, seat=1)]))
        turns = table.turns()
        await anext(turns)

        await table.leave(forfeit=True)
        await table.until(lambda view: not view.table.seats[2].player_id)
        again = JoinRequest(invite_code=code, seat=3)
        await LobbyServiceStub(lobby).Join(again, metadata=bearer(ann.token))
        await table.until(lambda view: view.seat == 3)

        turn = await anext(turns)
        assert (turn.seat, turn.you.turn) == (3, 1)
        await turns.aclose()
    await playing


async def test_rounds_that_were_missed_are_fetched_and_in_order(brisk_hall):
    async with client_of(brisk_hall) as client:
        player, options = await client.guest(), {"rounds": 5, "tricks": 1}
        table = await player.create_table("oh_hell", seats=3, bots=2, options=options)
        await table.until(lambda view: view.choices and view.you.entropy)
        saved = receipt_to_json(table.receipt)
        await play_out(table)

    async with carrying_on(brisk_hall, saved) as client:
        again = await client.player(player.token).resume(table.id)
        await play_out(again)

    assert [check.round for check in again.checks] == [1, 2, 3, 4, 5]
    assert [check.verdict for check in again.checks[2:]] == [Verdict.UNPROVED] * 3
    assert "did not give" not in str(again.checks)
    assert await verified_with(brisk_hall, player.token, again.receipt)


@pytest.mark.slow
async def test_a_receipt_from_before_a_stay_away_accuses_nobody(brisk_hall):
    """Her first device never saw her get up, and she has the same seat again when it comes back."""
    async with client_of(brisk_hall) as client:
        ann, bob, cy = [await client.guest() for _ in range(3)]
        options = {"rounds": 1000, "buy_in": 1_000_000}
        hosts = await bob.create_table("holdem", seats=3, options=options)
        first = await ann.join(invite_code=hosts.invite_code, seat=2)
        others = [hosts, await cy.join(invite_code=hosts.invite_code)]
        playing = asyncio.gather(*map(call_down, others))
        left = (await first.until(lambda view: view.choices and view.you.entropy)).table.round
        saved = receipt_to_json(first.receipt)
        await first.leave(forfeit=True)
        first.close()
        await hosts.until(lambda view: view.table.round > left + 2)
        second = await ann.join(invite_code=hosts.invite_code, seat=2)
        await second.until(lambda view: view.choices)

        async with carrying_on(brisk_hall, saved) as device:
            table = await device.player(ann.token).resume(hosts.id)
            own = asyncio.create_task(call_down(table))
            await table.until(lambda _: len(table.checks) >= 3)
            for each in (table, *others):
                await each.leave(forfeit=True)
            await asyncio.gather(playing, own)
        await ann.result(table.id)

    rounds = [check.round for check in table.checks]
    assert {check.verdict for check in table.checks} == {Verdict.PARTLY_PROVED}
    assert rounds[0] == left and rounds[1] > left + 2
    assert await verified_with(brisk_hall, ann.token, table.receipt)


@pytest.mark.parametrize("game", ["holdem", "hearts"])
def test_a_change_of_seat_in_mid_round_is_noted_against_the_hall(game):
    journal, sitting = (
        Journal(game).play(until=lambda table: table.phase is Phase.PLAYING),
        Sitting(),
    )

    for seat in (0, 1):
        view = encode_views(journal.snapshot).of(seat)
        sitting.observe(view.table, view.you)

    assert list(sitting.receipt.rounds[0].contradictions) == [CONTRADICTION_SEAT]


def test_the_terminal_keeps_a_file_for_each_sitting(tmp_path):
    def receipt(seat, *rounds):
        return Receipt(format=1, seat=seat, rounds=[RoundReceipt(round=n) for n in rounds])

    kept = [receipt(0, 1, 2), receipt(0, 5, 6), receipt(1, 9)]
    for each in (receipt(0, 1), *kept):
        ReceiptFile(tmp_path, "ann", "t", 0).save(each)

    assert [receipt_from_json(path.read_bytes()) for path in sorted(tmp_path.iterdir())] == kept
    assert ReceiptFile(tmp_path, "ann", "t", 0).load() == kept[1]
