import h5py
import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file

import scenebench
from scenebench.api import Frames, load_backbone, normalize_pixels
from scenebench.api.multiview import paint_points
from scenebench.data.multiview import PUBLISHED
from scenebench.data.overview import check_dataset
from scenebench.errors import InputError
from tests.data.folders import SCAN, array_path, dataset, first_sample, write_arrays, write_raw

WAVES = np.random.default_rng(0).normal(size=(3, 128)).astype(np.float32)


def field(points):
    return np.sin(points @ WAVES)


def publish(root, features):
    (root / "scannet_data").mkdir(exist_ok=True)
    with h5py.File(root / PUBLISHED, "w") as file:
        file.update(features)


@pytest.fixture
def points(root):
    return np.load(array_path(root, "aligned_vert"))[:, :3]


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    path = tmp_path_factory.mktemp("weights") / "random.safetensors"
    torch.manual_seed(0)
    save_file(timm.create_model("resnet10t").state_dict(), path)
    return path


def test_published_features_follow_their_points_through_the_draw(root, points):
    publish(root, {SCAN: field(points)})
    data = dataset(root=root, points=1000, colors=False, multiview=True)
    sample = first_sample(data)
    assert (data.point_features, data.point_channels) == (132, ("normals", "height", "multiview"))
    assert sample.point_features.dtype == np.float32
    assert sample.point_features[:, 4:] == pytest.approx(field(sample.points), abs=1e-5)
    assert not data.has_substitute_input()
    moved = (root / PUBLISHED).rename(root / "mine.h5")
    with pytest.raises(InputError, match=r"no such file.*multiview_backbone"):
        first_sample(dataset(root=root, multiview=True))
    assert first_sample(dataset(root=root, points=9, multiview=True, multiview_file=moved))


def test_features_of_another_draw_of_a_real_scan_are_refused(real_data, tmp_path):
    """Both draws have 50,000 rows. The features are coarse, noisy, and absent on a third."""
    source, scan = real_data / "scanrefer-scans", "scene0000_00"
    arrays = {
        k: np.load(array_path(source, k, scan)) for k in ("vert", "ins_label", "aligned_bbox")
    }
    write_arrays(tmp_path, scan, **arrays)
    scenes = {scan: dataset(root=source).annotations("train")[scan]}
    points, rng = arrays["vert"][:, :3], np.random.default_rng(0)
    features = field(points.round(1) * 3) + rng.standard_normal((len(points), 128), np.float32) / 2
    features[points[:, 0] > np.quantile(points[:, 0], 2 / 3)] = 0
    data = dataset(root=tmp_path, normals=False, multiview=True)
    publish(tmp_path, {scan: features})
    data.prepare(scenes)
    publish(tmp_path, {scan: rng.permutation(features)})
    with pytest.raises(InputError, match="another draw of points"):
        data.prepare(scenes)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: {SCAN: x[:-1]}, "another draw"),
        (lambda x: {SCAN: np.vstack([x, x])}, "another draw"),
        (lambda x: {SCAN: np.random.default_rng(0).permutation(x)}, "another draw"),
        (lambda x: {SCAN: x[:, :64]}, r"shape \(400, 64\)"),
        (lambda x: {f"{SCAN}/inner": x}, r"shape \(\)"),
        (lambda x: {SCAN: np.zeros(x.shape, "f4,f4")}, "not an HDF5 file of numbers"),
        (lambda x: {SCAN: x * np.nan}, "NaN"),
    ],
)
def test_unsound_features_are_refused(root, points, change, message):
    publish(root, change(field(points)))
    with pytest.raises(InputError, match=message):
        first_sample(dataset(root=root, multiview=True))
    assert any(PUBLISHED in problem for problem in check_dataset(dataset(root=root)).problems)


def test_a_file_without_the_scan_or_cut_short_is_refused(root, points):
    publish(root, {"other": field(points)})
    with pytest.raises(InputError, match=f"no features of {SCAN}"):
        first_sample(dataset(root=root, multiview=True))
    (root / PUBLISHED).write_bytes((root / PUBLISHED).read_bytes()[:3000])
    with pytest.raises(InputError, match="truncated, or not an HDF5 file"):
        first_sample(dataset(root=root, multiview=True))


def test_published_features_never_go_with_an_import(tmp_path):
    publish(write_raw(tmp_path), {SCAN: np.ones((7, 128))})  # a row for each vertex
    with pytest.raises(InputError, match="an import of the raw scan is another draw"):
        first_sample(dataset(root=tmp_path, multiview=True))


def test_computed_features_are_the_maximum_over_the_frames_that_see_a_point(filmed, weights):
    network = {"multiview_backbone": "resnet10t", "multiview_weights": weights}
    options = {"points": 60, "frames": 9, "multiview_frames": 9, "frame_size": (64, 48), **network}
    data = dataset(root=filmed, multiview=True, **options)
    data.painter = paint_points
    state = torch.get_rng_state()
    sample = first_sample(data, "val")
    assert torch.equal(torch.get_rng_state(), state)

    frames = Frames.of(sample.frames)
    backbone = load_backbone("resnet10t", pretrained=False, weights=weights, features_only=True)
    maps = backbone.eval()(normalize_pixels(frames.colors, backbone))[2].detach().numpy()
    assert maps.shape == (9, 128, 6, 8)
    expected = np.zeros((60, 128))  # the maps follow a ReLU
    for row, point in zip(expected, sample.points, strict=True):
        for k, pose in enumerate(sample.frames.poses):
            x, y, z = sample.frames.intrinsics @ np.linalg.solve(pose, [*point, 1])[:3]
            u, v = round(x / z), round(y / z)
            if 0 <= u < 64 and 0 <= v < 48 and abs(frames.depths[k, v, u] - z) <= 0.05:
                row[:] = np.maximum(row, maps[k, :, v // 8, u // 8])
    assert 20 < expected.any(axis=1).sum() < 60
    assert sample.point_features[:, 7:] == pytest.approx(expected, rel=2e-3, abs=1e-4)

    again = dataset(root=filmed, multiview=True, **options)
    again.painter = lambda *arguments: pytest.fail("the cache has them")
    assert np.array_equal(first_sample(again, "val").point_features, sample.point_features)


def test_a_run_on_computed_features_is_marked_and_fits_no_other_input(filmed, weights):
    settings = [f"dataset.root={filmed}", "train.steps=1", "dataset.multiview=true"]
    settings += ["dataset.multiview_backbone=resnet10t", f"dataset.multiview_weights={weights}"]
    settings += ["dataset.multiview_frames=2", "dataset.frame_size=[64,48]"]
    (run,) = scenebench.submit("votenet", "demo", overrides=settings, in_process=True)
    assert "not the paper's input" in run.marks
    published = ["dataset.multiview_backbone=null", "dataset.multiview_weights=null"]
    with pytest.raises(InputError, match="other point features"):
        scenebench.evaluate(run.id, overrides=published, in_process=True)
