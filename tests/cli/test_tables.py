"""The files in experiments/more, and the tables that `submit` prints for them."""

import json
import re
import shlex

import pytest
import yaml

from tests.experiments import ROOT, distinct_variants

FOLDER = ROOT / "experiments" / "more"
RUNS = {"table-1": 9, "table-2": 7, "table-3": 4, "table-4": 5, "figure-4": 3, "layout": 7}
TINY = {
    "dataset": {"name": "synthetic-rooms", "train_scenes": 4, "val_scenes": 3},
    "train": {"steps": 2, "epochs": None},
    "search": {"mode": "greedy", "max_words": 4},
    "words": {"min_count": 1},
}


@pytest.mark.parametrize("name", sorted(path.stem for path in FOLDER.iterdir()))
def test_each_file_s_own_command_resolves_into_distinct_runs(name):
    assert len(distinct_variants(FOLDER / f"{name}.yaml")) == RUNS[name]


def config(folder, export):
    variants = {"plain": {"relation_encoders": ["slgc"]}, "full": None}
    keys = {"extends": "scanrefer-layout", "metrics": ["relational-words"], "variants": variants}
    (folder / "t.yaml").write_text(
        yaml.safe_dump(keys | TINY | {"export": export}, sort_keys=False)
    )
    return folder / "t.yaml"


def test_submit_prints_the_table_with_the_gains_that_compare_gives(platform, tmp_path):
    export = {"protocol": "scan2cap", "metrics": ["rouge@0.5", "total-words"], "against": "plain"}
    status, table, hints = platform("submit", "more", config(tmp_path, export), "--in-process")
    assert status == 0
    caption, _, header, _, plain, full = table.splitlines()
    assert "scan2cap protocol" in caption
    assert header == "| Method | Seeds | rouge@0.5 | total-words | gain in rouge@0.5 over t/plain |"
    assert re.fullmatch(r"\| t/plain \| 1 \|.*\| n/a \|", plain)
    compared = platform("compare", "t/plain", "t/full", "--protocol", "scan2cap", "--json")[1]
    gain = next(row for row in json.loads(compared)["metrics"] if row["name"] == "rouge@0.5")
    assert gain["low"] < gain["difference"] < gain["high"]
    assert full.endswith("| {difference:.2f} [{low:.2f}, {high:.2f}] |".format(**gain))

    hint = shlex.split(re.search(r"As LaTeX: platform (.*)", hints)[1])
    assert "{difference:.2f}".format(**gain) in platform(*hint)[1]


@pytest.mark.parametrize(
    ("export", "cause"),
    [
        ({"against": "plane"}, "the runs are plain, full"),
        ({"protocol": "densecap"}, "no protocol 'densecap'"),
        ({"metric": ["cider"]}, "export.metrics"),
        ("scan2cap", "takes protocol"),
    ],
)
def test_a_faulty_table_is_refused_before_any_run(platform, tmp_path, export, cause):
    status, _, message = platform("submit", "more", config(tmp_path, export), "--in-process")
    assert (status, cause in message) == (2, True), message
    assert platform("runs", "--json")[1] == ""
