from csv import DictReader
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenebench.cluster import quiet_environment
from scenebench.metrics import PROTOCOLS, Difference
from scenebench.records import ProtocolResult, Score
from scenebench.store import Cohort, open_store
from scenebench.store.surveying import Surveyor
from scenebench_leaderboard import downloads
from scenebench_leaderboard.downloads import ranking_as
from scenebench_leaderboard.evidence import Evidence
from scenebench_leaderboard.markup import Html, tag
from scenebench_leaderboard.ranking import Filter, rank, reported_entry
from scenebench_leaderboard.reported import beside, figures
from scenebench_leaderboard.shelf import Shelf
from scenebench_leaderboard.wording import gain_cells, gain_scale
from tests.leaderboard.crowding import crowd, queries_of_the_ranking
from tests.store.conftest import database, postgresql  # noqa: F401
from tests.store.samples import USAGE, finished, new_run, seed_group

SCANREFER = Cohort("scan-captioning", "f00d", "detected", "scanrefer", "val")


def ranked(store, keep=None):
    shelf = Shelf(store)
    entries = (keep or Filter()).apply(shelf.entries(SCANREFER))
    rows = rank(entries, "cider@0.5", shelf.values(SCANREFER, "vote2cap", "cider@0.5"))
    return [(row.rank, row.entry.label, row.value) for row in rows]


def test_groups_rank_by_their_mean_and_other_data_stays_out(database):  # noqa: F811
    with open_store() as store:
        boxes_only = ProtocolResult("vote2cap", (Score("map@0.5", 99.0),), (), {})
        store.record(new_run(method="detector"), [boxes_only], USAGE, Path.touch)
        seed_group(store, [10.0, 50.0, 30.0, None], method="seeds")
        finished(store, 40.0, method="a")
        finished(store, 90.0, setting="layout")
        finished(store, 90.0, evaluation_fingerprint="beef")
        assert ranked(store) == [(1, "a", 40), (2, "seeds", 30), (None, "detector", None)]
        finished(store, 40.0, method="b", origin="scored")
        assert ranked(store)[:3] == [(1, "a", 40), (1, "b", 40), (3, "seeds", 30)]
        assert ranked(store, Filter({"training": ["scored from a file"]})) == [(1, "b", 40)]
        assert ranked(store, Filter(text=" SEED")) == [(1, "seeds", 30)]


def test_a_paper_is_ranked_only_on_the_official_split_under_its_own_protocol():
    papers = beside(SCANREFER, "scan2cap", official=True)
    more = {f.inputs: f.scores["cider@0.5"] for f in papers if f.method == "MORE"}
    assert more == {("rgb",): 38.98, ("multiview",): 40.94}
    assert not {"VoteNetRetr", "Chat-Scene", "OracleRetr3D"} & {f.method for f in papers}
    assert beside(SCANREFER, "scan2cap", official=False) == []
    assert beside(SCANREFER, "strict", official=True) == []
    partition = Cohort("scene-recognition", "f00d", "detected", "sun397", "test", 1)
    assert beside(partition, "standard", official=True) == []


def test_every_reported_figure_has_a_source_and_a_known_protocol():
    for each in figures():
        assert each.source
        assert each.scores
        assert each.protocol is None or each.protocol.rstrip("?") in PROTOCOLS[each.task]


def test_a_download_marks_a_paper_as_reported():
    with open_store() as store:
        finished(store, 70.0, name="ours", self_critical=True)
        papers = beside(SCANREFER, "vote2cap", official=True)[:1]
        entries = [*Shelf(store).entries(SCANREFER), *map(reported_entry, papers)]
        metric = "cider@0.5"
        latex, csv = (
            ranking_as(form, Surveyor(store), SCANREFER, "vote2cap", entries, metric, [metric])
            for form in ("latex", "csv")
        )
    assert "ours (self-critical, best run) & 1 & 70.00" in latex
    assert "Vote2Cap-DETR (reported: second-hand" in latex
    assert r"& n/a & 61.81 \\" in latex
    assert csv.splitlines()[2].startswith(",Vote2Cap-DETR,")
    assert "reported: " in csv.splitlines()[2]


def test_a_download_says_which_rows_it_did_not_pair(monkeypatch):
    monkeypatch.setattr(downloads, "_PAIRED", 3)
    crowd(5)
    with open_store() as store:
        shelf, metric = Shelf(store), "cider@0.5"
        values = shelf.values(SCANREFER, "vote2cap", metric)
        entries = [row.entry for row in rank(shelf.entries(SCANREFER), metric, values)]
        text = ranking_as("csv", shelf.store, SCANREFER, "vote2cap", entries, metric, [metric])
    best, *rows = DictReader(text.splitlines())
    assert best["marks"] == "synthetic data; best run"
    assert ["not tested" in row["marks"] for row in rows] == [False, False, True, True]
    for row in rows[:2]:
        gain = float(row["gain in cider@0.5 over the best run"])
        assert gain == pytest.approx(float(row[metric]) - float(best[metric]))


def test_a_run_without_the_protocol_does_not_keep_the_ties_waiting():
    with open_store() as store:
        run = finished(store)
        evidence = Evidence([run], "d3net", "cider@0.5")
        assert "d3net" not in run.scores
        assert not evidence.ready
        assert evidence.gather(Surveyor(store)).ready
    assert evidence.difference([run], [run]) is None


@pytest.mark.parametrize(
    ("low", "high", "verdict"),
    [(1e-9, 3e-9, "negligible"), (0.01, 0.3, "higher"), (-1e-9, 3e-9, "within noise")],
)
def test_a_gain_that_shows_as_nought_is_not_called_higher(low, high, verdict):
    gain = Difference("bleu4@0.5", 0, 0, None, None, (low + high) / 2, low, high, 0.01)
    assert f">{verdict}<" in gain_cells(gain, gain_scale([gain]))[-1]


def test_half_a_surrogate_pair_can_be_sent():
    assert tag("td", "a\ud83d").encode() == b"<td>a?</td>"


def test_the_queries_do_not_grow_with_the_runs(tmp_path, monkeypatch):
    for key, value in quiet_environment("streamlit").items():
        monkeypatch.setenv(key, value)
    counts = []
    for runs in (30, 300):
        monkeypatch.setenv("SCENEBENCH_HOME", str(tmp_path / str(runs)))
        crowd(runs)
        counts.append(queries_of_the_ranking())
    assert 0 < counts[0] == counts[1]


@given(st.text("<>&\"'a/ ="))
def test_text_adds_no_tag_or_attribute(text):
    markup = tag("a", text, Html("<br>"), title=f"x{text}")
    assert [markup.count(letter) for letter in '<>"'] == [3, 3, 2]
