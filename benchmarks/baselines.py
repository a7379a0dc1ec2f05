"""Each run against the best constant caption on its own boxes. A check of the wiring, no result.

python -m benchmarks.baselines RUN...    finished runs on scans; it fails unless all beat it
"""

import sys

from scenebench import engine
from scenebench.config import reopen
from scenebench.data.splits import load_split
from scenebench.metrics import read_predictions
from scenebench.runs.plan import open_dataset
from scenebench.store import read_store

from .constant import best_constant, constant_cider
from .models import score, value


def check(names: list[str]) -> bool:
    constants: dict[str, tuple[engine.Scenes, str]] = {}  # by the scored data's fingerprint
    beaten = []
    print("| Method | Setting | mAP@0.25 | CIDEr@0.25 | Constant's |\n|---|---|---|---|---|")
    for name in names:
        with read_store() as store:
            run = store.find(name)
            spec = store.details(run.id).spec
        if run.evaluation_fingerprint not in constants:
            dataset = open_dataset(reopen(spec))
            scenes = engine.Scenes(dataset, load_split(dataset, run.split))
            constants[run.evaluation_fingerprint] = scenes, best_constant(scenes)
        scenes, caption = constants[run.evaluation_fingerprint]
        predictions = read_predictions(run.folder / "predictions.json")
        result = score(scenes, predictions)
        ours, constant = value(result, "cider@0.25"), constant_cider(scenes, predictions, caption)
        detection = f"{value(result, 'map@0.25'):.1f}" if run.setting == "detected" else "–"
        print(f"| `{run.method}` | {run.setting} | {detection} | {ours:.1f} | {constant:.1f} |")
        beaten.append(ours > constant)
    for _, caption in constants.values():
        print(f"\nThe constant: {caption!r}")
    return all(beaten)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    sys.exit(0 if check(sys.argv[1:]) else "A run fell short.")
