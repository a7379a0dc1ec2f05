"""What the Triton kernels share. Each of their programs works within one sample."""

# mypy: allow-untyped-decorators

import triton
import triton.language as tl


@triton.jit
def load_points(cloud: tl.tensor, index: tl.tensor, size: tl.tensor) -> tuple[tl.tensor, ...]:
    """Coordinates from an (N, 3) cloud. Past its end, the last point repeats."""
    row = cloud + 3 * tl.minimum(index, size - 1)
    return tl.load(row), tl.load(row + 1), tl.load(row + 2)


@triton.jit
def squared_length(x: tl.tensor, y: tl.tensor, z: tl.tensor) -> tl.tensor:
    return (x * x + y * y) + z * z


@triton.jit
def rank(squared: tl.tensor, tiebreak: tl.tensor) -> tl.tensor:
    """An int64 that sorts by distance, then by `tiebreak`, so that one reduction finds both."""
    return (squared.to(tl.int32, bitcast=True).to(tl.int64) << 32) | tiebreak.to(tl.int64)


@triton.jit
def ranked_distance(ranks: tl.tensor) -> tl.tensor:
    return (ranks >> 32).to(tl.int32).to(tl.float32, bitcast=True)


@triton.jit
def locate(size: tl.tensor, block: tl.constexpr) -> tuple[tl.tensor, tl.tensor]:
    """This program's sample, and its block of that sample's `size` rows."""
    blocks = tl.cdiv(size, block)
    program = tl.program_id(0)
    return (program // blocks).to(tl.int64), program % blocks * block + tl.arange(0, block)
