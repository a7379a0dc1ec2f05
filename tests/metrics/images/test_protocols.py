from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenebench.data.images.common_words import count_common_words
from scenebench.metrics import PROTOCOLS
from scenebench.metrics.captions import References, meteor_scores, tokenize
from scenebench.metrics.images.matching import merge
from scenebench.metrics.images.protocols import IMAGE_PROTOCOLS
from tests.metrics.captions.oracle import coco_tokenize, java_meteor  # noqa: F401
from tests.metrics.images.examples import (
    found,
    image,
    noisy_predictions,
    real_images,
    result,
    values,
)
from tests.metrics.images.plain import one_at_a_time, plain_inputs, plain_scores

NAMES = PROTOCOLS["image-captioning"]
BY_NAME = dict(zip(NAMES, IMAGE_PROTOCOLS, strict=True))

REGIONS = [
    ((10, 10, 110, 110), "a red car"),
    ((10, 10, 110, 130), "car on the road"),
    ((200, 10, 300, 110), "blue sky"),
    ((200, 200, 300, 300), "a dog"),
    ((10, 200, 110, 300), "a tall green tree"),
]
DETECTIONS = [
    ((10, 10, 110, 120), 0.9, "a red car"),
    ((10, 10, 110, 100), 0.8, "a red car"),
    ((400, 400, 450, 450), 0.7, "a cloud"),
    ((200, 10, 300, 60), 0.6, "the sky"),
    ((10, 200, 110, 300), 0.5, "a small tree"),
]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("densecap", {"map": 31.25, "detection-map": 32.5, "meteor": (100 + 21.0526) / 2}),
        ("yang", {"map": 41.6667, "meteor": (100 + 21.0526 + 27.1316) / 3}),
        ("controlcap", {"map": 46, "detection-map": 48, "meteor": (100 + 21.0526 + 27.1316) / 3}),
    ],
)
def test_the_worked_example(name, expected):
    grow = np.array([0, 0, 1, 1]) * (name == "densecap")  # whose far corner is inside the box
    truth = {"1": image([(box + grow, text) for box, text in REGIONS])}
    predictions = {"1": found(*((box + grow, *rest) for box, *rest in DETECTIONS))}
    assert values(name, truth, predictions) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("folder", "images"), [("vg-regions", 6), ("flickr-regions", 15)])
def test_real_regions_score_as_in_a_plain_loop_over_java(
    name,
    folder,
    images,
    real_data,
    java_meteor,  # noqa: F811
):
    truth = real_images(real_data / folder, images)
    predictions = noisy_predictions(dict(list(truth.items())[1:]), 450 // images)
    phrases = [d.text for each in truth.values() for d in each.descriptions]
    known = count_common_words(phrases * 5)
    inputs = plain_inputs(truth, predictions)
    expected = plain_scores(name, *inputs, one_at_a_time(java_meteor), coco_tokenize, known)
    assert expected["map"] > 1
    assert values(name, truth, predictions, common_words=known) == pytest.approx(expected, abs=1e-6)


@cache
def own_meteor(caption, *references):
    return float(meteor_scores(References([references]).measure([caption]).meteor)[0])


# A coarse grid, so that IoUs, counts of neighbours and recalls tie, and boxes are empty or outside.
starts, sides = (
    st.sampled_from([-10, 0, 10, 20, 30, 90, 110]),
    st.sampled_from([0, 21, 70, 80, 100]),
)
boxes = st.builds(lambda x, y, w, h: (x, y, x + w, y + h), starts, starts, sides, sides)
texts = st.sampled_from(["a dog", "The dog's café.", "<UNK> sky", "", "é", "a " * 11, "b " * 16])
scores = st.sampled_from([0.1, 0.1004, 0.5, 0.9])
pairs = st.tuples(
    st.lists(st.tuples(boxes, texts), max_size=10),
    st.lists(st.tuples(boxes, scores, texts), max_size=8),
)


@pytest.mark.parametrize("name", NAMES)
@given(st.lists(pairs, max_size=2), st.sampled_from([(720, 200), (130, 144), (1000, 150)]))
def test_dirty_and_tied_input_scores_as_in_a_plain_loop(name, more, size):
    pairs = [(REGIONS[:2], DETECTIONS[:2]), *more]
    truth = {str(i): image(regions, size) for i, (regions, _) in enumerate(pairs)}
    predictions = {str(i): found(*rows) for i, (_, rows) in enumerate(pairs)}
    inputs = plain_inputs(truth, predictions)
    expected = plain_scores(name, *inputs, lambda c, r: own_meteor(c, *r), tokenize)
    assert values(name, truth, predictions) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "perfect"), [("densecap", 100), ("yang", 99), ("controlcap", 100)]
)
def test_a_perfect_answer_gets_the_evaluators_own_maximum(name, perfect):
    predictions = {"1": found(*((box, 1, text) for box, text in REGIONS[2:]))}
    assert values(name, {"1": image(REGIONS[2:])}, predictions)["map"] == pytest.approx(perfect)


