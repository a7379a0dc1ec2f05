"""The best guess that never looks at the image: common training boxes with common phrases.

    python -m benchmarks.image_blind ROOT [--split val] [--scene-labels FILE]

Every image gets the same boxes, as shares of its size. Pairs of a training box and a phrase are
chosen one by one, each for the most hits on the training regions that no earlier box has taken.
Each protocol gets its own settings, chosen on the holdout. Its first two rows are the best guess,
and the next two the best that gives every box the one commonest phrase.
"""

import argparse
from collections import Counter
from collections.abc import Mapping
from itertools import product
from pathlib import Path

import numpy as np

from scenebench.data.images.genome import GenomeOptions, VisualGenome
from scenebench.data.splits import load_split, load_training
from scenebench.metrics import evaluate
from scenebench.metrics.images.matching import Floats, box_iou
from scenebench.metrics.images.preparing import image_size, prepare
from scenebench.metrics.images.protocols import (
    IMAGE_PROTOCOLS,
    IOU_THRESHOLDS,
    METEOR_THRESHOLDS,
    Protocol,
)
from scenebench.metrics.images.wording import Wording
from scenebench.records import Annotations, Predictions, Score

Images = Mapping[str, Annotations]

GUESSES = 300  # more at the end of the ranking can only raise AP
IMAGES, REGIONS, CANDIDATES = 5_000, 15_000, 2_000  # the most that are drawn from train
PHRASES = (1, 10, 50)  # setting: how many of the commonest there are to choose from
COVERS = (1, 2, 3, 4, 5)  # setting: a box takes the regions at which it passes so many IoUs


class Prior:
    """What each candidate box and each common phrase would earn on each training region."""

    def __init__(self, protocol: Protocol, train: Images) -> None:
        rng = np.random.default_rng(0)
        boxes, references, counts = [], [], Counter[str]()
        for image_id in rng.permutation(sorted(train))[:IMAGES].tolist():
            image = train[image_id]
            regions = prepare(protocol, image)
            boxes.append(regions.boxes / np.resize(image_size(image), 4))
            references += regions.references
            counts.update(" ".join(d.tokens) for d in image.descriptions if d.tokens)
        drawn = rng.permutation(len(references))[:REGIONS]
        shares, references = np.vstack(boxes)[drawn], [references[index] for index in drawn]
        self.boxes: Floats = shares[:CANDIDATES]
        self.phrases = [phrase for phrase, _ in counts.most_common(max(PHRASES))]
        self.located = np.empty((len(self.boxes), len(shares)), dtype=np.float32)
        for row, box in zip(self.located, self.boxes, strict=True):
            row[:] = np.searchsorted(IOU_THRESHOLDS, box_iou(box[None], shares)[0], side="right")
        captions = [phrase for _ in references for phrase in self.phrases]
        repeated = [texts for texts in references for _ in self.phrases]
        meteors = Wording(protocol, captions, repeated, None).meteor().reshape(len(shares), -1)
        self.described = np.searchsorted(METEOR_THRESHOLDS, meteors).astype(np.float32)

    def guess(self, images: Images, phrases: int, cover: int) -> dict[str, Predictions]:
        described = self.described[:, :phrases]
        gains, free = self.located @ described, np.ones(len(described), dtype=bool)
        chosen = []
        while len(chosen) < GUESSES and gains.max() > 0:
            box, phrase = np.unravel_index(gains.argmax(), gains.shape)
            chosen.append((box, self.phrases[phrase]))
            taken = np.flatnonzero(free & (self.located[box] >= cover))
            gains -= self.located[:, taken] @ described[taken]
            gains[box], free[taken] = 0, False
        shares, captions = self.boxes[[box for box, _ in chosen]], tuple(c for _, c in chosen)
        scores = 1 - np.arange(len(chosen)) / GUESSES
        return {
            image_id: Predictions(shares * np.resize(image_size(image), 4), scores, captions)
            for image_id, image in images.items()
        }


def blind_scores(dataset: VisualGenome, split: str) -> list[tuple[str, str, int, int, Score]]:
    """Rows of protocol, split, the two settings and mAP: on the holdout, then on `split`."""
    scored = {name: dict(load_split(dataset, name)) for name in ("holdout", split)}
    _, inside, clamped = IMAGE_PROTOCOLS
    priors = {
        (source, name): Prior(source, load_training(dataset, name))
        for source, name in product((inside, clamped), scored)
    }

    def score(protocol: Protocol, name: str, settings: tuple[int, int], intervals: bool) -> Score:
        prior = priors[inside if protocol is inside else clamped, name]
        (result,) = evaluate(
            dataset.task,
            scored[name],
            prior.guess(scored[name], *settings),
            dataset.classes,
            common_words=dataset.common_words(),
            protocols=[protocol.name],
            intervals=intervals,
        )
        return result.scores[0]

    rows = []
    for protocol in IMAGE_PROTOCOLS:
        tried = {s: score(protocol, "holdout", s, False).value for s in product(PHRASES, COVERS)}
        for choices in (tried, [settings for settings in tried if settings[0] == 1]):
            best = max(choices, key=tried.__getitem__)
            rows += [(protocol.name, n, *best, score(protocol, n, best, True)) for n in scored]
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.image_blind", description=__doc__)
    parser.add_argument("root", type=Path, help="a folder in Visual Genome's layout")
    parser.add_argument("--split", default="val", choices=("val", "test"))
    parser.add_argument("--scene-labels", type=Path, help="keep to the images labelled there")
    given = parser.parse_args()
    dataset = VisualGenome(GenomeOptions(root=given.root, scene_labels=given.scene_labels))
    print("| Protocol | Split | Phrases | Takes from IoU | map | 95% interval |")
    print("| --- | --- | ---: | ---: | ---: | --- |")
    for protocol, split, phrases, cover, score in blind_scores(dataset, given.split):
        interval = "" if score.low is None else f"{score.low:.2f} to {score.high:.2f}"
        cells = protocol, split, phrases, IOU_THRESHOLDS[cover - 1], f"{score.value:.2f}", interval
        print("| " + " | ".join(map(str, cells)) + " |")


if __name__ == "__main__":
    main()
