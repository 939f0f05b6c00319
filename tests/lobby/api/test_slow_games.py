import pytest

from cardhall_client import HallError
from cardhall_local.hall import LocalHall
from tests.support.halls import SERVICES, client_of
from tests.support.slow_games import SlowGames


@pytest.mark.slow
async def test_a_game_whose_check_loops_is_refused_and_named_and_others_open(tmp_path):
    slow = SlowGames(tmp_path)
    async with (
        LocalHall(tmp_path / "hall", env=slow.env, services=SERVICES) as hall,
        client_of(hall) as client,
    ):
        ann = await client.guest()
        slow.switch("loop", "check")

        with pytest.raises(HallError) as caught:
            await ann.create_table("sluggish")

        assert caught.value.reason == "RULES_FAILED"
        assert '"game": "sluggish"' in (hall.folder.logs / "lobby.log").read_text()
        assert (await ann.create_table("in_turn")).view.table.terms.game == "in_turn"
