"""Relational words in captions and in their references (Figure 4).

The paper gives only examples of each kind, so the two lists are ours.
"""

import re
from collections import defaultdict
from statistics import fmean

from scenebench.api import Annotations, Predictions
from scenebench_kernels.boxes import pairwise_iou

_SIMPLE = """left right front behind back above below under underneath beneath top bottom next near
    beside against across opposite facing"""
_COMPLEX = """between middle center corner surrounded among leftmost rightmost closest nearest
    farthest furthest first second third fourth last"""
KINDS = {"simple": frozenset(_SIMPLE.split()), "complex": frozenset(_COMPLEX.split())}
KINDS["total"] = KINDS["simple"] | KINDS["complex"]
LEAST_IOU = 0.25


def relational_words(truth: Annotations, predictions: Predictions) -> dict[str, float]:
    """Words a caption, over the described objects that were found, each counting once.

    An object's caption is that of the region that overlaps it most.
    """
    references = defaultdict(list)
    for description in truth.descriptions:
        references[description.region].append(description.text)
    captions = {row: text for row, text in enumerate(predictions.captions) if text is not None}
    if not captions or not references:
        return {}
    texts = list(captions.values())
    overlaps = pairwise_iou(truth.boxes[list(references)], predictions.boxes[list(captions)])
    found = [
        {"words": [texts[row.argmax()]], "reference-words": written}
        for row, written in zip(overlaps, references.values(), strict=True)
        if row.max() >= LEAST_IOU
    ]
    return {
        f"{kind}-{side}": fmean(fmean(_count(t, words) for t in each[side]) for each in found)
        for side in (found[0] if found else ())
        for kind, words in KINDS.items()
    }


def _count(text: str, words: frozenset[str]) -> int:
    return sum(word in words for word in re.findall(r"[a-z]+", text.lower()))
