"""What the four numbers of a box mean, and whether a file's boxes can mean that."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice, product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from scenebench.errors import InputError
from scenebench.records import Annotations, Predictions

from .matching import Floats, box_iou
from .preparing import image_size
from .protocols import DENSECAP_SIDE

# Detectors that do not clip overshoot by a few pixels. A wrong format puts many boxes far out.
_FAR, _MANY = 0.1, 0.2  # of the image's side; of the boxes
_IMAGES, _BOXES, _CLOSE = 200, 20, 0.7  # the sample that is tried against annotations, and its IoU
_USUAL_FRAMES = ((), (DENSECAP_SIDE,), (1, 1))


@dataclass(frozen=True)
class BoxFormat:
    layout: str = "xyxy"  # or xywh
    frame: tuple[int, ...] = ()  # of the resized image: its long side, or its width and height
    origin: int = 0  # the number of the first pixel

    @classmethod
    def parse(cls, text: str) -> BoxFormat:
        side = "([1-9][0-9]{0,5})"
        if not (match := re.fullmatch(f"(xyxy|xywh)(?:@{side}(?:x{side})?)?", text.lower())):
            raise InputError(
                f"There is no --box-format {text!r}. Give xyxy (corners) or xywh. For resized "
                "images add their long side or their size: xywh@720, xyxy@224x224, or xyxy@1x1 "
                "for shares of the image."
            )
        return cls(match[1], tuple(int(side) for side in match.groups()[1:] if side))

    def __str__(self) -> str:
        return self.layout + ("@" + "x".join(map(str, self.frame)) if self.frame else "")

    def describe(self) -> str:
        numbers = "corners" if self.layout == "xyxy" else "x, y, width and height"
        if self.frame == (1, 1):
            return f"{numbers} as shares of the image"
        size = " by ".join(map(str, self.frame))
        images = (
            "original pixels",
            f"images resized to a long side of {size}",
            f"images resized to {size}",
        )
        return f"{numbers} in {images[len(self.frame)]}"

    def corners(self, boxes: NDArray[np.float64], image: Annotations) -> NDArray[np.float64]:
        """In the image's original pixels."""
        if self.layout == "xywh":
            boxes = np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])
        if not self.frame:
            return boxes
        size = np.array(image_size(image))
        scale = np.array(self.frame) / (size if len(self.frame) == 2 else size.max())
        return np.asarray((boxes - self.origin) / np.resize(scale, 4) + self.origin)


def as_corners(
    path: Path,
    given: Mapping[str, Predictions],
    truth: Mapping[str, Annotations],
    told: BoxFormat,
) -> dict[str, Predictions]:
    """Predictions in original pixels, unless their boxes cannot be in the format `told`."""
    boxed = {image_id: each for image_id, each in given.items() if len(each.boxes)}
    corners = {i: told.corners(each.boxes, truth[i]) for i, each in boxed.items()}
    if boxed:
        _check(path, boxed, corners, truth, told)
    return {i: replace(each, boxes=corners.get(i, each.boxes)) for i, each in given.items()}


def _check(
    path: Path,
    given: Mapping[str, Predictions],
    corners: Mapping[str, Floats],
    truth: Mapping[str, Annotations],
    told: BoxFormat,
) -> None:
    total = sum(map(len, corners.values()))

    def fault(flags: Mapping[str, NDArray[np.bool_]], share: float, what: str) -> str | None:
        if (count := sum(int(each.sum()) for each in flags.values())) <= share * total:
            return None
        image_id = next(image_id for image_id, each in flags.items() if each.any())
        index, (width, height) = flags[image_id].argmax(), image_size(truth[image_id])
        box = ", ".join(f"{x:.6g}" for x in given[image_id].boxes[index])
        return (
            f"{count:,} of {total:,} {what}, such as [{box}] at index {index} of image "
            f"{image_id!r} ({width} by {height})"
        )

    found = {form: _found(given, truth, form) for form in dict.fromkeys((told, *_guesses(given)))}
    best = max(found, key=found.__getitem__)
    inverted = {i: np.asarray((b[:, 2:] < b[:, :2]).any(axis=1)) for i, b in corners.items()}
    cause = fault(inverted, 0, "have a negative width or height")
    if cause is None and not (found[told] and best == told):
        outside = {i: _far_outside(boxes, truth[i]) for i, boxes in corners.items()}
        cause = fault(outside, _MANY, "reach far outside their image")
    if cause is None and all(0 < boxes.max() < 1 + _FAR for boxes in corners.values()):
        cause = "all lie within the first pixel"
    if cause is None and found[best] > 2 * found[told]:
        cause = "another format puts far more of them on annotated regions"
    if cause is None:
        return
    remedy = (
        "Correct them, or say what they are with --box-format: xyxy or xywh, and for resized "
        "images as in xywh@720, xyxy@224x224 or xyxy@1x1."
    )
    if told.origin:
        remedy = "Check its opt.image_size, or write the plain format and give --box-format."
    elif best != told:
        remedy = f"They look like {best.describe()}: give --box-format {best}."
    raise InputError(f"{path}: the boxes cannot be {told.describe()} ({told}): {cause}. {remedy}")


def _far_outside(boxes: Floats, image: Annotations) -> NDArray[np.bool_]:
    shares = boxes / np.resize(image_size(image), 4)
    return np.asarray(((shares < -_FAR) | (shares > 1 + _FAR)).any(axis=1))


def _guesses(given: Mapping[str, Predictions]) -> Iterator[BoxFormat]:
    """The usual formats, and those of a frame that ends where the file's boxes do."""
    for layout, frame in product(("xyxy", "xywh"), _USUAL_FRAMES):
        yield BoxFormat(layout, frame)
    boxes = np.vstack([each.boxes for each in given.values()])
    for layout, far in (("xyxy", boxes[:, 2:]), ("xywh", boxes[:, :2] + boxes[:, 2:])):
        width, height = (max(round(side), 1) for side in np.quantile(far, 0.99, axis=0).tolist())
        yield BoxFormat(layout, (max(width, height),))
        yield BoxFormat(layout, (width, height))


def _found(
    given: Mapping[str, Predictions], truth: Mapping[str, Annotations], form: BoxFormat
) -> int:
    """How many confident boxes lie on an annotated one beyond chance; 0 if that may be noise.

    Chance is the count on mirrored annotations, where a guess that ignores the image does as well.
    """
    real = mirrored = 0
    for image_id, each in islice(given.items(), _IMAGES):
        image = truth[image_id]
        boxes = form.corners(each.boxes[np.argsort(-each.scores, kind="stable")[:_BOXES]], image)
        flipped = image.boxes.copy()
        flipped[:, [2, 0]] = image_size(image)[0] - image.boxes[:, [0, 2]]
        real += int((box_iou(boxes, image.boxes) > _CLOSE).any(axis=1).sum())
        mirrored += int((box_iou(boxes, flipped) > _CLOSE).any(axis=1).sum())
    return real - mirrored if real - mirrored > 4 * np.sqrt(real + mirrored) else 0
