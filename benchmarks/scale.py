"""Reading and scoring at three sizes, on synthetic input of up to 3 GB in the temporary folder.

Each figure is one whole process. Time and memory are to grow no faster than the input, so a row
sets the largest size against the middle one, multiplied by the growth of the input.
"""

import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from . import generated
from .processes import PLATFORM, Cost, run_python
from .timing import Comparison, against_limit, compare_times

Step = Callable[..., Cost]
Costs = Iterator[tuple[str, Cost]]

GENOME = 108_077
OPEN = """
from pathlib import Path
from scenebench.data.images.genome import GenomeOptions, VisualGenome
data = VisualGenome(GenomeOptions(root=Path(sys.argv[1])))
scenes = data.annotations("train")
"""
# A loader's worker gets the data set by fork or by pickle, and goes through its share of an epoch.
# Its own memory is the pages of no file that it made, or copied from its parent by writing.
WORKER = """
import os, pickle, psutil
sent = pickle.dumps((data, scenes))
if os.fork() == 0:
    data, scenes = pickle.loads(sent)
    for image in list(scenes)[::4]:
        scenes[image]
    maps = psutil.Process().memory_maps()
    print(sum(m.private_dirty for m in maps if m.path.startswith("[")) / 1e6, flush=True)
    os._exit(0)
os.wait()
"""
GLOVE = """
from scenebench.data.glove import read_glove
assert len(read_glove(sys.argv[1], [f"w{n}" for n in range(4000)])) == 4000
"""


def comparisons(data: Path | None) -> Iterator[Comparison]:
    with tempfile.TemporaryDirectory() as scratch:
        run = partial(run_python, Path(scratch))  # one home, so METEOR's tables are indexed once
        run("from scenebench.metrics import score_captions; score_captions(['a b'], [['a c']])")
        yield from growth(run, "scans of 66 descriptions", (300, 703, 7_030), scans)
        yield from growth(run, "scans of 50,000 points", (7, 70, 703), points)
        yield from growth(run, "images of 397 classes", (794, 3_970, 39_700), sun)
        yield from growth(run, "words", (4_000, 40_000, 400_000), glove)
        costs = yield from growth(run, "images of 50 regions", (680, 10_808, GENOME), genome)
    index, again = costs["indexing Visual Genome"], costs["opening the index"]
    yield against_limit("indexing full-size Visual Genome", index.seconds, 60, "s")
    yield against_limit("its peak memory", index.megabytes, 4000, "MB")
    yield against_limit("opening it again, in a new process", again.seconds, 2, "s")
    own = costs["a loader's worker"].json()
    yield against_limit("a worker's own memory", own, 37, "MB", "a tenth of the index's size")
    if data:
        yield raw_import(data / "scannet-raw")


def growth(
    run: Step, unit: str, sizes: tuple[int, int, int], measure: Callable[[Step, Path, int], Costs]
) -> Iterator[Comparison]:
    """Returns the costs at the largest size."""
    costs = defaultdict(list)
    for size in sizes:
        with tempfile.TemporaryDirectory() as root:
            for work, cost in measure(run, Path(root), size):
                costs[work].append(cost)
                print(f"{work}, {size:,}: {cost.seconds:.1f} s", file=sys.stderr)
    factor = sizes[2] / sizes[1]
    for work, (*_, middle, large) in costs.items():
        cells = (
            f"{size:,}: {cost.seconds:.1f} s, {cost.megabytes:,.0f} MB"
            for size, cost in zip(sizes, costs[work], strict=True)
        )
        yield Comparison(
            work=f"{work}, {sizes[2]:,} {unit}",
            peer=f"{factor:.0f} times the cost of {sizes[1]:,}",
            ours=large.seconds,
            theirs=factor * middle.seconds,
            unit="s",
            ratio=factor * min(middle.seconds / large.seconds, middle.megabytes / large.megabytes),
            target=1,
            remark="; ".join(cells) + ". The ratio is the lower of time's and memory's",
        )
    return {work: each[-1] for work, each in costs.items()}


def scans(run: Step, root: Path, size: int) -> Costs:
    generated.write_scans(root, size)
    for name in ("scanrefer", "nr3d"):
        yield f"`data check {name}`", run(PLATFORM, "data", "check", name, "--root", root)
    runs = []
    for model in "ab":  # the first also compiles the kernels, if nothing has yet
        cost = run(PLATFORM, "score", "scanrefer", root / f"{model}.json", "--root", root, "--json")
        runs.append(cost.json()["run"])
    yield "`score scanrefer`", cost
    yield "`compare`", run(PLATFORM, "compare", *runs)
    yield "`export`", run(PLATFORM, "export", *runs)
    yield "`export --predictions`", run(PLATFORM, "export", runs[0], "--predictions", root / "out")


def points(run: Step, root: Path, size: int) -> Costs:
    generated.write_scans(root, size, points=50_000)
    yield "`data check scanrefer`", run(PLATFORM, "data", "check", "scanrefer", "--root", root)


def sun(run: Step, root: Path, size: int) -> Costs:
    generated.write_sun(root, 397, size // (2 * 397))
    yield "`data check sun397`", run(PLATFORM, "data", "check", "sun397", "--root", root)
    yield "`score sun397`", run(PLATFORM, "score", "sun397", root / "a.json", "--root", root)


def glove(run: Step, root: Path, size: int) -> Costs:
    generated.write_glove(root, size)
    for name in ("glove.txt", "glove.p"):
        yield f"`read_glove` of `{name}`", run(GLOVE, root / name)


def genome(run: Step, root: Path, size: int) -> Costs:
    generated.write_genome(root, size)
    yield "indexing Visual Genome", run(OPEN, root)
    yield "opening the index", run(OPEN, root)
    yield "a loader's worker", run(OPEN + WORKER, root)
    named = "visual-genome", "--root", root
    yield "`data check visual-genome`", run(PLATFORM, "data", "check", *named)
    yield "`score visual-genome`", run(PLATFORM, "score", *named, root / "a.json")


def raw_import(root: Path) -> Comparison:
    from scenebench.data.labels import LABEL_TABLE, read_label_table
    from scenebench.data.raw import convert_scan
    from tests.data.folders import plain_import

    scan, table = root / "scans" / "scene0000_00", root / LABEL_TABLE
    return compare_times(
        "importing a raw ScanNet scan of 81,369 vertices",
        "a plain loop with plyfile and NumPy",
        lambda: convert_scan(scan, read_label_table(table)),
        partial(plain_import, scan, table),
        target=2,
        repeats=3,
        remark="one thread; neither side writes",
    )
