"""Scoring dense captions of 3D scans: match, measure each caption once, sum by scene."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from scenebench.records import Annotations, Description, Predictions, ProtocolResult, Score

from .captions import References, bleu_scores, meteor_scores, tokenize
from .detection import Wanted, map_estimator, rank_detections
from .estimators import caption_estimator
from .items import METRICS, Items, pack
from .matching import MISS, described_regions, match
from .protocols import Corpus, Protocol
from .statistics import Floats, bootstrap, can_resample, in_range
from .wording import as_tokens, marked, reference_texts

NameClasses = Callable[[Sequence[str]], Sequence[int] | None]
_Part = tuple[Sequence[Score], Sequence[str], Items]  # scores, notes, items

_NOTHING = Predictions(np.zeros((0, 6)), np.zeros(0), ())


def evaluate_scans(
    protocols: Sequence[Protocol],
    truth: Mapping[str, Annotations],
    predictions: Mapping[str, Predictions],
    classes: Sequence[str],
    *,
    name_classes: NameClasses | None,
    captions: bool,
    intervals: bool,
) -> tuple[ProtocolResult, ...]:
    split = _Split(truth, predictions, classes, intervals)
    if captions and split.objects:
        described = split.score_captions(protocols)
    else:
        reason = "the split has no descriptions" if captions else "the predictions have no captions"
        described = [((), [f"Caption metrics are left out: {reason}."], {})] * len(protocols)
    detected = cache(lambda detects: split.score_boxes(detects, name_classes))

    results = []
    for protocol, part in zip(protocols, described, strict=True):
        parts = (part, detected(protocol.detects), split.common)
        results.append(
            ProtocolResult(
                protocol.name,
                scores=tuple(in_range(score) for scores, _, _ in parts for score in scores),
                notes=tuple(note for _, notes, _ in parts for note in notes),
                items={key: array for _, _, items in parts for key, array in items.items()},
            )
        )
    return tuple(results)


class _Split:
    """Scenes in sorted order, so that neither file's order changes a score or an interval."""

    def __init__(
        self,
        truth: Mapping[str, Annotations],
        predictions: Mapping[str, Predictions],
        classes: Sequence[str],
        intervals: bool,
    ) -> None:
        ids = sorted(truth)
        self.classes, self.intervals = classes, intervals
        self.scenes = [truth[scene_id] for scene_id in ids]
        self.predicted = [predictions.get(scene_id, _NOTHING) for scene_id in ids]
        objects: defaultdict[tuple[int, int], list[Description]] = defaultdict(list)
        for index, scene in enumerate(self.scenes):
            for description in scene.descriptions:
                objects[index, description.region].append(description)
        self.objects = dict(objects)  # by scene and row, in the order of `described_regions`
        self.object_scenes = np.array([scene for scene, _ in objects], dtype=np.int32)
        self.sizes = np.bincount(self.object_scenes, minlength=len(ids))
        if not objects:
            self.sizes = np.array([len(scene.boxes) for scene in self.scenes], dtype=np.int64)

        notes = []
        if (empty := np.array([not len(p.scores) for p in self.predicted])).any():
            notes.append(
                f"Scenes without predictions: {empty.sum()} of {len(ids)}, first "
                f"{ids[empty.argmax()]}. Their {self.sizes[empty].sum()} objects are misses."
            )
        if intervals and not can_resample(self.sizes):
            notes.append("There are no intervals: they need at least two annotated scenes.")
        items: Items = {"scenes": pack(ids), "classes": pack(classes), "sizes": self.sizes}
        self.common: _Part = ((), notes, items)

    def score_captions(self, protocols: Sequence[Protocol]) -> list[_Part]:
        matches = {
            protocol: np.hstack(
                [match(protocol, *pair) for pair in zip(self.scenes, self.predicted, strict=True)]
            )
            for protocol in protocols
        }
        taken = {
            protocol: [self._captions(rows) for rows in matched]
            for protocol, matched in matches.items()
        }
        punctuated = any("." in d.tokens for each in self.objects.values() for d in each)
        tokens = cache(lambda caption: as_tokens(caption, punctuated=punctuated))
        tables = {}
        for corpus in dict.fromkeys(protocol.corpus for protocol in protocols):
            lists = [each for p in protocols if p.corpus == corpus for each in taken[p]]
            tables[corpus] = self._measure(corpus, lists, tokens)

        objects = self._object_items()
        parts: list[_Part] = []
        for protocol in protocols:
            items = objects | self._match_items(
                protocol, matches[protocol], taken[protocol], tables[protocol.corpus]
            )
            estimate = caption_estimator({"sizes": self.sizes, **items})
            scores = bootstrap(estimate, self.sizes, intervals=self.intervals)
            parts.append((scores, self._caption_notes(protocol, taken[protocol], tokens), items))
        return parts

    def _captions(self, rows: NDArray[np.int64]) -> list[str]:
        """Each object's caption, which is empty for a miss."""
        return [
            "" if row == MISS else self.predicted[scene].captions[row] or ""
            for scene, row in zip(self.object_scenes.tolist(), rows.tolist(), strict=True)
        ]

    def _measure(
        self, corpus: Corpus, lists: Sequence[Sequence[str]], tokens: Callable[[str], str]
    ) -> dict[tuple[int, str], Floats]:
        """The four scores, then the counts of BLEU and METEOR, by object and caption."""
        pairs = list(dict.fromkeys(pair for captions in lists for pair in enumerate(captions)))
        if corpus == "ptb":
            candidates = tokenize([marked(" ".join(caption.split())) for _, caption in pairs])
        else:
            candidates = [marked(tokens(caption)) for _, caption in pairs]
        references = References(reference_texts(corpus, list(self.objects.values())))
        m = references.measure(candidates, items=[item for item, _ in pairs])
        scores = (m.cider, bleu_scores(m.bleu)[:, 3], meteor_scores(m.meteor), m.rouge)
        return dict(zip(pairs, np.column_stack([*scores, m.bleu, m.meteor]), strict=True))

    def _object_items(self) -> dict[str, NDArray[np.generic]]:
        keys, firsts = list(self.objects), [each[0] for each in self.objects.values()]
        return {
            "object_ids": pack(self.scenes[scene].region_ids[row] for scene, row in keys),
            "object_names": pack(description.name for description in firsts),
            "references": pack(description.text for description in firsts),
            "object_scenes": self.object_scenes,
            "object_classes": np.array([self.scenes[s].classes[row] for s, row in keys], np.int32),
        }

    def _match_items(
        self,
        protocol: Protocol,
        matched: NDArray[np.int64],
        taken: Sequence[Sequence[str]],
        table: Mapping[tuple[int, str], Floats],
    ) -> dict[str, NDArray[np.generic]]:
        distinct = dict.fromkeys(caption for captions in taken for caption in captions)
        number = {caption: index for index, caption in enumerate(distinct)}
        items: dict[str, NDArray[np.generic]] = {"captions": pack(distinct)}
        for k, rows, captions in zip(protocol.thresholds, matched, taken, strict=True):
            hit = rows != MISS
            values = np.array([table[pair] for pair in enumerate(captions)])
            if protocol.masked:
                values = values[:, : len(METRICS)] * hit[:, None]
            sums = np.zeros((len(self.scenes), values.shape[1]))
            np.add.at(sums, self.object_scenes, values)
            numbers = np.array([number[caption] for caption in captions])
            items[f"prediction@{k:g}"] = rows.astype(np.int32)
            items[f"caption@{k:g}"] = np.where(hit, numbers, MISS).astype(np.int32)
            items[f"scores@{k:g}"] = values[:, : len(METRICS)].astype(np.float32)
            items[f"sums@{k:g}"] = sums
        if protocol.precision:
            counts = [len(p.captions) - p.captions.count(None) for p in self.predicted]
            items["prediction_counts"] = np.where(self.sizes > 0, counts, 0)
        return items

    def _caption_notes(
        self, protocol: Protocol, taken: Sequence[Sequence[str]], tokens: Callable[[str], str]
    ) -> list[str]:
        notes = [protocol.approximation] if protocol.approximation else []
        if protocol.pairing == "nearest-center" and any(
            p.positions is None and len(p.scores) for p in self.predicted
        ):
            notes.append(
                "Approximated: the predictions have no vote-cluster positions, so box centres "
                "stand in for them."
            )
        if protocol.corpus != "ptb" and any(tokens(c) != c for each in taken for c in each):
            notes.append(
                "Some captions were not tokenised. They were put in lower case with single spaces, "
                "and attached punctuation was split off, or dropped if the references have none."
            )
        if len(self.objects) == 1:
            notes.append("CIDEr is left out: it is undefined for a single described object.")
        return notes

    def score_boxes(self, detects: str, name_classes: NameClasses | None) -> _Part:
        given = [p.class_probabilities for p in self.predicted if len(p.scores)]
        widths = {None if each is None else each.shape[1] for each in given}
        if None in widths:
            return (), ["mAP is left out: the predictions have no class probabilities."], {}
        if other := widths - {len(self.classes)}:
            note = (
                f"mAP is left out: the predictions have {other.pop()} class probabilities, "
                f"and the data set has {len(self.classes)} classes."
            )
            return (), [note], {}

        notes = []
        wanted = [Wanted(scene.boxes, scene.classes) for scene in self.scenes]
        if detects == "described":
            names = [each[0].name for each in self.objects.values()]
            named = name_classes(names) if name_classes else None
            if named is None:
                notes.append(
                    "Approximated: mAP takes each object's class from its box, as the data set "
                    "has no table of classes by object name."
                )
                named = [self.scenes[scene].classes[row] for scene, row in self.objects]
            labels = dict(zip(self.objects, named, strict=True))
            for index, scene in enumerate(self.scenes):
                rows = described_regions(scene)
                classes = np.array([labels[index, row] for row in rows], dtype=np.int64)
                wanted[index] = Wanted(scene.boxes[rows], classes)
        if not self.classes or not any(len(scene.boxes) for scene in wanted):
            return (), ["mAP is left out: the split has no classed objects to detect."], {}

        items = rank_detections(wanted, self.predicted, len(self.classes))
        if absent := np.count_nonzero(items["map_objects"].sum(axis=0) == 0):
            notes.append(
                f"Classes with no object to detect in this split: {absent} of "
                f"{len(self.classes)}. Each counts as 0 in mAP."
            )
        return bootstrap(map_estimator(items), self.sizes, intervals=self.intervals), notes, items
