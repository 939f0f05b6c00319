import base64
import json

import pytest
from google.protobuf import json_format
from playwright.async_api import expect

from cardhall.v1.deal_pb2 import DealProof
from cardhall_domain.games import installed_games
from cardhall_wire.deal.checks import Verdict, check_deal
from cardhall_wire.deal.receipts import receipt_from_json
from tests.browser.conftest import ROOT
from tests.browser.visitor import finish

pytestmark = [pytest.mark.browser, pytest.mark.asyncio(loop_scope="session")]

VECTORS = json.loads((ROOT / "docs" / "deal-vectors.json").read_text())
OTHER_BYTES = base64.b64encode(bytes(32)).decode()

RUN_VECTORS = """async ({ deals, draws }) => {
  const deal = await import("/static/deal/algorithm.js");
  const bytes = (hex) => Uint8Array.from(hex.match(/../g) ?? [], (pair) => parseInt(pair, 16));
  const hex = (data) => [...data].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  const dealt = await Promise.all(deals.map(async (v) => {
    const secret = bytes(v.secret);
    const seed = await deal.shuffleSeed(secret, v.table_id, v.round, v.entropies.map(bytes));
    const order = await deal.shuffle(seed, v.deck);
    const hand = (seat) => deal.handPositions(v.playing, v.hand_size, seat).map((at) => order[at]);
    return {
      secret_hash: hex(await deal.sha256(secret)),
      seed: hex(seed),
      order,
      deck_hash: hex(await deal.deckHash(secret, order)),
      hands: Object.fromEntries(v.playing.map((seat) => [seat, hand(seat)])),
    };
  }));
  const drawn = await Promise.all(draws.map(async (v) => {
    const [below, values] = [deal.randomStream(bytes(v.seed)), []];
    while (values.length < v.values.length) values.push(await below(v.n));
    return values;
  }));
  return [dealt, drawn];
}"""

CHECK = """async ([receipt, proof]) => {
  const { checkDeal } = await import("/static/deal/check.js");
  return checkDeal(receipt, receipt.rounds.find(({ round }) => round === 1), proof);
}"""


async def play_a_round(visitor, title="Oh Hell"):
    await visitor.open_table(
        title, 3, bots=2, rounds=1, **({"tricks": 1} if title == "Oh Hell" else {})
    )
    await finish(visitor)


def doctorings(proof):
    """The proof with one thing changed, in each way."""
    yield {**proof, "round": 2}
    yield {**proof, "deal": {**proof["deal"], "deckHash": OTHER_BYTES}}
    yield {**proof, "deal": {**proof["deal"], "playing": proof["deal"]["playing"][::-1]}}
    if proof["secret"]:
        order, (own, *others) = proof["order"], proof["entropies"]
        yield {**proof, "secret": OTHER_BYTES}
        yield {**proof, "order": [*order[:-2], order[-1], order[-2]]}
        yield {**proof, "order": order[:-1]}
        yield {**proof, "entropies": ["", *others]}
        yield {**proof, "entropies": [own, OTHER_BYTES, *others[1:]]}
        yield {**proof, "entropies": [own]}
    else:
        first, *others = proof["openings"]
        yield {**proof, "commitments": [*proof["commitments"][:-1], OTHER_BYTES]}
        yield {**proof, "openings": others}
        yield {**proof, "openings": [{**first, "card": others[0]["card"]}, *others]}


async def test_the_pages_own_module_gives_the_published_vectors(visit):
    ann = await visit()

    dealt, drawn = await ann.page.evaluate(RUN_VECTORS, VECTORS)

    assert len(dealt) == len(VECTORS["deals"]) >= 3
    for found, vector in zip(dealt, VECTORS["deals"], strict=True):
        assert found == {name: vector[name] for name in found}
    assert drawn == [vector["values"] for vector in VECTORS["draws"]] != []


@pytest.mark.parametrize(
    ("title", "honest"), [("Oh Hell", Verdict.PROVED), ("hold'em", Verdict.PARTLY_PROVED)]
)
async def test_the_page_and_the_sdk_agree_on_a_saved_receipt(visit, title, honest):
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

    for each in (proof, *doctorings(proof)):
        by_page = await ann.page.evaluate(CHECK, [json.loads(saved), each])
        (kept,) = (kept for kept in receipt.rounds if kept.round == 1)
        parsed = json_format.ParseDict(each, DealProof())
        by_sdk = check_deal(receipt, kept, parsed, installed_games())
        expected = honest if each is proof else Verdict.MISMATCH
        assert by_page["verdict"] == by_sdk.verdict == expected, by_page


async def test_a_doctored_proof_raises_an_alarm_that_outlasts_a_reload(visit):
    def tamper(socket):
        def pass_on(text):
            frame = json.loads(text)
            if proof := frame.get("view", frame.get("change", {})).get("you", {}).get("proof"):
                proof["order"].reverse()
            socket.send(json.dumps(frame))

        socket.connect_to_server().on_message(pass_on)

    ann = await visit(prepare=lambda page: page.route_web_socket("**/ws", tamper))

    await play_a_round(ann)

    alarm = ann.page.get_by_role("alert").filter(has_text="does not match its proof")
    await expect(alarm).to_contain_text("The order is not the one that the shuffle gives.")
    await ann.page.reload()
    await expect(alarm).to_be_visible()
    await expect(ann.button("Deal mismatch")).to_be_visible()


async def test_without_web_crypto_the_page_plays_and_says_that_it_cannot_check(visit, room):
    ann = await visit(origin=f"http://hall.test:{room.gateway.split(':')[1]}")

    await play_a_round(ann)

    await expect(ann.ending).to_contain_text("cannot check deals here")
    await expect(ann.button("Deal cannot be checked")).to_be_visible()
    assert ann.views[-1]["you"]["proof"]["entropies"][0]
