"""A sound plugin of each kind, and for each check one that breaks that rule alone.

A faulty one's name is its kind, the check that must catch it, and what is wrong.
"""

import random
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import nn

from scenebench import api
from scenebench.api import Component, Method, Metric, hookimpl


@dataclass(frozen=True)
class Options:
    width: int = 8


class Encoder(api.RelationEncoder):
    """A target's items are itself and its scene's mean."""

    modalities = ("scan",)

    def __init__(self, options, setup):
        super().__init__()
        self.width = options.width
        self.project = nn.Linear(setup.region_width, options.width)

    def nodes(self, batch, regions):
        return self.project(regions.features)

    def mean(self, nodes, real):
        return (nodes * real).sum(1) / real.sum(1).clamp(min=1)

    def losses(self, items):
        return {}

    def forward(self, batch, regions, targets, context):
        nodes = self.nodes(batch, regions)
        mean = self.mean(nodes, regions.mask[..., None])
        items = torch.stack([nodes[targets.scene, targets.region], mean[targets.scene]], dim=1)
        mask = torch.ones_like(items[..., 0], dtype=torch.bool)
        return api.Context(context.features, items, mask), self.losses(items)


class BuildsWithoutSuper(Encoder):
    def __init__(self, options, setup):
        self.project = nn.Linear(setup.region_width, options.width)


class ShapesWrongWidth(Encoder):
    def __init__(self, options, setup):
        super().__init__(options, setup)
        self.width += 1


class ShapesDouble(Encoder):
    def nodes(self, batch, regions):
        return super().nodes(batch, regions).double()


class ShapesPeeks(Encoder):
    def nodes(self, batch, regions):
        return super().nodes(batch, regions) + batch.truth.classes[..., None]


class InputsInPlace(Encoder):
    def nodes(self, batch, regions):
        return self.project(regions.features.relu_())


class LossesInfinite(Encoder):
    def losses(self, items):
        return {"spread": (0 * items.sum()).log()}


class LossesNanGradient(Encoder):
    def losses(self, items):
        return {"spread": (items - items.detach()).square().sum().sqrt()}


class GradientsDetached(Encoder):
    def nodes(self, batch, regions):
        return super().nodes(batch, regions).detach()


class GradientsRounded(Encoder):
    def nodes(self, batch, regions):
        return (8 * super().nodes(batch, regions)).round()


class SmallScenesTwoRegions(Encoder):
    def nodes(self, batch, regions):
        regions.scores.topk(2)
        return super().nodes(batch, regions)


class SeedPythonRandom(Encoder):
    def nodes(self, batch, regions):
        return super().nodes(batch, regions) + random.random()


class PaddingMean(Encoder):
    def mean(self, nodes, real):
        return nodes.mean(1)


class PaddingCount(Encoder):
    def mean(self, nodes, real):
        return (nodes * real).mean(1)


class PaddingBatchNorm(Encoder):
    """Right in prediction. In training its statistics count the padding."""

    def __init__(self, options, setup):
        super().__init__(options, setup)
        self.drop = nn.Dropout()
        self.project = nn.Linear(setup.region_width, options.width, bias=False)
        self.norm = nn.BatchNorm1d(options.width)

    def nodes(self, batch, regions):
        nodes = super().nodes(batch, regions)
        spare = torch.cat([nodes, torch.zeros_like(nodes)], dim=1)  # BatchNorm refuses one value
        return self.drop(self.norm(spare.mT).mT[:, : nodes.shape[1]])


class BatchMean(Encoder):
    def mean(self, nodes, real):
        return ((nodes * real).sum((0, 1)) / real.sum().clamp(min=1)).expand(len(nodes), -1)


class WeightsPlainTensor(Encoder):
    def __init__(self, options, setup):
        super().__init__(options, setup)
        self.shift = torch.randn(options.width)

    def nodes(self, batch, regions):
        return super().nodes(batch, regions) + self.shift


class ChainWrongWidth(Encoder):
    def __init__(self, options, setup):
        super().__init__(options, setup)
        self.project = nn.Linear(setup.context_width, options.width)


class Detector(api.Detector):
    modalities = ("image",)
    needs = frozenset({"boxes"})

    def __init__(self, options, setup):
        super().__init__()
        self.width = 4

    def forward(self, batch):
        boxes, mask = batch.truth.boxes, batch.truth.mask
        return self.change(api.Regions(boxes, mask.float(), boxes, mask)), {}

    def change(self, regions):
        return regions


