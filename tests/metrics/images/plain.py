"""The three evaluators of Visual Genome as plain loops, with one METEOR call a prediction.

Images are `(width, height, [(x, y, w, h, phrase)])`, and predictions `[(box, score, caption)]`.
"""

import math
import string

import numpy as np

f32 = np.float32
SPELLED = {"½": "half", "—": "-", "¢": "cent", "ç": "c", "û": "u", "é": "e", "è": "e"}


def plain_inputs(truth, predictions):
    images, found = {}, {}
    for image_id in sorted(truth, key=int):
        image = truth[image_id]
        regions = []
        for description in image.descriptions:
            x1, y1, x2, y2 = image.boxes[description.region].tolist()
            regions.append((x1, y1, x2 - x1, y2 - y1, description.text))
        images[image_id] = (*image.size, regions)
        if each := predictions.get(image_id):
            columns = each.boxes.tolist(), each.scores.tolist(), each.captions
            found[image_id] = list(zip(*columns, strict=True))
    return images, found


def ascii_only(text):
    return "".join(letter for letter in text if ord(letter) < 128)


def words(text):
    for letter, spelling in (SPELLED | {"°": " degree"}).items():
        text = text.replace(letter, spelling)
    return "".join(c for c in ascii_only(text).lower() if c not in string.punctuation).split()


def decoded(text, known=None):
    return " ".join(
        "<UNK>" if word == "unk" or (known is not None and word not in known) else word
        for word in words(text)
    )


def iou(a, b, plus=0):
    width = min(a[2], b[2]) - max(a[0], b[0]) + plus
    height = min(a[3], b[3]) - max(a[1], b[1]) + plus
    if width <= 0 or height <= 0:
        return 0
    areas = [(box[2] - box[0] + plus) * (box[3] - box[1] + plus) for box in (a, b)]
    return width * height / (areas[0] + areas[1] - width * height)


def densecap_span(start, length, scale):
    def nearest(value):
        return int(math.copysign(math.floor(abs(value) + 0.5), value))

    start, length = min(max(nearest(scale * (start - 1) + 1), 1), 719), nearest(scale * length)
    if start + length > 720:
        length = 720 - start
    center = start + length // 2
    return center - (length - 1) / 2, center + (length - 1) / 2


def prepared(name, width, height, regions, known):
    kept = []
    for x, y, w, h, phrase in regions:
        if name == "yang":
            phrase = ascii_only(phrase)
            inside = x >= 0 and y >= 0 and w > 0 and h > 0 and x + w < width and y + h < height
            if inside and phrase.strip() and len(words(phrase)) <= 10:
                kept.append(([f32(x), f32(y), f32(x + w), f32(y + h)], phrase))
        elif len(words(phrase)) > 15:
            continue
        elif name == "densecap":
            scale = 720 / max(width, height)
            (x1, x2), (y1, y2) = densecap_span(x, w, scale), densecap_span(y, h, scale)
            kept.append(([x1, y1, x2, y2], decoded(phrase, known)))
        else:
            low = [min(max(x, 1), width - 1), min(max(y, 1), height - 1)]
            kept.append(([*low, min(x + w, width), min(y + h, height)], decoded(phrase)))
    return kept


def merged(name, regions):
    def near(i, j):
        a, b = regions[i][0], regions[j][0]
        if name == "densecap":
            return i == j or iou(a, b, 1) >= 0.7
        return iou(a, b) > f32(0.7) if name == "yang" else iou(a, b) >= 0.7

    everyone = range(len(regions))
    neighbors = [{j for j in everyone if near(i, j)} for i in everyone]
    left, result = {i for i in everyone if neighbors[i]}, []
    while left:
        counts = {i: len(neighbors[i] if name == "yang" else neighbors[i] & left) for i in left}
        group = sorted(neighbors[max(sorted(left), key=counts.get)] & left)
        box = [sum(float(regions[i][0][k]) for i in group) / len(group) for k in range(4)]
        if name != "controlcap":
            box = [float(f32(value)) for value in box]
        result.append((box, [regions[i][1] for i in group]))
        left -= set(group)
    return result


def levels(name):
    if name == "yang":
        return [f32(i / 99) for i in range(100)]
    if name == "controlcap":  # the test of the levels compares these with torch's
        return [
            f32(i * 0.01 if i >= 96 else float(f32((i - i % 8) * 0.01)) + i % 8 * 0.01)
            for i in range(100)
        ]
    level, result = 0.0, []
    while level <= 1:
        result.append(level)
        level += 0.01
    return result


def average_precision(name, right, total):
    kind = np.float64 if name == "densecap" else f32
    true = np.cumsum(right).astype(kind)
    recall, precision = true / kind(total), true / np.arange(1, len(right) + 1, dtype=kind)
    passing = [recall > t if name == "yang" else recall >= t for t in levels(name)]
    return sum(float(precision[mask].max(initial=0)) for mask in passing) / len(passing)


def plain_scores(name, images, predictions, meteor, tokenize, known=None):
    """`meteor(caption, references)` scores one caption, and `tokenize` takes a list of them."""
    truth = {i: merged(name, prepared(name, *image, known)) for i, image in images.items()}
    ranked = {i: sorted(predictions.get(i, []), key=lambda p: -p[1]) for i in images}
    spell = decoded
    if name == "yang":
        texts = [text for regions in truth.values() for _, texts in regions for text in texts]
        texts += [caption for found in ranked.values() for _, _, caption in found]
        spell = dict(zip(texts, tokenize(texts), strict=True)).get
        truth = {i: [(box, [*map(spell, t)]) for box, t in each] for i, each in truth.items()}

    records, total = [], 0
    for image_id, (width, height, _) in images.items():
        regions, used = truth[image_id], set()
        if ranked[image_id] or name != "controlcap":
            total += len(regions)
        for box, score, caption in ranked[image_id]:
            if name == "densecap":
                s = 720 / max(width, height)
                x, y = s * (box[0] - 1) + 1, s * (box[1] - 1) + 1
                box = [x, y, x + s * (box[2] - box[0]) - 1, y + s * (box[3] - box[1]) - 1]
                box = [float(f32(value)) for value in box]
            best, wanted = 0, None
            for index, (region, _) in enumerate(regions):
                if (overlap := iou(box, region, int(name == "densecap"))) > best:
                    best, wanted = overlap, index
            ok = wanted is not None and wanted not in used
            used.add(len(regions) - 1 if wanted is None and name == "densecap" else wanted)
            m = 0 if wanted is None else meteor(spell(caption), regions[wanted][1])
            records.append((round(score, 3) if name == "yang" else score, ok, best, m))

    records.sort(key=lambda record: -record[0])
    _, ok, overlap, m = (np.array(column) for column in zip(*records, strict=True))
    found = [
        ok & (overlap > a if name == "yang" else overlap >= a) for a in (0.3, 0.4, 0.5, 0.6, 0.7)
    ]
    right = [each & (m > b) for each in found for b in (0, 0.05, 0.1, 0.15, 0.2, 0.25)]
    scores = {"map": np.mean([average_precision(name, each, total) for each in right])}
    if name != "yang":
        scores["detection-map"] = np.mean([average_precision(name, each, total) for each in found])
    scores["meteor"] = m[ok].mean() if ok.any() else 0
    return {metric: 100 * float(value) for metric, value in scores.items()}


def one_at_a_time(java):
    """pycocoevalcap's `Meteor`, asked about a single caption."""
    return lambda caption, references: java.compute_score({0: references}, {0: [caption]})[1][0]
