"""Names the scene from the pooled vector, with a small network."""

from dataclasses import dataclass

from scenebench import api
from torch import Tensor, nn

SCENEBENCH_API = 1


@dataclass(frozen=True, kw_only=True)
class Options:
    hidden: int = 64


class Classifier(api.SceneClassifier):
    def __init__(self, options: Options, setup: api.Setup) -> None:
        super().__init__()
        if not setup.pooled_width:
            raise api.InputError("This classifier needs a pooling. Use --set pooling=average")
        self.encode = nn.Linear(setup.pooled_width, options.hidden)
        self.classify = nn.Linear(options.hidden, len(setup.scene_classes))

    def forward(self, batch: api.Batch, pooled: Tensor | None) -> tuple[Tensor, api.Losses]:
        logits, losses = self.classify(self.encode(pooled).relu()), {}  # (B, K)
        if self.training:
            losses["scene"] = nn.functional.cross_entropy(logits, api.scene_labels(batch))
        return logits.softmax(-1), losses


@api.hookimpl
def scenebench_scene_classifiers() -> list[api.Component]:
    return [api.Component("NAME", Options, Classifier)]
