"""`platform score` under every protocol, against pycocoevalcap under one.

Both are timed as whole processes. The peer is handed its captions already matched.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .timing import Comparison, compare_times

PEER = """
import json, sys
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor.meteor import Meteor
from pycocoevalcap.rouge.rouge import Rouge

with open(sys.argv[1]) as file:
    references, *thresholds = json.load(file)
scorers = Meteor(), Bleu(4), Cider(), Rouge()  # one Java process serves both thresholds
for candidates in thresholds:
    for scorer in scorers:
        scorer.compute_score(references, candidates)
"""


def matched_captions(root: Path, file: Path) -> list[dict[int, list[str]]]:
    """vote2cap's references, then its candidates at each threshold."""
    from scenebench.data.scanrefer import ScanRefer
    from scenebench.data.scans import ScanOptions
    from scenebench.metrics import read_predictions
    from scenebench.metrics.matching import MISS, described_regions, match
    from scenebench.metrics.protocols import SCAN_PROTOCOLS
    from scenebench.metrics.wording import marked, reference_texts

    predictions = read_predictions(file)
    objects, candidates = [], ([], [])
    for scene_id, scene in ScanRefer(ScanOptions(root=root)).annotations("val").items():
        for region in described_regions(scene):
            objects.append([d for d in scene.descriptions if d.region == region])
        predicted = predictions[scene_id]
        for taken, rows in zip(candidates, match(SCAN_PROTOCOLS[0], scene, predicted), strict=True):
            taken.extend([marked("" if row == MISS else predicted.captions[row])] for row in rows)
    return [dict(enumerate(each)) for each in (reference_texts("standard", objects), *candidates)]


def comparisons(data: Path | None) -> Iterator[Comparison]:
    if data is None:
        print("scoring: skipped, as it needs SCENEBENCH_TEST_DATA", file=sys.stderr)
        return
    from scenebench.paths import cache_folder

    root = data / "scanrefer-boxes"
    file = root / "predictions" / "mask3d-retrieval.val.json"
    with tempfile.TemporaryDirectory() as scratch:
        matched = Path(scratch, "matched.json")
        matched.write_text(json.dumps(matched_captions(root, file)))

        def ours() -> None:
            environment = os.environ | {
                "PATH": "",  # no Java
                "SCENEBENCH_CACHE": str(cache_folder("")),
                "SCENEBENCH_HOME": tempfile.mkdtemp(dir=scratch),
                "SCENEBENCH_DATABASE_URL": "",
            }
            command = [sys.executable, "-m", "scenebench", "score", "scanrefer", file]
            subprocess.run(
                [*command, "--root", root], env=environment, check=True, capture_output=True
            )

        def theirs() -> None:
            subprocess.run([sys.executable, "-c", PEER, matched], check=True, capture_output=True)

        yield compare_times(
            "`platform score`: 453 objects, six protocols with intervals",
            "pycocoevalcap: one protocol at two thresholds",
            ours,
            theirs,
            target=3,
            repeats=3,
            remark="whole processes; ours creates its store each time",
        )
