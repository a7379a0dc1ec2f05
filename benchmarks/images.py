"""Each Visual Genome protocol against a plain loop over pycocoevalcap, and memory at full size.

Both sides are warm: Java has loaded its tables, and we our kernels. Only ours gives intervals.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from .timing import Comparison, time_interleaved

PREDICTIONS = 300  # an image
MEMORY_LIMIT = 2000  # MB

SCORE = """
import sys, scenebench
from scenebench.runs.provenance import peak_memory

scenebench.score("visual-genome", sys.argv[1], root=sys.argv[2])
print(peak_memory())
"""


def comparisons(data: Path | None) -> Iterator[Comparison]:
    if data is None:
        print("images: skipped, as it needs SCENEBENCH_TEST_DATA", file=sys.stderr)
        return
    yield from against_plain_loops(data, images=200)
    yield memory(data, images=5000)


def against_plain_loops(data: Path, images: int) -> Iterator[Comparison]:
    from pycocoevalcap.meteor.meteor import Meteor

    from scenebench.metrics import PROTOCOLS
    from tests.metrics.captions.oracle import coco_tokenize
    from tests.metrics.images.examples import noisy_predictions, real_images, values
    from tests.metrics.images.plain import one_at_a_time, plain_inputs, plain_scores

    truth = real_images(data / "flickr-regions", images)
    predictions = noisy_predictions(truth, PREDICTIONS)
    inputs, meteor = plain_inputs(truth, predictions), one_at_a_time(Meteor())
    meteor("a dog", ["a cat"])
    for name in PROTOCOLS["image-captioning"]:
        score = partial(values, name, truth, predictions, intervals=True)
        (ours,) = time_interleaved(score, repeats=3)
        start = time.perf_counter()
        expected = plain_scores(name, *inputs, meteor, coco_tokenize)
        theirs = time.perf_counter() - start
        gap = max(abs(value - expected[metric]) for metric, value in score().items())
        if not gap < 1e-6:
            raise AssertionError(f"{name}: we score {score()}, and the plain loop {expected}")
        yield Comparison(
            work=f"`{name}`: {images} Flickr images of {PREDICTIONS} synthetic predictions",
            peer="a plain loop over pycocoevalcap's METEOR",
            ours=ours,
            theirs=theirs,
            unit="s",
            ratio=theirs / ours,
            target=20,
            remark=f"ours with intervals; the scores differ by at most {gap:.0e}",
        )


def memory(data: Path, images: int) -> Comparison:
    from scenebench.paths import cache_folder

    with tempfile.TemporaryDirectory() as scratch:
        file = _write_synthetic(data, images, Path(scratch))
        environment = os.environ | {
            "SCENEBENCH_CACHE": str(cache_folder("")),
            "SCENEBENCH_HOME": scratch,
            "SCENEBENCH_DATABASE_URL": "",
        }
        start = time.perf_counter()
        output = subprocess.check_output(
            [sys.executable, "-c", SCORE, file, scratch], env=environment
        )
        seconds, peak = time.perf_counter() - start, json.loads(output) / 1e6
    return Comparison(
        work=f"`platform score`: {images:,} synthetic images of 50 regions and {PREDICTIONS} "
        "predictions, peak memory",
        peer="the limit",
        ours=peak,
        theirs=MEMORY_LIMIT,
        unit="MB",
        ratio=MEMORY_LIMIT / peak,
        target=1,
        remark=f"a whole process, three protocols with intervals, in {seconds:.0f} s",
    )


def _write_synthetic(data: Path, count: int, root: Path) -> Path:
    """Real Visual Genome boxes and phrases, dealt out anew. Few captions come twice."""
    from scenebench.metrics import write_predictions
    from tests.metrics.images.examples import image, noisy_predictions, real_images, write_root

    rng = np.random.default_rng(0)
    real = list(real_images(data / "vg-regions").values())
    phrases = (data / "captions" / "vg-phrases.txt").read_text(encoding="utf-8").splitlines()
    words = " ".join(phrases).split()
    truth = {}
    for number in range(count):
        source = real[number % len(real)]
        boxes, texts = rng.permutation(source.boxes)[:50], rng.integers(len(phrases), size=50)
        regions = [(box, phrases[text]) for box, text in zip(boxes, texts, strict=False)]
        truth[str(number)] = image(regions, source.size)
    predictions = noisy_predictions(truth, PREDICTIONS)
    for image_id, each in predictions.items():
        endings = zip(each.captions, rng.integers(len(words), size=PREDICTIONS), strict=True)
        captions = tuple(f"{caption} {words[word]}" for caption, word in endings)
        predictions[image_id] = replace(each, captions=captions)
    write_predictions(file := write_root(root, truth) / "predictions.json", predictions)
    return file
