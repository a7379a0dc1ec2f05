"""Reading predictions: the plain format or the Scan2Cap benchmark's, zipped or not."""

import re
import reprlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scenebench.data.files import unique_fields
from scenebench.errors import InputError
from scenebench.records import Annotations, Predictions

from .box_formats import CORNERS, check_corners, low_and_high, parse_format
from .captions import tokenize
from .captions.checks import MAX_CHARACTERS, MAX_TOKENS, MAX_WORDS, caption_list
from .document import MAX_PREDICTIONS, read_members
from .wording import as_tokens, marked

LARGEST = 1e9  # a box's volume has to fit float32

Floats = NDArray[np.float64]
Region = Mapping[str, Any]

_START = re.compile(r"\s*sos(?:\s|\Z)", re.IGNORECASE)
_END = re.compile(r"(?:\A|\s)eos\s*\Z", re.IGNORECASE)


def read_predictions(
    path: Path, box_format: str | None = None, truth: Mapping[str, Annotations] | None = None
) -> dict[str, Predictions]:
    """Each scene's predictions in file order, with `sos` and `eos` taken off the captions.

    Without a `box_format`, six numbers are corners, and are refused if `truth` belies that.
    """
    told = parse_format(box_format or CORNERS)
    expected = (
        "an object with a list of predictions for each scene, such as "
        '{"scene0000_00": [{"box": [...], "score": 0.9, "caption": "..."}]}'
    )
    scenes, pairs = {}, {}
    for name, value in read_members(path, expected):
        scenes[name], pairs[name] = _scene(f"{path}, scene {name!r}", value, told)
    if not box_format:
        check_corners(path, pairs, truth or {})
    return scenes


def unmarked(caption: str) -> str:
    if start := _START.match(caption):
        caption = caption[start.end() :]
    return _END.sub("", caption) if caption.rstrip()[-3:].casefold() == "eos" else caption


@dataclass(frozen=True)
class Field:
    names: tuple[str, ...]
    meaning: str
    fits: Callable[[Floats], bool]  # by shape and lower bounds, so that a column's least decides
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


def _scene(place: str, value: Any, box_format: str) -> tuple[Predictions, Floats]:
    """The scene, and those of its boxes that were given as six numbers, as they were given."""
    scene_probabilities = None
    if isinstance(value, dict) and "regions" in (value := unique_fields(value, place)):
        scene_probabilities = read_numbers(place, value, SCENE_CLASSES)
        value = value["regions"]
    regions = listed_regions(place, value)
    boxes, pairs = _boxes(regions, box_format)
    scores = _column(regions, _SCORE)
    if scores is None:
        objectness = _column(regions, _OBJECTNESS)
        scores = np.ones(len(regions)) if objectness is None else objectness[:, 1]
    predictions = Predictions(
        boxes=boxes,
        scores=scores,
        captions=tuple(read_caption(where, region) for where, region in regions.items()),
        class_probabilities=_column(regions, _CLASSES),
        positions=_column(regions, _POSITION),
        scene_probabilities=scene_probabilities,
        diagnostics=read_diagnostics(place, list(regions.values())),
    )
    return predictions, pairs


def _boxes(regions: Mapping[str, Region], box_format: str) -> tuple[Floats, Floats]:
    given = [box.reshape(-1, 3) for box in read_column(regions, _BOX)]
    paired = np.array([len(box) == 2 for box in given], dtype=bool)
    pairs = np.array([box for box in given if len(box) == 2]).reshape(-1, 6)
    eights = np.array([box for box in given if len(box) == 8]).reshape(-1, 8, 3)
    boxes = np.empty((len(given), 6))
    boxes[paired] = low_and_high(pairs, box_format)
    boxes[~paired] = np.hstack([eights.min(axis=1), eights.max(axis=1)])
    return boxes, pairs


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
    if any(name != name.strip().lower() for name in set().union(*value)):
        return {where: unique_fields(region, where) for where, region in regions.items()}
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


def read_column(regions: Mapping[str, Region], field: Field) -> Floats | list[Floats]:
    """All rows at once. Only uneven or faulty ones are read one by one, to name the place."""
    with suppress(LookupError, TypeError, ValueError, OverflowError, StopIteration):
        name = next(name for name in field.names if any(name in r for r in regions.values()))
        rows = np.array([region[name] for region in regions.values()], dtype=np.float64)
        if field.fits(rows.min(axis=0)) and np.abs(rows).max() < LARGEST:
            return rows
    return [read_numbers(where, region, field) for where, region in regions.items()]


def _column(regions: Mapping[str, Region], field: Field) -> Floats | None:
    """A field that either all of a scene's predictions have, or none."""
    if not any(name in region for region in regions.values() for name in field.names):
        return None
    if isinstance(rows := read_column(regions, field), np.ndarray):
        return rows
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
    if not MAX_WORDS < len(caption) <= MAX_CHARACTERS:
        return len(caption) > MAX_CHARACTERS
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
