"""Layers shared by all points. Activations are rows (R, C), so each layer is one matmul."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from .reductions import linear_max, moments


def takes_shortcuts(rows: Tensor) -> bool:
    """The shortcuts need float32, and read shapes from data, which stalls a GPU or a compiler."""
    return rows.is_cpu and not (torch.is_autocast_enabled("cpu") or torch.compiler.is_compiling())


def dense(
    rows: Tensor, weight: Tensor, bias: Tensor | None = None, *, relu: bool = False
) -> Tensor:
    """`functional.linear`, by oneDNN where no gradient is due.

    On AMD processors torch's own matmul leaves AVX-512 unused, and takes twice as long.
    """
    inferring = takes_shortcuts(rows) and not torch.is_grad_enabled()
    if inferring and rows.dtype == torch.float32 and torch.backends.mkldnn.is_available():  # type: ignore[no-untyped-call]
        after = "relu" if relu else "none"
        fused: Tensor = torch.ops.mkldnn._linear_pointwise(
            rows, weight.contiguous(), bias, after, [], ""
        )
        return fused
    projected = functional.linear(rows, weight, bias)
    return projected.relu_() if relu else projected


class Layer(nn.Module):
    """A bias-free linear map, BatchNorm and ReLU."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(nn.init.kaiming_normal_(torch.empty(outputs, inputs)))
        self.norm = nn.BatchNorm1d(outputs)

    def forward(self, rows: Tensor) -> Tensor:
        inputs = rows.shape[1]
        if self.training and takes_shortcuts(rows) and 2 * inputs <= len(self.weight):
            return functional.linear(rows, *self.fold_batch(rows)).relu_()
        return self.activate(dense(rows, self.weight))

    def activate(self, projected: Tensor) -> Tensor:
        """The rest of the layer, for rows that the caller has multiplied by `weight`."""
        return torch.relu_(self.norm(projected))

    def pool(self, rows: Tensor, size: int) -> Tensor:
        """The layer, then the max over each run of `size` rows. ReLU commutes with the max."""
        if self.training and takes_shortcuts(rows):
            weight, bias = self.fold_batch(rows)
            return (linear_max(rows, weight, size) + bias).relu_()
        normalized: Tensor = self.norm(functional.linear(rows, self.weight))
        return normalized.view(-1, size, len(self.weight)).max(1).values.relu()

    def fold_running(self) -> tuple[Tensor, Tensor]:
        """One weight and bias for the linear map and BatchNorm, as they act in evaluation."""
        assert self.norm.running_mean is not None
        assert self.norm.running_var is not None
        return self._fold(self.norm.running_mean, self.norm.running_var)

    def fold_batch(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """The same as they act on these rows in training; updates the running statistics.

        W x has mean W μ and variance diag(W Σ Wᵀ), so BatchNorm need never see the outputs.
        """
        mu, sigma = moments(rows)
        mean = self.weight @ mu
        variance = (self.weight @ sigma * self.weight).sum(1).clamp(min=0)
        norm = self.norm
        assert norm.running_mean is not None
        assert norm.running_var is not None
        assert norm.momentum is not None
        norm.running_mean.lerp_(mean.detach(), norm.momentum)
        norm.running_var.lerp_(variance.detach() * len(rows) / (len(rows) - 1), norm.momentum)
        return self._fold(mean, variance)

    def _fold(self, mean: Tensor, variance: Tensor) -> tuple[Tensor, Tensor]:
        scale = self.norm.weight * (variance + self.norm.eps).rsqrt()
        return self.weight * scale[:, None], self.norm.bias - mean * scale


def stack_layers(*widths: int) -> nn.Sequential:
    return nn.Sequential(*(Layer(inputs, outputs) for inputs, outputs in pairwise(widths)))


class Float32Linear(nn.Linear):
    """For outputs in metres, which autocast would round to two or three digits."""

    def forward(self, input: Tensor) -> Tensor:
        if not torch.amp.is_autocast_available(input.device.type):
            return super().forward(input)
        with torch.autocast(input.device.type, enabled=False):
            return super().forward(input.to(self.weight.dtype))
