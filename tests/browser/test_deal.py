import re
from collections import defaultdict

import pytest
from google.protobuf import json_format
from playwright.async_api import expect

from cardhall.v1.deal_pb2 import DealProof
from cardhall.v1.gateway_pb2 import Delta, ServerFrame
from cardhall_domain.games import installed_games
from cardhall_wire.deal.checks import Verdict, check_deal
from cardhall_wire.deal.receipts import receipt_from_json
from cardhall_wire.views.deltas import DeltaReader, diff
from tests.browser.visitor import finish, whole

pytestmark = [pytest.mark.browser, pytest.mark.asyncio(loop_scope="session")]


async def play_a_round(visitor, title="Oh Hell"):
    await visitor.open_table(
        title, 3, bots=2, rounds=1, **({"tricks": 1} if title == "Oh Hell" else {})
    )
    await finish(visitor)


@pytest.mark.parametrize(
    ("title", "honest"), [("Oh Hell", Verdict.PROVED), ("hold'em", Verdict.PARTLY_PROVED)]
)
async def test_the_page_and_the_python_sdk_agree_on_a_saved_receipt(visit, title, honest):
    ann = await visit()
    # If the bots fold to her blind, the round can end before her receipt has noted its deal.
    while not any("act" in frame for frame in ann.sent):
        await ann.page.goto("/#/")
        await play_a_round(ann, title)
    await ann.button("See the table").click()
    await ann.button(f"Deal {honest}").click()
    async with ann.page.expect_download() as download:
        await ann.button("Save the receipt").click()
    saved = (await (await download.value).path()).read_text()
    receipt, proof = receipt_from_json(saved), ann.views[-1]["you"]["proof"]

    (kept,) = (kept for kept in receipt.rounds if kept.round == 1)
    parsed = json_format.ParseDict(proof, DealProof())
    assert check_deal(receipt, kept, parsed, installed_games()).verdict == honest


async def test_a_doctored_proof_raises_an_alarm_that_outlasts_a_reload(visit):
    def tamper(socket):
        watches = defaultdict(DeltaReader)

        def pass_on(data):
            frame = whole(data, watches)
            if frame.view.you.proof.order:
                frame.view.you.proof.order.reverse()
            if ServerFrame.FromString(data).HasField("delta"):
                parts = (frame.view.table, frame.view.you)
                table, you = (diff(b"", part.SerializeToString()) for part in parts)
                frame = ServerFrame(id=frame.id, delta=Delta(table=table, you=you))
            socket.send(frame.SerializeToString())

        socket.connect_to_server().on_message(pass_on)

    ann = await visit(prepare=lambda page: page.route_web_socket("**/ws", tamper))

    await play_a_round(ann)

    alarm = ann.page.get_by_role("alert").filter(has_text="does not match its proof")
    await expect(alarm).to_contain_text("The order is not the one that the shuffle gives.")
    await ann.page.reload()
    await expect(alarm).to_be_visible()
    await expect(ann.button("Deal mismatch")).to_be_visible()


async def test_the_page_checks_deals_without_web_crypto(visit, room):
    ann = await visit(origin=f"http://hall.test:{room.gateway.split(':')[1]}")

    await play_a_round(ann)

    assert await ann.page.evaluate("crypto.subtle") is None
    await expect(ann.ending).to_contain_text(re.compile("round 1: (partly )?proved"))
