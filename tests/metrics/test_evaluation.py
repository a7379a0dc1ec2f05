import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from scenebench.errors import InputError
from scenebench.metrics import PROTOCOLS, breakdown
from tests.metrics.scenes import NEAR, ROOMS, SPANS, TEXTS, annotated, predicted, scored, values

GOOD = {scene_id: predicted(NEAR, TEXTS, classes=[0] * 4) for scene_id in ROOMS}
FIRST = next(iter(ROOMS))


def notes(result):
    return " ".join(result.notes)


def test_the_default_protocol_comes_first_and_others_can_be_left_out():
    assert tuple(scored(ROOMS, GOOD)) == PROTOCOLS["scan-captioning"]
    assert PROTOCOLS["scan-captioning"][0] == "vote2cap"
    (only,) = scored(ROOMS, GOOD, protocols=["strict"], intervals=False).values()
    assert values(only) == values(scored(ROOMS, GOOD)["strict"])
    assert all(score.low is None for score in only.scores)


def test_an_unknown_protocol_or_scene_is_refused():
    with pytest.raises(InputError, match="Choose from vote2cap"):
        scored(ROOMS, GOOD, protocols=["lenient"])
    with pytest.raises(InputError, match="'elsewhere' is not in the split"):
        scored(ROOMS, {"elsewhere": GOOD[FIRST]})


@pytest.mark.parametrize("left", [{}, {FIRST: predicted([])}], ids=["left out", "empty"])
def test_the_objects_of_a_scene_without_predictions_are_counted_misses(left):
    results = scored(ROOMS, {s: p for s, p in GOOD.items() if s != FIRST} | left)
    assert values(results["strict"])["rouge@0.5"] == pytest.approx(200 / 3)
    assert values(results["benchmark"])["rouge@0"] == pytest.approx(200 / 3)
    assert values(results["benchmark"])["rouge-precision@0"] == pytest.approx(100)
    assert all(f"1 of 3, first {FIRST}. Their 4 objects" in notes(r) for r in results.values())


def test_a_miss_earns_rouge_for_its_markers_unless_the_protocol_masks_it():
    results = scored(ROOMS, {})
    recalls = np.array([2 / (len(text.split()) + 2) for text in TEXTS])
    earned = 100 * np.mean(2.44 * recalls / (recalls + 1.44))
    assert values(results["vote2cap"])["rouge@0.5"] == pytest.approx(earned)
    assert (
        set(values(results["strict"]).values()) == set(values(results["benchmark"]).values()) == {0}
    )


def test_cider_over_one_object_is_left_out_with_the_reason():
    results = scored({"s": annotated(SPANS, {0: TEXTS[0]})}, {"s": GOOD[FIRST]})
    for result in results.values():
        assert not any(name.startswith("cider") for name in values(result))
        assert values(result)["rouge@0.5"] == pytest.approx(100)
        assert "undefined for a single described object" in notes(result)
        assert "no intervals" in notes(result)
        assert breakdown(result).total.cider is None


def test_a_detector_alone_gets_map_and_a_reason():
    boxes = {s: replace(p, captions=(None,) * 4) for s, p in GOOD.items()}
    for result in scored(ROOMS, boxes, captions=False).values():
        assert values(result) == pytest.approx({"map@0.25": 100 / 3, "map@0.5": 100 / 3})
        assert "have no captions" in notes(result)
        assert "no object to detect in this split: 2 of 3" in notes(result)
        assert breakdown(result).classes[0].average_precision == pytest.approx(100)


@pytest.mark.parametrize(
    ("probabilities", "reason"),
    [(None, "no class probabilities"), (np.ones((4, 5)), "have 5 class")],
)
def test_map_is_left_out_without_a_probability_for_each_class(probabilities, reason):
    predictions = GOOD | {FIRST: replace(GOOD[FIRST], class_probabilities=probabilities)}
    result = scored(ROOMS, predictions)["vote2cap"]
    assert "map@0.5" not in values(result)
    assert reason in notes(result)


def test_the_benchmark_classes_objects_by_name_where_it_can():
    as_tables = {s: predicted(NEAR, TEXTS, classes=[1] * 4) for s in ROOMS}
    by_box = scored(ROOMS, as_tables)["benchmark"]
    by_name = scored(ROOMS, as_tables, name_classes=lambda names: [1] * len(names))["benchmark"]
    assert by_name.items["map_objects"].sum(axis=0).tolist() == [0, 12, 0]
    assert by_box.items["map_objects"].sum(axis=0).tolist() == [12, 0, 0]
    assert "class from its box" in notes(by_box)
    assert "class from its box" not in notes(by_name)


def test_only_what_is_approximated_says_so():
    def approximated(predictions):
        results = scored(ROOMS, predictions, name_classes=lambda names: [0] * len(names))
        return [name for name, result in results.items() if "Approximated" in notes(result)]

    assert approximated(GOOD) == ["scan2cap", "d3net"]
    positioned = {s: replace(p, positions=p.boxes[:, :3]) for s, p in GOOD.items()}
    assert approximated(positioned) == ["d3net"]


def test_the_order_of_scenes_changes_no_score_and_no_interval():
    predictions = GOOD | {FIRST: predicted(NEAR, TEXTS[::-1], classes=[0, 1, 0, 0])}
    backwards = scored(dict(reversed(ROOMS.items())), dict(reversed(predictions.items())))
    for name, result in scored(ROOMS, predictions).items():
        assert result.scores == backwards[name].scores


def test_the_breakdown_tells_missed_objects_from_badly_described_ones():
    truth = {"s": annotated(SPANS, dict(enumerate(TEXTS)), classes=[0, 0, 1, 2])}
    predictions = predicted(NEAR[:3], [TEXTS[0], "nothing alike", TEXTS[2]], classes=[0, 0, 1])
    lost = breakdown(scored(truth, {"s": predictions})["strict"])
    rows = {row.name: row for row in (lost.total, *lost.classes)}
    counts = {name: (row.objects, row.missed, row.badly_described) for name, row in rows.items()}
    assert counts == {"all": (4, 1, 1), "chair": (2, 0, 1), "table": (1, 0, 0), "lamp": (1, 1, 0)}
    assert (lost.total.cider, lost.total.cider_of_found) == pytest.approx((2000 / 4, 2000 / 3))
    assert rows["lamp"].lost_to_misses == lost.total.lost_to_misses == pytest.approx(2000 / 3 / 4)
    assert rows["chair"].lost_to_captions == pytest.approx(2000 / 3 / 4)
    assert (rows["table"].average_precision, rows["lamp"].average_precision) == pytest.approx(
        (100, 0)
    )


def test_reading_a_result_loads_no_compiler():
    code = (
        "import sys; from scenebench.metrics import PROTOCOLS, breakdown, scene_means;"
        "assert not {'numba', 'scipy', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
