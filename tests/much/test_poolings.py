from itertools import product

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from scenebench import api
from scenebench.registry import load_registry
from scenebench_much.poolings import PoolingOptions, union_area
from tests.engine.toys import VOCABULARY

NAMES = ("average", "region", "category", "category-region", "voting")
# In an image of 100 x 100, one large box, and a small one twice.
BOXES = [[0, 0, 80, 80], [80, 80, 100, 100], [80, 80, 100, 100]]
SMNS = [[0.7, 0.3], [0.2, 0.8], [0.2, 0.8]]


def pool(name, boxes=BOXES, smns=SMNS, mask=None, states=False):
    setup = api.Setup(
        modality="image", vocabulary=VOCABULARY, guess_width=2, state_width=3, pool_states=states
    )
    stage = load_registry().find("pooling", name).component.build(PoolingOptions(), setup)
    regions = api.Regions(
        boxes=torch.tensor([boxes]).float(),
        scores=torch.ones(1, len(boxes)),
        features=torch.eye(len(boxes), 3)[None],
        mask=torch.tensor([mask or [True] * len(boxes)]),
        class_probabilities=torch.tensor([smns]),
    )
    pooled, _ = stage(api.Batch(("a",), pixels=(torch.zeros(3, 100, 100),)), regions)
    assert pooled.shape == (1, stage.width)
    return pooled[0].tolist()


# r = (0.8, 0.2, 0.2). The unions are 6,400 and 400, so c = (16, 1) / 17.
@pytest.mark.parametrize(
    ("name", "unscaled", "share"),
    [
        ("average", (0.7 + 0.2 + 0.2, 0.3 + 0.8 + 0.8), 0.3667),
        ("region", (0.56 + 0.04 + 0.04, 0.24 + 0.16 + 0.16), 0.5333),
        ("category", (16 * 1.1, 1.9), 0.9026),
        ("category-region", (16 * 0.64, 0.56), 0.9481),
        ("voting", (16, 1), 0.9412),
    ],
)
def test_each_pooling_gives_the_case_worked_out_from_the_formulas(name, unscaled, share):
    assert pool(name) == pytest.approx([value / sum(unscaled) for value in unscaled])
    assert pool(name)[0] == pytest.approx(share, abs=5e-5)


@pytest.mark.parametrize(
    ("name", "weights"),
    [
        ("average", (1, 1, 1)),
        ("region", (0.8, 0.2, 0.2)),
        ("category", (16, 1, 1)),
        ("category-region", (0.8 * 16, 0.2, 0.2)),
        ("voting", (16, 0.5, 0.5)),
    ],
)
def test_a_state_is_weighted_by_its_region_and_its_region_s_category(name, weights):
    assert pool(name, states=True) == pytest.approx([w / sum(weights) for w in weights])


def test_a_category_weighs_the_union_of_its_boxes_and_not_their_sum_or_hull():
    boxes = [[0, 0, 20, 20], [10, 10, 30, 30], [50, 50, 60, 80]]  # 700 and 300
    assert pool("voting", boxes, [[0.9, 0.1], [0.6, 0.4], [0.4, 0.6]]) == pytest.approx([0.7, 0.3])


@pytest.mark.parametrize("name", NAMES)
def test_padding_and_what_lies_outside_the_image_count_for_nothing(name):
    boxes = [[-50, -9, 80, 80], [80, 80, 300, 100], BOXES[2], [0, 0, 100, 100]]
    padded = pool(name, boxes, [*SMNS, [0, 1]], [True, True, True, False])
    assert padded == pytest.approx(pool(name))


@pytest.mark.parametrize("name", NAMES)
def test_an_image_without_regions_or_areas_is_uniform(name):
    assert pool(name, mask=[False] * 3) == [0.5, 0.5]
    assert pool(name, mask=[False] * 3, states=True) == [0, 0, 0]
    if name != "average":
        assert pool(name, [[5, 5, 5, 9]] * 3) == [0.5, 0.5]


@given(st.lists(st.tuples(*[st.integers(0, 9)] * 4), max_size=8))
def test_the_union_s_area_is_the_number_of_cells_under_some_box(boxes):
    cells = {c for x1, y1, x2, y2 in boxes for c in product(range(x1, x2), range(y1, y2))}
    assert union_area(torch.tensor(boxes).view(-1, 4) / 4) == len(cells) / 16
