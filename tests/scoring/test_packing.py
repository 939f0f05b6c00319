import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cardhall.v1.log_pb2 import Record
from cardhall_domain.deal import fields, values_in
from cardhall_domain.games import installed_games
from cardhall_scoring import schema
from cardhall_scoring.packing import THINNED, DamagedChunk, pack, unpack
from cardhall_wire import BadRecord, Replayer
from tests.scoring.helpers import in_round
from tests.scoring.replay.reader import Reader
from tests.support.exports import fault_in
from tests.support.journal import Journal
from tests.support.scoring import id_of

OPTIONS = {"tricks": "3", "rounds": "3"}
RECORDS = Journal("oh_hell", 3, OPTIONS).play(until=in_round(2)).records


def with_every_hash(records):
    """A chunk as 0.1.0 wrote it."""
    return zlib.compress(fields(*records), 1)


def as_stored(chunk):
    return list(values_in(zlib.decompress(chunk.removeprefix(THINNED))))


def thinned(stored):
    return THINNED + zlib.compress(fields(*stored))


def a_moment_later(data):
    """A change that the rules do not notice."""
    record = Record.FromString(data)
    record.at_ms += 1
    return record.SerializeToString(deterministic=True)


def with_hash(data, digest):
    return data.replace(Record.FromString(data).previous_hash or b"none", digest)


def test_a_round_of_real_play_is_a_third_smaller():
    records = Journal("oh_hell", 6, {"tricks": "8"}).play(until=lambda x: x.last_result).records

    assert len(pack(records)) < 2 / 3 * len(with_every_hash(records))
    assert unpack(pack(records)) == unpack(with_every_hash(records)) == records


@given(
    st.lists(
        st.tuples(
            st.integers(0, len(RECORDS)),
            st.sampled_from([bytes(32), b"\xff" * 32]) | st.binary(max_size=40),
            st.booleans(),
        ),
        max_size=5,
    )
)
def test_damaged_records_come_back_as_damaged_as_they_were(damages):
    records = [*RECORDS, RECORDS[3]]
    for index, junk, is_whole in damages:
        records[index] = junk if is_whole else with_hash([*RECORDS, RECORDS[3]][index], junk)

    assert unpack(pack(records)) == records


def test_records_that_an_old_replica_can_read_are_stored_whole():
    journal = Journal("oh_hell", 3, OPTIONS, edition=1).play()

    assert {Record.FromString(data).format for data in journal.records} == {1, 2}
    assert list(values_in(zlib.decompress(pack(journal.records)))) == journal.records


def test_a_change_to_any_stored_record_breaks_the_chain_within_its_own_round():
    records = Journal("oh_hell", 3, OPTIONS).play().records
    deals = [n for n, data in enumerate(records) if Record.FromString(data).HasField("checkpoint")]
    stored = as_stored(pack(records))
    assert sum(a != b for a, b in zip(stored, records, strict=True)) > 0.8 * len(records)

    for start, end in zip([0, *deals], [*deals, len(records)], strict=True):
        # As when every hash was stored, a round's last record is vouched for by the next round.
        for index in range(start, end - 1):
            changed = [*stored[:index], a_moment_later(stored[index]), *stored[index + 1 :]]
            replayer = Replayer(installed_games())
            with pytest.raises(BadRecord):
                list(map(replayer.feed, unpack(thinned(changed))[start:end]))


@pytest.mark.parametrize("lost", [1, 6, 8])
def test_a_chunk_that_is_cut_off_is_not_read_as_a_shorter_one(lost):
    whole = zlib.decompress(pack([b"first", b"second"]))

    with pytest.raises(DamagedChunk, match="cut off"):
        unpack(zlib.compress(whole[:-lost]))


@pytest.mark.slow
async def test_an_export_is_the_same_with_and_without_the_hashes_and_shows_a_change(hall):
    journal = hall.table("oh_hell", 3, OPTIONS).play()
    await hall.publish(journal)
    await hall.ended(journal)
    chunks = await hall.rows(schema.chunks.select().order_by("sequence"))

    async def store(chunk, records):
        this = schema.chunks.update().where(schema.chunks.c.sequence == chunk.sequence)
        await hall.tamper(this.values(records=records))

    async with Reader(hall) as read:
        lines = await read.call("ExportTable", journal, "rev")
        assert [line.record for line in lines[1:-1]] == journal.records
        exports = [await read.export(journal, by) for by in ("rev", "p0")]
        for chunk in chunks:
            await store(chunk, with_every_hash(unpack(chunk.records)))
        assert [await read.export(journal, by) for by in ("rev", "p0")] == exports

        second = next(each for each in chunks if each.round == 2)
        stored = as_stored(second.records)
        assert Record.FromString(stored[-4]).previous_hash == bytes(32)
        stored[-4] = a_moment_later(stored[-4])
        await store(second, thinned(stored))

        assert await read.refusal("GetHistory", journal, "p0", round=2) == "BAD_RECORD"
        assert "its hash is not the one" in fault_in(await read.export(journal, "rev"))
    (difference,) = (await hall.call("Rebuild")).differences
    assert difference.table_id == id_of(journal) and "does not replay" in difference.detail
