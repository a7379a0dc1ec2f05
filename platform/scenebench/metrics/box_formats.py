"""What the six numbers of a box in a scan mean, and whether a file's boxes can mean that."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from scenebench.errors import InputError
from scenebench.records import Annotations

Floats = NDArray[np.float64]

CORNERS = "corners"
FORMATS = {
    CORNERS: "two opposite corners",
    "center-size": "centres and sizes",
    "corner-size": "low corners and sizes",
}
_SCENES, _CLOSE = 200, 0.25  # the sample that is tried against annotations, and its IoU
_STRAY = 0.05  # of a detector's sizes may be negative
_SWAPPED = 5  # boxes; fewer say nothing without annotations


def parse_format(text: str) -> str:
    if (name := text.lower().replace("centre", "center")) not in FORMATS:
        raise InputError(f"There is no --box-format {text!r} for scans. Give {', '.join(FORMATS)}.")
    return name


def low_and_high(pairs: Floats, box_format: str) -> Floats:
    """(P, 6) corners, from (P, 6) numbers in that format."""
    first, last = pairs[:, :3], pairs[:, 3:]
    if box_format == "center-size":
        first, last = first - last / 2, first + last / 2
    elif box_format == "corner-size":
        last = first + last
    return np.hstack([np.minimum(first, last), np.maximum(first, last)])


def check_corners(
    path: Path, pairs: Mapping[str, Floats], truth: Mapping[str, Annotations]
) -> None:
    """Refuse boxes that nobody declared, if their last three numbers seem to be sizes."""
    every = np.vstack([np.zeros((0, 6)), *pairs.values()])
    if not len(every) or (every[:, 3:] < 0).any(axis=1).mean() > _STRAY:
        return
    sample = [(boxes, truth[name].boxes) for name, boxes in pairs.items() if name in truth]
    found = {name: _found(sample[:_SCENES], name) for name in FORMATS}
    best = max(found, key=found.__getitem__)
    if best != CORNERS:
        cause = f"{found[best]:,} then lie on an annotated object, against {found[CORNERS]:,}"
    elif not found[CORNERS] and (every[:, :3] > every[:, 3:]).any(axis=1).sum() >= _SWAPPED:
        best, cause = "center-size", "their last three numbers are often below the first three"
    else:
        return
    raise InputError(
        f"{path}: the boxes look like {FORMATS[best]} and not corners, as {cause}. Give "
        f"--box-format {best}, or --box-format {CORNERS} if they are corners after all."
    )


def _found(sample: list[tuple[Floats, Floats]], box_format: str) -> int:
    if not sample:
        return 0
    from scenebench_kernels.boxes import pairwise_iou  # loads a compiler

    ious = (pairwise_iou(low_and_high(given, box_format), real) for given, real in sample)
    return sum(int((each > _CLOSE).any(axis=1).sum()) for each in ious)
