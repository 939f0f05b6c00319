"""What is logged when something breaks at a table."""

import pytest

from cardhall_rpc.errors import HallError
from cardhall_table import preparing, requests
from tests.support.tables import Tables, first_move, until


async def test_a_fault_is_logged_with_its_table_and_a_games_without_its_words(
    nats_url, monkeypatch, caplog
):
    card = "Q" + "S"

    def fail(*_):
        raise KeyError(card)

    async def has_ended():
        return (await tables.on_turn(table_id))[0] is None

    async with Tables(nats_url) as tables:
        table_id = await tables.open()
        player, view = await tables.on_turn(table_id)
        decide = preparing.decide

        def fail_once(*_):
            monkeypatch.setattr(preparing, "decide", decide)
            fail()

        monkeypatch.setattr(preparing, "decide", fail_once)
        with pytest.raises(HallError):
            await tables.act(table_id, player, view.you.turn, first_move(view))
        await until(has_ended)
        ours = [each for each in caplog.records if each.name.startswith("cardhall")]
        (line,) = [vars(each) for each in ours if each.levelname == "ERROR"]
        assert (line["table_id"], line["error"]) == (table_id, "KeyError")
        assert card not in repr(line.values()).replace(table_id, "")

        monkeypatch.setattr(requests, "check_role", fail)
        with pytest.raises(HallError, match="INTERNAL"):
            await tables.view(table_id, player)
    (line,) = [each for each in caplog.records if each.message == "A call failed"]
    assert (line.rpc, line.table_id) == ("cardhall.v1.TableService.GetView", table_id)
