import base64
import re

from cardhall.v1.log_pb2 import Record
from cardhall_wire import Keyring, replay
from tests.support.tables import Tables


def texts_in(message):
    for field, value in message.ListFields():
        if field.message_type and field.message_type.GetOptions().map_entry:
            yield from (str(each) for pair in value.items() for each in pair)
            continue
        for each in value if field.is_repeated else [value]:
            if field.message_type:
                yield from texts_in(each)
            elif isinstance(each, str):
                yield each


def findings(stored, records, secrets, table):
    """What someone with the store's bytes and no key can find of a round in progress."""
    found = []
    for secret in secrets:
        spellings = secret, secret.hex().encode(), base64.b64encode(secret)
        found += ["a secret" for spelling in spellings if spelling in stored]
    codes = [card.code for card in table.round.deal.order]
    for run in (codes[start : start + 3] for start in range(len(codes) - 2)):
        if "".join(run).encode() in stored:
            found.append("the order")
    cards = [
        t for data in records for t in texts_in(Record.FromString(data)) if re.fullmatch("..", t)
    ]
    return found + [f"the card {card}" for card in cards if card in codes]


async def test_in_mid_round_no_byte_of_the_store_shows_a_hand_or_a_secret(own_nats):
    async with Tables(own_nats.url) as tables:
        table_id = await tables.open("hearts", ("n", "e", "s", "w"), options={"rounds": "1"})
        await tables.play(table_id, moves=3)  # three face-down passes
        live = (await tables.steps(table_id))[-1].snapshot.table
        coming = Keyring(tables.settings.seal_keys).secret_of(live.commitment, table_id, 2)
        secrets = live.round.deal.secret, coming

        async def look():
            files = [path for path in own_nats.store.rglob("*") if path.is_file()]
            records = [entry.data for entry in await tables.log.read_table(table_id)]
            stored = b"".join(path.read_bytes() for path in files)
            assert all(data in stored for data in records)
            return records, findings(stored, records, secrets, live)

        records, found = await look()
        assert found == []
        assert (
            len(
                [
                    x
                    for data in records
                    for x in Record.FromString(data).events
                    if x.acted.sealed_move
                ]
            )
            == 3
        )
        assert all(step.snapshot.table.round is None for step in replay(records, tables.games))

        await tables.play(table_id)
        _, found = await look()
        assert "a secret" in found  # so the search can find what is there
        assert any(finding.startswith("the card") for finding in found)
