import numpy as np
import pytest
from sklearn.metrics import accuracy_score, balanced_accuracy_score, confusion_matrix

from scenebench.metrics import confusion, differences, evaluate
from tests.metrics.images.examples import found, image

CLASSES = ("beach", "forest", "street")


def scored(labels, predictions):
    truth = {f"{i:04}": image([], scene=label) for i, label in enumerate(labels)}
    given = {f"{i:04}": each for i, each in enumerate(predictions) if each is not None}
    return evaluate("scene-recognition", truth, given, (), scene_classes=CLASSES)[0]


def guess(label, regions=None):
    rows = [((0, 0, 1, 1), 1, "x")] * len(regions or ())
    more = {} if regions is None else {"region_scenes": regions}
    return found(*rows, scene_probabilities=np.eye(3)[label], **more)


def test_accuracies_and_confusion_equal_scikit_learns_with_a_binomial_interval():
    rng = np.random.default_rng(0)
    labels = rng.choice(3, 400, p=[0.7, 0.2, 0.1])
    guesses = np.where(rng.random(400) < 0.5, labels, rng.choice(2, 400))
    result = scored(labels.tolist(), map(guess, guesses))
    accuracy, balanced = result.scores
    share = accuracy_score(labels, guesses)
    assert (accuracy.name, balanced.name) == ("accuracy", "mean-class-accuracy")
    assert accuracy.value == pytest.approx(100 * share)
    assert balanced.value == pytest.approx(100 * balanced_accuracy_score(labels, guesses))
    assert confusion(result).counts == confusion_matrix(labels, guesses).tolist()
    margin = 196 * np.sqrt(share * (1 - share) / 400)
    assert accuracy.high - accuracy.value == pytest.approx(margin, rel=0.1)


def test_region_accuracy_pools_the_regions_of_all_images():
    result = scored([0, 1, 2], [guess(0, [0, 0, 1]), guess(1, [2]), guess(2, [])])
    assert (result.scores[2].name, result.scores[2].value) == ("region-accuracy", 50)


def test_a_missing_guess_is_wrong_and_a_missing_label_or_class_does_not_count():
    result = scored([0, 0, 1, None], [guess(0), None, guess(1), guess(2)])
    assert [score.value for score in result.scores] == pytest.approx([200 / 3, 75])
    assert confusion(result).unpredicted == [1, 0, 0]
    notes = " ".join(result.notes)
    assert all(
        part in notes for part in ("3 of 4 images", "first 0001", "no image in this split: 1")
    )


def test_probabilities_of_other_classes_give_no_score():
    result = scored([0, 1], [found(scene_probabilities=[1, 0])] * 2)
    assert result.scores == ()
    assert "have 2 scene classes, and the data set has 3" in result.notes[0]


def test_two_classifiers_are_compared_image_by_image():
    labels = [0, 1] * 30
    worse, better = (scored(labels, map(guess, [2] * n + labels[n:])) for n in (30, 20))
    row = differences([worse], [better])[0]
    assert row.difference == pytest.approx(100 / 6)
    assert row.low > 0
    assert worse.scores[0].high > better.scores[0].low  # which unpaired intervals cannot tell
