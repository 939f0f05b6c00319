import pytest

from cardhall.v1.table_admin_pb2 import ListServersResponse, TableServer
from cardhall_cli.commands.admin_tables import _yet_to_move


@pytest.mark.parametrize(
    ("drained", "others", "unowned", "expected"),
    [
        pytest.param(32, [32], 0, 32, id="not begun"),
        pytest.param(0, [32], 32, 32, id="given up"),
        pytest.param(0, [32], 0, 32, id="given up, and the server asked has not heard"),
        pytest.param(0, [32, 21], 0, 11, id="taken by one of two"),
        pytest.param(5, [32, 32], 0, 5, id="counted twice"),
        pytest.param(0, [32, 32], 0, 0, id="done"),
    ],
)
def test_a_drain_is_done_only_when_the_others_own_every_partition(
    drained, others, unowned, expected
):
    servers = [
        TableServer(address=f"table-{n}:7000", partitions=count)
        for n, count in enumerate([drained, *others])
    ]
    listed = ListServersResponse(servers=servers, unowned_partitions=unowned)
    assert _yet_to_move(listed, "table-0:7000") == expected
