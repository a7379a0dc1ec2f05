from dataclasses import replace

import pytest
import torch

from scenebench import api
from scenebench_much.scene_nms import SceneNms, SceneNmsOptions
from tests.engine.toys import COLORS, VOCABULARY

SETUP = api.Setup(modality="image", vocabulary=VOCABULARY, scene_classes=COLORS, scene_words=COLORS)
OPTIONS = SceneNmsOptions(backbone="test_resnet", pretrained=False, size=32)
# Boxes 0 and 1 overlap by 0.82, and 2 and 3 by 0.33, which is below the threshold.
BOXES = torch.tensor([[[0.0, 0, 10, 10], [1, 0, 11, 10], [20, 0, 30, 10], [25, 0, 35, 10]]])
R = torch.tensor([[0.9, 0.8, 0.5, 0.55]])
S = torch.tensor([[0.55, 0.45, 0], [0.2, 0.7, 0.1], [0.1, 0.4, 0.5], [0.3, 0.4, 0.3]])


def plain(color, label=None):
    pixels = torch.zeros(3, 40, 48, dtype=torch.uint8)
    pixels[color] = 255
    truth = None if label is None else api.Truth(BOXES, R > 0, scene_classes=torch.tensor([label]))
    return api.Batch(("a",), pixels=(pixels,), truth=truth)


@torch.no_grad()
def select(batch, **changes):
    torch.manual_seed(0)
    stage = SceneNms(replace(OPTIONS, c=100, **changes), SETUP)
    stage.fit((plain(color, color),) for color in [0, 1, 2] * 3)
    targets = api.Targets(torch.zeros(4, dtype=torch.long), torch.arange(4))
    captions = api.Captions(torch.arange(4), R.T.long(), R.T, scene_probabilities=S)
    rows, scores = stage(batch, api.Regions(BOXES, R, BOXES, R > 0), targets, captions)
    return dict(zip(rows.tolist(), scores.tolist(), strict=True))


@pytest.mark.parametrize(
    ("k", "expected"),
    [
        (0, {0: 0.9 + 0.2 * 0.55, 3: 0.55, 2: 0.5}),
        # Box 0 gives scene 1 a chance of 0.45, but not its highest: M is 0, and box 1 overtakes it.
        (1, {1: 0.8 + 0.2 * 0.7, 3: 0.55 + 0.2 * 0.4, 2: 0.5}),
        (2, {0: 0.9, 2: 0.5 + 0.2 * 0.5, 3: 0.55}),
    ],
)
def test_boxes_are_ranked_suppressed_and_scored_by_r_plus_lambda_m(k, expected):
    kept = select(plain(k))
    assert list(kept) == list(expected)
    assert kept == pytest.approx(expected)


def test_without_the_boost_it_is_plain_nms():
    assert select(plain(1), boost=0) == pytest.approx({0: 0.9, 3: 0.55, 2: 0.5})


def test_the_scene_is_the_network_s_even_where_the_label_is_in_the_batch():
    assert select(plain(1, label=0)) == select(plain(1))


@pytest.mark.parametrize("words", [(), COLORS[::-1]])
def test_a_decoder_that_names_other_scenes_or_none_is_refused(words):
    with pytest.raises(api.InputError, match="selector=nms"):
        SceneNms(OPTIONS, replace(SETUP, scene_words=words))
