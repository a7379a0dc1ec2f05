"""Checks that the models learn. They test the wiring, and are not results.

python -m benchmarks.learning demo RUN    a finished demo run against the best constant caption
python -m benchmarks.learning overfit DIR trained and scored on the same two real scans
"""

import sys
from dataclasses import replace

import numpy as np

from scenebench import engine
from scenebench.metrics import read_predictions
from scenebench.store import read_store

from .constant import best_constant, constant_cider
from .models import build_model, score, value


def demo(run: str) -> bool:
    with read_store() as store:
        predictions = read_predictions(store.find(run).folder / "predictions.json")
    scenes = build_model("demo").scored
    result, caption = score(scenes, predictions), best_constant(scenes)
    ours, constant = value(result, "cider@0.25"), constant_cider(scenes, predictions, caption)
    detection = value(result, "map@0.25")
    print(f"Synthetic rooms: mAP@0.25 {detection:.1f}, CIDEr@0.25 {ours:.1f}")
    print(f"CIDEr@0.25 of {caption!r} on the same boxes: {constant:.1f}")
    return detection >= 50 and ours >= 2 * constant > 0


def overfit(root: str) -> bool:
    model = build_model("scanrefer-small", f"dataset.root={root}", "train.steps=600")
    two = {scan: model.training.annotations[scan] for scan in model.training.ids[:2]}
    scenes = replace(model.training, annotations=two)
    engine.train(model.pipeline, scenes, replace(model.spec.train, augment=False))
    result = score(scenes, model.predict(scenes))
    present = np.unique(np.concatenate([scene.classes for scene in two.values()]))
    # The protocol counts an absent class as 0.
    detection = value(result, "map@0.25") * len(scenes.dataset.classes) / len(present)
    print(f"{' and '.join(two)}: mAP@0.25 over their {len(present)} classes {detection:.1f}")
    print(f"CIDEr@0.25 {(cider := value(result, 'cider@0.25')):.1f}")
    return detection >= 60 and cider > 0


if __name__ == "__main__":
    checks = {"demo": demo, "overfit": overfit}
    if len(sys.argv) != 3 or sys.argv[1] not in checks:
        sys.exit(__doc__)
    sys.exit(0 if checks[sys.argv[1]](sys.argv[2]) else "The model fell short.")
