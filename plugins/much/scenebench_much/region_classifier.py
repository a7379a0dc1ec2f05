"""An MLP that names the image's scene from one caption (MUCH, Sec. 4.2.1), fitted out of fold."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from scenebench.api import (
    Batch,
    Captions,
    Losses,
    RegionClassifier,
    Setup,
    Targets,
    scene_labels,
    stratified_folds,
)


@dataclass(frozen=True, kw_only=True)
class MlpOptions:
    hidden: int = 512
    dropout: float = 0.5
    folds: int = 3  # networks, each without one fold of the images; 1 is one on all of them
    per_image: int = 50  # learn from this many of each image's most confident captions
    epochs: int = 5
    batch_size: int = 256  # captions
    learning_rate: float = 1e-3

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name != "dropout" and not isinstance(value, bool) and value <= 0:
                raise ValueError(f"{name} must be above 0")
        if not 0 <= self.dropout < 1:
            raise ValueError("dropout must be from 0 to below 1")


class CaptionMlp(RegionClassifier):
    """One network a fold. A new image gets their mean.

    A training image gets the network that never saw it. The scene classifier then learns from
    probabilities like those that it will meet, not from overconfident ones.
    """

    def __init__(self, options: MlpOptions, setup: Setup, width: int) -> None:
        """`width` is that of the encoded caption."""
        super().__init__()
        self.options = options
        self.width = len(setup.scene_classes)
        self.networks = nn.ModuleList(
            nn.Sequential(
                self.encoder(),
                nn.Linear(width, options.hidden),
                nn.ReLU(),
                nn.Dropout(options.dropout),
                nn.Linear(options.hidden, self.width),
            )
            for _ in range(options.folds)
        ).requires_grad_(False)  # the engine's training loop leaves them to `fit`
        self._left_out: dict[str, int] = {}  # the fold of each training image

    @abstractmethod
    def read(self, captions: Captions) -> Tensor:
        """What it takes from each caption, as rows (M, ...) of one shape in every batch."""

    def study(self, rows: Tensor) -> None:
        """Fit what needs no labels on the training captions' rows."""

    def embed(self, rows: Tensor) -> Tensor:
        """The part of the encoding that all folds share."""
        return rows

    def encoder(self) -> nn.Module:
        """The part that is trained with each fold's MLP."""
        return nn.Identity()

    def forward(self, batch: Batch, targets: Targets, captions: Captions) -> tuple[Tensor, Losses]:
        if not len(captions.target):
            return captions.log_probabilities.new_zeros(0, self.width), {}
        embedded = self.embed(self.read(captions))
        guesses = torch.stack([network(embedded).softmax(-1) for network in self.networks])
        folds = len(self.networks)
        shares = guesses.new_full((len(batch.ids), folds), 1 / folds)
        for share, image in zip(shares, batch.ids, strict=True):
            if image in self._left_out:
                share.zero_()[self._left_out[image]] = 1
        shares = shares[targets.scene[captions.target]]
        return torch.einsum("mf,fmk->mk", shares, guesses), {}

    def fit(self, inputs: Iterable[tuple[Any, ...]]) -> None:
        ids, classes, parts = [], [], []
        for batch, targets, captions in inputs:
            rows, scene = self.read(captions), targets.scene[captions.target]
            ids += batch.ids
            classes.append(scene_labels(batch).cpu())
            for index in range(len(batch.ids)):  # a copy, so that the other rows are freed
                parts.append(rows[scene == index][: self.options.per_image].to("cpu", copy=True))
        labels, rows = torch.cat(classes), torch.cat(parts)
        if not len(rows):
            return
        image = torch.repeat_interleave(torch.tensor([len(part) for part in parts]))
        folds = stratified_folds(labels, len(self.networks))
        self._left_out = dict(zip(ids, folds.tolist(), strict=True))
        self.study(rows)
        for fold, network in enumerate(self.networks):
            seen = (folds[image] != fold) | (len(self.networks) == 1)
            self._train(network, rows, labels[image], seen.nonzero()[:, 0])

    @torch.enable_grad()
    def _train(self, network: nn.Module, rows: Tensor, labels: Tensor, seen: Tensor) -> None:
        options, device = self.options, next(network.parameters()).device
        batches = [
            batch
            for _ in range(options.epochs if len(seen) else 0)
            for batch in torch.split(seen[torch.randperm(len(seen))], options.batch_size)
        ]
        network.requires_grad_(True).train()
        optimizer = torch.optim.Adam(network.parameters(), options.learning_rate, fused=True)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, len(batches))
        for batch in batches:
            logits = network(self.embed(rows[batch].to(device)))
            torch.autograd.backward(functional.cross_entropy(logits, labels[batch].to(device)))
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
        network.requires_grad_(False).eval()
