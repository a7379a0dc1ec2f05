"""The figures behind MUCH's Figures 4 and 6, for one image."""

from scenebench.api import Annotations, Predictions

BIN = 10  # captions to a bar of Figure 6


def scene_shares(truth: Annotations, predictions: Predictions) -> dict[str, float]:
    """Figure 4: their mean is the share of the images that are put in each class."""
    if (chances := predictions.scene_probabilities) is None:
        return {}
    guess = chances.argmax()
    return {str(scene): float(scene == guess) for scene in range(len(chances))}


def accuracy_by_captions(truth: Annotations, predictions: Predictions) -> dict[str, float]:
    """Figure 6: the image counts towards the bar for its number of annotated captions."""
    if predictions.scene_probabilities is None or truth.scene_class is None:
        return {}
    low = len(truth.descriptions) // BIN * BIN
    right = predictions.scene_probabilities.argmax() == truth.scene_class
    return {f"accuracy-{low}-to-{low + BIN - 1}-captions": float(right)}
