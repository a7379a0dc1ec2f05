"""Images and predictions for tests and benchmarks."""

import json

import numpy as np

from scenebench.data.images.genome import GenomeOptions, VisualGenome
from scenebench.data.images.phrases import clean_phrase
from scenebench.metrics import evaluate
from scenebench.records import Annotations, Description, Predictions


def image(regions, size=(720, 720), scene=None):
    """Each region is `(corners, phrase)`."""
    return Annotations(
        np.array([box for box, _ in regions], dtype=np.float64).reshape(-1, 4),
        np.zeros(len(regions), dtype=np.int64),
        tuple(map(str, range(len(regions)))),
        tuple(Description(i, "", text, clean_phrase(text)) for i, (_, text) in enumerate(regions)),
        scene_class=scene,
        size=size,
    )


def found(*rows, **more):
    """Each row is `(corners, score, caption)`."""
    boxes, scores, captions = zip(*rows, strict=True) if rows else ((), (), ())
    boxes = np.array(boxes, dtype=np.float64).reshape(-1, 4)
    arrays = {name: np.array(value) for name, value in more.items()}
    return Predictions(boxes, np.array(scores, dtype=np.float64), captions, **arrays)


def result(protocol, truth, predictions, **options):
    options = {"intervals": False, "protocols": [protocol]} | options
    return evaluate("image-captioning", truth, predictions, ("region",), **options)[0]


def values(protocol, truth, predictions, **options):
    return {s.name: s.value for s in result(protocol, truth, predictions, **options).scores}


def real_images(root, count=None):
    """The first images of a Visual Genome root that have a size."""
    images = VisualGenome(GenomeOptions(root=root)).annotations("all")
    sized = (i for i in images if images[i].size)
    return {i: images[i] for i, _ in zip(sized, range(count or len(images)), strict=False)}


def noisy_predictions(truth, count, seed=0):
    """Synthetic: annotated boxes, shaken more or less, with their own phrase or another's."""
    rng = np.random.default_rng(seed)
    phrases = [d.text for each in truth.values() for d in each.descriptions]
    predictions = {}
    for image_id, each in truth.items():
        rows = rng.integers(len(each.boxes), size=count)
        low, high = each.boxes[rows, :2], each.boxes[rows, 2:]
        shake = rng.exponential(0.3, (count, 1))
        sides = (high - low + 1) * np.exp(rng.normal(0, 1, (count, 2)) * shake / 2)
        centers = (low + high) / 2 + rng.normal(0, 1, (count, 2)) * shake * sides
        boxes = np.hstack([centers - sides / 2, centers + sides / 2])
        captions = tuple(
            each.descriptions[row].text if own else phrases[other]
            for row, own, other in zip(
                rows, rng.random(count) < 0.3, rng.integers(len(phrases), size=count), strict=True
            )
        )
        scores = rng.uniform(0.5, 1, count) / (1 + shake[:, 0])
        predictions[image_id] = Predictions(boxes.clip(0, each.size * 2), scores, captions)
    return predictions


def write_root(root, truth):
    """Annotations as Visual Genome's files, all in val."""
    regions, sizes = [], []
    for image_id, each in truth.items():
        rows = []
        for description in each.descriptions:
            x, y, x2, y2 = each.boxes[description.region].tolist()
            rows.append(
                {"phrase": description.text, "x": x, "y": y, "width": x2 - x, "height": y2 - y}
            )
        regions.append({"id": image_id, "regions": rows})
        sizes.append({"id": image_id, "width": each.size[0], "height": each.size[1]})
    root.mkdir(parents=True, exist_ok=True)
    files = {
        "region_descriptions": regions,
        "image_data": sizes,
        "densecap_splits": {"val": list(truth)},
    }
    for name, content in files.items():
        (root / f"{name}.json").write_text(json.dumps(content))
    return root
