"""`retrieval` and `gru`."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from scenebench.api import (
    Annotations,
    Context,
    Description,
    InputError,
    Matches,
    Sample,
    Search,
    Vocabulary,
)
from scenebench.engine.batches import collate
from scenebench_baselines.gru import PlainGru
from scenebench_baselines.lstm import PlainOptions
from scenebench_baselines.retrieval import Retrieval, RetrievalOptions
from tests.more.scenes import SETUP, VOCABULARY

PLANE = replace(SETUP, context_width=2)


def along_x(*spans):
    return torch.tensor([[low, 0, 0, high, 1, 1] for low, high in spans], dtype=torch.float32)


def context_of(features, boxes=None):
    x = torch.tensor(features, dtype=torch.float32).view(-1, 2)
    items = torch.stack([x, torch.full_like(x, torch.nan)], dim=1)  # the second is padding
    mask = torch.tensor([True, False]).expand(len(x), 2)
    return Context(x, items, mask, scene=torch.zeros(len(x), dtype=torch.long), boxes=boxes)


def scene(boxes, captions, regions, features):
    """What `fit` is given for one scene."""
    described = tuple(Description(i, "thing", text, tuple(text.split())) for i, text in captions)
    ids = tuple(map(str, range(len(boxes))))
    annotations = Annotations(boxes.double().numpy(), np.zeros(len(boxes), int), ids, described)
    batch = collate([Sample("room", annotations)], VOCABULARY)
    return batch, context_of(features, regions), Search()


def retrieve(decoder, features):
    captions = decoder(None, context_of(features), Search())
    return [VOCABULARY.decode(words) for words in captions.words.tolist()]


def test_a_region_gets_the_first_description_of_the_object_with_the_highest_cosine():
    decoder = Retrieval(RetrievalOptions(), PLANE)
    first = scene(
        boxes=along_x((0, 4), (10, 14), (20, 24), (30, 34)),  # the last is undescribed
        captions=[(1, "d"), (0, "a b"), (0, "a b c"), (2, "g"), (0, "c")],
        # IoUs: 0.5 and 0.75 with the first box, 1 with the second, 0.25 with the third.
        regions=along_x((0, 2), (1, 4), (10, 14), (20, 21), (30, 34)),
        features=[[-1, 0], [1, 0], [90, 90], [0, -1], [-1, -1]],
    )
    flat = scene(along_x((5, 5)), [(0, "e f e f")], along_x((0, 9), (5, 5)), [[0, -1], [-1, 1]])
    missed = scene(along_x((0, 1)), [(0, "g")], torch.zeros(0, 6), [])
    silent = scene(along_x((0, 1)), [], along_x((0, 1)), [[0, -1]])

    decoder.fit([first, flat, missed, silent])

    assert len(decoder.keys) == 3
    queries = [[5, 1], [0.1, 0.09], [-1, 0], [0.1, -1]]
    assert retrieve(decoder, queries) == ["a b", "d", "e f e f", "a b"]
    assert retrieve(decoder, []) == []


def test_an_empty_bank_gives_empty_captions():
    decoder = Retrieval(RetrievalOptions(), PLANE)
    decoder.fit([])
    assert retrieve(decoder, [[1, 0]]) == [""]


def test_the_gru_s_loss_is_the_mean_surprise_at_the_real_words_of_matched_captions():
    torch.manual_seed(0)
    decoder, context = PlainGru(PlainOptions(width=8), PLANE), context_of([[1, 2], [3, -4]])
    words, target = torch.tensor([[4, 5, 3], [7, 3, 0], [6, 3, 0]]), torch.tensor([1, 0, 0])
    matches = Matches(target, torch.tensor([True, False, True]), words, (3, 2, 2), None, None)
    errors = []
    for x, caption in ((context.features[1], [4, 5, 3]), (context.features[0], [6, 3])):
        h = decoder.project(x).relu()
        for last, word in zip([Vocabulary.SOS, *caption], caption, strict=False):
            h = decoder.gru(decoder.embed.weight[last], h)
            errors.append(-decoder.classify(h).log_softmax(0)[word])

    assert_close(decoder.losses(None, context, matches), {"caption": torch.stack(errors).mean()})


def test_a_detector_without_features_is_refused():
    for build, options in ((Retrieval, RetrievalOptions()), (PlainGru, PlainOptions())):
        with pytest.raises(InputError, match="this detector gives none"):
            build(options, replace(SETUP, context_width=0))
