import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def corpus():
    """The directory of external data: real assets, real meshes and scoring tools."""
    directory = os.environ.get("SIMWRIGHT_CORPUS")
    if not directory:
        pytest.skip("SIMWRIGHT_CORPUS is not set")
    return Path(directory)


@pytest.fixture(scope="session", autouse=True)
def isolated_cache_directory(tmp_path_factory):
    """Point SIMWRIGHT_CACHE at a temporary directory, so that no test uses the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SIMWRIGHT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
