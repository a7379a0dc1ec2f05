"""`score_captions` against pycocoevalcap's tokeniser and four scorers, each in a new process.

Our once-per-machine caches are built first. They hold no sentence, so all text is new to both.
"""

import json
import math
import random
import re
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from .timing import Comparison

PEER = "pycocoevalcap 1.2"
MEMORY_LIMIT = 400  # MB

Corpus = tuple[list[str], list[list[str]]]


class Trial(NamedTuple):
    importing: float  # seconds
    scoring: float
    peak: float  # MB resident, mapped tables included; for the peer, Python and METEOR's Java
    scores: dict[str, float]


def comparisons(data: Path | None) -> Iterator[Comparison]:
    if data is None:
        print("captions: skipped, as it needs SCENEBENCH_TEST_DATA", file=sys.stderr)
        return
    _trial("ours", (["a dog", "a cat"], [["a dog"], ["a cat"]]))
    images = _coco_images(data)
    small = [captions[:6] for captions in images[:2000]]
    yield from _compare("2,000 COCO items", small, target=20, repeats=3)
    yield from _compare("2,000 ScanRefer items", _scanrefer(data, 2000), target=20, repeats=3)
    yield from _compare("20,000 synthetic items", _spliced(images), target=5, repeats=1)


def _coco_images(data: Path) -> list[list[str]]:
    """Eight or more captions of each of 5,000 images."""
    images = defaultdict(list)
    for name in ("candidates", "references"):
        for row in json.loads((data / "captions" / f"coco-{name}.json").read_bytes()):
            images[row["image_id"]].append(row["caption"])
    return list(images.values())


def _scanrefer(data: Path, count: int) -> list[list[str]]:
    """Runs of six descriptions in file order, mostly of one object. Neighbours share two."""
    files = sorted((data / "scanrefer-boxes").glob("ScanRefer_filtered_*.json"))
    texts = [row["description"] for file in files for row in json.loads(file.read_bytes())]
    return [texts[4 * item : 4 * item + 6] for item in range(count)]


def _spliced(images: list[list[str]]) -> list[list[str]]:
    """Four items an image, from halves of two of its captions: repeats would favour our side."""
    rng, items = random.Random(0), []
    for captions in images:
        words = [caption.split() for caption in captions]
        joined = [a[: len(a) // 2] + b[len(b) // 2 :] for a in words for b in words]
        sentences = [" ".join(sentence) for sentence in rng.sample(joined, 24)]
        items += [sentences[start : start + 6] for start in range(0, 24, 6)]
    return items


def _compare(name: str, items: list[list[str]], target: int, repeats: int) -> Iterator[Comparison]:
    corpus = [item[0] for item in items], [item[1:] for item in items]
    trials = [(_trial("ours", corpus), _trial("peer", corpus)) for _ in range(repeats)]
    ours, peer = trials[0]
    if any(not abs(ours.scores[metric] - score) < 1e-6 for metric, score in peer.scores.items()):
        raise AssertionError(f"{name}: we score {ours.scores}, and {PEER} {peer.scores}")

    sides = list(zip(*trials, strict=True))
    scoring = [statistics.median(trial.scoring for trial in side) for side in sides]
    whole = [statistics.median(trial.importing + trial.scoring for trial in side) for side in sides]
    peak = [max(trial.peak for trial in side) for side in sides]
    yield Comparison(
        work=f"Caption metrics, {name} with five references, first call",
        peer=PEER,
        ours=scoring[0],
        theirs=scoring[1],
        unit="s",
        ratio=scoring[1] / scoring[0],
        target=target,
        remark=f"{whole[1] / whole[0]:.0f}x with imports",
    )
    limited = len(items) <= 2000
    yield Comparison(
        work=f"Caption metrics, {name}, peak memory",
        peer=PEER,
        ours=peak[0],
        theirs=peak[1],
        unit="MB",
        ratio=peak[1] / peak[0],
        target=round(peak[1] / MEMORY_LIMIT, 2) if limited else None,
        remark=f"the target is {MEMORY_LIMIT} MB" if limited else "",
    )


def _trial(side: str, corpus: Corpus) -> Trial:
    result = subprocess.run(
        [sys.executable, "-m", "benchmarks.captions", side],
        cwd=Path(__file__).parents[1],
        input=json.dumps(corpus).encode(),
        stdout=subprocess.PIPE,
        check=True,
    )
    return Trial(*json.loads(result.stdout))


def _peak(process: int | str) -> float:
    # Not getrusage, whose peak a process inherits from the one that started it.
    status = Path(f"/proc/{process}/status")
    found = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
    return int(found[1]) * 1024 / 1e6 if found else math.nan


def _ours(candidates: list[str], references: list[list[str]]) -> Trial:
    start = time.perf_counter()
    from scenebench.metrics import score_captions

    imported = time.perf_counter()
    scores = score_captions(candidates, references)
    return Trial(imported - start, time.perf_counter() - imported, _peak("self"), dict(scores))


def _peer(candidates: list[str], references: list[list[str]]) -> Trial:
    start = time.perf_counter()
    from pycocoevalcap.bleu.bleu import Bleu
    from pycocoevalcap.cider.cider import Cider
    from pycocoevalcap.meteor.meteor import Meteor
    from pycocoevalcap.rouge.rouge import Rouge
    from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

    def tokenize(items: list[list[str]]) -> Any:
        rows = {index: [{"caption": text} for text in item] for index, item in enumerate(items)}
        return PTBTokenizer().tokenize(rows)

    # In the order of the package's own COCOEvalCap, where Java starts while BLEU is computed.
    imported = time.perf_counter()
    gts, res = tokenize(references), tokenize([[candidate] for candidate in candidates])
    meteor = Meteor()
    bleu = Bleu(4).compute_score(gts, res, verbose=0)[0]
    scores = {f"bleu{n}": score for n, score in enumerate(bleu, start=1)}
    for name, scorer in (("meteor", meteor), ("rouge", Rouge()), ("cider", Cider())):
        scores[name] = float(scorer.compute_score(gts, res)[0])
    scoring = time.perf_counter() - imported
    return Trial(imported - start, scoring, _peak("self") + _peak(meteor.meteor_p.pid), scores)


if __name__ == "__main__":
    print(json.dumps({"ours": _ours, "peer": _peer}[sys.argv[1]](*json.load(sys.stdin))))
