import os
import shutil

import numpy as np
import pytest

from scenebench.data import raw
from scenebench.data.labels import LABEL_TABLE, read_label_table
from scenebench.data.ply import read_ply
from scenebench.errors import InputError
from tests.data.folders import (
    SCAN,
    dataset,
    plain_import,
    raw_path,
    scan_arrays,
    write_arrays,
    write_ply,
    write_raw,
)

PLY, SEGMENTS = "_vh_clean_2.ply", "_vh_clean_2.0.010000.segs.json"


@pytest.fixture
def root(tmp_path):
    return write_raw(tmp_path / "data")


def load(root, **options):
    data = dataset(root=root, points=7, **options)
    scenes = data.annotations("train")
    data.prepare(scenes)
    return data.sample(SCAN, scenes[SCAN], np.random.default_rng(0), augment=False)


def test_importing_a_real_scan_gives_its_published_boxes(real_data):
    scene = dataset(root=real_data / "scannet-raw").annotations("train")["scene0000_00"]
    published = np.load(real_data / "scanrefer-scans/scannet_data/scene0000_00_aligned_bbox.npy")
    centres, sizes = published[:, :3], published[:, 3:6]
    assert scene.boxes == pytest.approx(
        np.hstack([centres - sizes / 2, centres + sizes / 2]), abs=1e-5
    )
    assert list(map(int, scene.region_ids)) == published[:, 7].tolist()
    assert len(scene.boxes) == 56


def test_a_real_import_is_a_seeded_draw_from_the_plain_one(real_data):
    folder, table = (
        real_data / "scannet-raw" / name for name in ("scans/scene0000_00", LABEL_TABLE)
    )
    scan, again = (raw.convert_scan(folder, read_label_table(table)) for _ in range(2))
    vertices, labels, boxes = plain_import(folder, table)
    row_at = {tuple(xyz): row for row, xyz in enumerate(vertices[:, :3].astype("f4").tolist())}
    rows = [row_at[tuple(xyz)] for xyz in scan.vertices[:, :3].tolist()]
    assert len(set(rows)) == 50_000
    np.testing.assert_allclose(scan.vertices, vertices[rows], atol=1e-3)
    np.testing.assert_allclose(scan.boxes, boxes, atol=1e-5)
    assert np.array_equal(scan.instances, labels[rows])
    assert np.array_equal(scan.vertices, again.vertices)


def test_normals_sum_every_face_and_turn_with_the_alignment(root):
    sample = load(root)
    corner = np.linalg.norm(sample.points, axis=1).argmin()
    assert sample.point_features[corner, 3:6] == pytest.approx([-(3**-0.5)] * 3, abs=1e-5)


def test_a_shared_segment_goes_to_the_later_object_and_floors_get_no_box(root):
    sample = load(root)
    assert sample.annotations.region_ids == ("7",)
    assert sample.annotations.boxes[0] == pytest.approx([0, 0, 0, 1, 1, 1], abs=1e-6)
    assert sorted(sample.point_regions) == [-1, -1, -1, 0, 0, 0, 0]


def test_an_import_is_done_once_and_writes_nothing_under_the_root(root, monkeypatch):
    before = {path: path.stat().st_mtime_ns for path in [root, *root.rglob("*")]}
    first = load(root)
    monkeypatch.delattr(raw, "convert_scan")
    assert np.array_equal(load(root).points, first.points)
    assert {path: path.stat().st_mtime_ns for path in [root, *root.rglob("*")]} == before


def test_a_changed_scan_or_table_is_imported_again(root):
    load(root)
    assert load(write_raw(root, size=2)).annotations.boxes.max() == pytest.approx(2)
    table = root / LABEL_TABLE
    table.write_text(table.read_text().replace("chair\t5", "chair\t6"))
    assert load(root).annotations.classes.tolist() == [3]


def test_an_interrupted_import_leaves_nothing_that_is_taken_for_whole(root, monkeypatch):
    def save_half(path, array, save=np.save):
        save(path, array)
        if "bbox" in path.name:
            os.truncate(path, 130)
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(np, "save", save_half)
        with pytest.raises(KeyboardInterrupt):
            load(root)
    assert load(root).annotations.region_ids == ("7",)


def test_the_mesh_supplies_the_normals_that_votenets_arrays_lack(root):
    expected = load(root).point_features
    write_arrays(root, vert=scan_arrays()[0][:, :6])
    assert np.array_equal(load(root).point_features, expected)


def test_the_label_table_may_lie_in_meta_data_but_is_needed(root):
    (root / "meta_data").mkdir()
    shutil.move(root / LABEL_TABLE, root / "meta_data")
    assert load(root).annotations.classes.tolist() == [2]
    shutil.rmtree(root / "meta_data")
    with pytest.raises(InputError, match=f"{LABEL_TABLE}: no such file"):
        load(root)


@pytest.mark.parametrize(
    ("suffix", "old", "new", "message"),
    [
        (SEGMENTS, b"10, 10", b"10", "6 segment ids for a mesh of 7 vertices"),
        (SEGMENTS, b"segIndices", b"other", "not a list of segments"),
        (".aggregation.json", b"office", b"flying", "object 7: 'flying chair' is not in"),
        (".txt", b"0.6", b"nan", "not a rotation"),
        (".txt", b"= 0.6", b"=", "4x4 axisAlignment"),
        (PLY, b"vertex 7", b"vertex 50000001", "limit of 50,000,000"),
        (PLY, b"float x", b"float u", "not a PLY file"),
    ],
)
def test_a_faulty_raw_file_is_named(root, suffix, old, new, message):
    path = raw_path(root, suffix)
    path.write_bytes(path.read_bytes().replace(old, new))
    with pytest.raises(InputError, match=f"{path.name}.*{message}"):
        load(root)


@pytest.mark.parametrize("suffix", [PLY, SEGMENTS, ".aggregation.json"])
def test_a_truncated_or_missing_raw_file_is_named(root, suffix):
    path = raw_path(root, suffix)
    os.truncate(path, path.stat().st_size - 5)
    with pytest.raises(InputError, match=f"{path.name}: truncated"):
        load(root)
    path.unlink()
    with pytest.raises(InputError, match=f"{path.name}: cannot be read"):
        load(root)


@pytest.mark.parametrize("text", [False, True])
def test_a_ply_holds_triangles_or_points_alone(tmp_path, text):
    path, points = tmp_path / "scan.ply", np.arange(12).reshape(4, 3)
    write_ply(path, points, [[0, 1, 3]], text)
    mesh = read_ply(path)
    assert (mesh.points.tolist(), mesh.faces.tolist()) == (points.tolist(), [[0, 1, 3]])
    assert mesh.colors.tolist() == [[200, 100, 50]] * 4
    write_ply(path, points, None, text)
    assert read_ply(path).faces.shape == (0, 3)
    write_ply(path, points, [[0, 1, 4]], text)
    with pytest.raises(InputError, match="a corner that is no vertex"):
        read_ply(path)