def spans(*pairs):
    return np.array([(low, 0, high, 100) for low, high in pairs], dtype=np.float64)


def test_only_yang_leaves_boxes_apart_at_an_iou_of_exactly_seven_tenths():
    assert merge(BY_NAME["controlcap"], spans((0, 100), (0, 70)))[1] == [[0, 1]]
    assert merge(BY_NAME["densecap"], spans((1, 100), (1, 70)))[1] == [[0, 1]]
    assert merge(BY_NAME["yang"], spans((0, 100), (0, 70)))[1] == [[0], [1]]


def test_yang_never_lowers_a_count_of_neighbours():
    chain = spans(*((15 * step, 15 * step + 100) for step in range(6)))
    assert merge(BY_NAME["controlcap"], chain)[1] == [[0, 1, 2], [3, 4, 5]]
    assert merge(BY_NAME["yang"], chain)[1] == [[0, 1, 2], [3, 4], [5]]


def test_an_empty_box_counts_only_under_densecap():
    truth = {"1": image([REGIONS[0], ((300, 300, 300, 350), "a wire")])}
    sizes = [result(name, truth, {"1": found(DETECTIONS[0])}).items["sizes"] for name in NAMES]
    assert sizes == [2, 1, 1]


def test_the_levels_are_those_of_the_programs():
    import torch

    summed, exact = np.array(BY_NAME["densecap"].levels), np.arange(100) / 100
    assert np.flatnonzero(summed > exact).tolist() == [6, *range(18, 100)]
    assert np.flatnonzero(summed < exact).tolist() == [10, 11, 12, 13, 14]
    ours = np.float32(BY_NAME["controlcap"].levels)
    assert np.count_nonzero(ours != np.float32(exact)) == 19
    # The last bit of torch's levels depends on the processor's vector width and, for the four that
    # fill no vector, on its release. In torch 2.14 those four are exact.
    theirs = torch.arange(0, 1, 0.01).numpy()
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-7)
    np.testing.assert_array_equal(ours[96:], np.float32(exact[96:]))
    if torch.backends.cpu.get_cpu_capability() == "AVX2":
        np.testing.assert_array_equal(ours[:96], theirs[:96])


def test_only_densecap_makes_rare_words_of_references_unknown():
    box = REGIONS[0][0]
    truth, predictions = {"1": image([(box, "a gnu")])}, {"1": found((box, 1, "a unk"))}
    meteors = [values(name, truth, predictions, common_words={"a"})["meteor"] for name in NAMES]
    assert meteors[0] == 100
    assert max(meteors[1:]) < 20


def test_words_are_common_from_fifteen_uses_in_short_phrases():
    assert count_common_words(["A dog."] * 14 + ["a", "dog " * 16]) == {"a"}
