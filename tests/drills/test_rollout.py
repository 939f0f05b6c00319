import pytest

from cardhall.v1.view_pb2 import ABSENCE_OUT
from cardhall_log import PARTITIONS
from cardhall_runtime.auth.keys import KeyList
from cardhall_wire import Keyring
from tests.chaos.bots import Party
from tests.chaos.checker import breaches
from tests.chaos.hall import table_id_in
from tests.chaos.history import add_records, add_results
from tests.drills.hall import DrillHall
from tests.support.tables import until

pytestmark = pytest.mark.drill

SECOND_EDITION = """
from cardhall_domain.games.oh_hell import OhHell

class SecondEdition(OhHell):
    version = 2
"""


def new_release(folder):
    """A folder that installs version 2 of Oh Hell's rules beside version 1."""
    about = folder / "second_edition-1.dist-info"
    about.mkdir(parents=True)
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: second-edition\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[cardhall.games]\nx = second_edition:SecondEdition\n")
    (folder / "second_edition.py").write_text(SECOND_EDITION)
    return str(folder)


async def test_new_rules_and_keys_roll_out_while_old_servers_still_run(
    tmp_path, own_nats, histories
):
    async with DrillHall(tmp_path, own_nats.url, tables=2) as hall:
        first, second = hall.tables

        async def table_at(server):
            partition = next(n for n in range(PARTITIONS) if hall.owner(table_id_in(n)) is server)
            terms = {"options": {"rounds": "4", "tricks": "2"}, "turn_s": 120}
            party = await Party.sit(
                hall, [hall.sdk], histories, "oh_hell", 3, partition=partition, **terms
            )
            await party.play(1)
            return party

        async def rotated(kind, step):
            name = f"CARDHALL_{kind.upper()}_KEYS"
            hall.env[name] = (await hall.admin(f"rotate-keys {kind} {step}")).strip()
            return {name: hall.env[name]}

        async def own_keys(service):
            return {"CARDHALL_SERVICE_KEYS": (await hall.admin("service-keys", service)).strip()}

        async def has_its_share_again():
            return hall.shares().get(first.address)

        def rules_of(party):
            return party.tables[0].view.table.terms.rules_version

        old = await table_at(first)

        # Everyone learns to read the new rules and keys, and nobody uses them yet.
        readers = {"PYTHONPATH": new_release(tmp_path / "release")}
        await rotated("token", "add")
        keys = await own_keys("table") | await rotated("seal", "add")
        hall.keyring = Keyring(KeyList.parse(keys["CARDHALL_SEAL_KEYS"]))
        await hall.restart(first, **readers, **keys, CARDHALL_RULES_VERSIONS="oh_hell:1")
        pinned = await table_at(first)
        too_soon = await hall.admin("rotate-keys seal promote", exits=1)
        assert f"{second.address} runs with the seal keys" in too_soon
        await hall.restart(second, **readers, **keys, CARDHALL_RULES_VERSIONS="oh_hell:1")
        await hall.restart(hall.scorer, **readers, **await own_keys("scoring"))
        await hall.restart(hall.lobby, **await own_keys("lobby"))
        await old.play(1)

        # One server begins to use them, and the other must cope.
        await rotated("token", "promote")
        keys = await own_keys("table") | await rotated("seal", "promote")
        await hall.restart(first, **keys, CARDHALL_RULES_VERSIONS="")
        new, lagging = await table_at(first), await table_at(second)
        assert list(map(rules_of, (old, pinned, new, lagging))) == [1, 1, 2, 1]
        printed = await hall.admin("status", exits=None)
        assert "oh_hell:1" in printed and "oh_hell:2" in printed
        await hall.admin("drain", first.address)
        await new.play(3)
        await hall.admin("drain --undo", first.address)
        await until(has_its_share_again)
        await hall.restart(second, **keys, CARDHALL_RULES_VERSIONS="")

        assert "(3 of them)" in await hall.admin("rotate-keys seal retire", exits=1)
        await hall.admin("remove", lagging.id, lagging.history.players[0])
        await lagging.tables[1].until(lambda view: view.table.seats[0].absence == ABSENCE_OUT)
        await hall.admin("end", lagging.id)
        await hall.scored(old, 2)
        await pinned.play_out()
        keys = await rotated("seal", "retire")
        assert len(KeyList.parse(keys["CARDHALL_SEAL_KEYS"])) == 1
        for server in hall.tables:
            await hall.restart(server, **keys)
        await old.play_out()
        await new.play_out()
        # Its last round was sealed under the key that is gone.
        assert "ended by the hall's operator" in await hall.admin("table", lagging.id)

        await add_records(hall, histories)
        await add_results(hall, histories)
        assert breaches({x.id: x.history for x in (old, pinned)}, hall.keyring) == []
        result = new.history.result.result
        assert (result.terms.rules_version, result.round_count) == (2, 4)
        assert list(result.totals) == new.tables[0].view.scores
        assert [action for action, _ in await hall.operations()] == [
            *["Noted: RotateKeys"] * 4,
            *["DrainServer"] * 2,
            "RemovePlayer",
            "EndTable",
            "Noted: RotateKeys",
        ]
