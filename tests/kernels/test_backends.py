"""Every back end against the definitions, through the public functions.

`test_gpu.py` runs this file again with TRITON_INTERPRET=1, where it tests Triton alone.
"""

import os
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from scenebench_kernels import ball_query, farthest_point_sample, points, reference, three_nn
from tests.kernels.clouds import SHAPES, clouds

INTERPRETED = os.environ.get("TRITON_INTERPRET") == "1"
ON_GPU = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")]
BACKENDS = [
    "numba-cpu",
    "torch-cpu",
    pytest.param("triton-cuda", marks=ON_GPU),
    pytest.param("torch-cuda", marks=ON_GPU),
]
COUNT = 16 if INTERPRETED else 300  # of samples and queries: the interpreter is slow


@pytest.fixture(scope="module", params=["triton-cpu"] if INTERPRETED else BACKENDS)
def kernels(request):
    """The public functions on one back end, from arrays to arrays."""
    name, device = request.param.split("-")

    def on_arrays(function):
        def call(*arguments):
            moved = (torch.tensor(a).to(device) if hasattr(a, "shape") else a for a in arguments)
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(points, "backend_name", lambda _: name)
                result = function(*moved)
            if isinstance(result, tuple):
                return [part.cpu().numpy() for part in result]
            return result.cpu().numpy()

        return call

    return SimpleNamespace(
        sample=on_arrays(farthest_point_sample),
        balls=on_arrays(ball_query),
        neighbors=on_arrays(three_nn),
    )


def assert_samples(kernels, batch, count):
    expected = np.stack([reference.farthest_point_sample(cloud, count) for cloud in batch])
    np.testing.assert_array_equal(kernels.sample(batch, count), expected, strict=True)


def assert_balls(kernels, batch, centers, radius, count):
    pairs = zip(batch, centers, strict=True)
    expected = np.stack([reference.ball_query(*pair, radius, count) for pair in pairs])
    found = kernels.balls(batch, centers, radius, count)
    np.testing.assert_array_equal(found, expected, strict=True)


def assert_neighbors(kernels, batch, known):
    expected = zip(*map(reference.three_nn, batch, known), strict=True)
    distances, indices = map(np.stack, expected)
    found = kernels.neighbors(batch, known)
    np.testing.assert_array_equal(found[1], indices, strict=True)
    np.testing.assert_array_max_ulp(found[0], distances, maxulp=1)  # torch's sqrt may be one off


@pytest.mark.parametrize("size", [700, 17_000])  # one and three levels of boxes; both GPU kernels
@pytest.mark.parametrize("shape", SHAPES)
def test_sampling_follows_the_definition(kernels, shape, size):
    assert_samples(kernels, clouds(shape, size), COUNT // 2)


@pytest.mark.parametrize(("radius", "count"), [(0.1, 64), (0.3, 5)])
@pytest.mark.parametrize("shape", SHAPES)
def test_ball_query_follows_the_definition(kernels, shape, radius, count):
    batch = clouds(shape, 600 if INTERPRETED else 17_000)
    middle = batch.shape[1] // 2
    assert_balls(kernels, batch, batch[:, middle : middle + COUNT - 3], radius, count)


@pytest.mark.parametrize("shape", SHAPES)
def test_three_nn_follows_the_definition(kernels, shape):
    many, few = clouds(shape, 5 * COUNT), clouds(shape, COUNT + 3, seed=1)
    assert_neighbors(kernels, many, few)
    assert_neighbors(kernels, few, many)


def small_clouds():
    coordinates = st.integers(-3, 3).map(lambda tenths: np.float32(tenths / 10))
    shapes = st.tuples(st.just(1), st.integers(1, 70), st.just(3))
    return arrays(np.float32, shapes, elements=coordinates)


@settings(max_examples=10 if INTERPRETED else 60)
@given(small_clouds(), small_clouds(), st.sampled_from([0, 0.1, 0.2, 0.5, 9]), st.integers(1, 12))
def test_any_small_cloud_follows_the_definitions(kernels, batch, others, radius, count):
    assert_samples(kernels, batch, count)
    assert_balls(kernels, batch, others, radius, count)
    assert_neighbors(kernels, batch, others)


def along_x(*xs):
    return np.array([[[x, 0, 0] for x in xs]], np.float32)


def test_sampling_takes_the_lowest_index_on_ties_and_then_repeats_point_0(kernels):
    assert kernels.sample(along_x(0, 1, -2, 2, 2), 7).tolist() == [[0, 2, 3, 1, 0, 0, 0]]


def test_sampling_may_choose_a_point_at_the_origin(kernels):
    assert kernels.sample(along_x(5, 4, 0), 2).tolist() == [[0, 2]]


def test_a_ball_is_open_in_index_order_and_padded_with_its_first_point(kernels):
    balls = kernels.balls(along_x(1, 0.9, 5, -0.5, 0), along_x(0, 5, 20), 1.0, 4)
    assert balls.tolist() == [[[1, 3, 4, 1], [2, 2, 2, 2], [0, 0, 0, 0]]]


def test_a_ball_may_have_more_slots_than_the_cloud_has_points(kernels):
    batch = clouds("uniform", 280)
    assert_balls(kernels, batch, batch[:, :3], 9.0, 600)


def test_neighbours_come_nearest_first_with_the_lower_index_on_ties(kernels):
    distances, indices = kernels.neighbors(along_x(0), along_x(3, 2, -2, 0.5, 2))
    assert (distances.tolist(), indices.tolist()) == ([[[0.5, 2, 2]]], [[[3, 1, 2]]])


def test_a_missing_neighbour_is_infinitely_far(kernels):
    distances, indices = kernels.neighbors(along_x(0), along_x(3, 2))
    assert (distances.tolist(), indices.tolist()) == ([[[2, 3, np.inf]]], [[[1, 0, 0]]])


def test_a_real_scan_follows_the_definitions(kernels, real_data):
    scan = np.load(real_data / "scanrefer-scans/scannet_data/scene0007_00_vert.npy")
    batch = scan[None, : 9000 if INTERPRETED else 40_000, :3]
    assert_samples(kernels, batch, 40 if INTERPRETED else 600)
    assert_balls(kernels, batch, batch[:, :COUNT], 0.2, 64)
    assert_neighbors(kernels, batch[:, -COUNT:], batch[:, : 7 * COUNT])
