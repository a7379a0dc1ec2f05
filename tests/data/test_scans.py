import os
import pickle
import shutil

import numpy as np
import psutil
import pytest

from scenebench.data import checks
from scenebench.errors import InputError
from scenebench.records import Progress
from tests.data.folders import (
    SCAN,
    SHIFT,
    TURN,
    array_path,
    dataset,
    scan_arrays,
    write_arrays,
)

VERTICES, LABELS = scan_arrays()


def prepare(root, **options):
    data = dataset(root=root, **options)
    return data.prepare(data.annotations("train"))


def draw(root, seed=0, augment=False, **options):
    data = dataset(root=root, **{"points": 400, **options})
    scenes = data.annotations("train")
    data.prepare(scenes)
    return data.sample(SCAN, scenes[SCAN], np.random.default_rng(seed), augment=augment)


def rows_of(sample):
    """The stored vertex behind each sampled point, known by its colour."""
    colors = np.rint(sample.point_features[:, :3] * 256 + [109.8, 97.2, 83.8])
    return np.abs(colors[:, None] - VERTICES[:, 3:6]).sum(axis=2).argmin(axis=1)


def changed(row, columns, value):
    vertices = VERTICES.copy()
    vertices[row, columns] = value
    return vertices


def test_inputs_come_in_the_papers_order(root):
    sample = draw(root)
    rows = rows_of(sample)
    own = VERTICES[rows]
    height = own[:, 2:3] - np.percentile(VERTICES[:, 2], 0.99)
    expected = np.hstack([(own[:, 3:6] - [109.8, 97.2, 83.8]) / 256, own[:, 6:], height])
    assert sorted(rows) == list(range(400)) != list(rows)
    assert np.array_equal(sample.points, own[:, :3])
    assert sample.point_features == pytest.approx(expected, abs=1e-6)
    assert sample.point_regions.tolist() == [[0, 1, 2, -1][row // 100] for row in rows]
    assert sample.points.dtype == sample.point_features.dtype == np.float32


@pytest.mark.parametrize(
    ("off", "columns"),
    [
        (["colors"], [3, 4, 5, 6]),
        (["normals"], [0, 1, 2, 6]),
        (["height"], [0, 1, 2, 3, 4, 5]),
        (["colors", "normals", "height"], []),
    ],
)
def test_an_input_that_is_turned_off_leaves_the_others(root, off, columns):
    options = dict.fromkeys(off, False)
    assert dataset(**options).point_features == len(columns)
    expected = draw(root).point_features[:, columns]
    np.testing.assert_allclose(draw(root, **options).point_features, expected, atol=1e-6)


def test_a_small_scan_is_drawn_with_replacement(root):
    assert draw(root, points=1000).points.shape == (1000, 3)


@pytest.mark.parametrize("seed", range(4))
def test_one_rigid_motion_moves_points_normals_and_boxes(root, seed):
    sample = draw(root, seed, augment=True)
    own = VERTICES[rows_of(sample)]
    fit = np.linalg.lstsq(np.column_stack([own[:, :3], np.ones(400)]), sample.points)[0]
    turn, shift = fit[:3], fit[3]
    assert turn @ turn.T == pytest.approx(np.eye(3), abs=1e-5)
    assert 0 < np.abs(np.abs(turn) - np.eye(3)).max() < np.radians(5.5)
    assert 0 < np.abs(shift).max() <= 0.5
    assert sample.point_features[:, 3:6] == pytest.approx(own[:, 6:] @ turn, abs=1e-5)
    assert np.ptp(sample.point_features[:, 6] - own[:, 2]) < 1e-5
    for box, moved in zip(draw(root).annotations.boxes, sample.annotations.boxes, strict=True):
        corners = [[box[3 * side + k] for k, side in enumerate(c)] for c in np.ndindex(2, 2, 2)]
        corners = corners @ turn + shift
        assert moved == pytest.approx([*corners.min(axis=0), *corners.max(axis=0)], abs=1e-5)


@pytest.mark.parametrize(("mirror", "quadrants"), [(True, 4), (False, 1)])
def test_the_layout_setting_moves_boxes_and_needs_no_points(root, mirror, quadrants):
    array_path(root, "aligned_vert").unlink()
    samples = [draw(root, seed, augment=True, points=0, mirror=mirror) for seed in range(30)]
    centres = [s.annotations.boxes[0].reshape(2, 3).mean(axis=0) for s in samples]
    assert len({tuple(centre[:2] > 0) for centre in centres}) == quadrants
    assert len({centre[2] for centre in centres}) == 30
    assert (
        samples[0].points is samples[0].point_features is dataset(points=0).point_features is None
    )


def test_votenets_points_are_aligned_already(root):
    expected = draw(root, normals=False)
    array_path(root, "aligned_vert").unlink()
    write_arrays(root, vert=VERTICES[:, :6])
    assert np.array_equal(draw(root, normals=False).points, expected.points)
    with pytest.raises(InputError, match=r"no normals.*--set dataset.normals=false"):
        prepare(root)


def test_scanrefers_unaligned_points_are_never_used_as_aligned(root):
    array_path(root, "aligned_vert").rename(array_path(root, "vert"))
    with pytest.raises(InputError, match="unaligned points"):
        prepare(root)


@pytest.mark.parametrize("turned", [False, True])
def test_normals_end_in_the_points_frame_whether_or_not_the_export_turned_them(root, turned):
    expected = draw(root, augment=True).point_features
    raw = np.hstack([(VERTICES[:, :3] - SHIFT) @ TURN, VERTICES[:, 3:6], VERTICES[:, 6:] @ TURN])
    aligned = VERTICES if turned else np.hstack([VERTICES[:, :6], raw[:, 6:]])
    write_arrays(root, vert=raw.astype(np.float32), aligned_vert=aligned.astype(np.float32))
    assert draw(root, augment=True).point_features == pytest.approx(expected, abs=1e-5)


def test_real_scans_put_their_points_in_their_boxes(real_data):
    data = dataset(root=real_data / "scanrefer-scans", normals=False)
    scenes = data.annotations("val")
    reports = []
    data.prepare(scenes, reports.append)
    assert reports == [Progress("preparing scans", 1, 2), Progress("preparing scans", 2, 2)]
    for scan, scene in scenes.items():
        sample = data.sample(scan, scene, np.random.default_rng(0), augment=True)
        on_objects = sample.point_regions >= 0
        boxes = sample.annotations.boxes[sample.point_regions[on_objects]]
        points = sample.points[on_objects]
        assert len(points) > 10_000
        assert ((boxes[:, :3] - 1e-4 <= points) & (points <= boxes[:, 3:] + 1e-4)).all()


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"aligned_vert": changed(..., slice(3), VERTICES[:, :3] @ TURN)}, "different frames"),
        ({"aligned_vert": changed(..., 2, VERTICES[:, 2] + 0.3)}, "different frames"),
        ({"aligned_vert": changed(17, 1, np.nan)}, r"row 17 \(from 0\): NaN"),
        ({"aligned_vert": changed(..., slice(3, 6), 0.5)}, "no colours from 0 to 255"),
        ({"aligned_vert": VERTICES[:, :3]}, r"dataset.colors=false"),
        ({"aligned_vert": VERTICES[:, :5]}, "3, 6 or 9 columns"),
        ({"aligned_vert": VERTICES[:0]}, "no points"),
        ({"ins_label": LABELS[1:]}, r"\(399,\) for 400 points"),
        ({"ins_label": LABELS * 0}, "no point belongs"),
    ],
)
def test_a_scan_that_changes_for_the_worse_is_refused_before_training(root, arrays, message):
    prepare(root)
    write_arrays(root, **arrays)
    with pytest.raises(InputError, match=message):
        prepare(root)


