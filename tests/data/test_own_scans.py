from contextlib import suppress
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenebench.data.own_scans.judgement import settle, wall_angle
from scenebench.data.own_scans.placement import TURNS, Placement
from scenebench.data.own_scans.scan import OwnScan
from scenebench.data.ply import read_ply, vertex_normals
from scenebench.errors import InputError
from tests.data.plys import cloud, columns, rooms, save, turned, y_up

ROOM, *OTHERS = rooms(4)
NORMAL = ("nx", "ny", "nz")
UNITS = (1, 0.001, 0.01, 0.0254, 0.3048, 1000)  # in metres


def judged(points, up=None, scale=None):
    with suppress(InputError):
        return settle(Path("a.ply"), np.random.default_rng(0).permutation(points), up, scale)[:2]


def sampled(path, channels=("normals",), count=8000, **options):
    scan = OwnScan(path, channels, count, **options)
    ((name, nothing),) = scan.annotations("all").items()
    return scan, scan.sample(name, nothing, np.random.default_rng(), augment=False)


@given(st.sampled_from(list(TURNS)), st.sampled_from(UNITS), st.floats(-1e7, 1e7))
def test_a_box_comes_back_around_the_points_that_it_held(up, scale, shift):
    points = (ROOM[::40, :3] @ TURNS[up] + shift) / scale
    placement = Placement.of(points, up, scale)
    upright = placement.into_model(points)
    assert np.linalg.det(TURNS[up]) == 1
    assert TURNS[up][2, "xyz".index(up[-1])] == (-1 if "-" in up else 1)
    assert upright - upright[0] == pytest.approx(ROOM[::40, :3] - ROOM[0, :3], abs=1e-5)
    box = np.hstack([upright[:9].min(axis=0), upright[:9].max(axis=0)]).astype(float)
    expected = np.hstack([points[:9].min(axis=0), points[:9].max(axis=0)])
    assert placement.boxes_in_file(box)[0] == pytest.approx(expected, rel=0, abs=1e-5 / scale)


def test_synthetic_rooms_are_clear_at_another_heading_unless_upside_down():
    for room in OTHERS:
        points = turned(room[:, :3], 37)
        assert judged(points) == ("z", 1)
        assert judged(y_up(points) * 100) == ("y", 0.01)
        assert judged(points * [1, -1, -1]) is None


def test_real_scans_turned_and_scaled_are_never_judged_wrongly(real_data):
    clear = 0
    for number, path in enumerate(sorted(real_data.glob("scanrefer-scans/*/*_vert.npy"))):
        points = np.load(path)[::5, :3].astype(float)
        clear += judged(points) == ("z", 1)
        for turn, (up, rotation) in enumerate(TURNS.items()):  # each scan meets every unit
            scale = UNITS[(number + turn) % len(UNITS)]
            assert judged(points @ rotation / scale) in (None, (up, scale)), (path.name, up, scale)
    assert clear >= 6


def test_a_strip_along_a_wall_is_not_taken_for_a_floor(real_data):
    for name, width in (("scene0002_00", 2), ("scene0006_00", 1.3)):
        points = np.load(real_data / f"scanrefer-scans/scannet_data/{name}_vert.npy")[:, :3]
        strip = points[points[:, 0] > np.percentile(points[:, 0], 99.5) - width].astype(float)
        assert judged(strip @ TURNS["-x"].T) is None


def test_the_walls_of_real_scans_are_found_where_scannet_aligned_them(real_data):
    paths = sorted(real_data.glob("scanrefer-scans/*/*_vert.npy"))
    assert paths
    for path in paths:
        points = np.random.default_rng(0).permutation(np.load(path)[:, :3])
        assert wall_angle(points) == 0
        assert wall_angle(turned(points, 60)) == pytest.approx(-30, abs=2)


def test_a_round_room_is_not_turned():
    around, heights = np.random.default_rng(0).random((2, 9000))
    points = np.column_stack([np.cos(2 * np.pi * around), np.sin(2 * np.pi * around), heights])
    assert wall_angle(3 * points) == 0


