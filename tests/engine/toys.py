"""A synthetic image data set and one toy stage of every kind, written against the API alone."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from scenebench import api
from scenebench.data.vocabulary import MARKERS
from scenebench.engine import Scenes, build_pipeline

COLORS = ("red", "green", "blue")
VOCABULARY = api.Vocabulary((*MARKERS, *COLORS), width=4)
HALVES = np.array([[0.0, 0, 4, 4], [4, 0, 8, 4]])


@dataclass(frozen=True)
class NoOptions:
    pass


class Flags(api.Dataset):
    """Images of two coloured halves. The scene is the colour of the left one."""

    task, modality, classes, scene_classes = "image-captioning", "image", ("half",), COLORS

    def annotations(self, split, report=None):
        return {
            f"{split}-{left}{right}": api.Annotations(
                HALVES,
                np.zeros(2, np.int64),
                ("0", "1"),
                tuple(api.Description(i, "", COLORS[c], (COLORS[c],)) for i, c in enumerate(pair)),
                scene_class=left,
            )
            for pair in np.ndindex(3, 3)
            for left, right in [pair]
        }

    def prepare(self, scenes, report=None):
        return ""

    def sample(self, scene_id, annotations, rng, *, augment):
        pixels = rng.integers(0, 20, (4, 8, 3), dtype=np.uint8)
        pixels[:, :4, int(scene_id[-2])] = pixels[:, 4:, int(scene_id[-1])] = 255
        return api.Sample(scene_id, annotations, pixels=pixels)


class Halves(api.Detector):
    """Both halves, and a third region that fails the objectness test."""

    modalities, min_score, width = ("image",), 0.5, 3

    def __init__(self, options, setup):
        super().__init__()
        self.norm = nn.BatchNorm1d(3)
        self.seen = []

    def forward(self, batch):
        self.seen.append(batch)
        count = len(batch.ids)
        colors = torch.stack(batch.pixels)[:, :, 0, [0, 4, 4]] / 255
        boxes = torch.tensor([*HALVES.tolist(), [0, 0, 1, 1]]).expand(count, 3, 4)
        scores = torch.tensor([0.8, 0.9, 0.2]).expand(count, 3)
        return api.Regions(boxes, scores, self.norm(colors).mT, scores > 0), {}


class OneWord(api.Decoder):
    """Two captions a region, each with a refined box and a state."""

    width = 3

    def __init__(self, options, setup):
        super().__init__()
        self.classify = nn.Linear(setup.context_width, len(setup.vocabulary))

    def forward(self, batch, context, search):
        target = torch.arange(len(context.features)).repeat(2)
        states = context.items[target, 0]
        word = self.classify(states).argmax(-1)
        words = torch.stack([word, torch.full_like(word, api.Vocabulary.EOS)], dim=1)
        return api.Captions(target, words, torch.zeros(words.shape), states=states)

    def losses(self, batch, context, matches):
        logits = self.classify(context.items[matches.target, 0])
        return {"word": functional.cross_entropy(logits, matches.words[:, 0])}


class Toy:
    def __init__(self, options, setup):
        super().__init__()


class LeftOnly(Toy, api.Selector):
    def forward(self, batch, regions, targets, captions):
        first = torch.arange(len(captions.target)) < len(targets.region)
        rows = (first & (targets.region[captions.target] == 0)).nonzero()[:, 0]
        return rows, torch.full((len(rows),), 1.25)


class WordCounts(api.RegionClassifier):
    """Fitted, not trained, into a buffer whose size only fitting tells."""

    def __init__(self, options, setup):
        super().__init__()
        self.register_buffer("counts", torch.zeros(0))

    def fit(self, inputs):
        self.counts = torch.zeros(len(VOCABULARY), len(COLORS))
        for batch, targets, captions in inputs:
            word = captions.words[targets.region[captions.target] == 0, 0]
            self.counts[word, batch.truth.scene_classes] += 1

    def forward(self, batch, targets, captions):
        if not len(self.counts):
            return torch.ones(len(captions.words), len(COLORS)), {}
        return functional.normalize(self.counts[captions.words[:, 0]], p=1), {}


class Average(Toy, api.Pooling):
    """Over the left half."""

    width = len(COLORS)

    def forward(self, batch, regions):
        left = (regions.mask & (regions.boxes[..., 0] == 0))[..., None]
        return (regions.class_probabilities * left).sum(1) / left.sum(1), {}


class Largest(Toy, api.SceneClassifier):
    def forward(self, batch, pooled):
        return pooled, {}


ALL = (Halves, OneWord, LeftOnly, WordCounts, Average, Largest)


def toy_pipeline(*stages, modality="image"):
    setup = api.Setup(modality=modality, vocabulary=VOCABULARY, scene_classes=COLORS)
    choices = [(stage.__name__.lower(), stage, NoOptions()) for stage in stages]
    return build_pipeline(choices, setup, api.Search())


def flags(split):
    return Scenes(Flags(), Flags().annotations(split))
