"""The keys under `train`."""

import math
from dataclasses import dataclass
from typing import Literal

import torch

from scenebench.errors import InputError

MAX_SAMPLES = 100


@dataclass(frozen=True, kw_only=True)
class TrainOptions:
    epochs: int | None = None  # passes over the scenes
    steps: int | None = None  # instead of epochs
    batch_size: int = 8  # scenes, each with all its captions
    captions_per_scene: int | None = None  # at most this many, drawn anew each epoch
    augment: bool = True
    self_critical: bool = False  # the decoder learns from the CIDEr of its own samples
    samples: int = 5  # of each region, in self-critical training
    optimizer: Literal["adam", "adamw", "sgd"] = "adam"
    momentum: float = 0.9  # of sgd
    learning_rate: float = 1e-3
    weight_decay: float = 0.0
    schedule: Literal["constant", "step", "cosine", "halving"] = "constant"
    halving_steps: int = 100_000  # between the halvings of that schedule
    warmup: float = 0.0  # the share of steps over which the rate rises from 0
    clip_norm: float | None = None
    device: str = "auto"  # or any torch device
    bfloat16: bool = True  # autocast, on a GPU that has it
    compile: bool = False
    loaders: int | None = None  # processes that prefetch; by default none on a CPU, else up to 8
    frozen_augmentations: int = 8  # of each scene, whose regions a frozen detector caches
    checkpoint_minutes: float = 10.0

    def __post_init__(self) -> None:
        if (self.epochs is None) == (self.steps is None):
            raise ValueError("give either epochs or steps")
        for name in ("batch_size", "captions_per_scene", "learning_rate", "clip_norm"):
            if (value := getattr(self, name)) is not None and value <= 0:
                raise ValueError(f"{name} must be above 0")
        for name in ("epochs", "steps", "weight_decay", "loaders", "checkpoint_minutes"):
            if (getattr(self, name) or 0) < 0:
                raise ValueError(f"{name} cannot be negative")
        if not 0 <= self.warmup < 1 or self.frozen_augmentations < 1:
            raise ValueError("warmup must be from 0 to below 1, and frozen_augmentations above 0")
        if not 0 <= self.momentum < 1 or self.halving_steps < 1:
            raise ValueError("momentum must be from 0 to below 1, and halving_steps above 0")
        if not 2 <= self.samples <= MAX_SAMPLES:
            raise ValueError(f"samples must be from 2, for a baseline, to {MAX_SAMPLES}")
        if self.device != "auto":
            try:
                torch.device(self.device)
            except RuntimeError as error:
                raise ValueError(f"device {self.device!r} is not auto, cpu, cuda, ...") from error

    def total_steps(self, scenes: int) -> int:
        if self.epochs is None:
            return self.steps or 0
        return self.epochs * math.ceil(scenes / self.batch_size)

    def rate(self, step: int, total: int) -> float:
        """The learning rate of a step, counted from 0."""
        rate = self.learning_rate * min(1.0, (step + 1) / max(1.0, self.warmup * total))
        if self.schedule == "step":  # VoteNet's: at epochs 80, 120 and 160 of 180
            return rate * 0.1 ** sum(9 * step >= ninths * total for ninths in (4, 6, 8))
        if self.schedule == "halving":
            return rate * 0.5 ** (step // self.halving_steps)
        if self.schedule == "cosine":
            return rate * (1 + math.cos(math.pi * step / total)) / 2
        return rate


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    device = torch.device(name)
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    if device.type != "cpu" and (accelerator is None or accelerator.type != device.type):
        raise InputError(f"train.device: this machine has no {name} device. Use auto or cpu.")
    return device
