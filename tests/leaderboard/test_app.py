"""Every page in Chromium, on real runs of all three tasks."""

import csv
import io
import os
import re
import socket
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import psutil
import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from scenebench.records import Progress
from scenebench.runs.compare import compare
from scenebench.store import open_store
from tests.leaderboard.filling import CAPTION, NAME
from tests.leaderboard.serving import board
from tests.store.samples import finished, new_run, queued

DEPTHS = "depth/slgc.layers=1", "depth/slgc.layers=2"


@pytest.fixture(scope="module")
def served(filled, browser):
    """One tab on the board of the real runs, so that Streamlit's scripts load once."""
    written = (filled / "store.sqlite").read_bytes()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SCENEBENCH_HOME", str(filled))
        patch.delenv("SCENEBENCH_DATABASE_URL", raising=False)
        with board() as port, browser.new_context(base_url=f"http://127.0.0.1:{port}") as context:
            context.set_default_timeout(60_000)
            yield context.new_page()
            (server,) = (c for c in psutil.Process().children() if str(port) in c.cmdline())
            assert not [each.path for each in server.memory_maps() if "libtorch" in each.path]
    assert (filled / "store.sqlite").read_bytes() == written


@pytest.fixture
def tab(served, real):
    """Fails a test whose page asks any other host for anything, or runs a stray script."""
    hosts, faults = set(), []
    listeners = {
        "request": lambda request: hosts.add(urlsplit(request.url).hostname),
        "websocket": lambda stream: hosts.add(urlsplit(stream.url).hostname),
        "pageerror": lambda error: faults.append(error),
        "dialog": lambda dialog: faults.append(dialog),
    }
    for event, listener in listeners.items():
        served.on(event, listener)
    yield served
    expect(served.get_by_test_id("stException")).to_have_count(0)
    for event, listener in listeners.items():
        served.remove_listener(event, listener)
    assert (hosts - {None}, faults) == ({"127.0.0.1"}, [])


def visit(page, path="", **query):
    page.goto(f"/{path}?{urlencode(query)}")


def choose(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option).click()
    page.keyboard.press("Escape")


def column(page, table, number, inner=""):
    return page.locator(f"[aria-label='{table}'] tbody td:nth-child({number}) {inner}")


def names(page):
    return column(page, "Ranking", 2, "a")


def downloaded(page, label):
    with page.expect_download() as download:
        page.get_by_role("button", name=label).click()
    return Path(download.value.path()).read_text()


def drawn(frame):
    """A digest of the canvas, and how many of its pixels are painted."""
    return frame.locator("canvas").evaluate("""async (canvas) => {
        await new Promise(requestAnimationFrame);
        const { data } = canvas.getContext("2d").getImageData(0, 0, 960, 720);
        const painted = data.filter((value, i) => i % 4 == 3 && value).length;
        return [data.reduce((sum, value) => (sum * 31 + value) | 0), painted];
    }""")


def test_the_ranking_filters_downloads_and_comes_back_from_a_link(tab):
    visit(tab)
    expect(names(tab)).to_have_count(5)
    expect(names(tab).nth(0)).to_have_text("copied")
    expect(names(tab).nth(1)).to_have_text(NAME)
    expect(tab.get_by_text("Synthetic data:")).to_be_visible()
    expect(column(tab, "Ranking", 2).nth(0)).to_contain_text("scored from a file")
    # One caption apart is a tie. Four steps of training are not.
    gap = next(d for d in compare("copied", NAME).differences if d.name == "cider@0.5")
    apart = re.compile(r"^−\d+\.\d$")
    tie = f"tie −{-gap.difference:.1f}"
    expect(column(tab, "Ranking", 5)).to_have_text(["leader", tie, apart, apart, apart])

    rows = list(csv.DictReader(io.StringIO(downloaded(tab, "Download CSV"))))
    assert [row["name"] for row in rows[:2]] == ["copied", f"'{NAME}"]
    assert float(rows[1]["cider@0.5"]) == pytest.approx(gap.second)
    assert [row["marks"].rpartition("; ")[2] for row in rows] == [
        "best run",
        "tie with the best run",
        *["synthetic data"] * 3,
    ]
    assert float(rows[1]["gain in cider@0.5 over the best run low"]) == pytest.approx(gap.low)
    latex = downloaded(tab, "Download LaTeX")
    assert r"{*}{*}\$x\${*}{*} \textless{}img" in latex
    assert r"5\% a\_b" in latex
    assert "synthetic data" in latex

    choose(tab, "Stage", "slgc")
    expect(names(tab)).to_have_text([re.compile("depth/")] * 2)
    expect(column(tab, "Ranking", 3)).to_have_text([re.compile("±")] * 2)
    choose(tab, "Protocol", "strict")
    expect(tab).to_have_url(re.compile("protocol=strict"))
    tab.get_by_label("Name or id").fill("layers=2")
    tab.keyboard.press("Enter")
    expect(names(tab)).to_have_text([DEPTHS[1]])
    expect(tab).to_have_url(re.compile("protocol=strict.*stage=slgc.*find=layers"))
    tab.reload()
    expect(names(tab)).to_have_text([DEPTHS[1]])
    expect(names(tab)).to_have_attribute("href", re.compile("protocol=strict"))

    tab.get_by_role("link", name="Stages").click()
    expect(tab).to_have_url(re.compile("/stages.*protocol=strict"))


