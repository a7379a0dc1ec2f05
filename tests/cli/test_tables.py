"""The files in experiments/more, and the tables that `submit` prints for them."""

import json
import re
import shlex

import h5py
import numpy as np
import pytest
import yaml

from scenebench.data.multiview import PUBLISHED, WIDTH
from scenebench.data.synthetic import write_rooms
from scenebench.store import open_store
from tests.baselines.test_devices import OPTIONS
from tests.experiments import ROOT, distinct_variants

FOLDER = ROOT / "experiments" / "more"
RUNS = {"table-1": 9, "table-2": 9, "table-3": 4, "table-4": 5, "figure-4": 3, "layout": 7}
TINY = {
    "dataset": {"name": "synthetic-rooms", "train_scenes": 4, "val_scenes": 3},
    "train": {"steps": 2, "epochs": None},
    "search": {"mode": "greedy", "max_words": 4},
    "words": {"min_count": 1},
}


@pytest.mark.parametrize("name", sorted(path.stem for path in FOLDER.iterdir()))
def test_each_file_s_own_command_resolves_into_distinct_runs(name):
    assert len(distinct_variants(FOLDER / f"{name}.yaml")) == RUNS[name]


@pytest.mark.parametrize(("name", "rows"), [("table-1", 9), ("table-2", 7)])
def test_a_table_runs_from_its_pre_training_to_its_rows(platform, tmp_path, name, rows):
    root, file = tmp_path / "rooms", tmp_path / "t.yaml"
    write_rooms(root, train_scenes=2, val_scenes=1, frames=True)
    with h5py.File(root / PUBLISHED, "w") as features:
        for path in root.glob("scannet_data/*_aligned_vert.npy"):
            features[path.name.removesuffix("_aligned_vert.npy")] = np.load(path)[:, [0] * WIDTH]
    keys = {
        "extends": str(FOLDER / f"{name}.yaml"),
        "dataset": {"root": str(root), "points": 512, "frames": 2, "frame_size": [64, 48]},
        "attention-gru": {"width": 8, "input_width": 8, "attention_width": 8},
        "train": {"steps": 1},
        "search": {"max_words": 2},
        "words": {"learn": True, "width": 8},
    }
    file.write_text(json.dumps(OPTIONS | keys))

    status, table, message = platform("submit", "more", file, "--in-process")

    assert status == 0, message
    assert table.count("| t/") == rows
    if name == "table-2":  # on the papers' features of each object
        with open_store() as store:
            frozen = [store.details(run.id).spec["frozen"] for run in store.runs()]
        assert frozen.count(["mask-votenet"]) == 5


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
