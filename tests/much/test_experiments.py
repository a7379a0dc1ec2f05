"""The files in experiments/much, each by the command that it opens with."""

import json
from pathlib import Path

import pytest
import yaml

import scenebench
from scenebench.config import variants
from scenebench.data.synthetic.images import LABELS
from scenebench.store import open_store
from tests.experiments import ROOT, command, distinct_variants

FOLDER = ROOT / "experiments" / "much"
RUNS = {
    "annotated": 1,
    "table-1": 4,
    "table-2": 14,
    "table-3": 7,
    "table-4": 7,
    "table-5": 7,
    "table-5-sun397": 70,
    "figure-4": 1,
    "figure-5": 27,
    "figure-6": 1,
}
CNN = {"backbone": "test_resnet", "pretrained": False}
MLP = {"hidden": 8, "epochs": 1, "folds": 1}
TINY = {
    "rpn": CNN | {"short_side": 64, "bins": 1, "channels": 8, "width": 8, "rpn_channels": 8},
    "rpn.proposals": 6,
    "rpn.region_samples": 8,
    "joint-lstm": {"width": 8},
    "mutual-lstm": {"width": 8},
    "words": {"width": 8, "min_count": 1},
    "search": {"max_words": 2},
    "train": {"steps": 2, "batch_size": 4},
    "scene-nms": CNN | {"size": 32, "c": 1},
    "scene-cnn": CNN | {"size": 32, "c": 1},
    "multiscale-cnn": CNN | {"sides": [32], "c": 1},
    "fusion": CNN | {"size": 32, "multiscale_backbone": "test_resnet", "sides": [32], "c": 1},
    "svm": {"c": 1},
    "decoder-state": MLP,
    "lstm-text": MLP | {"width": 8},
}


@pytest.mark.parametrize("name", sorted(path.stem for path in FOLDER.iterdir()))
def test_each_file_s_own_command_resolves_into_distinct_runs(name):
    found = distinct_variants(FOLDER / f"{name}.yaml")
    assert len(found) == RUNS[name]
    stored = {f"table-3/{variant.label}" for variant in variants(FOLDER / "table-3.yaml")}
    assert {variant.start for variant in found} <= {None, *(v.label for v in found), *stored}


@pytest.fixture
def submit(genome, sun, tmp_path):
    """Run a file's command with tiny networks, and give its runs by variant."""
    mit = tmp_path / "mit"
    mit.mkdir()
    for side in ("Train", "Test"):
        paths = [Path(line[1:]) for line in (sun / f"{side}ing_01.txt").read_text().split()]
        (mit / f"{side}Images.txt").write_text("\n".join(f"{p.parts[1]}/{p.name}" for p in paths))
    for scene in sun.glob("SUN397/*/*"):
        (mit / scene.name).symlink_to(scene)
    values = {"VG": genome, "FILE": genome / LABELS, "MIT67": mit, "SUN397": sun}

    def run(name, *more, **keywords):
        plugin, path, overrides = command(FOLDER / f"{name}.yaml")
        (tmp_path / path.name).write_text(yaml.safe_dump({"extends": str(path), **TINY}))
        overrides = [f"{key}={values[value]}" for key, value in (o.split("=") for o in overrides)]
        runs = scenebench.submit(
            plugin, tmp_path / path.name, overrides=[*overrides, *more], in_process=True, **keywords
        )
        return {(run.name or name).removeprefix(f"{name}/"): run for run in runs}

    return run


def names(run, protocol):
    return {score.name for score in run.scores[protocol]}


def test_table_3_runs_and_so_do_the_files_that_start_from_it(submit):
    three = submit("table-3")
    for name, run in three.items():
        labelled = name.endswith("13k")
        assert ("map-with-scene-words" in names(run, "densecap")) == labelled, name
    with open_store() as store:
        notes = store.details(three["lstm-n-13k"].id).notes
    assert "mutual-lstm starts from the weights of joint-lstm." in notes

    four, five = submit("table-4"), submit("table-5")
    curves = submit("figure-5", "category-region.top=2")
    yang, much = three["yang-13k"].id, three["lstm-n-13k"].id
    assert [run.parent for run in four.values()] == [None] * 3 + [yang, yang, much, much]
    assert [run.parent for run in five.values()] == [None, None, None, yang, much, much, much]
    assert [run.parent for run in curves.values()] == [yang, much, much]
    assert four["ec-annotated/pooling=average"].setting == "annotated-captions"
    for run in curves.values():
        assert {"accuracy", "region-accuracy"} <= names(run, "standard")

    (shares,) = submit("figure-4", from_run=five["places"].id).values()
    assert sum(name.startswith("scene-shares:") for name in names(shares, "densecap")) == 3


def test_table_1_trains_once_and_only_its_unsuppressed_rows_keep_every_box(submit):
    runs = submit("table-1")
    assert [run.train_fingerprint is not None for run in runs.values()] == [True] + [False] * 3
    found = {
        name: json.loads((run.folder / "predictions.json").read_text())
        for name, run in runs.items()
    }
    boxes = {
        name: [tuple(row["box"]) for rows in images.values() for row in rows]
        for name, images in found.items()
    }
    assert sorted(boxes["random-unsuppressed"]) == sorted(boxes["ordered-unsuppressed"])
    assert boxes["random-unsuppressed"] != boxes["ordered-unsuppressed"]
    assert set(boxes["ordered"]) < set(boxes["ordered-unsuppressed"])