@pytest.mark.parametrize("degrees", [-20, 35])
def test_a_room_at_an_angle_meets_the_model_square_and_its_boxes_come_back(tmp_path, degrees):
    def in_file(points):
        return y_up(turned(points, degrees))

    vertex = cloud(ROOM, in_file(ROOM[:, :3]) + 7) | columns(in_file(ROOM[:, 6:]), NORMAL, "f4")
    scan, sample = sampled(save(tmp_path / "a.ply", vertex))
    assert f"{abs(degrees)} degrees off" in scan.notes()[-1]
    assert np.abs(sample.point_features).max(axis=1) == pytest.approx(1)  # all along an axis
    whole = np.hstack([sample.points.min(axis=0), sample.points.max(axis=0)])
    corners = list(product(*zip(ROOM[:, :3].min(axis=0), ROOM[:, :3].max(axis=0), strict=True)))
    moved = in_file(np.array(corners)) + 7
    expected = np.hstack([moved.min(axis=0), moved.max(axis=0)])
    assert scan.boxes_in_file(whole[None])[0] == pytest.approx(expected, abs=1e-4)


def test_a_shapeless_scan_is_asked_for_both_options_at_once():
    points = np.random.default_rng(0).uniform(0, 30, (3000, 3))
    with pytest.raises(InputError, match=r"Give --up z or --up y .*, and --scale S"):
        settle(Path("a.ply"), points, None, None)
    assert judged(points, "y", 0.1) == ("y", 0.1)


def test_the_model_gets_the_features_of_training(tmp_path):
    vertex = cloud(ROOM, y_up(ROOM[:, :3]) + 7) | columns(2 * y_up(ROOM[:, 6:]), NORMAL, "f4")
    _, sample = sampled(save(tmp_path / "a.ply", vertex), ("colors", "normals", "height"), 9000)
    height = ROOM[:, 2:3] - np.percentile(ROOM[:, 2], 0.99)
    expected = np.hstack([(ROOM[:, 3:6] - [109.8, 97.2, 83.8]) / 256, ROOM[:, 6:], height])
    assert sample.points.shape == (9000, 3)
    assert np.array_equal(sample.point_features[8000:], sample.point_features[:1000])
    ours, theirs = (np.sort(x, axis=0) for x in (sample.point_features[:8000], expected))
    np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_normals_come_from_the_file_then_the_faces_then_the_neighbours(tmp_path):
    points = np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0), (1, 1, 0), (np.nan, 0, 0)])
    given = np.array([(3, 0, 0), (0, 0, 0), (np.nan, 0, 0), (0, 0, 0), (0, 0, 0)])
    vertex = columns(points, "xyz", "f4") | columns(given, NORMAL, "f4")
    path = save(tmp_path / "a.ply", vertex, [[0, 2, 1], [1, 3, 4]])
    _, sample = sampled(path, count=4, up="z", scale=1)
    in_order = sample.point_features[np.argsort(sample.points @ [1, 2, 0])]
    assert in_order.tolist() == [[1, 0, 0], [0, 0, -1], [0, 0, -1], [0, 0, 1]]


def test_estimated_normals_mostly_agree_with_a_real_meshs(real_data, tmp_path):
    mesh = read_ply(next(real_data.glob("scannet-raw/scans/*/*_vh_clean_2.ply")))
    bare = columns(mesh.points, "xyz", "f4")
    full = bare | columns(vertex_normals(mesh.points, mesh.faces), NORMAL, "f4")
    ours, theirs = (sampled(save(tmp_path / "a.ply", x))[1].point_features for x in (bare, full))
    assert ((ours * theirs).sum(axis=1) > np.cos(np.radians(30))).mean() > 0.7


def test_floats_far_from_the_origin_are_said_to_be_coarse(tmp_path):
    for shift, kind, coarse in ((5e5, "f4", True), (5e5, "f8", False), (1e3, "f4", False)):
        path = save(tmp_path / "a.ply", cloud(ROOM, ROOM[:, :3] + [shift, 0, 0], kind))
        assert any("steps of 31 mm" in note for note in sampled(path, ())[0].notes()) == coarse


def test_text_of_few_digits_is_said_to_be_coarse_but_a_grid_of_voxels_is_not(tmp_path):
    for shift, coarse in ((5000, True), (5, False)):
        vertex = cloud(ROOM, (ROOM[:, :3] + [shift, 0, 0]).round(2), "f8")
        scan, _ = sampled(save(tmp_path / "a.ply", vertex, form="text"), ())
        assert any("steps of 10 mm" in note for note in scan.notes()) == coarse
