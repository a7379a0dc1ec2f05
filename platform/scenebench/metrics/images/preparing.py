"""An image's boxes as each evaluator sees them. Its preparation is part of its metric."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scenebench.records import Annotations

from .matching import Floats, merge
from .protocols import DENSECAP_SIDE, Protocol
from .wording import is_kept


@dataclass(frozen=True, eq=False)
class Regions:
    """What there is to find in one image."""

    boxes: Floats  # (N, 4) in the protocol's frame
    references: list[list[str]]  # as written
    dropped: int  # descriptions that are in no region


def image_size(image: Annotations) -> tuple[int, int]:
    """Width and height; where they are unknown, just enough to hold every annotated box."""
    width, height = image.size or image.boxes[:, 2:].max(axis=0, initial=0) + 1
    return int(width), int(height)


def prepare(protocol: Protocol, image: Annotations) -> Regions:
    boxes: Floats = image.boxes[[description.region for description in image.descriptions]]
    texts = [description.text for description in image.descriptions]
    kept = np.array([is_kept(protocol, text) for text in texts], dtype=bool)
    size = np.array(image_size(image))
    low, high = boxes[:, :2], boxes[:, 2:]
    match protocol.boxes:
        case "resized":
            boxes = _resized(low, high - low, DENSECAP_SIDE / size.max())
        case "inside":
            kept &= ((low >= 0) & (high > low) & (high < size)).all(axis=1)
        case "clamped":
            boxes = np.hstack([np.clip(low, 1, size - 1), np.minimum(high, size)])
    rows = np.flatnonzero(kept).tolist()
    merged, groups = merge(protocol, boxes[rows])
    references = [[texts[rows[member]] for member in group] for group in groups]
    return Regions(merged, references, len(texts) - sum(map(len, groups)))


def in_frame(protocol: Protocol, image: Annotations, boxes: Floats) -> Floats:
    """Predicted corners, from original pixels to the protocol's frame."""
    if protocol.boxes != "resized":
        return boxes
    scale = DENSECAP_SIDE / max(image_size(image))
    low, sides = scale * (boxes[:, :2] - 1) + 1, scale * (boxes[:, 2:] - boxes[:, :2])
    return np.hstack([low, low + sides - 1]).astype(protocol.corners)


def _resized(low: Floats, sides: Floats, scale: float) -> Floats:
    """DenseCap stores whole centres and sides, so a box of even size moves by half a pixel."""
    low = np.clip(_round(scale * (low - 1) + 1), 1, DENSECAP_SIDE - 1)
    sides = np.minimum(_round(scale * sides), DENSECAP_SIDE - low)
    centers, reach = low + sides // 2, (sides - 1) / 2
    return np.hstack([centers - reach, centers + reach])


def _round(values: Floats) -> NDArray[np.float64]:
    """Halves go away from zero, as in Python 2."""
    rounded: NDArray[np.float64] = np.trunc(values + np.copysign(0.5, values))
    return rounded
