"""Guesses the scene from the bag of words of each caption."""

from dataclasses import dataclass

from scenebench import api
from torch import Tensor, nn

SCENEBENCH_API = 1


@dataclass(frozen=True, kw_only=True)
class Options:
    hidden: int = 32


class Classifier(api.RegionClassifier):
    def __init__(self, options: Options, setup: api.Setup) -> None:
        super().__init__()
        self.width = len(setup.scene_classes)
        self.embed = nn.Embedding(len(setup.vocabulary), options.hidden, api.Vocabulary.PAD)
        self.classify = nn.Linear(options.hidden, self.width)

    def forward(
        self, batch: api.Batch, targets: api.Targets, captions: api.Captions
    ) -> tuple[Tensor, api.Losses]:
        written = (captions.words != api.Vocabulary.PAD)[..., None]
        logits, losses = self.classify((self.embed(captions.words) * written).sum(1)), {}  # (M, K)
        if self.training and len(logits):
            labels = api.scene_labels(batch)[targets.scene[captions.target]]
            total = nn.functional.cross_entropy(logits, labels, reduction="sum")
            losses["scene"] = api.mean_over("captions", total, len(labels))
        return logits.softmax(-1), losses


@api.hookimpl
def scenebench_region_classifiers() -> list[api.Component]:
    return [api.Component("NAME", Options, Classifier)]
