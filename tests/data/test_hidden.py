import json
import shutil

import numpy as np
import pytest

import scenebench
from scenebench.api import Frames
from scenebench.data.overview import check_dataset
from scenebench.errors import InputError
from tests.cli.conftest import platform  # noqa: F401 (a fixture)
from tests.data.folders import (
    array_path,
    dataset,
    first_sample,
    record,
    scan_arrays,
    write_arrays,
    write_ply,
    write_records,
)

TEST = "scene0707_00"


def write_mesh(root, points, scan=TEST, faces=None):
    (root / "scans_test" / scan).mkdir(parents=True)
    write_ply(root / "scans_test" / scan / f"{scan}_vh_clean_2.ply", points, faces)


def test_a_raw_test_scan_needs_its_mesh_alone_and_stays_in_its_frame(tmp_path):
    corners = [[5, 5, 1], [6, 5, 1], [5, 6, 1]]
    write_mesh(tmp_path, corners, faces=[[0, 1, 2]])
    sample = first_sample(dataset(root=tmp_path, points=3), "test")
    assert (sample.id, sample.annotations.boxes.shape, sample.point_regions) == (TEST, (0, 6), None)
    assert sorted(sample.points.tolist()) == sorted(corners)
    assert sample.point_features[:, 3:].tolist() == [[0, 0, 1, 0]] * 3


@pytest.mark.parametrize(("kind", "columns"), [("vert", 6), ("vert", 9), ("aligned_vert", 9)])
def test_arrays_need_no_labels_and_their_placeholders_are_ignored(tmp_path, kind, columns):
    vertices = scan_arrays()[0][:, :columns]
    write_arrays(tmp_path, TEST, **{kind: vertices}, aligned_bbox=np.zeros((1, 8)))
    (tmp_path / "meta_data").mkdir()
    (tmp_path / "meta_data/scannetv2_test.txt").write_text(f"{TEST}\r\n")
    sample = first_sample(dataset(root=tmp_path, points=400, normals=columns == 9), "test")
    assert sorted(sample.points.tolist()) == sorted(vertices[:, :3].tolist())
    assert sample.annotations.region_ids == ()


def test_the_benchmarks_file_lists_the_scans_before_scannets_list_and_the_folder(root):
    def listed():
        return list(dataset(root=root).annotations("test"))

    with pytest.raises(InputError, match="nothing lists the test scans"):
        listed()
    assert dataset(root=root).listed_splits() == ("train", "val")
    write_mesh(root, [[0, 0, 0]], "a")
    assert listed() == ["a"]
    (root / "scannetv2_test.txt").write_text("b\nc\n")
    assert listed() == ["b", "c"]
    with pytest.raises(InputError, match=r"scan b has no points.*scans_test/b/\.$"):
        first_sample(dataset(root=root), "test")
    assert check_dataset(dataset(root=root)).splits[-1].audit.problems == []
    write_records(root, [record(scene_id="c"), record("2", "c")], "test")
    assert listed() == ["c"]
    write_records(root, [record(scene_id="../c")], "test")
    with pytest.raises(InputError, match="is no scan id"):
        listed()


def test_frames_of_a_test_scan_need_no_alignment(filmed):
    next((filmed / "scans_test").glob("*/*.txt")).unlink()
    sample = first_sample(dataset(root=filmed, points=500, frames=12), "test")
    frames = Frames.of(sample.frames)
    assert frames.locate(frames.poses.new_tensor(sample.points))[1].any(0).float().mean() > 0.4


def test_a_run_predicts_on_raw_test_scans_and_exports_the_benchmarks_file(
    filmed,
    tmp_path,
    platform,  # noqa: F811
):
    shutil.rmtree(filmed / "scans_test")
    (filmed / "scannetv2_test.txt").unlink()
    points = np.load(array_path(filmed, "vert", "synthetic0-test0000_00"))[:, :3]
    offsets = {TEST: [3, 3, 0], "scene0708_00": [30, 3, 0]}
    for scan, offset in offsets.items():
        write_mesh(filmed, points + offset, scan)
    settings = [f"dataset.root={filmed}", "train.steps=1", "search.max_words=4"]
    (trained,) = scenebench.submit("more", "demo", overrides=settings, in_process=True)

    hidden = "--set", "dataset.split=test", "--in-process", "--json"
    status, out, _ = platform("evaluate", trained.id, *hidden)
    run, file = json.loads(out), tmp_path / "submission.json"
    assert (status, run["status"], run["metrics"]) == (0, "finished", [])
    assert platform("export", run["run"], "--predictions", file)[0] == 0
    submission = json.loads(file.read_text())
    assert submission.keys() == offsets.keys()
    for scan, predictions in submission.items():
        assert predictions
        for item in predictions:
            words = item["caption"].split()
            assert (words[0], words[-1]) == ("sos", "eos")
            shapes = [np.shape(item[key]) for key in ("box", "sem_prob", "obj_prob")]
            assert shapes == [(8, 3), (18,), (2,)]
            assert np.abs(np.mean(item["box"], axis=0) - offsets[scan]).max() < 6
