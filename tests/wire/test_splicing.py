import pytest

from cardhall.v1.table_pb2 import LinkUpdate
from cardhall_wire.splicing import after_first, content_of, field, tag

YOU = tag(LinkUpdate.YOU_FIELD_NUMBER)


@pytest.mark.parametrize("size", [0, 1, 127, 128, 16_383, 16_384, 2**21])
def test_a_field_is_written_as_protobuf_writes_it_and_can_be_taken_off_again(size):
    content = b"\xff" * size
    made, rest = field(YOU, content), field(YOU, b"next")

    assert made == LinkUpdate(you=[content]).SerializeToString()
    assert content_of(made) == content
    assert after_first(made + rest) == rest
