import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    """The folder of third-party data sets, which the repository does not hold."""
    folder = os.environ.get("SYMSOM_TEST_DATA")
    if not folder:
        pytest.skip("SYMSOM_TEST_DATA does not name the folder of third-party data")
    return Path(folder)
