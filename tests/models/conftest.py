import sys

import pytest


@pytest.fixture(autouse=True)
def restore_subnormal_numbers():
    """Training flushes subnormal numbers to zero, which would affect later tests in this thread."""
    yield
    if torch := sys.modules.get("torch"):
        torch.set_flush_denormal(False)
