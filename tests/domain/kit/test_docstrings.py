import doctest

import pytest

from cardhall_domain import notation
from cardhall_domain.kit import scene


@pytest.mark.parametrize("module", [notation, scene])
def test_the_examples_in_the_docstrings_hold(module):
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed
