"""Tiny scenes whose boxes span [0, 1] in y and z, in memory and on disk."""

import json

import numpy as np

from scenebench.metrics import evaluate
from scenebench.records import Annotations, Description, Predictions

CLASSES = ("chair", "table", "lamp")
TEXTS = (
    "this is a brown chair . it is next to the desk .",
    "the round table stands in the middle of the room .",
    "a tall lamp is behind the sofa , near a window .",
    "there is a white door to the left of a shelf .",
)


def boxes(*spans):
    return np.array([[low, 0, 0, high, 1, 1] for low, high in spans], dtype=float).reshape(-1, 6)


def annotated(spans, texts, classes=None):
    """`texts` maps a row to its one description."""
    descriptions = tuple(
        Description(row, "thing", text, tuple(text.split())) for row, text in texts.items()
    )
    labels = np.array(classes or [0] * len(spans), dtype=np.int64)
    return Annotations(boxes(*spans), labels, tuple(map(str, range(len(spans)))), descriptions)


def predicted(spans, captions=None, scores=None, classes=None, **fields):
    return Predictions(
        boxes(*spans),
        np.array(scores or [0.9] * len(spans)),
        tuple(captions or [f"caption {row}" for row in range(len(spans))]),
        None if classes is None else np.eye(len(CLASSES))[classes],
        **fields,
    )


SPANS = [(0, 1), (2, 3), (4, 5), (6, 7)]
NEAR = [(low + 0.1, high) for low, high in SPANS]
ROOMS = {f"scene000{n}_00": annotated(SPANS, dict(enumerate(TEXTS))) for n in range(3)}


def scored(truth, predictions, **options):
    """Results by protocol."""
    results = evaluate("scan-captioning", truth, predictions, CLASSES, **options)
    return {result.protocol: result for result in results}


def values(result):
    return {score.name: score.value for score in result.scores}


def write_rooms(root, rooms=ROOMS, as_id=str):
    """The rooms as a ScanRefer folder, every object a chair."""
    (root / "scannet_data").mkdir(parents=True)
    records = []
    for scene_id, scene in rooms.items():
        low, high, count = scene.boxes[:, :3], scene.boxes[:, 3:], len(scene.boxes)
        rows = np.column_stack([(low + high) / 2, high - low, [5] * count, range(count)])
        np.save(root / "scannet_data" / f"{scene_id}_aligned_bbox.npy", rows)
        for d in scene.descriptions:
            names = {"scene_id": scene_id, "object_id": as_id(d.region), "object_name": d.name}
            records.append({**names, "ann_id": as_id(0), "description": d.text, "token": d.tokens})
    (root / "ScanRefer_filtered_val.json").write_text(json.dumps(records))
    return root


def document(captions=TEXTS, spans=NEAR):
    """The plain format, with the same predictions for each of the rooms."""
    pairs = list(zip(boxes(*spans).tolist(), captions, strict=False))
    return {
        scene_id: [{"box": box, "score": 0.9, "caption": caption} for box, caption in pairs]
        for scene_id in ROOMS
    }


def write_json(path, content):
    path.write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8")
    return path
