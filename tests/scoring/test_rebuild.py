import zlib

from cardhall.v1.scoring_pb2 import TableResult
from cardhall_scoring import schema
from tests.scoring.helpers import in_round
from tests.support.scoring import id_of


async def differences(hall, **fields):
    found = (await hall.call("Rebuild", **fields)).differences
    return [(each.table_id, each.repaired) for each in found], " ".join(x.detail for x in found)


async def test_each_change_to_a_stored_result_is_found_and_can_be_repaired(hall):
    journal, live = hall.table().play(), hall.table().play(until=in_round(3))
    await hall.publish(live)
    await hall.publish(journal)
    sound = await hall.ended(journal)
    report = await hall.call("Rebuild")
    assert (report.tables, report.rounds, report.differences) == (2, 5, [])

    rounds, sittings, tables = schema.rounds, schema.sittings, schema.tables
    changes = {
        "Round 2 has points [9, 9]": rounds.update()
        .where(rounds.c.round == 2)
        .values(points=[9, 9]),
        "Round 3 is in the archive": rounds.delete().where(rounds.c.round == 3),
        "Round 7 is stored": rounds.insert().from_select(
            rounds.c.keys(),
            rounds.select()
            .with_only_columns(*(x + 6 if x.name == "round" else x for x in rounds.c))
            .where(rounds.c.round == 1, rounds.c.table_id == id_of(journal)),
        ),
        "has player_id 'eve'": sittings.update().values(player_id="eve"),
        "column 'result'": tables.update().values(result=b""),
    }
    for words, change in changes.items():
        if not change.is_insert:
            change = change.where(change.table.c.table_id == id_of(journal))  # noqa: PLW2901
        await hall.tamper(change)
        found, details = await differences(hall)
        assert found == [(id_of(journal), False)] and words in details
        assert (await differences(hall, repair=True))[0] == [(id_of(journal), True)]
        assert await differences(hall) == ([], "")
        assert await hall.result(journal) == sound
    assert len((await hall.call("ListOperations")).operations) == len(changes)


async def test_an_ending_that_another_release_worded_differently_is_no_difference(hall):
    journal = hall.table().play()
    await hall.publish(journal)
    result = TableResult()
    result.CopyFrom((await hall.ended(journal)).result)

    result.ending.message = "That is all."
    await hall.tamper(schema.tables.update().values(result=result.SerializeToString()))
    assert await differences(hall) == ([], "")

    result.ending.standings[0].score += 1
    await hall.tamper(schema.tables.update().values(result=result.SerializeToString()))
    assert "column 'result'" in (await differences(hall))[1]


async def test_a_wrong_payout_or_a_damaged_archive_is_reported_and_never_repaired(hall):
    journal = await hall.staked(hall.table(stake=10))
    await hall.publish(journal.play())
    sound = await hall.ended(journal)
    chunks = schema.chunks
    changes = {
        "has paid 3": schema.holds.update().values(paid=3),
        "Round 3 is stored": chunks.delete().where(chunks.c.round == 3),
        "does not replay": chunks.update().values(records=b"damaged"),
        "is cut off": chunks.update().values(records=zlib.compress(b"\0\0\0\x09short")),
        "and no archive": chunks.delete(),
    }
    for words, change in changes.items():
        await hall.tamper(change)
        found, details = await differences(hall, repair=True)
        assert found == [(id_of(journal), False)] and words in details
    assert (await hall.result(journal)).rounds == sound.rounds


async def test_a_rebuild_pages_through_every_table_even_one_that_has_lost_its_result(hall):
    journals = [hall.table(entrants=[]).play() for _ in range(55)]
    for journal in journals:
        await hall.publish(journal)
    await hall.ended(journals[-1])
    await hall.tamper(schema.tables.delete().where(schema.tables.c.table_id == id_of(journals[9])))

    pages = [await hall.call("Rebuild")]
    while token := pages[-1].next_page_token:
        pages.append(await hall.call("Rebuild", page_token=token))
    assert len(pages) > 1 and sum(page.tables for page in pages) == 55
    assert [x.table_id for page in pages for x in page.differences] == [id_of(journals[9])]
