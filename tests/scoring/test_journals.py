"""Grants and erasures outlive a restore of SQL, and the loss of NATS's storage."""

import asyncio
import shutil

import pytest
from alembic import command
from sqlalchemy import text

from cardhall.v1.journal_pb2 import GrantsNote
from cardhall_domain.table import commands as c
from cardhall_log.journal import NOTES_IN_A_READ, Place
from cardhall_rpc.errors import HallError
from cardhall_runtime.clock import now_ms
from cardhall_runtime.database import migrations, writing
from cardhall_scoring import schema
from cardhall_scoring.journals import copier
from tests.scoring.backups import back_up, restore
from tests.support.scoring import eventually, scoring_hall

DAY_MS = 24 * 60 * 60 * 1000


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    monkeypatch.setattr(copier, "_COPY_INTERVAL_S", 0.05)
    monkeypatch.setattr(copier, "_CONNECT_WAIT_S", 0.2)


@pytest.fixture
def sqlite_url(tmp_path):
    return f"sqlite:///{tmp_path / 'scoring.db'}"


async def grant(hall, player, amount, **fields):
    return (await hall.call("GrantChips", player_id=player, amount=amount, **fields)).balance


async def name(hall, player, display_name):
    await hall.lobby("SetDisplayName", player_id=player, display_name=display_name)


async def profile(hall, player):
    """Their name, how many matches are rated, and how many solo bests they have."""
    (found,) = (await hall.call("GetPlayers", player_ids=[player])).players
    return found.display_name, sum(x.matches for x in found.ratings), len(found.solo_bests)


async def play(hall, *, at):
    """A rated match of p0 and p1, and one of p0 alone."""
    journals = [hall.table(None, 1, at=at).play(), hall.table(at=at).play()]
    for journal in journals:
        await hall.publish(journal)
    return await hall.ended(journals[-1])


async def refilled(hall):
    async def look():
        rows = await hall.rows(schema.journals.select())
        return not any(row.refills_due for row in rows if row.name != "operations")

    await eventually(look)


async def notes_in(hall, journal):
    return (await hall.log.journal(journal).read(Place())).notes


@pytest.mark.parametrize("declared", [True, False])
async def test_the_first_answer_after_a_restore_has_each_grant_once_and_no_erased_name(
    hall, declared
):
    await name(hall, "ann", "Ann Smith")
    await grant(hall, "ann", 1)
    await grant(hall, "ann", 10, request_id="before")
    backup = await back_up(hall)
    await grant(hall, "ann", 100)
    await grant(hall, "ann", 100)
    await hall.lobby("GrantChips", player_id="guest", amount=1_000, request_id="gift")
    await hall.call("ErasePlayer", player_id="ann")
    recorded = list((await hall.call("ListOperations")).operations)

    await restore(hall, backup, declared=declared)

    assert await profile(hall, "ann") == ("", 0, 0)
    assert await hall.balances("ann", "guest") == [211, 1_000]
    assert await grant(hall, "guest", 1_000, request_id="gift") == 1_000
    assert (await hall.audited()).chips_granted == 1_211
    assert list((await hall.call("ListOperations")).operations)[declared:] == recorded
    assert b"Smith" not in b"".join(await notes_in(hall, "erasures"))


async def test_matches_read_again_after_a_restore_rate_an_erased_player_only_since_then(hall):
    await play(hall, at=now_ms() - 2 * DAY_MS)
    backup = await back_up(hall)
    await play(hall, at=now_ms() - DAY_MS)
    await hall.call("ErasePlayer", player_id="p0")

    await restore(hall, backup)
    await hall.caught_up()
    assert [await profile(hall, x) for x in ("p0", "p1")] == [("", 0, 0), ("", 2, 0)]

    await play(hall, at=now_ms() + 1)
    await restore(hall, backup)
    await hall.caught_up()
    assert [await profile(hall, x) for x in ("p0", "p1")] == [("", 1, 1), ("", 3, 0)]


