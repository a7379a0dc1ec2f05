import json
import shutil
from dataclasses import fields

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from scenebench.api import FrameArrays, Frames, Vocabulary
from scenebench.data.overview import check_dataset
from scenebench.data.raw import read_alignment
from scenebench.data.synthetic.furniture import KINDS
from scenebench.data.synthetic.rays import cast
from scenebench.data.synthetic.views import yaw
from scenebench.data.vocabulary import MARKERS
from scenebench.engine.batches import collate, conceal
from scenebench.errors import InputError
from tests.cli.conftest import platform  # noqa: F401 (a fixture)
from tests.data.folders import ROOM, SCAN, SHIFT, TURN, array_path, dataset, first_sample, write_raw


def film(root, frames=12, **options):
    return dataset(root=root, **{"points": 4000, "frame_size": (128, 96), **options}, frames=frames)


def assert_same(one, other):
    for field in fields(FrameArrays):
        assert getattr(one, field.name) == pytest.approx(getattr(other, field.name), abs=1e-4)


def write_recording(root, count=1, sizes=((1296, 968), (640, 480))):
    """Frames of a camera whose two lenses differ. Both see a patch at slopes 0.1 to 0.3."""
    folder = write_raw(root) / "scans" / SCAN
    for kind in ("color", "depth", "pose", "intrinsic"):
        (folder / kind).mkdir()
    lenses = {"color": (1170, 647.5, 483.5, 1296, 968), "depth": (500, 325, 235, 640, 480)}
    for (camera, (focal, cx, cy, width, height)), size in zip(lenses.items(), sizes, strict=True):
        matrix = [[focal, 0, cx, 0], [0, focal, cy, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
        np.savetxt(folder / f"intrinsic/intrinsic_{camera}.txt", matrix)
        x, y = (np.arange(width) - cx) / focal, (np.arange(height)[:, None] - cy) / focal
        patch = (abs(x - 0.2) < 0.1) & (abs(y - 0.2) < 0.1)
        image = Image.fromarray(
            patch * np.uint8(255) if camera == "color" else patch * np.uint16(2000)
        )
        for n in range(count):
            name = f"{camera}/{n}.{'jpg' if camera == 'color' else 'png'}"
            image.resize(size, Image.Resampling.NEAREST).save(folder / name)
    for n in range(count):
        np.savetxt(folder / f"pose/{n}.txt", [[1, 0, 0, n], *np.eye(4)[1:]])
    return folder


@pytest.mark.parametrize("sizes", [((1296, 968), (640, 480)), ((320, 240), (320, 240))])
def test_colour_and_depth_share_one_camera_even_in_a_resized_export(tmp_path, sizes):
    write_recording(tmp_path, sizes=sizes)
    frames = Frames.of(first_sample(film(tmp_path, points=0)).frames)
    white, measured = frames.colors[0, 0] > 127, frames.depths[0] > 0
    assert (white & measured).sum() / (white | measured).sum() > 0.9
    assert frames.depths.unique().tolist() == [0, 2]
    assert frames.intrinsics[0].tolist() == pytest.approx([1170 * 128 / 1296, 0, 63.5])
    middle = frames.lift()[0][measured].mean(0)
    assert middle.tolist() == pytest.approx(TURN @ [0.4, 0.4, 2] + SHIFT, abs=0.015)


def test_frames_are_spread_over_those_with_a_pose_in_the_order_of_their_numbers(tmp_path):
    folder = write_recording(tmp_path, 12, ((32, 24), (32, 24)))
    (folder / "pose/0.txt").write_text("-inf -inf -inf -inf\n" * 4)
    (folder / "pose/1.txt").write_text("-1.#INF -1.#INF -1.#INF -1.#INF\n" * 4)
    (folder / "color/2.jpg").unlink()
    (folder / "pose/._3.txt").write_bytes(b"\xff")
    for count, expected in ((3, [4, 7, 10]), (100, range(3, 12))):
        data = film(tmp_path, count, points=0)
        places = first_sample(data).frames.poses[:, :3, 3]
        assert ((places - SHIFT) @ TURN)[:, 0] == pytest.approx(list(expected))
        assert data.notes() == (
            "2 of 12 camera frames are skipped for a lost pose.",
            "1 of 12 camera frames are skipped for a missing colour, depth or pose file.",
        )


def test_a_real_scans_description_calibrates_frames_without_intrinsics(tmp_path, real_data):
    folder = write_recording(tmp_path, sizes=((320, 240), (320, 240)))
    shutil.rmtree(folder / "intrinsic")
    shutil.copy(
        real_data / "scannet-raw/scans/scene0000_00/scene0000_00.txt", folder / f"{SCAN}.txt"
    )
    intrinsics = first_sample(film(tmp_path, points=0, frame_size=(1296, 968))).frames.intrinsics
    assert intrinsics[:2].ravel() == pytest.approx([1170.188, 0, 647.75, 0, 1170.188, 483.75])


@pytest.mark.parametrize("seed", range(4))  # with and without a flip
def test_frames_show_the_points_in_their_colours_however_the_scan_is_moved(filmed, seed):
    sample = first_sample(film(filmed), seed=seed, augment=True)
    batch = conceal(collate([sample], Vocabulary(MARKERS)), ())
    (frames,), points = batch.frames, batch.points[0]
    pixels, seen = frames.locate(points)
    k, n = seen.nonzero(as_tuple=True)
    u, v = pixels[k, n].round().long().T
    assert (frames.lift()[k, v, u] - points[n]).norm(dim=1).max() < 0.1
    for region, label in enumerate(sample.annotations.classes):
        own = torch.from_numpy(sample.point_regions)[n] == region
        assert own.sum() > 30
        shown = frames.colors[k, :, v, u][own].median(0).values.numpy()
        assert np.abs(shown - 0.9 * np.array(KINDS[label].rgb)).max() < 40


def test_a_frame_sees_only_what_is_at_its_measured_depth():
    depths = torch.tensor([[[2.0, 0.0], [1.0, 2.0]]])
    frames = Frames(torch.zeros(1, 3, 2, 2), depths, torch.eye(4)[None], torch.eye(3))
    points = {
        (0, 0, 2.04): True,
        (0, 0, 2.06): False,  # hidden
        (0, 1, 1): True,
        (0.02, 0, 0.02): False,  # no depth there
        (0, 0, -2): False,
        (0, 0, 0): False,
        (4, 2, 2): False,  # beside the picture
        (-2, 2, 2): False,
    }
    assert frames.locate(torch.tensor(list(points)))[1][0].tolist() == list(points.values())


def test_scannet_frames_25k_gives_what_an_export_does(filmed, tmp_path):
    expected = first_sample(film(filmed)).frames
    for scan in (filmed / "scans").iterdir():
        target = filmed / "tasks/scannet_frames_25k" / scan.name
        for kind in ("color", "depth", "pose"):
            (target / kind).mkdir(parents=True)
            for path in (scan / kind).iterdir():
                path.rename(target / kind / f"{int(path.stem) * 100:06}{path.suffix}")
            (scan / kind).rmdir()
        for path in (scan / "intrinsic").iterdir():
            path.rename(target / path.name.replace("intrinsic", "intrinsics"))
    assert_same(first_sample(film(filmed)).frames, expected)
    elsewhere = (filmed / "tasks/scannet_frames_25k").rename(tmp_path / "elsewhere")
    with pytest.raises(InputError, match=r"has no camera frames.*dataset.frames_root"):
        first_sample(film(filmed))
    assert_same(first_sample(film(filmed, frames_root=elsewhere)).frames, expected)


def test_without_a_description_the_unaligned_points_give_the_alignment(filmed):
    expected = first_sample(film(filmed)).frames
    info = filmed / f"scans/{ROOM}/{ROOM}.txt"
    alignment, vertices = (
        read_alignment(info, hidden=False),
        np.load(array_path(filmed, "aligned_vert", ROOM)),
    )
    info.unlink()
    with pytest.raises(InputError, match="cannot be aligned"):
        first_sample(film(filmed))
    vertices[:, :3] = (vertices[:, :3] - alignment[:3, 3]) @ alignment[:3, :3]
    np.save(array_path(filmed, "vert", ROOM), vertices)
    assert_same(first_sample(film(filmed)).frames, expected)


def each(folder, pattern, change):
    for path in folder.glob(pattern):
        change(path)


@pytest.mark.parametrize(
    ("pattern", "damage", "message"),
    [
        ("color/*", lambda p: p.write_bytes(p.read_bytes()[:700]), r"\.jpg: truncated"),
        ("depth/*", lambda p: p.write_bytes(p.read_bytes()[:700]), r"\.png: truncated"),
        ("depth/*", lambda p: Image.new("L", (128, 96)).save(p), "samples have 8 bits"),
        ("depth/*", lambda p: Image.new("I;16", (128, 96)).save(p), "only 0% of"),
        ("pose/3.txt", lambda p: p.write_text("1 0 0"), r"3\.txt: truncated"),
        ("pose/3.txt", lambda p: p.write_text("2 " * 16), "not a rotation"),
        ("pose/3.txt", lambda p: np.savetxt(p, np.loadtxt(p).T), "may be transposed"),
        ("pose/*", lambda p: p.write_text("nan " * 16), "all 13 frames have lost"),
        ("depth/*", lambda p: p.unlink(), "no frame is complete"),
        ("*.txt", lambda p: p.write_text(""), "no axisAlignment"),
        (
            "*.txt",
            lambda p: p.write_text("axisAlignment = 1 0 0 9 0 1 0 0 0 0 1 0 0 0 0 1"),
            "of the frames' depths lie at the points",
        ),
        ("intrinsic/*", lambda p: p.write_text("99 0 9 0 99 9 0 0 1"), "far from the middle"),
        ("intrinsic/*", lambda p: p.unlink(), "not the intrinsics of the color camera"),
    ],
)
def test_unsound_frames_stop_a_run_and_are_a_problem_of_the_check(filmed, pattern, damage, message):
    each(filmed / "scans" / ROOM, pattern, damage)
    with pytest.raises(InputError, match=message):
        first_sample(film(filmed, 2))
    (problem,) = check_dataset(dataset(root=filmed)).problems
    assert ROOM in problem
    assert first_sample(dataset(root=filmed)).frames is None


def test_a_changed_frame_changes_the_digest_and_a_moved_folder_does_not(filmed, tmp_path):
    def digest(root):
        data = film(root)
        return data.prepare(data.annotations("train"))

    before = digest(filmed)
    moved = filmed.rename(tmp_path / "moved")
    assert digest(moved) == before
    for number in (0, 1):  # at most one has lost its pose
        Image.new("RGB", (128, 96)).save(moved / f"scans/{ROOM}/color/{number}.jpg")
    assert digest(moved) != before


def test_the_check_counts_lost_poses(filmed, platform):  # noqa: F811
    status, out, _ = platform("data", "check", "scanrefer", "--root", filmed, "--json")
    counts = {split["split"]: split["counts"] for split in json.loads(out)["splits"]}
    assert (status, list(counts)) == (0, ["train", "val", "test"])
    assert counts["train"] == {
        "scans with camera frames": 2,
        "frames with a pose": 24,
        "frames skipped for a lost pose": 2,
    }


def test_rooms_are_filmed_only_on_demand_and_are_the_same_either_way(cache):
    sizes = {"train_scenes": 1, "val_scenes": 1, "test_scenes": 1}
    plain = first_sample(dataset("synthetic-rooms", **sizes))
    assert not list(cache.rglob("*.jpg"))
    filmed = first_sample(dataset("synthetic-rooms", frames=3, frame_size=(32, 24), **sizes))
    assert filmed.frames.colors.shape == (3, 24, 32, 3)
    assert np.array_equal(plain.points, filmed.points)
    assert plain.annotations.descriptions == filmed.annotations.descriptions


@given(st.integers(0, 2**32 - 1))
def test_a_ray_stops_at_the_first_face_in_its_way(seed):
    rng = np.random.default_rng(seed)
    lows = rng.uniform(-2, 1, (6, 3))
    cuboids = np.hstack([lows, lows + rng.uniform(0.2, 2, (6, 3))])
    cuboids = cuboids[~((cuboids[:, :3] < 0) & (cuboids[:, 3:] > 0)).all(axis=1)]
    pose, intrinsics = np.eye(4), np.array([[3, 0, 2.5], [0, 3, 1.5], [0, 0, 1]])
    pose[:3, :3] = yaw(rng.uniform(0, 7)) @ np.roll(yaw(rng.uniform(0, 7)), 1, axis=0)
    depths, faces = cast(cuboids, pose, intrinsics, (6, 4))
    for v, u in np.ndindex(4, 6):
        ray = pose[:3, :3] @ np.linalg.solve(intrinsics, [u, v, 1])
        hits = [
            (t, 3 * number + side % 3)
            for number, box in enumerate(cuboids)
            for side in range(6)
            if (t := box[side] / ray[side % 3]) > 0
            and (box[:3] - 1e-9 <= t * ray).all()
            and (t * ray <= box[3:] + 1e-9).all()
        ]
        assert (depths[v, u], faces[v, u]) == pytest.approx(min(hits, default=(0, -1)), abs=1e-5)
