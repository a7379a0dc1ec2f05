import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")

# Tests share the caches, since METEOR's tables take a while to index.
os.environ.setdefault("SCENEBENCH_CACHE", str(Path(__file__).parents[1] / ".test_cache"))


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Give each test a store of its own, never the user's."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("SCENEBENCH_HOME", str(folder))
    for name in ("SCENEBENCH_DATABASE_URL", "RAY_ADDRESS", "RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"):
        monkeypatch.delenv(name, raising=False)
    return folder


@pytest.fixture(autouse=True)
def _installed_plugins_alone():
    """Plugins that one test gave by their paths must not reach the next."""
    yield
    if (importing := sys.modules.get("scenebench.registry.importing")) and importing.in_use():
        sys.modules["scenebench.registry"].use_snapshots(())


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("SCENEBENCH_TEST_DATA")
    if not folder:
        pytest.skip("needs real data: set SCENEBENCH_TEST_DATA")
    return Path(folder).absolute()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """In CI with real data, a test that skips has failed, unless it needs a GPU."""
    report = yield
    complete = os.environ.get("CI") and os.environ.get("SCENEBENCH_TEST_DATA")
    if report.skipped and complete and not item.get_closest_marker("gpu"):
        report.outcome, report.longrepr = "failed", f"skipped: {report.longrepr}"
    return report
