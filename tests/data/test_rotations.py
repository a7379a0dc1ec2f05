import json

import numpy as np
import pytest
import torch

from scenebench.api import Vocabulary
from scenebench.data.vocabulary import MARKERS
from scenebench.engine.batches import collate, conceal
from scenebench.errors import InputError
from scenebench.records import fingerprint
from tests.data.folders import SCAN, TURN, dataset, first_sample


def rotated(root, table):
    (root / "rotations.json").write_text(json.dumps(table))
    return dataset(root=root, points=50, rotations=root / "rotations.json")


def test_rotations_join_on_object_ids_and_reach_training_alone(root, filmed):
    data = rotated(root, {SCAN: {"2": TURN.tolist(), "99": TURN.tolist()}, "other": {}})
    samples = [first_sample(data, augment=True), first_sample(dataset(root=filmed, points=50))]
    batch = collate(samples, Vocabulary(MARKERS))
    assert batch.truth.rotation_mask.nonzero().tolist() == [[0, 1]]
    assert batch.truth.rotations[0, :2].numpy() == pytest.approx(np.stack([np.eye(3), TURN]))
    shown = conceal(batch, {"boxes", "classes", "captions"}).truth
    assert (shown.rotations, shown.rotation_mask) == (None, None)
    assert torch.equal(shown.point_regions, batch.truth.point_regions)
    assert collate(samples[1:], Vocabulary(MARKERS)).truth.rotations is None


def test_rotations_change_the_digest_of_training_and_not_what_is_scored(root):
    sets = [rotated(root, {SCAN: {"2": TURN.tolist()}}), dataset(root=root, points=50)]
    assert len({data.prepare(data.annotations("train")) for data in sets}) == 2
    assert len({fingerprint(data.annotations("train")) for data in sets}) == 1


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ([{"id_scan": SCAN, "aligned_models": []}], "not a table of rotations"),
        ({"other": {"2": TURN.tolist()}}, "no object of the training scans"),
        ({SCAN: {"2": [1, 0, 0, 0]}}, f"object 2 of {SCAN}"),
        ({SCAN: {"2": [10**400] * 9}}, f"object 2 of {SCAN}"),
        ({SCAN: {"2": {}}}, f"object 2 of {SCAN}"),
        ({SCAN: {"2": (2 * TURN).tolist()}}, "not a rotation"),
    ],
)
def test_another_file_is_refused(root, table, message):
    with pytest.raises(InputError, match=message):
        rotated(root, table).annotations("train")


def test_a_synthetic_rotation_turns_an_objects_back_to_where_its_points_have_it():
    data = dataset("synthetic-rooms", train_scenes=12, val_scenes=1, synthetic_rotations=True)
    checked = 0
    for scan, scene in data.annotations("train").items():
        sample = data.sample(scan, scene, np.random.default_rng(0), augment=False)
        for region, (box, label) in enumerate(zip(scene.boxes, scene.classes, strict=True)):
            assert data.classes[label] != "door" or np.isnan(scene.rotations[region]).all()
            if data.classes[label] in ("bed", "chair", "sofa"):
                own = sample.points[sample.point_regions == region]
                back = own[own[:, 2] > box[5] - 0.1, :2].mean(axis=0) - (box[:2] + box[3:5]) / 2
                assert -scene.rotations[region][:2, 1] @ back > 0.7 * np.linalg.norm(back)
                checked += 1
    assert checked > 10