async def test_a_player_who_came_back_keeps_their_new_name_until_they_are_erased_again(hall):
    await hall.call("ErasePlayer", player_id="p0")
    await name(hall, "p0", "Back Again")
    await play(hall, at=now_ms() + 1)
    # As if it had been stamped by a clock that was far ahead, and the journal must be read again.
    await hall.tamper(schema.erasures.update().values(at=now_ms() + DAY_MS))
    await hall.tamper(schema.journals.update().values(sequence=0, stored_at=""))
    backup = await back_up(hall)
    await restore(hall, backup)
    assert await profile(hall, "p0") == ("Back Again", 1, 1)

    await hall.call("ErasePlayer", player_id="p0")
    assert await profile(hall, "p0") == ("", 0, 0)
    await restore(hall, backup)
    assert await profile(hall, "p0") == ("", 0, 0)


async def test_a_match_that_all_its_players_were_erased_after_rates_nobody(hall):
    await hall.call("ErasePlayer", player_id="ann")
    await hall.call("ErasePlayer", player_id="bob")
    journal = hall.table(at=now_ms() - DAY_MS, entrants=[c.Entrant("ann"), c.Entrant("bob")])
    await hall.publish(journal.play())
    await hall.ended(journal)
    assert not (await hall.call("GetLeaderboard", game="in_turn")).leaders


async def test_grants_that_reached_only_the_journal_are_made_once_past_a_damaged_note(hall):
    await hall.stop()
    journal = hall.log.journal("grants")
    for number in [*range(NOTES_IN_A_READ + 5), 0]:
        made = {"player_id": "ann", "amount": 1, "request_id": str(number), "at_ms": 1}
        await journal.append(GrantsNote(grants=[made]).SerializeToString())
        if number == 7:
            await journal.append(b"\xff")
    await asyncio.gather(hall.start(), hall.start())

    assert await grant(hall, "ann", 1, request_id="3") == NOTES_IN_A_READ + 5
    await hall.audited()


async def test_of_grants_that_race_with_one_request_id_a_restore_brings_back_the_winner(hall):
    backup = await back_up(hall)
    await hall.start()

    async def race(amount):
        hall.replicas.reverse()
        try:
            return await grant(hall, "ann", amount, request_id="prize")
        except HallError as error:
            return error.reason

    answers = await asyncio.gather(*map(race, range(1, 9)))
    (won,) = (each for each in answers if each != "REQUEST_ID_REUSED")
    await restore(hall, backup)
    assert await hall.balances("ann") == [won]


@pytest.mark.slow
async def test_without_nats_a_grant_changes_nothing_and_a_restored_database_shows_no_names(
    own_nats, sqlite_url
):
    async with scoring_hall(own_nats.url, sqlite_url) as hall:
        await name(hall, "ann", "Ann")
        await name(hall, "bob", "Bob")
        await grant(hall, "ann", 5, request_id="made")
        backup = await back_up(hall)
        await hall.call("ErasePlayer", player_id="ann")
        await hall.stop()
        await asyncio.to_thread(own_nats.kill)

        await hall.start()
        assert await profile(hall, "bob") == ("Bob", 0, 0)
        assert await grant(hall, "ann", 5, request_id="made") == 5
        assert await hall.refusal("GrantChips", player_id="ann", amount=9) == "LOG_UNAVAILABLE"
        assert await hall.refusal("ErasePlayer", player_id="bob") == "LOG_UNAVAILABLE"

        await restore(hall, backup)
        assert await hall.refusal("GetPlayers", player_ids=["ann"]) == "LOG_UNAVAILABLE"
        assert await hall.refusal("GetLeaderboard", game="in_turn") == "LOG_UNAVAILABLE"
        await asyncio.to_thread(own_nats.start)
        assert await eventually(lambda: profile(hall, "ann")) == ("", 0, 0)
        assert (await profile(hall, "bob"), await hall.balances("ann")) == (("Bob", 0, 0), [5])


