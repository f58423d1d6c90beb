import pytest

from tests.service.faults.load import Load


@pytest.fixture
def load():
    """One seed, since each of these tests takes minutes."""
    return Load(0, items=1200, chunks=80)
