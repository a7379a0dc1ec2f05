from dataclasses import replace

import numpy as np
import pytest

from scenebench.metrics.matching import MISS, faulty_giou, match
from scenebench.metrics.protocols import SCAN_PROTOCOLS
from tests.metrics.scenes import TEXTS, annotated, predicted, scored, values

PROTOCOL = {protocol.name: protocol for protocol in SCAN_PROTOCOLS}
# A, B and C are described, and D is not.
SCENE = annotated([(0, 8), (4, 6), (10, 12), (10, 11.25)], dict(enumerate(TEXTS[:3])))
PREDICTED = predicted([(0, 7), (1, 9), (0, 5), (10, 11)])


def taken(name, scene, predictions):
    """At 0.25 and at 0.5."""
    return match(PROTOCOL[name], scene, predictions)[-2:].tolist()


@pytest.mark.parametrize(
    ("name", "at_quarter", "at_half"),
    [
        ("scan2cap", [2, MISS, MISS], [2, MISS, MISS]),
        ("vote2cap", [0, MISS, MISS], [0, MISS, MISS]),
        ("d3net", [0, MISS, MISS], [0, MISS, MISS]),
        ("benchmark", [0, 1, 3], [0, MISS, 3]),
        ("chat-scene", [0, MISS, 3], [0, MISS, MISS]),
        ("strict", [0, 0, 3], [0, MISS, MISS]),
    ],
)
def test_the_worked_example_tells_the_protocols_apart(name, at_quarter, at_half):
    assert taken(name, SCENE, PREDICTED) == [at_quarter, at_half]


def test_the_benchmark_divides_by_predictions_for_precision_and_by_objects_for_recall():
    captions = (TEXTS[0], TEXTS[1], None, TEXTS[2], "a spare")
    predictions = predicted([(0, 7), (1, 9), (20, 21), (10, 11), (0, 5)], captions)
    scores = values(scored({"s": SCENE}, {"s": predictions})["benchmark"])
    assert scores["rouge@0.25"] == pytest.approx(300 / 3)
    assert scores["rouge-precision@0.25"] == pytest.approx(300 / 4)
    assert scores["rouge-f1@0.25"] == pytest.approx(2 * 100 * 75 / 175)


def test_the_faulty_giou_ignores_the_overlap():
    cube = np.array([[0, 0, 0, 1, 1, 1.0]])
    assert faulty_giou(cube, cube + 0.1).item() == pytest.approx(0.502630, abs=1e-6)
    assert faulty_giou(0 * cube, 0 * cube).item() == 0


def test_the_benchmark_pairs_an_object_left_over_with_the_first_prediction():
    scene = annotated([(0, 4), (0, 3), (9, 10)], dict(enumerate(TEXTS[:3])))
    assert match(PROTOCOL["benchmark"], scene, predicted([(0, 4)])).tolist() == [
        [0, 0, 0],
        [0, 0, MISS],
        [0, 0, MISS],
    ]
    assert taken("d3net", scene, predicted([(0, 4)]))[0] == [0, MISS, MISS]


@pytest.mark.parametrize(
    ("position", "expected"), [((3, 0.5, 0.5), 0), ((8, 0.5, 0.5), MISS), ((1, 0, 0), MISS)]
)
def test_scan2cap_follows_the_vote_cluster_even_to_the_padding_at_the_origin(position, expected):
    scene = annotated([(2, 4), (8, 9)], {0: TEXTS[0]})
    predictions = predicted([(2, 4)], positions=np.array([position], dtype=float))
    assert taken("scan2cap", scene, predictions) == [[expected]] * 2


@pytest.mark.parametrize("name", PROTOCOL)
def test_a_box_without_a_caption_serves_no_object(name):
    scene = annotated([(0, 4)], {0: TEXTS[0]})
    predictions = predicted([(0, 4), (0, 3)], [None, "a chair"])
    assert taken(name, scene, predictions) == [[1], [1]]
    assert taken(name, scene, replace(predictions, captions=(None, None))) == [[MISS], [MISS]]


@pytest.mark.parametrize("name", ["vote2cap", "chat-scene", "strict"])
def test_of_equal_boxes_the_earlier_wins_whatever_their_scores(name):
    predictions = predicted([(0, 4), (0, 4)], scores=[0.6, 0.9])
    assert taken(name, annotated([(0, 4)], {0: TEXTS[0]}), predictions) == [[0], [0]]
