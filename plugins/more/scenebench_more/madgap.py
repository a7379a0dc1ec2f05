"""MADGap (Chen et al., AAAI 2020): how much less alike far regions are than near ones (Table 4).

The paper states neither its features nor its sets of pairs, so these choices are ours.
"""

import torch
from torch import Tensor
from torch.nn import functional

from scenebench.api import Annotations, Predictions, nearest_neighbors

NEIGHBORS = 10  # fixed, so that runs with different graphs can be compared
FEATURES = {"node": "madgap-nodes", "attended": "madgap-attended"}  # diagnostic: figure


def madgap(truth: Annotations, predictions: Predictions) -> dict[str, float]:
    """Over the captioned regions. A scene with no region beyond the nearest ten has none."""
    rows = [row for row, caption in enumerate(predictions.captions) if caption is not None]
    if len(rows) <= NEIGHBORS + 1:
        return {}
    boxes, everyone = torch.tensor(predictions.boxes[rows]), torch.ones(len(rows), dtype=torch.bool)
    nearest, real = nearest_neighbors(boxes[None], everyone[None], NEIGHBORS)
    near = torch.zeros(len(rows), len(rows), dtype=torch.bool).scatter(1, nearest[0], real[0])
    remote = (~near).fill_diagonal_(False)
    figures = {}
    for name in (name for name in FEATURES if name in predictions.diagnostics):
        features = functional.normalize(torch.tensor(predictions.diagnostics[name][rows]))
        distances = 1 - features @ features.T
        figures[FEATURES[name]] = _mad(distances, remote) - _mad(distances, near)
    return figures


def _mad(distances: Tensor, pairs: Tensor) -> float:
    """The mean distance to a region's partners, averaged over the regions that have any."""
    return float(((distances * pairs).sum(1) / pairs.sum(1)).nanmean())
