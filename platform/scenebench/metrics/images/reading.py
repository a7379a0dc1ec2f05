"""Reading predictions for images: the plain format, or DenseCap's results file."""

import reprlib
from collections.abc import Container, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scenebench.data.files import unique_fields
from scenebench.errors import InputError
from scenebench.records import Predictions

from ..document import read_members
from ..reading import (
    LARGEST,
    SCENE_CLASSES,
    Field,
    Floats,
    Region,
    listed_regions,
    read_caption,
    read_column,
    read_diagnostics,
    read_numbers,
)
from .formats import BoxFormat
from .protocols import DENSECAP_SIDE

_BOX = Field(("box",), "4 finite numbers", lambda x: x.shape == (4,), required=True)
_SCORE = Field(("score",), "a finite number, to rank by", lambda x: x.ndim == 0, required=True)
_SCENE = Field(("scene",), "the number of a scene class, from 0", lambda x: x.ndim == 0)
_PARALLEL = {"box": "boxes", "score": "scores", "caption": "captions"}
_CLASS_ORDER = "in the order of scene_classes in `platform data check --json`"


def read_image_predictions(
    path: Path, box_format: str | None = None, scene_classes: int = 0
) -> tuple[dict[str, Predictions], BoxFormat]:
    """Each image's predictions with their boxes as the file gives them, and those boxes' format."""
    told = BoxFormat.parse(box_format or "xyxy")
    expected = (
        "DenseCap's results file, or an object with a list for each image, such as "
        '{"2317429": [{"box": [...], "score": 0.9, "caption": "..."}]}'
    )
    plain, results = dict[str, Predictions](), dict[str, Predictions]()
    known, options = dict[str | None, str | None](), None
    fault = None  # of a key that may yet turn out to be an extra one beside DenseCap's results
    for key, value in read_members(path, expected, streamed="results"):
        if key == "results":
            image_id = _result_id(path, value, results)
            place = f"{path}, image {image_id!r}"
            results[image_id] = _image(place, _zipped(place, value), scene_classes, known)
        elif key == "opt":
            options = value
        elif not results:
            try:
                plain[key] = _image(f"{path}, image {key!r}", value, scene_classes, known)
            except InputError as error:
                fault = fault or error
                if plain or isinstance(value, list):
                    break
    if fault and not results:
        raise fault
    if results or options is not None:
        own = BoxFormat("xywh", (_long_side(path, options),), origin=1)
        if box_format is not None and str(told) not in ("xywh", str(own)):
            raise InputError(
                f"{path}: the boxes of DenseCap's results file are {own.describe()}, not {told}. "
                "Leave out --box-format, or write the plain format."
            )
        return results, own
    return plain, told


def by_id(
    path: Path, images: Mapping[str, Predictions], ids: Container[str]
) -> dict[str, Predictions]:
    """An image may be named as a list or a folder has it: `/a/abbey/1.jpg`, `VG_100K/7.jpg`."""
    names: dict[str, str] = {}
    for name in images:
        bare = name.replace("\\", "/").lstrip("/")
        image_id = next((x for x in (name, bare, PurePosixPath(bare).stem) if x in ids), name)
        if (first := names.setdefault(image_id, name)) != name:
            raise InputError(f"{path}: {first!r} and {name!r} are one image. Give it once.")
    return {image_id: images[name] for image_id, name in names.items()}


def _long_side(path: Path, options: Any) -> int:
    side = options.get("image_size", DENSECAP_SIDE) if isinstance(options, dict) else DENSECAP_SIDE
    if not (isinstance(side, int | float) and 1 <= side < LARGEST):
        raise InputError(f"{path}: opt.image_size is {reprlib.repr(side)}. Give the long side.")
    return int(side)


def _result_id(path: Path, result: Any, earlier: Mapping[str, Predictions]) -> str:
    place = f"{path}, result {len(earlier)}"
    if not isinstance(result, dict) or not isinstance(result.get("img_name"), str | int):
        raise InputError(f'{place}: no "img_name". Name the file of its image.')
    if (image_id := PurePosixPath(str(result["img_name"])).stem) in earlier:
        raise InputError(f"{place}: image {image_id!r} again. Give each once.")
    return image_id


def _zipped(place: str, result: Region) -> list[Region]:
    # Lua writes an empty list as {}.
    columns: list[object] = [
        [] if result.get(name) == {} else result.get(name) for name in _PARALLEL.values()
    ]
    lists = [column for column in columns if isinstance(column, list)]
    if len(lists) < len(columns) or len(set(map(len, lists))) > 1:
        raise InputError(
            f'{place}: "boxes", "scores" and "captions" are not three lists of one length. '
            "Give an entry in each for every region."
        )
    return [dict(zip(_PARALLEL, row, strict=True)) for row in zip(*lists, strict=True)]


def _image(
    place: str, value: Any, scene_classes: int, known: dict[str | None, str | None]
) -> Predictions:
    """`known` holds the captions that have been read, as most come many times."""
    probabilities = None
    if isinstance(value, dict):
        value = unique_fields(value, place)
    if isinstance(value, dict) and {"regions", *SCENE_CLASSES.names} & value.keys():
        if SCENE_CLASSES.names[0] in value:
            probabilities = read_numbers(place, value, SCENE_CLASSES)
            if scene_classes not in (0, len(probabilities)):
                raise InputError(
                    f"{place}: {len(probabilities):,} scene probabilities, and the data set has "
                    f"{scene_classes:,} classes. Give one for each, {_CLASS_ORDER}."
                )
        value = value.get("regions", [])
    elif scene_classes and not _is_list_of_objects(value):
        raise InputError(
            f"{place}: {reprlib.repr(value)} is no list of regions. For its scene, write "
            f'{{"scene_probabilities": [...]}} with {scene_classes:,} numbers, {_CLASS_ORDER}.'
        )
    regions = listed_regions(place, value)
    captions = []
    for where, region in regions.items():
        text = region.get("caption", NotImplemented)
        if not isinstance(text, str) or text not in known:
            known[text] = read_caption(where, region)
        captions.append(known[text])
    return Predictions(
        boxes=_column(regions, _BOX).reshape(-1, 4),
        scores=_column(regions, _SCORE),
        captions=tuple(captions),
        scene_probabilities=probabilities,
        region_scenes=_region_scenes(regions, scene_classes),
        diagnostics=read_diagnostics(place, list(regions.values())),
    )


def _is_list_of_objects(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(first, dict) for first in value[:1])


def _column(regions: dict[str, Region], field: Field) -> Floats:
    return np.asarray(read_column(regions, field))


def _region_scenes(regions: dict[str, Region], classes: int) -> NDArray[np.int64] | None:
    if not classes or not any("scene" in region for region in regions.values()):
        return None
    scenes = _column(regions, _SCENE)
    for where, found in zip(regions, np.isin(scenes, np.arange(classes)), strict=True):
        if not found:
            raise InputError(
                f'{where}: "scene" is {regions[where]["scene"]}. Give the number of one of the '
                f"{classes} scene classes, from 0."
            )
    return scenes.astype(np.int64)
