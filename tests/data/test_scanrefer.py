import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from scenebench.errors import InputError
from scenebench.records import Annotations, fingerprint
from tests.data.folders import (
    BOXES,
    SCAN,
    array_path,
    dataset,
    record,
    write_arrays,
    write_raw,
    write_records,
)

TRAIN = "ScanRefer_filtered_train.json"


def read(root):
    return dataset(root=root).annotations("train")


def test_descriptions_join_boxes_by_object_id_and_undescribed_boxes_stay(root):
    scene = read(root)[SCAN]
    assert scene.region_ids == ("7", "2", "4")
    assert [dataset().classes[i] for i in scene.classes] == ["chair", "others", "table"]
    assert scene.boxes[0] == pytest.approx([0.5, 1.7, 0, 1.5, 2.3, 1])
    assert [(d.region, d.name) for d in scene.descriptions] == [(0, "office_chair"), (1, "lamp")]
    assert scene.descriptions[0].text == "A chair."
    assert scene.descriptions[0].tokens == ("a", "chair", ".")


def test_real_splits_have_their_documented_sizes(real_data):
    data = dataset(root=real_data / "scanrefer-boxes", points=0)
    for split, expected in {"train": (6361, 2140, 521), "val": (2091, 453, 28)}.items():
        scenes = data.annotations(split)
        described = [(scan, d.region) for scan, s in scenes.items() for d in s.descriptions]
        assert (len(described), len(set(described)), len(scenes)) == expected
        assert not data.is_official(split, scenes)
    assert not data.is_synthetic()


def test_only_the_published_counts_are_official(root):
    def scenes(scans, descriptions):
        counts = map(len, np.array_split(range(descriptions), scans))
        return {str(i): Annotations(None, None, (), (None,) * n) for i, n in enumerate(counts)}

    data = dataset(root=root)
    assert data.is_official("val", scenes(141, 9508))
    assert not data.is_official("val", scenes(141, 9507))
    assert not data.is_official("val", scenes(140, 9508))
    assert not data.is_official("holdout", scenes(141, 9508))


def test_a_file_saved_another_way_reads_the_same(root):
    expected = fingerprint(read(root))
    records = [record(2, object_name="lamp", extra=1), record(7.0, ann_id=0)]
    text = json.dumps(records, indent=2).replace("\n", "\r\n") + "\r\n\r\n"
    (root / TRAIN).write_text(text, encoding="utf-8-sig")
    assert fingerprint(read(root)) == expected


def test_the_root_may_be_a_link_under_the_home_folder_with_scannet_nested(root, monkeypatch):
    expected = fingerprint(read(root))
    (root / "scannet").mkdir()
    shutil.move(root / "scannet_data", root / "scannet")
    (root.parent / "link").symlink_to(root)
    monkeypatch.setenv("HOME", str(root.parent))
    assert fingerprint(read(type(root)("~/link"))) == expected


def test_rescans_of_a_room_are_one_place():
    place = dataset().place
    assert place("scene0001_00") == place("scene0001_01") != place("scene0002_00")
    assert place("kitchen_01") != place("kitchen_02")


def test_names_get_classes_only_from_a_label_table(root):
    assert dataset(root=root).name_classes(["office_chair"]) is None
    write_raw(root)
    assert dataset(root=root).name_classes(["office_chair", "lamp", "floor", "?"]) == [
        2,
        17,
        17,
        17,
    ]


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([record(), record("9")], "record 2: object 9 of scene0001_00 has no box"),
        ([record(scene_id="scene0002_00")], "scene0002_00 is described but has no boxes"),
        ([record(), record()], "record 2: a duplicate of number 1"),
        ([record("chair")], "record 1: the object id is 'chair'"),
        ([record(scene_id="../scene0001_00")], "is no scan id"),
        ([record(token="a chair")], "record 1: a value of the wrong type"),
        ([record(token=["a", 1])], "record 1: a value of the wrong type"),
        ([record(token=["a"] * 1001)], "limit of 1,000"),
        ([{"scene_id": SCAN}], "record 1: no 'object_id'"),
        (["a chair"], "record 1: a value of the wrong type"),
        ({}, "not a list"),
        ([], "no descriptions"),
    ],
)
def test_bad_descriptions_are_named(root, records, message):
    write_records(root, records)
    with pytest.raises(InputError, match=message):
        read(root)


@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [
        (0, np.nan, "NaN"),
        (4, -1, "a negative size"),
        (6, 41, "the NYU40 id"),
        (7, 7, "a duplicate"),
    ],
)
def test_a_bad_box_is_named_by_its_row(root, column, value, cause):
    boxes = BOXES.copy()
    boxes[2, column] = value
    write_arrays(root, aligned_bbox=boxes)
    with pytest.raises(InputError, match=rf"aligned_bbox.npy, row 2 \(from 0\): {cause}"):
        read(root)


@pytest.mark.parametrize(
    ("boxes", "message"),
    [(BOXES[:, :7], "not 8 columns"), (BOXES.astype(object), "not a .npy"), (BOXES[:0], "no box")],
)
def test_an_array_that_is_not_boxes_is_refused(root, boxes, message):
    write_arrays(root, aligned_bbox=boxes)
    with pytest.raises(InputError, match=message):
        read(root)


def test_boxes_without_the_aligned_name_are_not_taken_for_aligned(root):
    array_path(root, "aligned_bbox").rename(array_path(root, "bbox"))
    with pytest.raises(InputError, match=r"scene0001_00_bbox.npy will not do"):
        read(root)


@pytest.mark.parametrize("kept", [0, 50, -9])
@pytest.mark.parametrize("name", [TRAIN, f"scannet_data/{SCAN}_aligned_bbox.npy"])
def test_a_truncated_file_is_named(root, name, kept):
    (root / name).write_bytes((root / name).read_bytes()[:kept])
    with pytest.raises(InputError, match=f"{name}: truncated"):
        read(root)


def test_a_missing_root_or_split_says_what_to_do(root):
    with pytest.raises(InputError, match=r"--set dataset.root=DIR"):
        read(None)
    with pytest.raises(InputError, match="nowhere: no such folder"):
        read(root / "nowhere")
    with pytest.raises(InputError, match=r"ScanRefer_filtered_val.json: no such file"):
        dataset(root=root).annotations("val")
    with pytest.raises(InputError, match="Choose train or val"):
        dataset("nr3d", root=root).annotations("test")


@pytest.mark.parametrize(
    "options",
    [
        {"points": -1},
        {"split": "tests"},
        {"val_scenes": 0},
        {"seed": -1},
        {"frames": -1},
        {"frames": 2000},
        {"frame_size": (320, 0)},
        {"multiview": True, "points": 0},
        {"multiview_backbone": "resnet18"},
        {"multiview_weights": "resnet18.pth", "multiview": True},
    ],
)
def test_options_out_of_range_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        dataset("synthetic-rooms", **options)


def test_the_readers_import_with_numpy_alone():
    code = "import sys, scenebench.data.catalog, scenebench.data.glove; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "numpy" in loaded
    assert not loaded & {"torch", "numba", "scipy", "plyfile", "filelock", "platformdirs", "h5py"}
