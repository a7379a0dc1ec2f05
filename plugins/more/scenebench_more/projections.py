"""A projection of a concatenation, as a sum of projections of its parts."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class Blocks(nn.Linear):
    """W[a; b; c] = W_0 a + W_1 b + W_2 c.

    A part that many concatenations share, such as a graph's node, is then projected once.
    """

    def __init__(self, widths: list[int], width: int, *, bias: bool = False) -> None:
        super().__init__(sum(widths), width, bias=bias)
        self.widths = widths

    def part(self, index: int, x: Tensor) -> Tensor:
        """Project one part. The first carries the bias."""
        weight = torch.split(self.weight, self.widths, dim=1)[index]
        return functional.linear(x, weight, None if index else self.bias)
