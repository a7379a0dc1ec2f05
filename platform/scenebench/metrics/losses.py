"""Where the score is lost: by class, and to objects missed or found but badly described."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scenebench.records import ProtocolResult

from .items import unpack

POOR_CIDER = 25.0  # times 100; a found object that scores less counts as badly described


@dataclass(frozen=True)
class Losses:
    """Of one class or of all. Scores are times 100, and None where there is nothing to score."""

    name: str
    objects: int  # described ones
    missed: int
    badly_described: int
    cider: float | None
    cider_of_found: float | None
    # The points that the split's CIDEr would gain if those objects scored as the average
    # found object does. The classes' points add up to the total's.
    lost_to_misses: float | None
    lost_to_captions: float | None
    average_precision: float | None


@dataclass(frozen=True)
class Breakdown:
    """`dataclasses.asdict` gives its JSON form."""

    protocol: str
    threshold: float
    total: Losses
    classes: tuple[Losses, ...]  # those with an object, largest loss first


def breakdown(result: ProtocolResult, threshold: float = 0.5) -> Breakdown | None:
    """None if the result holds neither matched captions nor mAP, as a metric plugin's does not."""
    items, k = result.items, f"{threshold:g}"
    ap = items.get(f"ap@{k}")
    if f"scores@{k}" in items:
        labels, found = items["object_classes"], items[f"prediction@{k}"] >= 0
        cider = 100 * items[f"scores@{k}"][:, 0].astype(np.float64)
    elif ap is not None:
        labels, found, cider = np.zeros(0, np.int64), np.zeros(0, bool), np.zeros(0)
    else:
        return None
    poor = found & (cider < POOR_CIDER)
    typical = _mean(cider[found])

    def lost(objects: NDArray[np.bool_]) -> float | None:
        if typical is None:
            return None
        return float(np.maximum(typical - cider[objects], 0).sum() / len(cider))

    def losses(name: str, members: NDArray[np.bool_], precision: float | None) -> Losses:
        return Losses(
            name,
            objects=int(members.sum()),
            missed=int((members & ~found).sum()),
            badly_described=int((members & poor).sum()),
            cider=_mean(cider[members]),
            cider_of_found=_mean(cider[members & found]),
            lost_to_misses=lost(members & ~found),
            lost_to_captions=lost(members & poor),
            average_precision=precision,
        )

    rows = []
    for label, name in enumerate(unpack(items["classes"])):
        precision = None
        if ap is not None and items["map_objects"][:, label].any():
            precision = 100 * float(ap[label])
        if precision is not None or label in labels:
            rows.append(losses(name, labels == label, precision))
    rows.sort(key=lambda row: -(row.lost_to_misses or 0) - (row.lost_to_captions or 0))
    total = losses("all", np.ones(len(cider), bool), None if ap is None else _mean(100 * ap))
    return Breakdown(result.protocol, threshold, total, tuple(rows))


def _mean(values: NDArray[np.float64]) -> float | None:
    """None for no values, and for the NaN of a CIDEr that is undefined."""
    return float(values.mean()) if len(values) and np.isfinite(values).all() else None
