"""The Numba back end's threads, and the pruning that makes it fast."""

import multiprocessing
import threading

import numba
import numpy as np
import pytest
import torch

from benchmarks.timing import torch_threads
from scenebench_kernels import farthest_point_sample
from scenebench_kernels.cpu import sampling
from scenebench_kernels.cpu.tree import LEAF, curve_order
from tests.kernels.clouds import clouds

BATCH = torch.from_numpy(clouds("uniform", 20_000, batch=5))


@pytest.mark.parametrize("threads", [1, 2, 3])
def test_a_batch_uses_the_threads_torch_has_and_leaves_none_behind(threads, monkeypatch):
    expected = torch.cat([farthest_point_sample(cloud[None], 50) for cloud in BATCH])
    kernel, seen, together = sampling.farthest_point_sample, set(), threading.Barrier(threads)

    def watched(*arrays):
        if threading.current_thread() not in seen:
            seen.add(threading.current_thread())
            together.wait(timeout=20)
        kernel(*arrays)

    monkeypatch.setattr(sampling, "farthest_point_sample", watched)
    with torch_threads(threads):
        assert farthest_point_sample(BATCH, 50).equal(expected)
    assert len(seen) == threads
    assert [thread for thread in seen if thread.is_alive()] == [threading.current_thread()]


def test_a_failure_on_another_thread_reaches_the_caller(monkeypatch):
    def fail_off_the_main_thread(*_):
        if threading.current_thread() is not threading.main_thread():
            raise MemoryError

    monkeypatch.setattr(sampling, "farthest_point_sample", fail_off_the_main_thread)
    with torch_threads(2), pytest.raises(MemoryError):
        farthest_point_sample(BATCH, 50)


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")  # torch's own threads
def test_a_forked_process_can_use_threads_after_its_parent_has():
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    with torch_threads(2):
        expected = farthest_point_sample(BATCH, 50).tolist()
        child = context.Process(
            target=lambda: results.put(farthest_point_sample(BATCH, 50).tolist()), daemon=True
        )
        child.start()
    assert results.get(timeout=30) == expected
    child.join()


@numba.njit
def order_of(cloud):
    """Through Numba, as in the kernels: cached inside one, it cannot return arrays to Python."""
    return curve_order(cloud)


@pytest.mark.parametrize("shape", ["uniform", "outlier", "flat", "collinear", "votes"])
def test_the_curve_keeps_leaves_small_whatever_the_shape(shape):
    (cloud,) = clouds(shape, 400 * LEAF, batch=1)
    order = order_of(cloud)
    assert sorted(order) == list(range(len(cloud)))

    def typical_side(points):
        return np.median(np.ptp(points.reshape(-1, LEAF, 3), axis=1).max(axis=1))

    assert typical_side(cloud[order]) < typical_side(cloud) / 3