@pytest.mark.slow
@pytest.mark.parametrize("loss", ["replaced", "gone back"])
async def test_a_log_that_lost_grants_and_erasures_gets_them_again_from_sql(
    own_nats, sqlite_url, loss
):
    live, earlier = own_nats.store / "jetstream", own_nats.store / "earlier"
    async with scoring_hall(own_nats.url, sqlite_url) as hall:
        await name(hall, "ann", "Ann")
        await refilled(hall)
        backup = await back_up(hall)
        await grant(hall, "ann", 1)
        await asyncio.to_thread(own_nats.stop)
        shutil.copytree(live, earlier)
        await asyncio.to_thread(own_nats.start)
        await eventually(lambda: grant(hall, "ann", 10, request_id="later"))
        await hall.call("ErasePlayer", player_id="ann")

        await hall.stop()
        await asyncio.to_thread(own_nats.kill)
        shutil.rmtree(live)
        if loss == "gone back":
            earlier.rename(live)
        await asyncio.to_thread(own_nats.start)

        async def has_streams():
            asked = (notes_in(hall, journal) for journal in ("grants", "erasures"))
            found = await asyncio.gather(*asked, return_exceptions=True)
            return all(isinstance(notes, list) for notes in found)

        await eventually(has_streams)
        # The journal grows past the place that SQL had reached, before scoring looks.
        for number in range(3):
            made = {"player_id": "bob", "amount": 1, "request_id": str(number), "at_ms": now_ms()}
            await hall.log.journal("grants").append(GrantsNote(grants=[made]).SerializeToString())
        await hall.start()
        assert await hall.balances("ann", "bob") == [11, 3]
        await refilled(hall)

        await restore(hall, backup)
        assert await hall.balances("ann", "bob") == [11, 3]
        assert await profile(hall, "ann") == ("", 0, 0)


async def test_grants_and_erasures_from_before_the_journals_outlive_an_older_backup(
    nats_url, database_url
):
    def as_released(connection):
        config = migrations._config(schema.MIGRATIONS, schema.VERSION_TABLE)
        config.attributes["connection"] = connection
        command.upgrade(config, "0002")

    granted = (
        "INSERT INTO scoring_entries (at, kind, debit, credit, amount, player_id) "
        f"VALUES ({now_ms()}, 'grant', 'mint', 'player:ann', 5, 'ann')"
    )
    erased = (
        "INSERT INTO scoring_operations (at, operator_id, action, subject, detail) "
        "VALUES (1000, 'olive', 'ErasePlayer', 'ann', '')"
    )

    async def open_released(*statements):
        await hall.stop()
        async with writing(hall.engine) as connection:
            await connection.run_sync(schema.metadata.drop_all)
            await connection.execute(text(f"DROP TABLE IF EXISTS {schema.VERSION_TABLE}"))
            await connection.run_sync(as_released)
            for statement in statements:
                await connection.execute(text(statement))
        await hall.start()

    async with scoring_hall(nats_url, database_url, replicas=0) as hall:
        await open_released(
            granted, granted, erased, "INSERT INTO scoring_balances VALUES ('ann', 10, false)"
        )
        await refilled(hall)
        await open_released(
            granted,
            "INSERT INTO scoring_balances VALUES ('ann', 5, false)",
            "INSERT INTO scoring_names VALUES ('ann', 'Ann')",
        )
        assert (await profile(hall, "ann"), await hall.balances("ann")) == (("", 0, 0), [10])
        await hall.audited()


async def test_old_grants_are_trimmed_unless_the_margin_keeps_them_and_erasures_never_are(
    nats_url, sqlite_url, monkeypatch
):
    monkeypatch.setattr(copier, "KEEP_GRANTS_S", 0)
    monkeypatch.setattr(copier, "_COPIES_BETWEEN_TRIMS", 1)
    async with scoring_hall(nats_url, sqlite_url, trim_margin_s=3_600) as hall:
        await refilled(hall)
        for _ in range(3):
            await grant(hall, "ann", 1)
            await hall.call("ErasePlayer", player_id="ann")
        await hall.tamper(schema.journals.update().values(refills_due=1))
        await refilled(hall)  # Which comes after a trim.
        assert len(await notes_in(hall, "grants")) == 4

        await hall.stop()
        hall.settings = hall.settings.model_copy(update={"trim_margin_s": 0})
        await hall.start()

        async def is_trimmed():
            return len(await notes_in(hall, "grants")) == 1

        await eventually(is_trimmed)
        assert len(await notes_in(hall, "erasures")) == 4
        assert await grant(hall, "ann", 1) == 4
