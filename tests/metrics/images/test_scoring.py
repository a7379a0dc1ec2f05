from dataclasses import replace

import numpy as np
import pytest

from scenebench.metrics import PROTOCOLS, evaluate, precision_table
from scenebench.metrics.estimators import estimator
from scenebench.metrics.images.protocols import WITH_SCENE
from tests.metrics.images.examples import (
    found,
    image,
    noisy_predictions,
    real_images,
    result,
    values,
)

NAMES = PROTOCOLS["image-captioning"]
SCENES = ("coast", "/l/living_room")
LEFT, RIGHT = (10, 10, 110, 110), (200, 10, 300, 110)
PAIR = image([(LEFT, "blue sky"), (RIGHT, "a dog")], scene=0)
PERFECT = found((LEFT, 0.9, "blue sky"), (RIGHT, 0.8, "a dog"))


@pytest.fixture
def sample(real_data):
    truth = real_images(real_data / "flickr-regions", 8)
    return truth, noisy_predictions(truth, 30)


@pytest.mark.parametrize("name", ["densecap", "controlcap"])  # yang's ties would part the copies
def test_a_resample_scores_as_the_images_written_out_so_many_times(name, sample):
    truth, predictions = sample
    counts = [2, 0, 1, 3, 0, 0, 1, 1]
    drawn = [i for i, n in zip(sorted(truth, key=int), counts, strict=True) for _ in range(n)]
    copies = ({str(k): side[i] for k, i in enumerate(drawn)} for side in sample)
    estimated = estimator(result(name, truth, predictions).items)(np.array([counts], dtype=float))
    assert {k: x[0] for k, x in estimated.items()} == pytest.approx(values(name, *copies))


@pytest.mark.parametrize("name", NAMES)
def test_the_order_of_images_and_of_predictions_changes_nothing(name, sample):
    truth, predictions = sample
    backwards = {
        i: replace(p, boxes=p.boxes[::-1], scores=p.scores[::-1], captions=p.captions[::-1])
        for i, p in reversed(predictions.items())
    }
    scores = result(name, truth, predictions, intervals=True).scores
    assert result(name, dict(reversed(truth.items())), backwards, intervals=True).scores == scores
    assert all(0 <= score.low < score.value < score.high for score in scores)


def test_the_thirty_precisions_average_to_map(sample):
    scored = result("densecap", *sample)
    table = precision_table(scored)
    assert np.mean([cell["ap"] for cell in table]) == pytest.approx(scored.scores[0].value)
    assert max(table, key=lambda cell: cell["ap"]) == table[0]
    assert (table[1]["iou"], table[1]["meteor"]) == (0.3, 0.05)


def test_yang_ranks_logits_as_their_probabilities(sample):
    truth, predictions = sample
    logits = {
        i: replace(p, scores=np.log(p.scores / (1 - p.scores))) for i, p in predictions.items()
    }
    assert values("yang", truth, logits) == pytest.approx(values("yang", truth, predictions))


def test_an_image_without_predictions_is_named_and_only_controlcap_leaves_it_out():
    results = [result(name, {"1": PAIR, "2": PAIR}, {"1": PERFECT}) for name in NAMES]
    assert [each.scores[0].value for each in results] == pytest.approx([50, 50, 100])
    assert all(any("1 of 2, first 2" in note for note in each.notes) for each in results)
    assert any("flatters" in note for note in results[2].notes)


@pytest.mark.parametrize("name", NAMES)
def test_no_predictions_score_nothing(name):
    assert set(values(name, {"1": PAIR, "2": PAIR}, {}, intervals=True).values()) == {0}


def test_dropped_descriptions_are_counted():
    edge = image([((0, 0, 720, 100), "sky")])
    assert "drops 1 of 3" in result("yang", {"1": PAIR, "2": edge}, {"1": PERFECT}).notes[0]
    nothing = result("yang", {"2": edge}, {"2": PERFECT})
    assert (nothing.scores, nothing.notes[-1]) == ((), "No region is left to score.")


def test_an_image_of_unknown_size_is_scored_with_a_note():
    scored = result("yang", {"1": replace(PAIR, size=None)}, {"1": PERFECT})
    assert scored.scores[0].value == pytest.approx(99)
    assert "unknown size (1, first 1)" in scored.notes[0]


def test_a_box_without_a_caption_counts_for_detection_alone():
    mixed = found((LEFT, 1, None), (RIGHT, 0.9, None), (LEFT, 0.5, "blue sky"))
    expected = {"map": 51, "detection-map": 100, "meteor": 100}
    assert values("controlcap", {"1": PAIR}, {"1": mixed}) == pytest.approx(expected)
    alone = values("controlcap", {"1": PAIR}, {"1": mixed}, captions=False)
    assert alone == {"detection-map": 100}


def test_scene_words_flatter_a_wrong_caption_in_their_own_metric_alone():
    truth = {"1": image([(LEFT, "blue sky")], scene=0)}

    def scores(**scenes):
        predictions = {"1": found((LEFT, 1, "a dog"), **scenes)}
        return values("controlcap", truth, predictions, scene_classes=SCENES)

    right = scores(scene_probabilities=[0.9, 0.1])
    assert (right["map"], right[WITH_SCENE]) == (0, pytest.approx(100 * 4 / 6))
    # A region's own scene comes before its image's.
    assert scores(scene_probabilities=[0.9, 0.1], region_scenes=[1])[WITH_SCENE] < 20
    assert WITH_SCENE not in scores()


def test_a_run_is_scored_under_the_tasks_that_it_answers():
    def protocols(predicted, **options):
        options = {"scene_classes": SCENES, "intervals": False} | options
        results = evaluate("image-captioning", {"1": PAIR}, {"1": predicted}, (), **options)
        return tuple(each.protocol for each in results)

    both = replace(PERFECT, scene_probabilities=np.array([0.6, 0.4]))
    assert protocols(PERFECT) == protocols(both, scene_classes=()) == NAMES
    assert protocols(both) == (*NAMES, "standard")
    assert protocols(found(scene_probabilities=[0.6, 0.4]), captions=False) == ("standard",)
