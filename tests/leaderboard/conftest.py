import shutil

import pytest
from playwright.sync_api import expect

from tests.leaderboard.filling import fill
from tests.leaderboard.serving import chromium


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on the PATH")
    expect.set_options(timeout=60_000)
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1280, "height": 720}) as context:
        context.set_default_timeout(60_000)
        yield context.new_page()


@pytest.fixture(scope="session")
def filled(tmp_path_factory):
    """A home with real runs, which no test may change."""
    folder = tmp_path_factory.mktemp("filled")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SCENEBENCH_HOME", str(folder))
        patch.delenv("SCENEBENCH_DATABASE_URL", raising=False)
        fill(folder)
    return folder


@pytest.fixture
def real(filled, home):
    """The test's own copy of that store."""
    shutil.copytree(filled, home, dirs_exist_ok=True, ignore=shutil.ignore_patterns("checkpoints"))
    return home
