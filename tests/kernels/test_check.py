import pytest

from scenebench_kernels.check import check_kernels
from scenebench_kernels.cpu import backend
from tests.kernels.test_backends import ON_GPU


def failures(device):
    return {check.kernel: check.detail for check in check_kernels(device) if not check.passed}


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=ON_GPU)])
def test_all_six_kernels_pass(device):
    checks = check_kernels(device)
    assert [check.device for check in checks] == [device] * 3 + ["cpu"] * 3
    assert [check for check in checks if not check.passed] == []


def test_a_wrong_kernel_fails_alone(monkeypatch):
    right = backend.ball_query
    monkeypatch.setattr(backend, "ball_query", lambda *arguments: right(*arguments) + 1)
    assert failures("cpu") == {"ball_query": "3,200 of 3,200 values differ from the reference"}


@pytest.mark.parametrize("small", [True, False])
def test_sampling_is_checked_on_both_sides_of_a_gpus_switch_of_kernels(monkeypatch, small):
    in_registers = pytest.importorskip("scenebench_kernels.gpu.backend").IN_REGISTERS
    right = backend.farthest_point_sample

    def wrong_on_one_side(points, count):
        return right(points, count) + ((points.shape[1] <= in_registers) == small)

    monkeypatch.setattr(backend, "farthest_point_sample", wrong_on_one_side)
    assert list(failures("cpu")) == ["farthest_point_sample"]


def test_a_kernel_that_cannot_run_is_reported_with_its_error(monkeypatch):
    def broken(*_):
        raise RuntimeError("no C compiler")

    monkeypatch.setattr(backend, "three_nn", broken)
    assert failures("cpu") == {"three_nn": "RuntimeError: no C compiler"}
