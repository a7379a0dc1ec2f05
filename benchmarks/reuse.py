"""A second run from a trained one, with its detector frozen and without."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from .models import scans
from .timing import Comparison, time_interleaved


def comparisons(data: Path | None) -> Iterator[Comparison]:
    with tempfile.TemporaryDirectory() as home:
        environment = {**os.environ, "SCENEBENCH_HOME": home, "SCENEBENCH_CACHE": f"{home}/cache"}

        def submit(*arguments: str) -> None:
            command = [sys.executable, "-m", "scenebench", "submit", "more", "scanrefer-small"]
            command += ["--rerun"]
            command += [f"--set={override}" for override in scans(data)]
            subprocess.run([*command, *arguments], env=environment, check=True, capture_output=True)

        submit("--name", "first")
        again = partial(submit, "--from", "first")
        frozen = partial(again, "--freeze", "detector")
        ours, theirs, later = time_interleaved(frozen, again, frozen, repeats=1, warmups=0)
    source = "real scans" if data else "synthetic rooms"
    yield Comparison(
        work=f"A second `scanrefer-small` run with `--from RUN --freeze detector`, {source}",
        peer="the same run without `--freeze`",
        ours=ours,
        theirs=theirs,
        unit="s",
        ratio=theirs / ours,
        target=3,
        remark=f"whole command, filling the cache; {later:.0f} s once it is full",
    )
