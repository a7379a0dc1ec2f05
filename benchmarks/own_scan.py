"""`platform caption` on a million points at the paper's model size, as a whole process.

The model is untrained, and made to take every proposal for an object. So it captions more
regions than a trained one, and its captions seldom end early.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tests.data.plys import cloud, rooms, save

from .timing import Comparison

POINTS = 1_000_000
SECONDS, MEGABYTES = 10, 2000  # the budget
REPEATS = 3

# In a process of its own, which has the scratch store.
PREPARE = "import sys, benchmarks.own_scan as b; b.prepare(b.Path(sys.argv[1]))"
# The command, which then prints its own peak memory.
COMMAND = """
import atexit, sys
from scenebench.cli import main
def peak():
    from scenebench.runs.provenance import peak_memory
    print(peak_memory(), file=sys.stderr)
atexit.register(peak)
main()
"""
FORMS = {
    "binary cloud": {},
    "ASCII cloud": {"form": "text"},
    "binary mesh": {"faces": True},
    "ASCII mesh": {"form": "text", "faces": True},
}


def prepare(folder: Path) -> None:
    """A run named `paper`, which reads colours and normals, and a file of each form."""
    import scenebench
    from tests.cli.eager import find_everything

    keys = ["dataset.name=synthetic-rooms", "dataset.train_scenes=4", "dataset.val_scenes=1"]
    keys += ["words.learn=true", "train.steps=0"]
    (run,) = scenebench.submit(
        "more", "scanrefer-rgb", overrides=keys, name="paper", in_process=True
    )
    find_everything(run.folder)

    (room,) = rooms(1)
    room = np.repeat(room, POINTS // len(room), axis=0)
    # Each point of the synthetic room is spread over 5 cm of its surface.
    along = np.random.default_rng(0).uniform(-0.025, 0.025, (POINTS, 3)) * (room[:, 6:] == 0)
    faces = ((np.arange(2 * POINTS)[:, None] // 2 + [0, 1, 2]) % POINTS).tolist()
    for name, options in FORMS.items():
        options = options | {"faces": faces if "faces" in options else None}
        save(folder / f"{name}.ply", cloud(room, room[:, :3] + along), **options)


def comparisons(data: Path | None) -> Iterator[Comparison]:
    from scenebench.paths import cache_folder

    with tempfile.TemporaryDirectory() as scratch:
        environment = os.environ | {
            "SCENEBENCH_CACHE": str(cache_folder("")),
            "SCENEBENCH_HOME": scratch,
            "SCENEBENCH_DATABASE_URL": "",
        }

        def run(*arguments: object) -> subprocess.CompletedProcess[str]:
            command = [sys.executable, "-c", *map(str, arguments)]
            return subprocess.run(
                command, env=environment, check=True, capture_output=True, text=True
            )

        run(PREPARE, scratch)
        for name in FORMS:
            scan, page = Path(scratch, f"{name}.ply"), Path(scratch, "page.html")
            seconds = []
            for _ in range(REPEATS):
                start, used = time.perf_counter(), sum(os.times()[2:4])
                done = run(COMMAND, "caption", "paper", scan, "--json", "--html", page)
                seconds.append((time.perf_counter() - start, sum(os.times()[2:4]) - used))
            wall, cpu = np.median(seconds, axis=0)
            if not (regions := json.loads(done.stdout)["regions"]):
                raise AssertionError(f"{name}: no region was captioned")
            words = np.mean([len(region["caption"].split()) for region in regions])
            remark = f"{len(regions)} captions of {words:.0f} words; {cpu:.1f} s of CPU"
            megabytes = int(done.stderr.split()[-1]) / 1e6
            for ours, budget, unit in ((wall, SECONDS, "s"), (megabytes, MEGABYTES, "MB")):
                yield Comparison(
                    work=f"`platform caption --html`: {POINTS:,} points, {name}",
                    peer="the budget",
                    ours=ours,
                    theirs=budget,
                    unit=unit,
                    ratio=budget / ours,
                    target=1,
                    remark=remark if unit == "s" else "peak resident memory",
                )
