"""Reading predictions: the plain format or the Scan2Cap benchmark's, zipped or not."""

import re
import reprlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scenebench.errors import InputError
from scenebench.records import Predictions

from .captions import tokenize
from .captions.checks import MAX_CHARACTERS, MAX_TOKENS, MAX_WORDS, caption_list
from .document import load_document
from .wording import as_tokens, marked

MAX_PREDICTIONS = 10_000  # a scene
LARGEST = 1e9  # a box's volume has to fit float32

Floats = NDArray[np.float64]
Region = Mapping[str, Any]

_START = re.compile(r"\s*sos(?:\s|\Z)", re.IGNORECASE)
_END = re.compile(r"(?:\A|\s)eos\s*\Z", re.IGNORECASE)


def read_predictions(path: Path) -> dict[str, Predictions]:
    """Each scene's predictions in file order, with `sos` and `eos` taken off the captions."""
    document = load_document(path)
    if not isinstance(document, dict):
        raise InputError(
            f"{path}: expected an object with a list of predictions for each scene, such as "
            '{"scene0000_00": [{"box": [...], "score": 0.9, "caption": "..."}]}.'
        )
    scenes = {name: _scene(f"{path}, scene {name!r}", value) for name, value in document.items()}
    if _are_centers_and_sizes(np.vstack([np.zeros((0, 6)), *(b for _, b in scenes.values())])):
        raise InputError(
            f"{path}: the boxes look like centres and sizes, as their last three numbers are "
            "never negative and often below the first three. Give the low and the high corner."
        )
    return {name: predictions for name, (predictions, _) in scenes.items()}


def unmarked(caption: str) -> str:
    if start := _START.match(caption):
        caption = caption[start.end() :]
    return _END.sub("", caption)


def _are_centers_and_sizes(pairs: Floats) -> bool:
    """Corners that come in any order would put negative numbers in both halves."""
    first, last = pairs[:, :3], pairs[:, 3:]
    swapped, negative = (first > last).any(axis=1).sum(), (first < 0).any(axis=1).sum()
    return bool(min(swapped, negative) >= 5 and (last >= 0).all())


@dataclass(frozen=True)
class Field:
    names: tuple[str, ...]
    meaning: str
    fits: Callable[[Floats], bool]
    required: bool = False


_BOX = Field(
    ("box",),
    "6 finite numbers (two opposite corners) or 8 corners of 3",
    lambda x: x.shape in ((6,), (2, 3), (8, 3)),
    required=True,
)
_SCORE = Field(("score",), "a finite number, at least 0", lambda x: x.ndim == 0 and bool(x >= 0))
_OBJECTNESS = Field(
    ("obj_prob",),
    "the probabilities of background and object",
    lambda x: x.shape == (2,) and bool(x[1] >= 0),
)
_CLASSES = Field(
    ("class_probabilities", "sem_prob"),
    "a list of probabilities, one for each class, and not logits",
    lambda x: x.ndim == 1 and len(x) > 0 and bool(x.min() >= 0),
)
_POSITION = Field(("position",), "3 finite numbers", lambda x: x.shape == (3,))
SCENE_CLASSES = Field(("scene_probabilities",), _CLASSES.meaning, _CLASSES.fits, required=True)


def _scene(place: str, value: Any) -> tuple[Predictions, Floats]:
    """The scene, and those of its boxes that were given as six numbers, as they were given."""
    scene_probabilities = None
    if isinstance(value, dict) and "regions" in value:
        scene_probabilities = read_numbers(place, value, SCENE_CLASSES)
        value = value["regions"]
    regions = listed_regions(place, value)
    given = [read_numbers(where, region, _BOX).reshape(-1, 3) for where, region in regions.items()]
    scores = _column(regions, _SCORE)
    if scores is None:
        objectness = _column(regions, _OBJECTNESS)
        scores = np.ones(len(regions)) if objectness is None else objectness[:, 1]
    predictions = Predictions(
        boxes=np.array([(box.min(axis=0), box.max(axis=0)) for box in given]).reshape(-1, 6),
        scores=scores,
        captions=tuple(read_caption(where, region) for where, region in regions.items()),
        class_probabilities=_column(regions, _CLASSES),
        positions=_column(regions, _POSITION),
        scene_probabilities=scene_probabilities,
        diagnostics=read_diagnostics(place, value),
    )
    return predictions, np.array([box for box in given if len(box) == 2]).reshape(-1, 6)