def test_a_run_shows_its_record_and_leads_to_its_scan(tab):
    visit(tab, find="edges")
    names(tab).click()
    expect(tab.locator("h2")).to_have_text("edges")
    with open_store() as store:
        run = store.find("edges")
    cider = next(score for score in run.scores["vote2cap"] if score.name == "cider@0.5")
    expect(column(tab, "Scores", 2, "b").last).to_have_text(f"{cider.value:.1f}")
    expect(column(tab, "Classes", 1).first).to_have_text("all")
    expect(tab.locator(".badge.missed")).to_have_text("0 missed")
    expect(tab.locator(".legendtext")).to_contain_text(["attention-gru/caption"])
    expect(tab.get_by_label("Config", exact=True)).to_contain_text("[edgeconv]")
    expect(tab.get_by_label("Provenance")).to_contain_text(run.evaluation_fingerprint)
    command, log = f"platform submit more {run.id}.yaml", run.log.read_text().splitlines()[-1]
    expect(tab.locator("code")).to_contain_text([command, log])
    assert "- edgeconv" in downloaded(tab, "Download its config")

    tab.locator(".facts").get_by_role("link", name="Examples").click()
    frame = tab.frame_locator("iframe")
    expect(frame.locator("li").first).to_contain_text("cider")
    assert frame.locator(".reference").count() > frame.locator("li").count()
    before, painted = drawn(frame)
    frame.locator("canvas").hover()
    tab.mouse.down()
    tab.mouse.move(200, 400, steps=3)
    tab.mouse.up()
    assert painted > 10_000
    assert drawn(frame)[0] != before


def test_a_comparison_leads_to_the_caption_that_changed(tab):
    visit(tab, "compare", first=DEPTHS[0], second=DEPTHS[1])
    expect(column(tab, "Config difference", 1)).to_have_text(["slgc.layers"])
    expect(tab.get_by_text("noise of scenes and of seeds")).to_be_visible()

    choose(tab, "First", "copied")
    expect(column(tab, "Config difference", 1).first).not_to_have_text("slgc.layers")
    choose(tab, "Second", "=1+1")
    expect(column(tab, "Changes", 4)).to_contain_text([CAPTION])
    gaps = [f"{d.difference:+z.1f}".replace("-", "−") for d in compare("copied", NAME).differences]
    expect(column(tab, "Differences", 4)).to_have_text(gaps)

    column(tab, "Changes", 4, "a").first.click()
    items = tab.frame_locator("iframe").locator("li")
    expect(items.nth(0)).to_contain_text("missed")
    expect(items.nth(1).locator(".caption")).to_have_text(CAPTION)


def test_plots_and_stages_find_the_runs_that_differ_in_one_thing(tab):
    visit(tab, "plots")
    expect(tab.locator(".scatterlayer .point")).to_have_count(3)
    tab.get_by_text("Ranks by protocol").click()
    expect(tab.locator(".xtick")).to_have_count(6)
    expect(tab.locator(".legendtext").nth(1)).to_have_text(f"{NAME[:43]}…")
    tab.get_by_text("Sweep", exact=True).click()
    expect(column(tab, "Sweep", 2)).to_have_text(["1", "2"])
    expect(tab.locator(".xtitle")).to_have_text("slgc.layers")

    tab.get_by_role("link", name="Stages").click()
    expect(column(tab, "Stages", 2)).to_have_text(["slgc (layers=1) + otag"] * 2)
    gap = next(d for d in compare(DEPTHS[0], "edges").differences if d.name == "cider@0.5")
    row = tab.get_by_role("row").filter(has_text="edgeconv")
    expect(row).to_contain_text("1 : 2")
    expect(row).to_contain_text(f"{gap.low:+z.1f} to {gap.high:+z.1f}".replace("-", "−"))

    # The run that trained the captioner has other starting weights, so it is no third pooling.
    choose(tab, "Task", "scene recognition")
    expect(column(tab, "Stages", 1, "a")).to_have_text(["voting"])
    expect(column(tab, "Stages", 2)).to_have_text(["average"])


