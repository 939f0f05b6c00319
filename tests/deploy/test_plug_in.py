"""An image that adds Spades is rolled out to the dev overlay, as docs/image.md says.

The tests share one hall, and the last of them take the game away again.
"""

import asyncio
import re
import shutil

import pytest
import pytest_asyncio

from cardhall.v1.view_pb2 import END_REASON_COMPLETED
from cardhall_rpc.errors import HallError
from tests.deploy.deployment import deployed
from tests.deploy.image import Image
from tests.deploy.manifests import ROOT
from tests.support.sockets import connect

pytestmark = [
    pytest.mark.kubernetes,
    pytest.mark.timeout(900),
    pytest.mark.asyncio(loop_scope="module"),
]

PAGE = (ROOT / "docs/image.md").read_text()
BUILD = r"docker build -t (\S+) --build-arg CARDHALL=(\S+) (\S+)"
TAG, BASE, FOLDER = re.search(BUILD, PAGE).groups()


@pytest.fixture(scope="module")
def spades(store):
    store.build(TAG, ROOT / FOLDER, CARDHALL=BASE)
    return Image(store, TAG)


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def hall(image, spades, tmp_path_factory):
    async with deployed("dev", image, tmp_path_factory.mktemp("spades")) as hall:
        # For the table servers that the rollout starts.
        hall.settings |= {"CARDHALL_BOT_DELAY_MS": "0", "CARDHALL_ROUND_PAUSE_MS": "0"}
        yield hall


async def roll_out(hall, image, *components):
    async def one_at_a_time(component):
        for pod in hall.cluster.pods_of(component):
            await pod.replace(image)

    await asyncio.gather(*map(one_at_a_time, components))


async def play_spades(hall, player):
    async with connect(hall.pod("gateway").address("http"), player.token) as socket:
        table_id, watch = await socket.sit("spades", bots=3, options={"rounds": "1"})
        last = await socket.play_out(watch)
    assert last.table.ending.reason == END_REASON_COMPLETED
    return table_id


async def test_the_image_differs_only_by_the_game(image, spades):
    def packages(each):
        return {path.name for path in each.root.glob("opt/cardhall/lib/*/*/*.dist-info")}

    (added,) = packages(spades) ^ packages(image)

    assert added.startswith("cardhall_spades-")
    assert not (spades.root / "game").exists()
    assert (spades.user, spades.entrypoint) == (image.user, image.entrypoint)


async def test_the_game_is_played_and_scored_after_the_manuals_rollout(hall, spades):
    first = re.search(r"set image deployment ([\w -]+) ", PAGE)[1].replace("cardhall-", "").split()
    async with hall.client() as client:
        player = await client.guest()
        await roll_out(hall, spades, *first)
        with pytest.raises(HallError, match="There is no game"):
            await player.create_table("spades", bots=3)

        await roll_out(hall, spades, "lobby")
        table_id = await play_spades(hall, player)

        assert len((await player.result(table_id)).rounds) == 1


async def test_a_result_waits_for_scoring_to_have_the_game(hall, image, spades):
    (scoring,) = hall.cluster.pods_of("scoring")
    async with hall.client() as client:
        player = await client.guest()
        await scoring.replace(image)
        table_id = await play_spades(hall, player)
        while table_id not in scoring.output:
            await asyncio.sleep(0.1)
        with pytest.raises(HallError) as waiting:
            await player.result(table_id, final=False)

        await scoring.replace(spades)

        assert waiting.value.code.name == "NOT_FOUND"
        assert (await player.result(table_id)).result.ending.reason == END_REASON_COMPLETED


async def test_table_servers_without_the_game_refuse_its_tables(hall, image):
    async with hall.client() as client:
        player = await client.guest()
        await roll_out(hall, image, "table")

        with pytest.raises(HallError) as refused:
            await player.create_table("spades", bots=3)

    assert refused.value.reason == "UNKNOWN_GAME"
    assert "refused to open a table" in hall.pod("lobby").output


async def test_a_game_that_would_replace_one_of_the_halls_packages_is_not_built(store, tmp_path):
    game = shutil.copytree(ROOT / FOLDER, tmp_path / "game")
    project = game / "pyproject.toml"
    project.write_text(project.read_text().replace('["cardhall"]', '["cardhall", "click<8"]'))

    with pytest.raises(AssertionError, match="ResolutionImpossible"):
        store.build("conflicting", game, CARDHALL=BASE)
