"""What can be learnt about the Triton kernels without a GPU, and two checks that need one."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from tests.kernels.test_backends import ON_GPU

triton = pytest.importorskip("triton", reason="Triton runs on Linux only")


def test_the_interpreted_kernels_follow_the_definitions():
    # Triton reads the variable when it is imported.
    tests = Path(__file__).with_name("test_backends.py")
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-v", "-p", "no:cacheprovider", tests],
        env=os.environ | {"TRITON_INTERPRET": "1"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert "[triton-cpu] PASSED" in result.stdout


def cloud(size):
    return torch.zeros(1, size, 3)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("farthest_point_sample", (cloud(100), 16)),
        ("farthest_point_sample", (cloud(8192), 512)),
        ("farthest_point_sample", (cloud(40_000), 2048)),
        ("ball_query", (cloud(40_000), cloud(2048), 0.04, 64)),
        ("three_nn", (cloud(1024), cloud(512))),
    ],
)
def test_each_launch_compiles_for_an_h100_without_fused_rounding(
    name, arguments, monkeypatch, tmp_path
):
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource
    from triton.runtime.jit import mangle_type

    from scenebench_kernels.gpu import backend

    compiled = []

    def compile_instead(kernel, *values, grid, warmup, **options):
        given = list(zip(kernel.params, values, strict=True))
        constants = {p.name: value for p, value in given if p.is_constexpr}
        types = {p.name: "constexpr" if p.is_constexpr else mangle_type(v) for p, v in given}
        source = ASTSource(kernel, types, constants)
        compiled.append(triton.compile(source, GPUTarget("cuda", 90, 32), options))

    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(triton.JITFunction, "run", compile_instead)
    getattr(backend, name)(*arguments)

    (kernel,) = compiled
    assert kernel.asm["cubin"]
    assert ".target sm_90" in kernel.asm["ptx"]
    # The assembler may fuse a plain `mul`, but not one that states its rounding.
    assert "mul.rn.f32" in kernel.asm["ptx"]
    assert "fma." not in kernel.asm["ptx"]


class TestOnAGpu:
    pytestmark = ON_GPU

    @pytest.mark.filterwarnings("ignore:Synchronization debug mode")
    def test_no_kernel_waits_for_the_device(self):
        from scenebench_kernels import ball_query, farthest_point_sample, three_nn

        points = torch.rand(2, 20_000, 3, device="cuda")
        torch.cuda.set_sync_debug_mode("error")
        try:
            chosen = farthest_point_sample(points, 64)
            balls = ball_query(points, points[:, :64], 0.2, 16)
            _, nearest = three_nn(points, points[:, :64])
        finally:
            torch.cuda.set_sync_debug_mode("default")
        assert chosen.device == balls.device == nearest.device == points.device

    def test_nan_stops_the_process_with_the_cause(self):
        # A failed assertion on the device ruins the CUDA context, so it gets its own process.
        script = (
            "import torch, scenebench_kernels as k;"
            "k.farthest_point_sample(torch.full((1, 9, 3), torch.nan, device='cuda'), 2).cpu()"
        )
        result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
        assert result.returncode != 0
        assert "points has a coordinate that is NaN" in result.stdout + result.stderr
