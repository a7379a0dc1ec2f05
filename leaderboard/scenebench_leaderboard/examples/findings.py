"""What a run made of each object of one scene, worst first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from scenebench.metrics.images.matching import match
from scenebench.metrics.images.preparing import image_size, in_frame, prepare
from scenebench.metrics.images.protocols import DENSECAP_SIDE, IMAGE_PROTOCOLS, IOU_THRESHOLDS
from scenebench.metrics.items import METRICS, Items, unpack
from scenebench.records import Annotations, ProtocolResult

from .scores import FOUND_IOU
from .sources import Material

MOST_OTHERS = 30  # of the predictions that took no object


@dataclass(frozen=True, kw_only=True)
class Finding:
    name: str = ""
    caption: str | None = None
    missed: bool = False
    scores: dict[str, str] = field(default_factory=dict)  # as they are shown
    badness: float = 0.0
    references: Sequence[str] = ()
    row: int | None = None  # in the scene's predictions
    annotated: Sequence[float] | None = None  # its box


def findings(result: ProtocolResult, scene: str, material: Material) -> list[Finding]:
    """The annotated objects, as far as the result or the data set tells of them."""
    items, truth = result.items, material.annotations
    index = unpack(items["scenes"]).index(scene)
    if f"scores@{FOUND_IOU}" in items:
        found = _in_scan(items, index, truth)
    elif "meteor" in items:
        found = _in_image(items, index, material)
    elif truth and "labels" not in items:  # a detector's
        found = (Finding(name="annotated", annotated=box) for box in truth.boxes.tolist())
    else:
        return []
    return sorted(found, key=lambda finding: -finding.badness)


def others(material: Material, listed: Sequence[Finding]) -> list[Finding]:
    """The most confident of the predictions that are not listed."""
    regions, taken = material.regions, {finding.row for finding in listed}
    rows = sorted(set(range(len(regions))) - taken, key=lambda row: (-regions[row]["score"], row))
    return [
        Finding(
            caption=regions[row]["caption"],
            scores={"score": f"{regions[row]['score']:.2f}"},
            row=row,
        )
        for row in rows[:MOST_OTHERS]
    ]


def verdict(result: ProtocolResult, scene: str, material: Material) -> str | None:
    """A recognised image's true class beside the predicted one."""
    if "guesses" not in (items := result.items):
        return None
    index, classes = unpack(items["scenes"]).index(scene), unpack(items["classes"])
    label, guess = int(items["labels"][index]), int(items["guesses"][index])
    said = "none" if guess < 0 else classes[guess]
    if guess >= 0 and material.scene_probabilities:
        said += f" ({material.scene_probabilities[guess]:.2f})"
    return f"{'Right' if guess == label else 'Wrong'}. Label: {classes[label]}. Predicted: {said}."


def _in_scan(items: Items, index: int, truth: Annotations | None) -> Iterator[Finding]:
    ids, names, firsts, captions = (
        unpack(items[key]) for key in ("object_ids", "object_names", "references", "captions")
    )
    rows, said, scores = (
        items[f"{key}@{FOUND_IOU}"] for key in ("prediction", "caption", "scores")
    )
    for n in np.flatnonzero(items["object_scenes"] == index):
        references, box, hit = [firsts[n]], None, rows[n] >= 0
        if truth:
            region = truth.region_ids.index(ids[n])
            references = [each.text for each in truth.descriptions if each.region == region]
            box = truth.boxes[region].tolist()
        values = zip(METRICS, 100 * scores[n], strict=True)
        yield Finding(
            name=names[n].replace("_", " "),
            caption=captions[said[n]] if hit else None,
            missed=not hit,
            scores={name: f"{x:.1f}" for name, x in values if hit and np.isfinite(x)},
            badness=-float(np.nan_to_num(scores[n, 0])) if hit else np.inf,
            references=references,
            row=int(rows[n]) if hit else None,
            annotated=box,
        )


def _in_image(items: Items, index: int, material: Material) -> Iterator[Finding]:
    regions, truth = material.regions, material.annotations
    # The stored ranking holds an image's captioned detections in this order.
    order = [row for row, region in enumerate(regions) if region["caption"] is not None]
    order.sort(key=lambda row: -regions[row]["score"])
    own = np.flatnonzero(items["map_images"] == index)
    taken = np.flatnonzero(items["map_images"][items["map_ranks"]] == index)
    places = np.searchsorted(own, items["map_ranks"][taken]).tolist()

    wanted: dict[int, tuple[list[str], list[float]]] = {}  # references and box, by region
    took: dict[int, int] = {}  # the region, by place in `order`
    if truth:
        (protocol,) = (p for p in IMAGE_PROTOCOLS if [p.name] == unpack(items["protocol"]))
        merged = prepare(protocol, truth)
        boxes = merged.boxes
        if protocol.boxes == "resized":  # back to the image's own pixels
            boxes = (boxes + np.array([-1, -1, 0, 0])) * max(image_size(truth)) / DENSECAP_SIDE + 1
        wanted = dict(enumerate(zip(merged.references, boxes.tolist(), strict=True)))
        predicted = np.reshape([regions[row]["box"] for row in order], (-1, 4))
        rows, found, _ = match(protocol, merged.boxes, in_frame(protocol, truth, predicted))
        took = dict(zip(rows.tolist(), found.tolist(), strict=True))
    if len(order) != len(own):  # the predictions are not here
        yield from (Finding(references=texts, annotated=box) for texts, box in wanted.values())
        return

    for place, n in zip(places, taken, strict=True):
        references, box = wanted.pop(took.get(place, -1), ([], None))
        passed, meteor = int(items["map_ious"][n]), float(items["meteor"][n])
        overlap = f"≥ {IOU_THRESHOLDS[passed - 1]:g}" if passed else f"< {IOU_THRESHOLDS[0]:g}"
        yield Finding(
            caption=regions[order[place]]["caption"],
            scores={"meteor": f"{100 * meteor:.1f}", "IoU": overlap},
            badness=-meteor * passed,
            references=references,
            row=order[place],
            annotated=box,
        )
    for references, box in wanted.values():
        yield Finding(missed=True, badness=np.inf, references=references, annotated=box)
