import pytest

from cardhall.v1.table_admin_pb2 import ListServersResponse, TableServer
from cardhall_cli.operating import partitions_to_move


def listing(counts, unowned):
    servers = [
        TableServer(address=f"table-{n}:7000", partitions=count) for n, count in enumerate(counts)
    ]
    return ListServersResponse(servers=servers, unowned_partitions=unowned)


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
    listed = listing([drained, *others], unowned)
    assert partitions_to_move(listed, leaving="table-0:7000") == expected


@pytest.mark.parametrize(
    ("counts", "unowned", "expected"),
    [
        pytest.param([32, 32], 0, 0, id="at rest"),
        pytest.param([32, 32], 2, 2, id="given up, and only the server asked has heard"),
        pytest.param([32, 29], 0, 3, id="counted by none"),
        pytest.param([32, 36], 0, 4, id="counted by two"),
    ],
)
def test_servers_are_at_rest_only_when_each_partition_has_one_owner(counts, unowned, expected):
    assert partitions_to_move(listing(counts, unowned)) == expected
