import shutil

import pytest

from scenebench.data.synthetic import write_rooms
from tests.data.folders import write_scanrefer


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    """An empty cache, so that no test passes on the work of an earlier one."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("SCENEBENCH_CACHE", str(folder))
    return folder


@pytest.fixture
def root(tmp_path):
    return write_scanrefer(tmp_path / "data")


@pytest.fixture(scope="session")
def _filmed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("filmed")
    write_rooms(folder, train_scenes=2, val_scenes=1, test_scenes=1, frames=True)
    return folder


@pytest.fixture
def filmed(_filmed, tmp_path):
    """Synthetic rooms with frames, in a folder that a test may change."""
    return shutil.copytree(_filmed, tmp_path / "filmed")
