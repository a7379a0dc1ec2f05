import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenebench.metrics.detection import Wanted, map_estimator, rank_detections
from scenebench.metrics.statistics import bootstrap
from scenebench.records import Predictions
from tests.metrics import plain
from tests.metrics.scenes import boxes, predicted


def random_scene(rng):
    def spans(count):
        return boxes(*((low, low + rng.uniform(1, 2)) for low in rng.uniform(0, 3, count)))

    count = rng.integers(0, 7)
    found = Predictions(spans(count), rng.random(count), (None,) * count, rng.random((count, 2)))
    return Wanted(spans(3), np.array([0, 1, rng.integers(2)])), found


@given(st.integers(0, 1000), st.lists(st.integers(0, 3), min_size=4, max_size=4).filter(any))
def test_weighting_scenes_equals_a_plain_loop_over_their_copies(seed, counts):
    rng = np.random.default_rng(seed)
    wanted, found = zip(*(random_scene(rng) for _ in counts), strict=True)
    copies = list(enumerate(np.repeat(range(4), counts)))
    objects = {
        copy: dict(enumerate(zip(wanted[s].boxes, wanted[s].classes, strict=True)))
        for copy, s in copies
    }
    predictions = {
        copy: [
            {"box": box, "obj_prob": [0, found[s].scores[row]], "sem_prob": probabilities}
            for row, (box, probabilities) in enumerate(
                zip(found[s].boxes, found[s].class_probabilities, strict=True)
            )
        ]
        for copy, s in copies
    }
    ours = map_estimator(rank_detections(wanted, found, 2))(np.array([counts], dtype=float))
    for k in (0.25, 0.5):
        expected = [plain.average_precision(objects, predictions, label, k) for label in (0, 1)]
        assert ours[f"map@{k}"].item() == pytest.approx(100 * np.mean(expected))


@pytest.mark.parametrize("rare_span", [(0, 1), (5, 6)], ids=["found", "missed"])
def test_a_class_of_one_object_is_as_uncertain_as_a_coin(rare_span):
    wanted = [Wanted(boxes((0, 1)), np.array([label])) for label in [0] * 99 + [1]]
    found = [predicted([(0, 1)], classes=[0])] * 99 + [predicted([rare_span], classes=[1])]
    estimate = map_estimator(rank_detections(wanted, found, 3))
    score, _ = bootstrap(estimate, np.ones(100, dtype=np.int64), intervals=True)
    assert score.value == pytest.approx(200 / 3 if rare_span == (0, 1) else 100 / 3)
    assert score.high - score.value == pytest.approx(1.96 * 0.5 * 100 / 3, rel=0.1)
