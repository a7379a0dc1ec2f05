"""Each protocol as its own slow loop over the files, sharing no code with scenebench."""

import json
import math
import re
from collections import defaultdict

import numpy as np
from scipy.optimize import linear_sum_assignment

from tests.metrics.captions.oracle import coco_scores, coco_tokenize

NYU40 = [3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 14, 16, 24, 28, 33, 34, 36]


def load(root):
    """Descriptions by scene and object, (box, class) by scene and object, and predictions."""
    described = defaultdict(lambda: defaultdict(list))
    for record in json.loads((root / "ScanRefer_filtered_val.json").read_text()):
        described[record["scene_id"]][int(record["object_id"])].append(record)
    objects = {
        scene: {
            int(row[7]): (
                [*row[:3] - row[3:6] / 2, *row[:3] + row[3:6] / 2],
                NYU40.index(row[6]) if row[6] in NYU40 else 17,
            )
            for row in np.load(root / "scannet_data" / f"{scene}_aligned_bbox.npy")
        }
        for scene in described
    }
    predictions = json.loads((root / "predictions/mask3d-retrieval.val.json").read_text())
    for prediction in (p for scene in predictions.values() for p in scene):
        axes = list(zip(*prediction["box"], strict=True))
        prediction["box"] = [*map(min, axes), *map(max, axes)]
    return described, objects, predictions


def volume(box, least=0):
    return math.prod(max(box[axis + 3] - box[axis], least) for axis in range(3))


def iou(a, b):
    overlap = volume([*map(max, a[:3], b[:3]), *map(min, a[3:], b[3:])])
    return overlap / (volume(a) + volume(b) - overlap + 1e-8)


def giou(a, b):
    enclosing = volume([*map(min, a[:3], b[:3]), *map(max, a[3:], b[3:])])
    return (volume(a, 1e-3) + volume(b, 1e-3)) / enclosing - 1


def center(box):
    return [(box[axis] + box[axis + 3]) / 2 for axis in range(3)]


def scan2cap(boxes, objects, described, k):
    taken = {}
    for index, box in enumerate(boxes):
        nearest = min(objects, key=lambda o: math.dist(center(box), center(objects[o])))
        if iou(box, objects[nearest]) > k:
            taken[nearest] = index
    return taken


def best_object(boxes, objects, passes):
    taken, best = {}, defaultdict(float)
    for index, box in enumerate(boxes):
        chosen = max(objects, key=lambda o: iou(box, objects[o]))
        overlap = iou(box, objects[chosen])
        if passes(overlap) and overlap > best[chosen]:
            taken[chosen], best[chosen] = index, overlap
    return taken


def vote2cap(boxes, objects, described, k):
    return best_object(boxes, objects, lambda overlap: overlap > k)


def chat_scene(boxes, objects, described, k):
    return best_object(boxes, {o: objects[o] for o in sorted(described)}, lambda x: x >= k)


def assigned(boxes, objects, ids):
    rows, columns = linear_sum_assignment([[-giou(box, objects[o]) for o in ids] for box in boxes])
    return {ids[column]: row for row, column in zip(rows, columns, strict=True)}


def d3net(boxes, objects, described, k):
    pairs = assigned(boxes, objects, list(objects))
    return {o: index for o, index in pairs.items() if iou(boxes[index], objects[o]) >= k}


def benchmark(boxes, objects, described, k):
    pairs = dict.fromkeys(described, 0) | assigned(boxes, objects, list(described))
    return {o: index for o, index in pairs.items() if iou(boxes[index], objects[o]) >= k}


def strict(boxes, objects, described, k):
    pairs = {o: int(np.argmax([iou(box, objects[o]) for box in boxes])) for o in described}
    return {o: index for o, index in pairs.items() if iou(boxes[index], objects[o]) > k}


MATCHERS = {
    "vote2cap": vote2cap,
    "scan2cap": scan2cap,
    "d3net": d3net,
    "benchmark": benchmark,
    "chat-scene": chat_scene,
    "strict": strict,
}


def matches(data, protocol, k):
    """The index of each described object's prediction, or -1."""
    described, objects, predictions = data
    found = {}
    for scene in sorted(described):
        boxes = [prediction["box"] for prediction in predictions[scene]]
        targets = {o: box for o, (box, _) in objects[scene].items()}
        taken = MATCHERS[protocol](boxes, targets, described[scene], k)
        found |= {(scene, o): taken.get(o, -1) for o in described[scene]}
    return found


def reference(protocol, record):
    if protocol == "chat-scene":
        sentences = re.split(r"(?<=[.!?])\s+", record["description"].strip())
        return f"sos {' '.join(sentence.capitalize() for sentence in sentences)} eos"
    tokens = record["token"] if protocol == "benchmark" else record["token"][:30]
    return " ".join(["sos", *tokens, "eos"])


def caption_scores(data, protocol, k, meteor):
    described, _, predictions = data
    found = matches(data, protocol, k)
    references = [[reference(protocol, r) for r in described[scene][o]] for scene, o in found]
    candidates = [
        predictions[scene][index]["caption"] if index >= 0 else "sos eos"
        for (scene, _), index in found.items()
    ]
    if protocol == "chat-scene":
        lines = iter(coco_tokenize([text for item in references for text in item]))
        references = [[next(lines) for _ in item] for item in references]
        candidates = coco_tokenize(candidates)
    coco = coco_scores(candidates, references, meteor)

    hit, scores = np.array(list(found.values())) >= 0, {}
    for name in ("cider", "bleu4", "meteor", "rouge"):
        corpus, items = coco[name]
        total = 100 * (items * hit).sum()
        recall = total / len(found)
        scores[f"{name}@{k}"] = recall if protocol in ("benchmark", "strict") else 100 * corpus
        if protocol == "benchmark":
            precision = total / sum(map(len, predictions.values()))
            scores[f"{name}-precision@{k}"] = precision
            scores[f"{name}-f1@{k}"] = 2 * precision * recall / (precision + recall)
    return scores


def average_precision(objects, predictions, label, k):
    """`objects` holds (box, class) by scene and id."""
    detections = [
        (p["sem_prob"][label] * p["obj_prob"][1], scene, p["box"])
        for scene in sorted(predictions)
        for p in predictions[scene]
    ]
    wanted = {
        scene: {o: box for o, (box, kind) in each.items() if kind == label}
        for scene, each in objects.items()
    }
    claimed, precisions = set(), []
    for rank, (_, scene, box) in enumerate(sorted(detections, key=lambda d: -d[0]), start=1):
        best = max(wanted[scene], key=lambda o: iou(box, wanted[scene][o]), default=None)
        if best is not None and iou(box, wanted[scene][best]) > k and (scene, best) not in claimed:
            claimed.add((scene, best))
            precisions.append(len(claimed) / rank)
    area = sum(max(precisions[index:]) for index in range(len(precisions)))
    return area / (sum(map(len, wanted.values())) + 1e-8)