def listed_regions(place: str, value: Any) -> dict[str, Region]:
    """A scene's predictions, by their place in the file."""
    if not isinstance(value, list):
        raise InputError(f"{place}: expected a list of predictions, got {reprlib.repr(value)}.")
    if len(value) > MAX_PREDICTIONS:
        raise InputError(
            f"{place}: {len(value):,} predictions, and the limit is {MAX_PREDICTIONS:,} a scene. "
            "Keep the most confident."
        )
    regions = {f"{place}, index {index}": region for index, region in enumerate(value)}
    for where, region in regions.items():
        if not isinstance(region, dict):
            raise InputError(
                f'{where}: expected an object with "box", "score" and "caption", '
                f"got {reprlib.repr(region)}."
            )
    return regions


def read_numbers(place: str, region: Region, field: Field) -> Floats:
    name = next((name for name in field.names if name in region), None)
    if name is None:
        remedy = f"Give {field.meaning}" if field.required else "Give it for all or for none"
        raise InputError(f'{place}: "{field.names[0]}" is missing. {remedy}.')
    try:
        numbers = np.array(region[name], dtype=np.float64)
        if field.fits(numbers) and np.abs(numbers).max() < LARGEST:  # false for NaN
            return numbers
    except TypeError, ValueError, OverflowError:
        pass
    raise InputError(f'{place}: "{name}" is {reprlib.repr(region[name])}. Give {field.meaning}.')


def _column(regions: Mapping[str, Region], field: Field) -> Floats | None:
    """A field that either all of a scene's predictions have, or none."""
    if not any(name in region for region in regions.values() for name in field.names):
        return None
    rows = [read_numbers(place, region, field) for place, region in regions.items()]
    for place, row in zip(regions, rows, strict=True):
        if row.shape != rows[0].shape:
            raise InputError(
                f"{place}: {len(row)} class probabilities, and index 0 has {len(rows[0])}. "
                "Give one for each class."
            )
    return np.array(rows)


def read_caption(place: str, region: Region) -> str | None:
    caption = region.get("caption")
    if "caption" not in region or not isinstance(caption, str | None):
        found = reprlib.repr(caption) if "caption" in region else "missing"
        raise InputError(
            f'{place}: "caption" is {found}. Give one string, or null for a box without a caption.'
        )
    if caption is None:
        return None
    # Half of a surrogate pair is legal in JSON, but cannot be printed or stored.
    caption = unmarked(caption.encode(errors="replace").decode())
    if _is_too_long(caption):
        raise InputError(
            f"{place}: the caption is over the limit of {MAX_WORDS:,} words, or once tokenised of "
            f"{MAX_TOKENS:,} words and marks or {MAX_CHARACTERS:,} characters. Shorten it."
        )
    return caption


def _is_too_long(caption: str) -> bool:
    """In any form that is scored. The scorers would refuse it too, but cannot name its place."""
    if len(caption) <= MAX_WORDS:
        return False
    try:
        caption_list([caption], "caption", MAX_WORDS)
        forms = [marked(as_tokens(caption, punctuated=True)), *tokenize([marked(caption)])]
        caption_list(forms, "caption", MAX_TOKENS)
    except InputError:
        return True
    return False


def read_diagnostics(place: str, regions: list[Region]) -> dict[str, Floats]:
    try:
        return {
            name: np.array([region["diagnostics"][name] for region in regions], dtype=np.float64)
            for name in (regions[0].get("diagnostics", ()) if regions else ())
        }
    except LookupError, TypeError, ValueError, OverflowError:
        raise InputError(
            f'{place}: "diagnostics" must map the same names to numbers of the same shape in '
            "every prediction. Correct or remove the field."
        ) from None