class DetectorShapesLogits(Detector):
    def change(self, regions):
        return replace(regions, scores=3 * regions.scores)


class DetectorShapesCorners(Detector):
    def change(self, regions):
        return replace(regions, boxes=regions.boxes.roll(2, -1))


class DetectorPaddingExtent(Detector):
    def change(self, regions):
        return replace(regions, features=regions.boxes - regions.boxes.mean(1, keepdim=True))


class Decoder(api.Decoder):
    modalities = ("scan",)

    def __init__(self, options, setup):
        super().__init__()
        self.embed = nn.Embedding(len(setup.vocabulary), setup.context_width)
        self.classify = nn.Linear(setup.context_width, len(setup.vocabulary))

    def begin(self, context):
        return (api.mean_item(context),)

    def step(self, words, state):
        return self.classify(self.embed(words) + state[0]), state

    def forward(self, batch, context, search):
        return api.search_words(self.step, self.begin(context), search)

    def losses(self, batch, context, matches):
        return {"caption": api.caption_loss(self.step, self.begin(context), matches)}


class DecoderShapesNoEnd(Decoder):
    def forward(self, batch, context, search):
        captions = super().forward(batch, context, search)
        return replace(captions, words=captions.words.clamp(min=api.Vocabulary.EOS + 1))


class DecoderShapesNoStates(Decoder):
    width = 8


class DecoderShapesPlainNumber(Decoder):
    def losses(self, batch, context, matches):
        return {"caption": super().losses(batch, context, matches)["caption"].item()}


class DecoderLossesNoMatch(Decoder):
    def losses(self, batch, context, matches):
        return {"caption": super().losses(batch, context, matches)["caption"] / matches.mask.sum()}


class DecoderPaddingUnmatched(Decoder):
    def losses(self, batch, context, matches):
        return super().losses(batch, context, replace(matches, mask=matches.mask | True))


class DecoderSmallScenesNoItem(Decoder):
    def begin(self, context):
        real = context.mask[..., None]
        return ((context.items * real).sum(1) / real.sum(1),)


class Selector(api.Selector):
    modalities = ("image",)

    def __init__(self, options, setup):
        super().__init__()

    def forward(self, batch, regions, targets, captions):
        scores, order = captions.log_probabilities.sum(1).exp().sort(descending=True)
        return self.choose(order), self.choose(scores)

    def choose(self, ranked):
        return ranked


class SelectorShapesWorstFirst(Selector):
    def choose(self, ranked):
        return ranked.flip(0)


class SelectorBatchTop(Selector):
    def choose(self, ranked):
        return ranked[:5]


class RegionClassifier(api.RegionClassifier):
    modalities = ("image",)

    def __init__(self, options, setup):
        super().__init__()
        self.width = len(setup.scene_classes)
        self.register_buffer("votes", torch.randn(len(setup.vocabulary), self.width))

    def read(self, words):
        return (self.votes[words] * (words != api.Vocabulary.PAD)[..., None]).sum(1)

    def forward(self, batch, targets, captions):
        return self.read(captions.words).softmax(-1), {}


class RegionClassifierPaddingWords(RegionClassifier):
    def read(self, words):
        return self.votes[words].mean(1)


class Pooling(api.Pooling):
    modalities = ("image",)
    least = 1

    def __init__(self, options, setup):
        super().__init__()
        self.width = setup.guess_width

    def forward(self, batch, regions):
        real = regions.mask[..., None]
        return (regions.class_probabilities * real).sum(1) / real.sum(1).clamp(min=self.least), {}


class PoolingSmallScenesDivision(Pooling):
    least = 0


class SceneClassifier(api.SceneClassifier):
    modalities = ("image",)

    def __init__(self, options, setup):
        super().__init__()
        self.register_buffer("centers", torch.zeros(len(setup.scene_classes), setup.pooled_width))

    def fit(self, inputs):
        for batch, pooled in inputs:
            self.centers.index_add_(0, api.scene_labels(batch), pooled)

    def forward(self, batch, pooled):
        return (pooled @ self.centers.T).softmax(-1), {}


