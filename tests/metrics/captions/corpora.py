"""The real captions, as corpora of candidates and references."""

import json
from collections import defaultdict


def _grouped(rows, keys, text):
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[key] for key in keys)].append(row[text])
    return groups


def coco(data):
    """All four candidates of each of 5,000 images, against the image's references."""
    candidates, references = (
        json.loads((data / "captions" / f"coco-{name}.json").read_bytes())
        for name in ("candidates", "references")
    )
    images = _grouped(references, ["image_id"], "caption")
    return [row["caption"] for row in candidates], [images[row["image_id"],] for row in candidates]


def visual_genome(data):
    """Every phrase, in runs of three: one against the two that follow it."""
    phrases = (data / "captions" / "vg-phrases.txt").read_text(encoding="utf-8").split("\n")
    starts = range(0, len(phrases) - 1, 3)
    return [phrases[start] for start in starts], [phrases[s + 1 : s + 3] for s in starts]


def scanrefer(data):
    """Every description against its object's others, or the previous object's if it has none."""
    files = sorted((data / "scanrefer-boxes").glob("ScanRefer_filtered_*.json"))
    rows = [row for file in files for row in json.loads(file.read_bytes())]
    objects = list(_grouped(rows, ["scene_id", "object_id"], "description").values())
    candidates, references = [], []
    for index, descriptions in enumerate(objects):
        for k, description in enumerate(descriptions):
            candidates.append(description)
            references.append(descriptions[:k] + descriptions[k + 1 :] or objects[index - 1])
    return candidates, references
