"""Whole runs on a few synthetic rooms."""

import pytest
import torch

from scenebench import engine
from scenebench.api import InputError
from scenebench.config import resolve
from scenebench.data.splits import load_split
from scenebench.metrics import read_predictions
from scenebench.records import silent
from scenebench.runs.execute import execute
from scenebench.runs.plan import Parent, open_dataset, plan_evaluation, plan_training
from scenebench_baselines.frames import FrameMasks
from scenebench_baselines.votenet import VoteNet

ROOMS = ["dataset.train_scenes=4", "dataset.val_scenes=2", "dataset.test_scenes=1"]
TINY = [*ROOMS, "dataset.points=1024"]
SETTINGS = {
    "scan2cap": "detected",
    "votenet-retr": "detected",
    "oracle-retr-3d": "annotated-boxes",
    "oracle-retr-2d": "annotated-boxes",
    "oracle2cap-2d": "annotated-boxes",
    "proj-2d-3d": "detected",
    "proj-3d-2d": "detected",
}


@pytest.fixture(autouse=True)
def _believe_untrained_detectors(monkeypatch):
    monkeypatch.setattr(VoteNet, "min_score", 0)
    monkeypatch.setattr(FrameMasks, "min_score", 0)
    monkeypatch.setattr("scenebench.runs.execute._score", lambda *_: ())


def run(plan, folder, report=silent):
    folder.mkdir()
    execute(plan, folder, report)
    predictions = read_predictions(folder / "predictions.json")
    found = {scan: (p.boxes.tolist(), p.captions) for scan, p in predictions.items()}
    return Parent("run", folder, plan.training_ids, plan.spec.to_json()), found


@pytest.mark.parametrize("method", SETTINGS)
def test_a_method_trains_captions_and_repeats_its_captions_from_its_checkpoint(method, tmp_path):
    own = {
        "votenet-retr": ["retrieval.min_iou=0"],
        "proj-2d-3d": ["dataset.frames=3", "train.steps=6"],
    }
    spec = resolve(method, "demo", [*TINY, "train.steps=2", *own.get(method, [])])
    plan = plan_training(spec)
    parent, trained = run(plan, tmp_path / "trained")
    _, restored = run(plan_evaluation(spec, parent), tmp_path / "restored")

    assert (spec.method, plan.setting) == (method, SETTINGS[method])
    assert restored == trained
    captions = {caption for _, scan in trained.values() for caption in scan if caption}
    assert captions
    if "retr" in method:
        scenes = load_split(open_dataset(spec), "train").values()
        firsts = [{d.region: d.tokens for d in scene.descriptions[::-1]} for scene in scenes]
        assert captions <= {" ".join(tokens) for scene in firsts for tokens in scene.values()}


def test_scan2cap_learns_orientations_where_the_data_has_rotations(tmp_path):
    def losses(rotations):
        keys = [f"dataset.synthetic_rotations={rotations}", "detector=gt-boxes", "train.steps=1"]
        plan, points = plan_training(resolve("scan2cap", "demo", [*TINY, *keys])), []
        run(plan, tmp_path / rotations, points.append)
        return {name: loss for point in points for name, loss in point.losses.items()}

    assert 0.1 < losses("true")["edgeconv/orientation"] < 0.3  # a tenth of about ln 6
    assert "edgeconv/orientation" not in losses("false")


def test_a_captioner_starts_from_a_frozen_mask_votenet(tmp_path):
    keys = [*TINY, "train.steps=1"]
    parent, _ = run(plan_training(resolve("mask-votenet", "demo", keys)), tmp_path / "first")
    keys.append("detector=mask-votenet")
    plan = plan_training(resolve("more", "demo", keys, ["detector"], parent=parent.spec), parent)
    run(plan, tmp_path / "second")

    before, after = (
        engine.latest_checkpoint(tmp_path / name / "checkpoints").weights["mask-votenet"]
        for name in ("first", "second")
    )
    assert plan.setting == "annotated-boxes"
    torch.testing.assert_close(after, before)


@pytest.mark.parametrize(
    ("preset", "detector", "multiview"),
    [
        ("scanrefer-multiview", "votenet", True),
        ("scanrefer-gt", "gt-boxes", False),
        ("scanrefer-gt-multiview", "gt-boxes", True),
    ],
)
def test_the_papers_presets_choose_boxes_input_and_layers(preset, detector, multiview):
    config = resolve("more", preset).to_json()["config"]
    assert config["detector"] == detector
    assert (config["dataset"]["multiview"], config["dataset"]["colors"]) == (
        multiview,
        not multiview,
    )
    assert config["slgc"]["layers"] == 1 + multiview
    assert detector == "votenet" or config["gt-boxes"]["features"] == "points"
    for method in ("votenet-retr", "proj-2d-3d", "proj-3d-2d", "oracle-retr-2d", "oracle2cap-2d"):
        assert resolve(method, preset).stages[0].name == resolve(method, "demo").stages[0].name


def test_the_layout_presets_refuse_the_methods_that_need_points():
    rooms = ["dataset.name=synthetic-rooms", *ROOMS]
    assert plan_training(resolve("oracle-retr-3d", "nr3d-layout", rooms)).setting == "layout"
    for method in ("votenet-retr", "proj-3d-2d"):
        with pytest.raises(InputError, match="needs point clouds"):
            plan_training(resolve(method, "scanrefer-layout", rooms))