class SceneClassifierWeightsAttribute(SceneClassifier):
    def __init__(self, options, setup):
        super().__init__(options, setup)
        self.centers = self._buffers.pop("centers")


class SceneClassifierInputsFit(SceneClassifier):
    def fit(self, inputs):
        super().fit((batch, pooled.mul_(2)) for batch, pooled in inputs)


class Dataset(api.Dataset):
    task, modality, classes, point_features = "scan-captioning", "scan", ("box",), 1

    def __init__(self, options):
        self.root = options.root

    def annotations(self, split, report=None):
        boxes, caption = np.array([[0.0, 0, 0, 1, 1, 1]]), api.Description(0, "box", "a", ("a",))
        scene = api.Annotations(boxes, np.zeros(1, np.int64), ("0",), (caption,))
        return {f"{split}-{number}": scene for number in range(2)}

    def prepare(self, scenes, report=None):
        return "always the same"

    def sample(self, scene_id, annotations, rng, *, augment):
        points = self.points(scene_id, rng)
        return api.Sample(scene_id, annotations, points, points[:, :1])

    def points(self, scene_id, rng):
        return rng.random((16, 3), np.float32)


class DatasetBuildsLambda(Dataset):
    def __init__(self, options):
        self.read = lambda: None


class DatasetShapesDouble(Dataset):
    def points(self, scene_id, rng):
        return rng.random((16, 3))


class DatasetSplitsLeak(Dataset):
    def annotations(self, split, report=None):
        return super().annotations("all")


class DatasetInputsAugments(Dataset):
    def sample(self, scene_id, annotations, rng, *, augment):
        annotations.boxes[:] += augment
        return super().sample(scene_id, annotations, rng, augment=augment)


class DatasetInputsWrites(Dataset):
    def prepare(self, scenes, report=None):
        Path(self.root, "cache").touch()
        return super().prepare(scenes)


class DatasetSeedOwnGenerator(Dataset):
    def points(self, scene_id, rng):
        return super().points(scene_id, np.random.default_rng())


class DatasetBatchRagged(Dataset):
    def points(self, scene_id, rng):
        return super().points(scene_id, rng)[int(scene_id[-1]) :]


def metric_sound(truth, predictions):
    return {"confidence": predictions.scores.mean()} if len(predictions.scores) else {}


def metric_shapes_number(truth, predictions):
    return predictions.scores.sum()


def metric_inputs_sorts(truth, predictions):
    predictions.scores.sort()
    return metric_sound(truth, predictions)


def metric_small_scenes_no_caption(truth, predictions):
    return {"words": sum(len(caption.split()) for caption in predictions.captions)}


def metric_seed_random(truth, predictions):
    return {"luck": random.random()}


RECIPE = {"detector": "gt-boxes", "decoder": "decoder-sound"}
METHODS = [
    Method("method-sound", RECIPE | {"relation_encoders": ["encoder-sound"]}),
    Method("method-builds-unknown-key", RECIPE | {"train": {"rate": 1}}),
    Method("method-builds-two-modalities", RECIPE | {"detector": "rpn"}),
    Method("method-runs-infinite", RECIPE | {"relation_encoders": ["encoder-losses-infinite"]}),
]


def _components(base, options=Options):
    """The sound one and its subclasses, which are named after their kind."""

    def name(build):
        words = base.__name__ + (build.__name__.removeprefix(base.__name__) or "Sound")
        return "".join(f"-{c.lower()}" if c.isupper() else c for c in words)[1:]

    return [Component(name(build), options, build) for build in [base, *base.__subclasses__()]]


METRICS = [
    Metric(name.replace("_", "-"), "scan-captioning", measure)
    for name, measure in list(globals().items())
    if name.startswith("metric")
]
OFFERS = {
    "detector": _components(Detector),
    "encoder": _components(Encoder),
    "decoder": _components(Decoder),
    "selector": _components(Selector),
    "region-classifier": _components(RegionClassifier),
    "pooling": _components(Pooling),
    "scene-classifier": _components(SceneClassifier),
    "dataset": _components(Dataset, api.DatasetOptions),
    "metric": METRICS,
    "method": METHODS,
}
for _kind, _offers in OFFERS.items():
    _hook = f"scenebench_{_kind.replace('encoder', 'relation-encoder').replace('-', '_')}s"
    globals()[_hook] = hookimpl(lambda offers=_offers: offers)
