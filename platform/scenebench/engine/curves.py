"""Learning curves, and the watch for a loss that is not a number."""

import math
from collections import defaultdict
from statistics import fmean

import torch
from torch import Tensor

from scenebench.api import Losses
from scenebench.errors import RunError

GRADIENT = "gradient norm"


class LossLog:
    """Holds losses on their device, so that the host waits only once for many steps."""

    def __init__(self) -> None:
        self._keys: list[tuple[int, str]] = []
        self._values: list[Tensor] = []

    def add(self, step: int, losses: Losses, gradient_norm: Tensor) -> None:
        for name, value in {**losses, GRADIENT: gradient_norm}.items():
            self._keys.append((step, name))
            self._values.append(value.detach().float().reshape(()))

    def flush(self) -> dict[str, float]:
        """Each loss's mean since the last call."""
        history = defaultdict(list)
        values = torch.stack(self._values).tolist() if self._values else []
        for (step, name), value in zip(self._keys, values, strict=True):
            if not math.isfinite(value):
                what = f"the {name}" if name == GRADIENT else f"the loss {name}"
                raise RunError(
                    f"At step {step}, {what} became {'NaN' if math.isnan(value) else 'infinite'}. "
                    "Lower train.learning_rate, or set train.clip_norm."
                )
            if name != GRADIENT:
                history[name].append(value)
        self._keys, self._values = [], []
        return {name: fmean(series) for name, series in history.items()}
