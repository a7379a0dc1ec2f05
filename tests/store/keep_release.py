"""Write the store that later releases must open: python -m tests.store.keep_release

It holds a tiny run of each task on synthetic data, and what `show --json` said of each.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from scenebench.store.tables import REVISION

FOLDER = Path(__file__).with_name("released")
CAPTIONER = """dataset.train_scenes=4 dataset.val_scenes=3 dataset.points=512 train.steps=100
    train.learning_rate=0.03 slgc.width=8 otag.width=8 attention-gru.width=16 words.width=8
    attention-gru.input_width=8 attention-gru.attention_width=8 search.max_words=8"""
SCANS = f"""{CAPTIONER} votenet.points=[64,32,16,8] votenet.backbone_scale=0.0625 votenet.width=8
    votenet.proposals=12"""
IMAGES = """dataset.train_images=16 dataset.val_images=4 train.steps=60 rpn.channels=4 rpn.width=8
    rpn.rpn_channels=4 rpn.proposals=3 mutual-lstm.width=8 words.width=8 decoder-state.hidden=8
    selector=nms scene_classifier=svm rpn.backbone=test_efficientnet"""


def platform(*arguments):
    command = [sys.executable, "-m", "scenebench", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def submit(method, preset, name, keys):
    overrides = [f"--set={key}" for key in keys.split()]
    platform("submit", method, preset, "--name", name, "--in-process", *overrides)
    return platform("show", name, "--json")


if __name__ == "__main__":
    target = FOLDER / f"schema-{REVISION}.tar.xz"
    if target.exists():
        sys.exit(f"{target} is what a release wrote, and must not change.")
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"SCENEBENCH_HOME": home, "SCENEBENCH_DATABASE_URL": ""}
        shown = submit("more", "demo", "scans", SCANS)
        shown += submit("much", "demo-images", "images", IMAGES)
        shown += submit("more", "demo", "boxes", f"{CAPTIONER} detector=gt-boxes gt-boxes.width=8")
        for log in Path(home).glob("runs/*/log.txt"):
            log.write_text("Finished.\n")  # it may name this machine's folders
        shutil.rmtree(Path(home, "cache"), ignore_errors=True)
        Path(home, "shown.jsonl").write_text(shown)
        shutil.make_archive(str(FOLDER / f"schema-{REVISION}"), "xztar", home)
