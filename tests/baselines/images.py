"""Tiny synthetic images, and stages small enough for them."""

import numpy as np
import torch

from scenebench import api
from scenebench.data.vocabulary import MARKERS
from scenebench.engine.batches import collate
from scenebench_baselines.rpn import Rpn, RpnOptions

WORDS = ("an", "orange", "car", "on", "the", "sand", "in", "coast")
SCENES = ("coast", "street", "parking_lot")
VOCABULARY = api.Vocabulary((*MARKERS, *WORDS), width=16, scenes=SCENES)
SETUP = api.Setup(
    modality="image", vocabulary=VOCABULARY, scene_classes=SCENES, region_width=6, context_width=6
)
TINY = {
    "backbone": "test_resnet",
    "pretrained": False,
    "short_side": 64,
    "long_side": 96,
    "bins": 2,
    "channels": 8,
    "width": 8,
    "dropout": 0.0,
}


def picture(width, height, boxes=(), seed=0):
    pixels = np.random.default_rng(seed).integers(0, 256, (height, width, 3), dtype=np.uint8)
    annotations = api.Annotations(
        np.array(boxes, float).reshape(-1, 4),
        np.zeros(len(boxes), np.int64),
        tuple(map(str, range(len(boxes)))),
        tuple(api.Description(i, "", "a car", WORDS[: 2 + i]) for i in range(len(boxes))),
        scene_class=0,
    )
    return api.Sample(str(seed), annotations, pixels=pixels)


def batch_of(*samples):
    return collate(samples, VOCABULARY)


def tiny_rpn(*, scrambled=True, **changes):
    torch.manual_seed(0)
    sizes = {"anchor_sizes": (16, 32), "rpn_channels": 8, "min_side": 2, "region_samples": 16}
    rpn = Rpn(RpnOptions(**{**TINY, **sizes, **changes}), SETUP)
    if scrambled:  # both start at zero
        for weight in (rpn.head.weight, rpn.propose.predict.weight):
            torch.nn.init.normal_(weight, std=0.1)
    return rpn


def targets(count, setup=SETUP):
    """A batch of two blank images, and `count` regions that alternate between them."""
    generator = torch.Generator().manual_seed(0)
    context = api.Context(
        features=torch.randn(count, setup.region_width, generator=generator),
        items=torch.randn(count, 1, setup.context_width, generator=generator),
        mask=torch.ones(count, 1, dtype=torch.bool),
        scene=torch.arange(count) % 2,
        boxes=torch.tensor([[10.0, 20, 30, 60]]).expand(count, 4),
    )
    return batch_of(picture(100, 80), picture(32, 64)), context


def references(*captions, real=None, box=(12.0, 20, 36, 60)):
    """Caption i, which may be no longer than the one before, trains target i."""
    ids = [torch.tensor(VOCABULARY.encode(caption.split())) for caption in captions]
    return api.Matches(
        target=torch.arange(len(ids)),
        mask=torch.tensor(real or [True] * len(ids)),
        words=torch.nn.utils.rnn.pad_sequence(ids, batch_first=True),
        lengths=tuple(map(len, ids)),
        boxes=torch.tensor([box]).expand(len(ids), 4),
        proposals=torch.tensor([[10.0, 20, 30, 60]]).expand(len(ids), 4),
    )


def unroll(lstm, vectors):
    """The states of one sequence, by the LSTM's equations."""
    h = c = torch.zeros(lstm.hidden_size)
    states = []
    for x in vectors:
        gates = lstm.weight_ih_l0 @ x + lstm.bias_ih_l0 + lstm.weight_hh_l0 @ h + lstm.bias_hh_l0
        i, f, g, o = gates.chunk(4)
        c = f.sigmoid() * c + i.sigmoid() * g.tanh()
        h = o.sigmoid() * c.tanh()
        states.append(h)
    return torch.stack(states)


def unroll_yang(module, context, row, vectors):
    """Late fusion by sum, and the T-LSTM's offsets, after each of `vectors`."""
    region, image = module.project(context.features[row]), module.project(context.items[row, 0])
    caption, around, location = (
        unroll(lstm, [feature, *vectors])[1:]
        for lstm, feature in zip(module.lstms, (region, image, region), strict=True)
    )
    return caption + around, module.locate(location)
