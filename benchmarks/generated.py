"""Synthetic roots and predictions of any size, in the publishers' layouts.

Their counts, lengths and digits are those of the real files. Images and points are hard links
to a few files, so they take no room and come from the page cache.
"""

import csv
import json
import pickle
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image

WORDS = 5_000
_LINKS = 20_000  # to one file; ext4 allows 65,000


class Language:
    """Made-up words, drawn by Zipf's law."""

    def __init__(self, rng: np.random.Generator) -> None:
        syllables = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]
        words = ["".join(rng.choice(syllables, 1 + n % 3)) for n in range(WORDS)]
        chances = 1 / np.arange(1, WORDS + 1)
        self._text = [words[n] for n in rng.choice(WORDS, 1 << 20, p=chances / chances.sum())]
        self._rng = rng

    def sentences(self, count: int, length: int) -> list[str]:
        starts = self._rng.integers(len(self._text) - 100, size=count)
        ends = starts + 1 + self._rng.poisson(length - 1, count)
        spans = zip(starts.tolist(), ends.tolist(), strict=True)
        return [" ".join(self._text[start:end]) for start, end in spans]


def write_scans(root: Path, scans: int, points: int = 0) -> None:
    """ScanRefer and Nr3D with 66 descriptions a scan, and two models' predictions on val."""
    rng = np.random.default_rng(scans)
    language = Language(rng)
    (arrays := root / "scannet_data").mkdir(parents=True)
    sides, models = {"train": [], "val": []}, ({}, {})
    for number in range(scans):
        scan, side = f"scene{number:04}_00", "val" if number % 5 == 0 else "train"
        if number == 0 or not points:
            centres, sizes = rng.uniform(-4, 4, (32, 3)), rng.uniform(0.3, 1.5, (32, 3))
        rows = np.column_stack([centres, sizes, rng.integers(3, 15, 32), np.arange(32)])
        np.save(arrays / f"{scan}_aligned_bbox.npy", rows)
        if points and number == 0:
            of = rng.integers(32, size=points)
            xyz = centres[of] + sizes[of] * rng.uniform(-0.5, 0.5, (points, 3))
            vertices = [xyz, rng.integers(256, size=(points, 3)), rng.normal(size=(points, 3))]
            np.save(root / "aligned_vert.npy", np.hstack(vertices, dtype=np.float32))
            np.save(root / "ins_label.npy", of.astype(np.uint32) + 1)
        for kind in ("aligned_vert", "ins_label") if points else ():
            (arrays / f"{scan}_{kind}.npy").hardlink_to(root / f"{kind}.npy")
        texts = language.sentences(66, 18)
        sides[side] += [
            {"scene_id": scan, "object_id": str(n % 14), "object_name": "chair", "ann_id": str(n)}
            | {"description": f"{text}.", "token": [*text.split(), "."]}
            for n, text in enumerate(texts)
        ]
        for model in models if side == "val" else ():
            of = rng.integers(32, size=100)
            middle = centres[of] + rng.normal(0, 0.15, (100, 3))
            boxes = np.hstack([middle - sizes[of] / 2, middle + sizes[of] / 2]).tolist()
            model[scan] = [
                {"box": box, "score": rng.random(), "caption": f"{texts[own][:40]} {ending} ."}
                | {"class_probabilities": rng.dirichlet(np.ones(18)).tolist()}
                for box, own, ending in zip(boxes, of, language.sentences(100, 8), strict=True)
            ]
    with (root / "nr3d.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["scan_id", "target_id", "instance_type", "utterance", "tokens"])
        keys = "scene_id", "object_id", "object_name", "description", "token"
        table.writerows([r[key] for key in keys] for side in sides.values() for r in side)
    for side, records in sides.items():
        (root / f"ScanRefer_filtered_{side}.json").write_text(json.dumps(records))
        listed = dict.fromkeys(record["scene_id"] for record in records)
        (root / f"scannetv2_{side}.txt").write_text("\n".join(listed))
    for name, model in zip("ab", models, strict=True):
        (root / f"{name}.json").write_text(json.dumps(model))


def write_genome(root: Path, images: int, predictions: int = 100) -> None:
    """50 regions an image, splits in DenseCap's shares, and predictions on val."""
    rng = np.random.default_rng(images)
    language = Language(rng)
    _link_images(root, (f"images/{n}.jpg" for n in range(images)))
    held, train = round(images * 5_000 / 108_077), round(images * 77_398 / 108_077)
    splits = {"val": range(held), "test": range(held, 2 * held)}
    splits["train"] = range(2 * held, 2 * held + train)
    (root / "densecap_splits.json").write_text(json.dumps(splits, default=list))
    sizes = [{"image_id": n, "width": 64, "height": 48} for n in range(images)]
    (root / "image_data.json").write_text(json.dumps(sizes))
    predicted = {}
    with (root / "region_descriptions.json").open("w") as file:
        for image in range(images):
            xywh, texts = rng.integers(1, (32, 24, 32, 24), (50, 4)), language.sentences(50, 5)
            regions = ", ".join(
                f'{{"region_id": {image * 50 + n}, "width": {w}, "height": {h}, "image_id": '
                f'{image}, "phrase": "{texts[n]}", "y": {y}, "x": {x}}}'
                for n, (x, y, w, h) in enumerate(xywh.tolist())
            )
            file.write(f'{", " if image else "["}{{"regions": [{regions}], "id": {image}}}')
            if image < held:
                of = rng.integers(50, size=predictions)
                low = xywh[of, :2] + rng.normal(0, 1, (predictions, 2))
                boxes = np.hstack([low, low + xywh[of, 2:]]).tolist()
                others = language.sentences(predictions, 4)
                predicted[image] = [
                    {"box": box, "score": rng.random(), "caption": f"{texts[own][:9]} {other}"}
                    for box, own, other in zip(boxes, of, others, strict=True)
                ]
        file.write("]")
    (root / "a.json").write_text(json.dumps(predicted))


def write_sun(root: Path, classes: int, each: int) -> None:
    """`each` images of a class in train and in test, and scene probabilities on test."""
    rng = np.random.default_rng(classes)
    names = [f"/c/class{n}" for n in range(classes)]
    for side in ("Training", "Testing"):
        paths = [f"{name}/{side}{n}.jpg" for name in names for n in range(each)]
        _link_images(root, (f"SUN397{path}" for path in paths))
        (root / f"{side}_01.txt").write_text("\n".join(paths))
    (root / "ClassName.txt").write_text("\n".join(names))
    rows = [json.dumps(row) for row in rng.dirichlet(np.ones(classes), 500).tolist()]
    members = (f'"{p}": {{"scene_probabilities": {rows[rng.integers(500)]}}}' for p in paths)
    (root / "a.json").write_text(f"{{{', '.join(members)}}}")


def write_glove(root: Path, words: int) -> None:
    """`w0`, `w1` and so on with 300 numbers each, as text and as a pickle."""
    vectors = np.random.default_rng(words).normal(0, 0.4, (500, 300)).round(5)
    lines = [" ".join(map(str, row)) for row in vectors.tolist()]
    with (root / "glove.txt").open("w") as file:
        file.writelines(f"w{n} {lines[n % 500]}\n" for n in range(words))
    with (root / "glove.p").open("wb") as file:
        pickle.dump({f"w{n}": vectors[n % 500] for n in range(words)}, file, protocol=4)


def _link_images(root: Path, names: Iterable[str]) -> None:
    """Of 64 by 48 pixels: decoding real ones is Pillow's time, and would hide ours."""
    for number, name in enumerate(names):
        (path := root / name).parent.mkdir(parents=True, exist_ok=True)
        if number % _LINKS == 0:
            Image.effect_noise((64, 48), 30).convert("RGB").save(first := path)
        else:
            path.hardlink_to(first)
