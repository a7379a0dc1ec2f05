import shutil
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from scenebench.records import ProtocolResult, Score
from scenebench.store import open_store
from tests.leaderboard.serving import board
from tests.store.samples import USAGE, finished, new_run, seed_group

NAME = "**$x$** <img src=x> :red[a]"


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    # Playwright itself turns off background networking, updates and sync. No name resolves.
    flags = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    expect.set_options(timeout=60_000)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=flags) as browser,
    ):
        yield browser.new_page(viewport={"width": 1280, "height": 720})


def choose(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option).click()


def expect_column(page, column, texts):
    # The grid is a canvas, with a hidden table for screen readers.
    expect(page.locator(f"canvas tbody tr td:nth-child({column})")).to_have_text(texts)


def test_the_board_ranks_like_with_like_and_loads_nothing_from_outside(page, home, tmp_path):
    hosts = set()
    page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
    with board() as port:
        page.goto(f"http://127.0.0.1:{port}")
        expect(page.get_by_text("platform submit more demo")).to_be_visible()
        assert list(home.iterdir()) == []

        with open_store() as store:
            finished(store, 99.0, method="toy", evaluation_fingerprint="beef", synthetic=True)
            scores = {"densecap": Score("map", 5.39, 5.01, 5.77), "standard": Score("accuracy", 60)}
            facts = {"task": "image-captioning", "evaluation_fingerprint": "cafe"}
            results = [ProtocolResult(name, (score,), (), {}) for name, score in scores.items()]
            much = new_run(method="much", model_labelled=True, **facts)
            store.record(much, results, USAGE, Path.touch)
            finished(store, 90.0, method="oracle", setting="layout")
            finished(store, 30.0, method="file", name=NAME, origin="scored", official=False)
            seed_group(store, [40.0, 44.0, 42.0], official=False)
        written = (home / "store.sqlite").read_bytes()
        page.reload()
        expect_column(page, 2, ["more", "file"])
        expect_column(page, 3, ["", NAME])
        expect_column(page, 5, ["± 2.0", "28.0 to 33.0"])
        expect_column(page, 7, ["unofficial split", "unofficial split, scored from a file"])
        page.screenshot(path=tmp_path / "board.png")

        choose(page, "Protocol", "strict")
        expect_column(page, 5, ["± 1.0", "13.0 to 18.0"])
        choose(page, "Data and setting", "data beef")
        expect_column(page, 2, ["toy"])
        expect(page.get_by_text("Synthetic data:")).to_be_visible()
        choose(page, "Data and setting", "image-captioning")
        expect_column(page, 5, ["5.01 to 5.77"])
        choose(page, "Data and setting", "scene-recognition")
        expect_column(page, 4, ["60"])
        expect_column(page, 7, ["model-labelled scenes"])
    assert hosts - {None} == {"127.0.0.1"}
    assert (home / "store.sqlite").read_bytes() == written
