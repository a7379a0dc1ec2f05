"""The public point kernels: what they refuse, and how they fit into torch."""

import numpy as np
import pytest
import torch
from scipy.spatial import cKDTree

from scenebench_kernels import ball_query, farthest_point_sample, points, three_nn
from tests.kernels.clouds import clouds

GOOD = torch.from_numpy(clouds("uniform", 50))
SLOTS = {
    "sampling": ("points", lambda cloud: farthest_point_sample(cloud, 4)),
    "ball-points": ("points", lambda cloud: ball_query(cloud, GOOD, 0.2, 4)),
    "ball-centers": ("centers", lambda cloud: ball_query(GOOD, cloud, 0.2, 4)),
    "nn-points": ("points", lambda cloud: three_nn(cloud, GOOD)),
    "nn-known": ("known", lambda cloud: three_nn(GOOD, cloud)),
}


def all_kernels(cloud):
    centers = cloud.gather(1, farthest_point_sample(cloud, 20)[..., None].expand(-1, -1, 3))
    return ball_query(cloud, centers, 0.5, 8), *three_nn(cloud, centers)


def assert_same(found, expected):
    torch.testing.assert_close(found, expected, rtol=0, atol=0)


@pytest.mark.parametrize("value", [torch.nan, torch.inf, -torch.inf, 1e30])
@pytest.mark.parametrize("slot", SLOTS)
def test_a_bad_coordinate_is_refused_with_its_place(slot, value):
    name, call = SLOTS[slot]
    cloud = GOOD.clone()
    cloud[1, 37, 2] = value
    with pytest.raises(ValueError, match=f"{name} has a coordinate .* sample 1, point 37"):
        call(cloud)


@pytest.mark.parametrize(
    ("cloud", "cause"),
    [
        (GOOD[0], r"have shape \(B, N, 3\), got \(50, 3\)"),
        (GOOD.mT, r"have shape \(B, N, 3\), got \(2, 3, 50\)"),
        (GOOD.double(), "be float32, got torch.float64"),
        (GOOD.bfloat16(), "be float32, got torch.bfloat16"),
        (GOOD.numpy(), "be a tensor, got ndarray"),
    ],
)
@pytest.mark.parametrize("slot", SLOTS)
def test_a_cloud_of_the_wrong_kind_is_refused(slot, cloud, cause):
    name, call = SLOTS[slot]
    with pytest.raises(ValueError, match=f"{name} must {cause}"):
        call(cloud)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: farthest_point_sample(GOOD, 0), "count must"),
        (lambda: farthest_point_sample(GOOD, 2.5), "count must"),
        (lambda: farthest_point_sample(GOOD[:, :0], 1), "at least one point"),
        (lambda: farthest_point_sample(GOOD[:, :1].expand(-1, 2**30, -1), 1), "the limit is"),
        (lambda: ball_query(GOOD, GOOD, 0.2, -1), "count must"),
        (lambda: ball_query(GOOD, GOOD, -0.2, 4), "radius must"),
        (lambda: ball_query(GOOD, GOOD, torch.nan, 4), "radius must"),
        (lambda: ball_query(GOOD[:, :0], GOOD, 0.2, 4), "at least one point"),
        (lambda: ball_query(GOOD, GOOD[:1], 0.2, 4), "one batch size, got 2 and 1"),
        (lambda: three_nn(GOOD, GOOD[:, :0]), "at least one point"),
        (lambda: three_nn(GOOD, GOOD.to("meta")), "one device"),
    ],
)
def test_impossible_arguments_are_refused(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_no_queries_give_no_results():
    assert farthest_point_sample(GOOD[:0], 4).shape == (0, 4)
    assert ball_query(GOOD, GOOD[:, :0], 0.2, 4).shape == (2, 0, 4)
    assert three_nn(GOOD[:, :0], GOOD)[1].shape == (2, 0, 3)


def test_numpy_numbers_serve_as_arguments():
    found = ball_query(GOOD, GOOD, np.float32(0.5), np.int64(4))
    assert_same(found, ball_query(GOOD, GOOD, 0.5, 4))


def test_a_strided_cloud_with_gradients_gives_the_same_results_without_any():
    wide = torch.cat([GOOD, GOOD], dim=-1).requires_grad_()
    results = all_kernels(wide[..., :3])
    assert_same(results, all_kernels(GOOD))
    assert not any(result.requires_grad for result in results)


def test_autocast_changes_nothing():
    with torch.autocast("cpu", torch.bfloat16):
        found = all_kernels(GOOD)
    assert_same(found, all_kernels(GOOD))


def test_the_compiler_sees_each_kernel_as_one_operator():
    targets = []

    def record(graph, _):
        targets.extend(str(node.target) for node in graph.graph.nodes)
        return graph

    compiled = torch.compile(all_kernels, backend=record, fullgraph=True, dynamic=True)
    assert_same(compiled(GOOD), all_kernels(GOOD))
    assert [target for target in targets if target.startswith("scenebench.")] == [
        "scenebench.farthest_point_sample",
        "scenebench.ball_query",
        "scenebench.three_nn",
    ]
    with pytest.raises(ValueError, match="NaN"):
        compiled(torch.full_like(GOOD, torch.nan))


def test_the_shapes_told_to_the_compiler_are_the_real_ones():
    for told, real in zip(all_kernels(GOOD.to("meta")), all_kernels(GOOD), strict=True):
        assert (told.shape, told.dtype, told.stride()) == (real.shape, real.dtype, real.stride())


@pytest.mark.parametrize(
    ("installed", "capability", "expected"),
    [(True, (9, 0), "triton"), (False, (9, 0), "torch"), (True, (6, 1), "torch")],
)
def test_a_gpu_gets_triton_where_it_can_run(monkeypatch, installed, capability, expected):
    monkeypatch.setattr(points, "find_spec", lambda _: installed)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    assert points.backend_name.__wrapped__(torch.device("cuda")) == expected


def test_searches_agree_with_scipy():
    (cloud,), (centers,) = clouds("uniform", 3000, batch=1), clouds("uniform", 99, 1, seed=1)
    tree = cKDTree(cloud)
    cloud_, centers_ = torch.from_numpy(cloud)[None], torch.from_numpy(centers)[None]

    balls = ball_query(cloud_, centers_, 0.25, 100)[0].tolist()
    assert list(map(set, balls)) == list(map(set, tree.query_ball_point(centers, 0.25)))
    distances, indices = tree.query(centers, 3)
    found = three_nn(centers_, cloud_)
    assert found[1][0].tolist() == indices.tolist()
    assert found[0][0].numpy() == pytest.approx(distances, abs=1e-6)
