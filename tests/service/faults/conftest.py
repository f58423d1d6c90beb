import os

import pytest

from tests.service.faults.load import Load

ROUNDS = int(os.environ.get("FAULT_ROUNDS", "0"))
"""`make test-faults` sets it: that many seeds, with ten times the load."""
collect_ignore = [] if ROUNDS else ["slow"]


@pytest.fixture(params=range(ROUNDS or 1), ids=lambda seed: f"seed{seed}")
def load(request):
    return Load(request.param, items=2400, chunks=80) if ROUNDS else Load(request.param)