@pytest.mark.parametrize(
    ("kind", "message"), [("aligned_vert", "no points"), ("ins_label", "read")]
)
def test_a_missing_or_truncated_array_is_named(root, kind, message):
    os.truncate(array_path(root, kind), 1000)
    with pytest.raises(InputError, match=f"{kind}.npy: truncated"):
        prepare(root)
    array_path(root, kind).unlink()
    with pytest.raises(InputError, match=message):
        prepare(root)


def test_a_scan_over_the_limit_is_refused_unread(root):
    np.lib.format.open_memmap(array_path(root, "aligned_vert"), "w+", "f2", (50_000_001, 3))
    with pytest.raises(InputError, match="limit of 50,000,000"):
        prepare(root)


def test_the_digest_follows_content_and_not_place(root, tmp_path):
    digest = prepare(root)
    assert prepare(shutil.copytree(root, tmp_path / "copy", copy_function=shutil.copy)) == digest
    status = array_path(root, "aligned_vert").stat()
    write_arrays(root, aligned_vert=changed(0, 3, VERTICES[0, 3] + 1))
    os.utime(array_path(root, "aligned_vert"), ns=(status.st_atime_ns, status.st_mtime_ns))
    assert prepare(root) != digest


def test_passed_checks_are_not_repeated(root, monkeypatch):
    digest = prepare(root)
    monkeypatch.delattr(checks, "_survey")
    assert prepare(root) == digest


def test_a_pickled_data_set_draws_the_same_and_holds_no_file_open(root):
    data = dataset(root=root, points=100)
    scenes = data.annotations("train")
    data.prepare(scenes)
    first, second = (
        each.sample(SCAN, scenes[SCAN], np.random.default_rng(3), augment=True)
        for each in (data, pickle.loads(pickle.dumps(data)))
    )
    assert np.array_equal(first.points, second.points)
    process = psutil.Process()
    held = [*process.open_files(), *process.memory_maps()]
    assert not [file for file in held if file.path.startswith(str(root))]


def test_16_bit_colours_are_refused(root):
    np.save(array_path(root, "aligned_vert"), changed(slice(None), slice(3, 6), 40_000))
    with pytest.raises(InputError, match="no colours from 0 to 255"):
        prepare(root)
