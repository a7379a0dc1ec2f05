"""Small random inputs for MORE's stages, in float64."""

import torch

from scenebench.api import Context, Regions, Setup, Targets, Vocabulary
from scenebench.data.vocabulary import MARKERS

WIDTH = 6
VOCABULARY = Vocabulary((*MARKERS, *"abcdefg"), width=5)
SETUP = Setup(modality="scan", vocabulary=VOCABULARY, region_width=WIDTH, context_width=WIDTH)


def random_regions(count, seed=0):
    torch.manual_seed(seed)
    low = torch.rand(1, count, 3, dtype=torch.float64) * 3
    boxes = torch.cat([low, low + 0.2 + torch.rand_like(low)], dim=-1)
    features = torch.randn(1, count, WIDTH, dtype=torch.float64)
    return Regions(boxes, torch.ones(1, count), features, torch.ones(1, count, dtype=torch.bool))


def encode(encoders, batch, regions):
    """The context of every real region, in order."""
    targets = Targets(*regions.mask.nonzero(as_tuple=True))
    x = regions.features[regions.mask]
    context = Context(x, x[:, None], torch.ones(len(x), 1, dtype=torch.bool))
    for encoder in encoders:
        context, _ = encoder(batch, regions, targets, context)
    return context
