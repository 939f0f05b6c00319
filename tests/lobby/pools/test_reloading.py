import pytest

from cardhall.v1 import lobby_pb2 as pb
from cardhall_domain.games import installed_games
from cardhall_lobby.pools import reloading
from cardhall_lobby.pools.reloading import PoolsFile
from cardhall_runtime.telemetry import troubles
from tests.lobby.harness import POOLS, refusal
from tests.support.tables import until

HEARTS = '[[pools]]\nname = "a"\ngame = "hearts"\n'


class ConfigMap:
    """A folder that changes as the kubelet changes it."""

    def __init__(self, folder, text):
        self._folder, self._versions = folder, 0
        self.path = folder / "mounted.toml"
        self.path.symlink_to("..data/mounted.toml")
        self.put(text)

    def put(self, text):
        self._versions += 1
        version = self._folder / f"..{self._versions}"
        version.mkdir()
        (version / "mounted.toml").write_text(text)
        (self._folder / "..data_tmp").symlink_to(version.name)
        (self._folder / "..data_tmp").replace(self._folder / "..data")


@pytest.fixture(autouse=True)
def looks_often(monkeypatch):
    monkeypatch.setattr(reloading, "_LOOK_S", 0.02)
    yield
    troubles.clear(troubles.Kind.POOLS_REFUSED)


async def change(harness, mounted, text):
    before = await harness.patiently("ListGames", "ann")
    mounted.put(text)

    async def is_taken():
        return await harness.patiently("ListGames", "ann") != before

    await until(is_taken)


async def now(harness, player, ticket, **how):
    watch = harness.watch(player, ticket, **how)
    first = await watch.read()
    watch.cancel()
    return first.ticket


async def test_tickets_end_with_their_stakes_back_only_in_pools_that_changed(harness, tmp_path):
    mounted = ConfigMap(tmp_path, POOLS)
    await harness.start_scoring(ann=100, bob=100, c1=100, c2=100, c3=100, c4=100)
    await harness.add_lobby(None, pools_file=mounted.path)
    old_cash, _ = await harness.seat_all("c1", "c2", pool="cash")
    joined = {"ann": "trio-100", "bob": "pair-100", "cy": "trio"}
    tickets = {x: (await harness.join(x, pool=pool)).ticket for x, pool in joined.items()}

    edited = POOLS.replace("pair-100", "duel").replace("3\nstake = 100", "4\nstake = 100")
    await change(harness, mounted, edited)

    for player in ("ann", "bob"):
        await harness.balance_becomes(player, 100)
        ticket = await now(harness, player, tickets[player])
        assert (ticket.state, ticket.reason) == (pb.TICKET_STATE_CLOSED, "POOL_CHANGED")
    assert (await now(harness, "cy", tickets["cy"])).state == pb.TICKET_STATE_WAITING
    assert await refusal(harness.join("bob", pool="pair-100")) == ("NOT_FOUND", "UNKNOWN_POOL")
    await harness.seat_all("ann", "bob", pool="duel")
    new_cash, _ = await harness.seat_all("c3", "c4", pool="cash")
    assert [len(await harness.players_at(x)) for x in (old_cash, new_cash)] == [3, 4]


@pytest.mark.slow
async def test_a_replica_that_lags_leaves_a_new_pools_ticket_until_it_lapses(harness, tmp_path):
    mounted = ConfigMap(tmp_path, HEARTS)
    ahead = await harness.add_lobby(None, pools_file=mounted.path, ticket_ttl_ms=3_000)
    lagging = await harness.add_lobby()
    ticket = (await harness.join("ann", pool="a", via=ahead)).ticket

    assert (await now(harness, "ann", ticket, via=lagging)).state == pb.TICKET_STATE_WAITING

    await harness.stop_lobby()
    *_, last = [each.ticket async for each in harness.watch("ann", ticket)]

    # Were it to expire, an SDK would join a pool of that name again, whatever its stake.
    assert last.reason == "POOL_CHANGED"


async def test_a_bad_or_half_written_file_keeps_the_old_pools(tmp_path):
    path = tmp_path / "pools.toml"
    path.write_text(POOLS)
    file = PoolsFile(installed_games(), path)
    before = dict(file.pools.by_queue)

    async def trouble():
        await file.look()
        await file.look()
        assert (file.pools.by_queue, file.pools.changed_at) == (before, {})
        return troubles.current().get(troubles.Kind.POOLS_REFUSED)

    path.write_text(POOLS[: POOLS.rindex("[[pools]]")])
    await file.look()
    path.write_text(POOLS + "stak = 5")
    assert "pools[5].stak" in await trouble()
    path.unlink()
    assert "No such file" in await trouble()
    path.write_text(POOLS + "# Mended.")
    assert await trouble() is None
