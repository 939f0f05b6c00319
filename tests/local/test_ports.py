import pytest

from cardhall_local import ports
from cardhall_tooling.errors import CommandError


def test_a_port_that_was_chosen_is_not_chosen_again_before_anything_listens_on_it(monkeypatch):
    monkeypatch.setattr(ports, "_SPARE_PORTS", [ports.free_port()])
    with pytest.raises(CommandError, match="No free port"):
        ports.free_port()
