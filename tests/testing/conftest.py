import pytest

from scenebench.registry import use_snapshots


@pytest.fixture(autouse=True)
def no_plugin_stays_loaded():
    yield
    use_snapshots(())
