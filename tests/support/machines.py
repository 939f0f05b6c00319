"""Where a test's server runs."""

from typing import NamedTuple

from cardhall_local.ports import HOST


class Machine(NamedTuple):
    host: str
    enter: tuple[str, ...] = ()
    """Put before a command, it runs that command there, with the same process id."""


THIS_MACHINE = Machine(HOST)


class Loopback:
    """A network that cannot be cut, since all is on this machine."""

    router = THIS_MACHINE

    def new_machine(self):
        return THIS_MACHINE


LOOPBACK = Loopback()
