"""Layers shared by all points. Activations are rows (R, C), so each layer is one matmul."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional


class Layer(nn.Module):
    """A bias-free linear map, BatchNorm and ReLU."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(nn.init.kaiming_normal_(torch.empty(outputs, inputs)))
        self.norm = nn.BatchNorm1d(outputs)

    def forward(self, rows: Tensor) -> Tensor:
        return self.activate(functional.linear(rows, self.weight))

    def activate(self, projected: Tensor) -> Tensor:
        """The rest of the layer, for rows that the caller has multiplied by `weight`."""
        return torch.relu_(self.norm(projected))


def stack_layers(*widths: int) -> nn.Sequential:
    return nn.Sequential(*(Layer(inputs, outputs) for inputs, outputs in pairwise(widths)))


class Float32Linear(nn.Linear):
    """For outputs in metres, which autocast would round to two or three digits."""

    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast(input.device.type, enabled=False):
            return super().forward(input.to(self.weight.dtype))
