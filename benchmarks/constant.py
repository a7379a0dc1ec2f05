"""The best caption to give every box: what a model must beat to have learned anything."""

from collections.abc import Mapping
from dataclasses import replace

from scenebench import engine
from scenebench.api import Predictions
from scenebench.data.vocabulary import MARKERS, choose_words
from scenebench.metrics.captions import References

from .models import score, value

STARTS, WORDS = 300, 100


def best_constant(scenes: engine.Scenes) -> str:
    """Found on the scored references themselves, which favours the constant.

    From the best of the references, change, add or drop a word while CIDEr rises.
    """
    objects: dict[tuple[str, int], list[tuple[str, ...]]] = {}
    for scene_id, scene in scenes.annotations.items():
        for description in scene.descriptions:
            objects.setdefault((scene_id, description.region), []).append(description.tokens)
    references = References([list(map(_marked, group)) for group in objects.values()])
    captions = [tokens for group in objects.values() for tokens in group]
    words = choose_words(captions)[len(MARKERS) :][:WORDS]
    items = list(range(len(objects)))

    def cider(tokens: tuple[str, ...]) -> float:
        return float(references.measure([_marked(tokens)] * len(items), items).cider.mean())

    best = max(captions[:: max(1, len(captions) // STARTS)], key=cider)
    while True:
        edits = {
            (*best[:start], *middle, *best[end:])
            for start in range(len(best) + 1)
            for end in (start, start + 1)
            for middle in [(), *((word,) for word in words)]
        }
        if cider(better := max(sorted(edits), key=cider)) <= cider(best):
            return " ".join(best)
        best = better


def constant_cider(
    scenes: engine.Scenes, predictions: Mapping[str, Predictions], caption: str
) -> float:
    """CIDEr@0.25 of the same boxes with that one caption."""
    constant = {
        scene_id: replace(p, captions=tuple(None if c is None else caption for c in p.captions))
        for scene_id, p in predictions.items()
    }
    return value(score(scenes, constant), "cider@0.25")


def _marked(tokens: tuple[str, ...]) -> str:
    return " ".join(["sos", *tokens, "eos"])
