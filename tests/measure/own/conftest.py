"""What the tests of a user's own code share."""

import pytest

import cipherbench as cb
from cipherbench.measure.own.checks import every_length


@pytest.fixture(autouse=True)
def nothing_stays():
    yield
    cb.remove_own()


@pytest.fixture(autouse=True)
def few_pairs_of_lengths(monkeypatch):
    """Python code would use up all the time for optional pairs. C libraries, in a worker, still try them."""
    monkeypatch.setattr(every_length, "_SECONDS_FOR_PAIRS", 0.05)
