"""A linear SVM that a stage can hold, fit and save with its weights."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional

PENALTIES = (0.1, 1.0, 10.0, 100.0)  # the values of C to try, for features of about unit length
FOLDS = 3
ABSENT = -1e3  # the margin of a class without examples


class LinearSvm(nn.Module):
    """One against the rest. Cross-validation picks C, and the scale from margins to logits."""

    weight: Tensor
    bias: Tensor

    def __init__(self, width: int, classes: int, c: float | None = None) -> None:
        super().__init__()
        self.penalties = PENALTIES if c is None else (c,)
        self.register_buffer("weight", torch.zeros(classes, width))
        self.register_buffer("bias", torch.zeros(classes))

    def forward(self, features: Tensor) -> Tensor:
        """Class probabilities (B, K) of features (B, D)."""
        return functional.linear(features.float(), self.weight, self.bias).softmax(-1)

    def fit(self, examples: Iterable[tuple[Tensor, Tensor]]) -> None:
        """Learn from batches of features (B, D) and classes (B,)."""
        batches = [(features.float().cpu(), labels.cpu()) for features, labels in examples]
        features, labels = (torch.cat(column) for column in zip(*batches, strict=True))
        folds = stratified_folds(labels, FOLDS)
        margins = {c: self._held_out(features, labels, folds, c) for c in self.penalties}
        c = max(margins, key=lambda c: int((margins[c].argmax(-1) == labels).sum()))
        scale = _likeliest_scale(margins[c], labels)
        weight, bias = self._solve(features, labels, c)
        self.weight.copy_(scale * weight)
        self.bias.copy_(scale * bias)

    def _held_out(self, features: Tensor, labels: Tensor, folds: Tensor, c: float) -> Tensor:
        margins = torch.empty(len(labels), len(self.bias))
        for fold in torch.unique(folds):
            held = folds == fold
            weight, bias = self._solve(features[~held], labels[~held], c)
            margins[held] = functional.linear(features[held], weight, bias)
        return margins

    def _solve(self, features: Tensor, labels: Tensor, c: float) -> tuple[Tensor, Tensor]:
        from sklearn.svm import LinearSVC

        weight, bias = torch.zeros(self.weight.shape), torch.full(self.bias.shape, ABSENT)
        present = torch.unique(labels)
        bias[present] = 0
        if len(present) > 1:
            # The primal solver draws no random numbers, and converges at a large C.
            svm = LinearSVC(C=c, dual=False).fit(features.numpy(), labels.numpy())
            # For two classes, it gives the second one's margin alone.
            sign = torch.tensor([-1.0, 1.0]) if len(present) == 2 else torch.ones(len(present))
            weight[present] = sign[:, None] * torch.from_numpy(svm.coef_).float()
            bias[present] = sign * torch.from_numpy(svm.intercept_).float()
        return weight, bias


def stratified_folds(labels: Tensor, count: int) -> Tensor:
    """A fold below `count` for each example, so that each class is spread evenly."""
    return labels.argsort(stable=True).argsort() % count


def _likeliest_scale(margins: Tensor, labels: Tensor) -> float:
    known = margins.gather(1, labels[:, None])[:, 0] > ABSENT  # else its fold held its whole class
    scales: list[float] = torch.logspace(0, 5, 21, base=2).tolist()
    return min(
        scales,
        key=lambda scale: float(
            functional.cross_entropy(scale * margins[known], labels[known], reduction="sum")
        ),
    )