def test_an_image_run_is_ranked_and_shown_under_both_of_its_tasks(tab):
    visit(tab, task="image-captioning")
    expect(names(tab)).to_have_count(3)
    expect(tab.locator("th").nth(2)).to_have_text("map")
    choose(tab, "Task", "scene recognition")
    expect(tab.locator("th").nth(2)).to_have_text("accuracy")
    tab.get_by_role("link", name="captioner").click()
    expect(tab.locator(".heatmaplayer text")).to_have_count(16)
    choose(tab, "Protocol", "densecap")
    expect(column(tab, "Average precisions", 1)).to_have_count(5)

    tab.get_by_test_id("stHeader").get_by_role("link", name="Examples").click()
    frame = tab.frame_locator("iframe")
    expect(frame.locator("span.annotated").first).to_be_attached()
    expect(frame.locator(".reference").first).to_have_text(re.compile("^an? "))
    assert frame.locator("img").evaluate("image => image.naturalWidth") > 64
    choose(tab, "Protocol", "standard")
    expect(tab.get_by_text(re.compile(r"Label: \w+\. Predicted: \w+"))).to_be_visible()

    tab.get_by_role("link", name="Papers").click()
    expect(tab.get_by_role("combobox", name="Task")).to_be_visible()
    choose(tab, "Task", "scan captioning")
    expect(tab.get_by_role("row").filter(has_text="40.94")).to_contain_text("MORE reported")


def test_a_link_reads_no_file(tab, tmp_path):
    (secret := tmp_path / "log.txt").write_text("the contents")
    visit(tab, "examples", run="edges", scene=os.path.relpath(secret), protocol=secret)
    expect(tab.get_by_text("which is not here")).to_have_count(2)
    expect(tab.frame_locator("iframe").locator("canvas")).to_be_visible()
    visit(tab, "run", run=tmp_path)
    expect(tab.get_by_role("alert")).to_contain_text("has the id or name")
    assert "the contents" not in tab.content()


def test_the_board_follows_its_store_without_a_restart(page, home):
    with board() as port:
        page.goto(f"http://127.0.0.1:{port}")
        expect(page.get_by_text("platform submit more demo")).to_be_visible()
        assert list(home.iterdir()) == []
        with (  # as a page would ask whose own name leads to this machine
            socket.create_connection(("127.0.0.1", port)) as line,
            pytest.raises(InvalidStatus, match="403"),
        ):
            connect(f"ws://a.invalid:{port}/_stcore/stream", sock=line, proxy=None).close()

        with open_store() as store:
            finished(store, 70.0, name="ours")
            # On the official split the papers of this protocol join in.
            expect(column(page, "Ranking", 1)).to_have_text(list("12345"))
            expect(column(page, "Ranking", 2)).to_contain_text(
                ["DETR++ reported", "DETR reported", "ours", "DETR++ reported", "DETR reported"]
            )
            page.get_by_role("link", name="Queue").click()
            expect(page.get_by_text("0 running, 0 waiting")).to_be_visible()
            first, _ = queued(store, [new_run(name=NAME, seed=seed) for seed in (0, 1)])
            store.start(first.id, 1)
            store.advance(first.id, 1, [Progress("training", 3, 12)])
            expect(column(page, "Queue", 5)).to_have_text(["training 3 of 12", ""])
            expect(column(page, "Queue", 3, ".badge")).to_have_text(["running", "queued"])
            expect(column(page, "Queue", 1, "a")).to_have_text([NAME] * 2)

        with closing(sqlite3.connect(home / "store.sqlite")) as connection, connection:
            connection.execute("UPDATE alembic_version SET version_num = '999'")
        expect(page.get_by_role("alert")).to_contain_text("a newer scenebench")
        (home / "store.sqlite").write_text("no database" * 100)
        page.get_by_role("link", name="Ranking").click()
        expect(page.get_by_role("alert")).to_contain_text("cannot be used")
