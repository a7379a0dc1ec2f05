"""Scoring dense captions of images: prepare, match, measure the matched captions, rank."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scenebench.records import Annotations, Predictions, ProtocolResult

from ..items import Items, pack
from ..statistics import Floats, bootstrap, can_resample, in_range
from .matching import Longs, match
from .precision import image_estimator
from .preparing import Regions, in_frame, prepare
from .protocols import WITH_SCENE, Protocol
from .wording import Wording, is_clean, scene_words

_NOTHING = Predictions(np.zeros((0, 4)), np.zeros(0), ())


@dataclass(frozen=True)
class _Taken:
    """A detection that took a region."""

    image: int
    row: int  # in its image's predictions
    region: int


class ImageSplit:
    """Images by rising id, so that neither file's order changes a score or an interval."""

    def __init__(
        self,
        truth: Mapping[str, Annotations],
        predictions: Mapping[str, Predictions],
        *,
        scene_classes: Sequence[str],
        common_words: Collection[str] | None,
        captions: bool,
    ) -> None:
        self.ids = sorted(truth, key=lambda image_id: (len(image_id), image_id))
        self.images = [truth[image_id] for image_id in self.ids]
        self.predicted = [predictions.get(image_id, _NOTHING) for image_id in self.ids]
        self.scene_classes, self.common_words, self.captions = scene_classes, common_words, captions
        self.empty = np.array([not len(each.scores) for each in self.predicted])
        self.logits = any((each.scores < 0).any() for each in self.predicted)

    def score(self, protocol: Protocol, *, intervals: bool) -> ProtocolResult:
        regions = [prepare(protocol, image) for image in self.images]
        notes = list(self._notes(protocol, regions))
        sizes = np.array([len(each.boxes) for each in regions], dtype=np.int64)
        if protocol.skips_unpredicted and not self.empty.all():
            sizes[self.empty] = 0
        if not sizes.any():
            return ProtocolResult(protocol.name, (), (*notes, "No region is left to score."), {})

        items: dict[str, NDArray[Any]] = {
            "scenes": pack(self.ids),
            "sizes": sizes,
            "protocol": pack([protocol.name]),
        }
        if self.captions:
            ranking, taken = self._rank(protocol, regions, "map")
            items |= {**ranking, **self._measure(protocol, regions, taken)}
            notes += self._caption_notes(protocol, taken, items)
        else:
            notes.append("Caption metrics are left out: the predictions have no captions.")
        if not protocol.detection:
            notes.append("detection-map is left out: this evaluator has none.")
        elif not self.captions or any(None in each.captions for each in self.predicted):
            items |= self._rank(protocol, regions, "boxes")[0]
        if intervals and not can_resample(sizes):
            notes.append("There are no intervals: they need at least two annotated images.")
        scores = bootstrap(image_estimator(items), sizes, intervals=intervals)
        return ProtocolResult(protocol.name, tuple(map(in_range, scores)), tuple(notes), items)

    def _rank(
        self, protocol: Protocol, regions: Sequence[Regions], prefix: str
    ) -> tuple[Items, list[_Taken]]:
        """Match within each image, then sort all images' detections. Ties keep their order."""
        scores: list[Floats] = []
        places: list[Longs] = []
        passed: list[Longs] = []
        taken: list[_Taken] = []
        start = 0
        for index, (image, predicted) in enumerate(zip(self.images, self.predicted, strict=True)):
            order = np.argsort(-predicted.scores, kind="stable")
            if prefix == "map" and None in predicted.captions:
                order = order[[predicted.captions[row] is not None for row in order]]
            boxes = in_frame(protocol, image, predicted.boxes[order])
            rows, took, ious = match(protocol, regions[index].boxes, boxes)
            pairs = zip(order[rows].tolist(), took.tolist(), strict=True)
            taken += (_Taken(index, *pair) for pair in pairs)
            scores.append(self._keys(protocol, predicted.scores[order]))
            places.append(start + rows)
            passed.append(ious)
            start += len(order)

        order = np.argsort(-np.concatenate(scores), kind="stable")
        ranks = np.argsort(order)[np.concatenate(places)]
        rising = np.argsort(ranks)
        numbers = np.arange(len(scores), dtype=np.min_scalar_type(len(scores)))
        items = {
            f"{prefix}_images": np.repeat(numbers, [len(each) for each in scores])[order],
            f"{prefix}_ranks": ranks[rising],
            f"{prefix}_ious": np.concatenate(passed)[rising].astype(np.uint8),
        }
        return items, [taken[index] for index in rising.tolist()]

    def _keys(self, protocol: Protocol, scores: Floats) -> Floats:
        if protocol.decimals is None:
            return scores
        if self.logits:
            scores = np.exp(-np.logaddexp(0, -scores))
        # NumPy's rounding multiplies first, and so takes some halves the other way.
        return np.array([round(score, protocol.decimals) for score in scores.tolist()])

    def _measure(
        self, protocol: Protocol, regions: Sequence[Regions], taken: Sequence[_Taken]
    ) -> Items:
        wording = Wording(
            protocol,
            [self.predicted[each.image].captions[each.row] or "" for each in taken],
            [regions[each.image].references[each.region] for each in taken],
            self.common_words,
        )
        items = {"meteor": wording.meteor()}
        scenes = [self._scenes(each) for each in self.predicted]
        labels = [image.scene_class for image in self.images]
        if any(s is not None and k is not None for s, k in zip(scenes, labels, strict=True)):
            words = [scene_words(name) for name in self.scene_classes]
            prefixes = []
            for each in taken:
                guesses, label = scenes[each.image], labels[each.image]
                guess = "" if guesses is None else words[guesses[each.row]]
                prefixes.append(("", "") if label is None else (guess, words[label]))
            items["meteor_with_scene"] = wording.meteor(prefixes)
        return items

    def _scenes(self, predicted: Predictions) -> Longs | None:
        """Each region's scene: its own if it has one, or else its image's."""
        if predicted.region_scenes is not None:
            return predicted.region_scenes
        given = predicted.scene_probabilities
        if given is not None and len(given) == len(self.scene_classes):
            return np.broadcast_to(given.argmax(), len(predicted.scores))
        return None

    def _notes(self, protocol: Protocol, regions: Sequence[Regions]) -> Iterable[str]:
        if dropped := sum(each.dropped for each in regions):
            total = sum(len(image.descriptions) for image in self.images)
            reason = {
                "resized": "",
                "inside": ", are blank, or have a box that is empty, starts outside the image or "
                "reaches its right or bottom edge",
                "clamped": " or an empty box",
            }[protocol.boxes]
            yield (
                f"This evaluator drops {dropped:,} of {total:,} descriptions, which have more "
                f"than {protocol.longest} words{reason}."
            )
        if self.empty.any():
            fate = "Their regions are misses."
            if protocol.skips_unpredicted and not self.empty.all():
                fate = "This evaluator leaves them out, regions and all, which flatters its scores."
            yield (
                f"Images without predictions: {self.empty.sum():,} of {len(self.ids):,}, first "
                f"{self.ids[self.empty.argmax()]}. {fate}"
            )
        if unsized := [i for i, x in zip(self.ids, self.images, strict=True) if x.size is None]:
            yield (
                f"Approximated: images of unknown size ({len(unsized):,}, first {unsized[0]}) are "
                "taken to end just beyond their annotated boxes."
            )
        if protocol.decimals is not None and self.logits:
            yield "Some scores are negative, so all are read as logits before they are rounded."

    def _caption_notes(
        self, protocol: Protocol, taken: Sequence[_Taken], items: Items
    ) -> Iterable[str]:
        if protocol.rare_words_unknown and self.common_words is None:
            yield (
                "The references keep their rare words. DenseCap's <UNK> is applied only where the "
                "root holds all of its Visual Genome splits."
            )
        captions = {self.predicted[each.image].captions[each.row] or "" for each in taken}
        if protocol.text == "cleaned" and not all(map(is_clean, captions)):
            yield "Captions were cleaned as the references are: lower case, without punctuation."
        if "meteor_with_scene" in items:
            yield (
                f'{WITH_SCENE} counts "in SCENE" as matched words, as Table 3 of MUCH does. A '
                "right scene alone passes most METEOR thresholds, so compare captions by map."
            )
