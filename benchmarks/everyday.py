"""The commands that no other benchmark times, at the size of the synthetic demos.

python -m benchmarks.everyday

They have no peer and no target. Each figure is one whole process, with the caches built.
"""

import tempfile
from functools import partial
from pathlib import Path

from scenebench.data.synthetic.images import write_images

from .processes import PLATFORM, run_python


def main(home: Path) -> None:
    run = partial(run_python, home, PLATFORM)

    def timed(title: str, *arguments: object) -> None:
        cost = run(*arguments)
        print(f"| {title} | {cost.seconds:.1f} s | {cost.megabytes:,.0f} MB |", flush=True)

    short = "submit", "more", "demo", "--set=train.steps=20"
    run(*short, "--name=scans", "--in-process")
    run("submit", "scene-cnn", "demo-images", "--name=scenes", "--in-process")
    run("doctor")
    print("| Command | Time | Its own peak memory |\n|---|---|---|")
    timed("`plugins list`", "plugins", "list")
    timed("`doctor`", "doctor")
    timed("`logs`", "logs", "scans")
    timed("`submit` of 20 steps", *short, "--rerun", "--name=again")
    timed("the same, reused", *short)
    timed("`evaluate`", "evaluate", "scans")
    timed("`delete`", "delete", "again")
    for images in (500, 5000):
        write_images(root := home / f"{images}", train=images, val=20, test=20)
        options = "--root", root, "--with=scenes", "--out", home / f"{images}.csv"
        timed(f"`data label-scenes`, {images:,} images", "data", "label-scenes", *options)
    timed("`cluster up`", "cluster", "up", "--port=0")
    try:
        timed("`cluster status`", "cluster", "status")
    finally:
        timed("`cluster down`", "cluster", "down")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
