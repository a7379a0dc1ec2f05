import pytest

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
