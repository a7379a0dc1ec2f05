"""The softmax of Eqs. 6, 8 and 11, over sets that may be padded or empty."""

import torch
from torch import Tensor


def masked_softmax(logits: Tensor, mask: Tensor) -> Tensor:
    # Not -inf: a region with no neighbours would turn to NaN.
    return logits.masked_fill(~mask, torch.finfo(logits.dtype).min).softmax(dim=-1) * mask
