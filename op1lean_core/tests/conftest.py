import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def reference():
    """The folder of values from the source project's JAX code, which is not part of this repository."""
    if not os.environ.get("OP1LEAN_REFERENCE"):
        pytest.skip("OP1LEAN_REFERENCE is not set")
    return Path(os.environ["OP1LEAN_REFERENCE"])
