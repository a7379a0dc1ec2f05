"""What a result keeps of each scene and object, so that it can be read without the data set.

This is a stored format. With S scenes, N described objects, C classes and k a threshold:

    scenes, classes               text: S ids in sorted order, C names
    sizes                         (S,) objects in each scene
    object_ids, object_names      text: N
    references                    text: each object's first description
    object_scenes, object_classes (N,) indices
    captions                      text: each distinct caption that an object took
    prediction@k                  (N,) row in the scene's predictions, or -1 for a miss
    caption@k                     (N,) index into `captions`, or -1
    scores@k                      (N, 4) CIDEr, BLEU-4, METEOR and ROUGE-L of each object
    sums@k                        (S, 4) their sums; then, unless the protocol masks misses,
                                  the sums of BLEU's 10 and METEOR's 23 counts
    prediction_counts             (S,) where the protocol gives a precision
    map_objects                   (S, C) objects to detect
    map_lengths                   (C,) boxes ranked in each class
    map_scenes, map_hits          each such box's scene, and a bit for each k at which it is right
    ap@k                          (C,) average precision
"""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Items = Mapping[str, NDArray[Any]]

METRICS = ("cider", "bleu4", "meteor", "rouge")


def pack(texts: Iterable[str]) -> NDArray[np.uint8]:
    """Text as bytes of JSON. An array of str pads each to the longest, at four bytes a letter."""
    return np.frombuffer(json.dumps(list(texts), separators=(",", ":")).encode(), dtype=np.uint8)


def unpack(packed: NDArray[np.uint8]) -> list[str]:
    texts: list[str] = json.loads(packed.tobytes())
    return texts


def caption_thresholds(items: Items) -> list[str]:
    """The thresholds at which captions were scored, lowest first, as they are spelled in names."""
    return sorted((key.partition("@")[2] for key in items if key.startswith("sums@")), key=float)
