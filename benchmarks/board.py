"""The leaderboard in Chromium, on 10,000 synthetic runs and on a scan of a million points."""

import json
import os
import re
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psutil
import psycopg
from playwright.sync_api import Browser, Page

import scenebench
from scenebench.cluster import quiet_environment
from scenebench.data.synthetic.dataset import write_rooms
from tests.leaderboard.crowding import crowd, queries_of_the_ranking
from tests.leaderboard.serving import board, chromium
from tests.store.conftest import postgresql

from .timing import Comparison

RUNS, FEW, POINTS = 10_000, 100, 1_000_000
_TESTED = "[aria-label=Ranking]:not(:has-text('testing'))"  # the ties are marked too


def comparisons(data: Path | None) -> Iterator[Comparison]:
    with chromium() as browser, contextmanager(postgresql.__wrapped__)() as socket:
        for name, folder in (("SQLite", None), ("PostgreSQL", socket)):
            with _store(folder):
                crowd(FEW)
                few = queries_of_the_ranking()
            with _store(folder):
                crowd(RUNS)
                yield from _ranking(browser, f"{RUNS:,} synthetic runs on {name}", few)
        with _store(None) as home:
            yield _scan(browser, home)


@contextmanager
def _store(socket: str | None) -> Iterator[Path]:
    """An empty one: SQLite, or the PostgreSQL that listens in that folder."""
    address = f"postgresql://tester@/postgres?host={socket}" if socket else ""
    if socket:
        with psycopg.connect(address) as connection:
            connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    with tempfile.TemporaryDirectory() as home:
        own = {"SCENEBENCH_HOME": home, "SCENEBENCH_DATABASE_URL": address}
        with patch.dict(os.environ, quiet_environment("streamlit") | own):
            yield Path(home)


def _ranking(browser: Browser, store: str, few: int) -> Iterator[Comparison]:
    with board() as port:
        page = browser.new_page()
        first, *later = (_seconds(_open, page, f"http://127.0.0.1:{port}") for _ in range(6))
        remark = "the browser has to fetch and compile Streamlit's scripts"
        yield _row(f"The ranking shows on a first visit, {store}", first, 2, "s", remark)
        yield _row(f"The ranking shows on a later one, {store}", statistics.median(later), 2, "s")

        slowest = max(_filter(page, f"trial-{number}") for number in range(11, 16))
        protocol = _protocol(page, "strict")
        remark = f"the slowest of five; another protocol takes {protocol:.2f} s"
        yield _row(f"A filter answers, {store}", slowest, 1, "s", remark)

        for path, sign in (("stages", "In place of"), ("plots?plot=sweep", "A curve joins")):
            page.goto(f"http://127.0.0.1:{port}/{path}")
            page.get_by_text(sign).wait_for(timeout=120_000)
        remark = "its peak, after the Stages and Plots pages too"
        yield _row(f"The board's memory, {store}", _peak_of_the_board(), 500, "MB", remark)
        page.close()
    many = queries_of_the_ranking()
    yield _row(f"Queries for the ranking, {store}", many, few, "queries", peer=f"{FEW} runs")


def _open(page: Page, address: str) -> None:
    page.goto(address, wait_until="commit")
    _appear(page, page.locator(f"{_TESTED} tbody tr:nth-child(25)"))


def _filter(page: Page, text: str) -> float:
    (field := page.get_by_label("Name or id")).fill(text)
    answer = page.locator(f"{_TESTED} tbody tr:first-child", has_text=text)
    return _seconds(lambda: (field.press("Enter"), _appear(page, answer)))


def _protocol(page: Page, name: str) -> float:
    page.get_by_role("combobox", name="Protocol").click()
    (option := page.get_by_role("option", name=name)).wait_for()
    answer = page.locator(f"{_TESTED} a[href*='protocol={name}']")
    return _seconds(lambda: (option.click(), _appear(page, answer)))


def _appear(page: Page, locator) -> None:
    """Playwright's own waiting backs off to half a second between looks."""
    deadline = time.perf_counter() + 120
    while not locator.count():
        assert time.perf_counter() < deadline, f"{locator} never appeared"
        page.wait_for_timeout(25)


def _scan(browser: Browser, home: Path) -> Comparison:
    write_rooms(root := home / "rooms", train_scenes=1, val_scenes=1)
    (path,) = root.glob("scannet_data/*val*_aligned_vert.npy")
    rng = np.random.default_rng(0)
    vertices = rng.choice(np.load(path), POINTS)
    vertices[:, :3] += rng.normal(0, 0.01, (POINTS, 3))
    np.save(path, vertices)
    region = {"box": [0, 0, 0, 1, 1, 1], "score": 1, "caption": "a box"}
    file = home / "one.json"
    file.write_text(json.dumps({path.name.removesuffix("_aligned_vert.npy"): [region]}))
    scenebench.score("scanrefer", file, root=root)
    with board() as port:
        page = browser.new_page()
        page.goto(f"http://127.0.0.1:{port}")
        page.locator(_TESTED).wait_for()

        def open_it() -> None:
            page.get_by_role("link", name="Examples").click()
            canvas = page.frame_locator("iframe").locator("canvas")
            _appear(page, canvas)
            canvas.evaluate("() => new Promise(requestAnimationFrame)")

        seconds = _seconds(open_it)
        page.get_by_text(f"of the scan's {POINTS:,} points").wait_for()
        page.close()
    remark = "the first time, until it is drawn; 150,000 points are shown"
    return _row(
        f"A synthetic scan of {POINTS:,} points opens on the board", seconds, 3, "s", remark
    )


def _peak_of_the_board() -> float:
    (server,) = (child for child in psutil.Process().children() if "leaderboard" in child.cmdline())
    status = Path(f"/proc/{server.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6


def _seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def _row(
    work: str, ours: float, limit: float, unit: str, remark: str = "", peer: str = "the limit"
) -> Comparison:
    return Comparison(
        work=work,
        peer=peer,
        ours=ours,
        theirs=limit,
        unit=unit,
        ratio=limit / ours,
        target=1,
        remark=remark,
    )
