"""The ticket "you forged the history afterwards", on a real hall whose key is then replaced."""

import asyncio
import json
import urllib.request

import pytest
from click.testing import CliRunner

from cardhall_cli.main import main
from cardhall_client import receipt_to_json
from cardhall_local.hall import LocalHall
from cardhall_runtime.auth.keys import KeyList
from cardhall_wire.export.file import read_lines
from tests.support.exports import file_of, records_file, views_file
from tests.support.halls import client_of, command, play_out
from tests.support.journal import Journal, check_down

BRISK = {"CARDHALL_ROUND_PAUSE_MS": "0", "CARDHALL_ENTROPY_WAIT_MS": "30000"}


def verify(*arguments):
    return CliRunner().invoke(main, ["verify", *map(str, arguments)])


def first_line(*arguments):
    done = verify(*arguments)
    assert done.exit_code == 0, done.output
    return done.stdout.splitlines()[0]


def complaint(*arguments):
    done = verify(*arguments)
    assert (done.exit_code, done.stdout) == (1, "")
    return done.stderr


def check_or_call(turn):
    return "check" if any(choice.verb == "check" for choice in turn.choices) else "call"


async def play_holdem(hall, folder):
    """Leaves Ann's receipt and export in the folder."""
    folder.mkdir()
    async with client_of(hall) as client:
        ann, bob = (client.player(hall.mint(name)) for name in ("ann", "bob"))
        hers = await ann.create_table("holdem", seats=2, options={"rounds": 2})
        tables = hers, await bob.join(invite_code=hers.invite_code)
        await asyncio.gather(*(play_out(table, check_or_call) for table in tables))
        await ann.result(hers.id)
    (folder / "receipt.json").write_text(receipt_to_json(hers.receipt))
    await command(hall, "export", hers.id, "--as", "ann", "-o", folder / "ann.jsonl")


def fetch(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as answer:
        return answer.read()


@pytest.mark.slow
async def test_a_third_party_settles_it_with_the_published_keys_even_after_a_rotation(tmp_path):
    old, new, keys = tmp_path / "old", tmp_path / "new", tmp_path / "keys.json"
    async with LocalHall(tmp_path / "hall", env=BRISK) as hall:
        async with client_of(hall) as client:
            (first,) = await client.signing_keys()
        await play_holdem(hall, old)
    replaced = hall.folder.secrets()._replace(seal_keys=KeyList.generate().reveal())
    hall.folder.change_secrets(replaced)
    async with LocalHall(tmp_path / "hall", env=BRISK) as hall:
        await play_holdem(hall, new)
        listed = await command(hall, "keys")
        keys.write_bytes(await asyncio.to_thread(fetch, f"http://{hall.gateway}/signing-keys.json"))

    assert json.loads(keys.read_text()) == listed
    assert [key["public_key"] == first.hex() for key in listed["keys"]] == [True, False]
    for folder in (old, new):
        receipt = "--receipt", folder / "receipt.json"
        assert first_line(folder / "ann.jsonl", *receipt, "--key", keys).startswith("Verified")
        assert first_line(*receipt, "--key", keys).startswith("Genuine")
    assert "not among those given" in complaint(new / "ann.jsonl", "--key", first.hex())

    with (old / "ann.jsonl").open("rb") as file:
        header, *entries = (line for _, line in read_lines(file))
    for entry in entries:
        if entry.HasField("view"):
            entry.view = entry.view.replace(b"called", b"folded")
    (tmp_path / "forged.jsonl").write_bytes(file_of(header.header.table_id, entries, "ann"))
    assert "'folded' here, and 'called'" in complaint(tmp_path / "forged.jsonl", "--key", keys)


@pytest.fixture(scope="module")
def played():
    return check_down(Journal("holdem", 2, {"rounds": "1"}))


def test_the_first_line_says_what_was_not_checked(played, tmp_path):
    file, key = tmp_path / "table.jsonl", played.signer.public_key.hex()
    file.write_bytes(records_file(played))
    assert first_line(file, "--key", key) == "Verified: the hall signed every round."
    file.write_bytes(views_file(played, "p0"))
    assert first_line(file, "--key", key).startswith(
        "Verified: the hall signed every round. Not checked: the shuffle, unseen cards"
    )
    assert first_line(file).startswith(
        "Consistent, but not verified. Not checked: that the hall wrote it (no key was given); "
        "the play and the scores"
    )
    assert json.loads(verify(file, "--json").stdout)["verdict"] == "consistent"


def test_keys_are_read_however_they_were_saved_and_bad_ones_are_named(played, tmp_path):
    file, saved, key = tmp_path / "t.jsonl", tmp_path / "keys", played.signer.public_key.hex()
    file.write_bytes(records_file(played))
    as_json = json.dumps({"keys": [{"public_key": "0" * 64}, {"public_key": key}]})
    for data in (as_json.encode("utf-16"), f"\ufeff{key.upper()}  has signed\r\n\r\n".encode()):
        saved.write_bytes(data)
        assert first_line(file, "--key", saved).startswith("Verified")
    for data, cause in [(b"", "no key"), (b'{"keys": []}', "no key"), (b"{}", "cardhall keys")]:
        saved.write_bytes(data)
        assert cause in complaint(file, "--key", saved)
    for mistyped in (key[1:], ""):
        assert "neither 64 hexadecimal digits nor a file" in complaint(file, "--key", mistyped)
