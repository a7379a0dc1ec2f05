"""`platform plugins check`, on the slowest built-in plugins."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from .timing import Comparison, time_interleaved

LIMIT = 20.0  # seconds
NAMES = ("attention-gru", "frame-masks", "lstm-text", "mask-votenet", "much")


def comparisons(data: Path | None) -> Iterator[Comparison]:
    command = [sys.executable, "-m", "scenebench", "plugins", "check"]
    checks = [
        partial(subprocess.run, [*command, n], check=True, capture_output=True) for n in NAMES
    ]
    seconds, name = max(zip(time_interleaved(*checks, repeats=3), NAMES, strict=True))
    yield Comparison(
        work=f"`plugins check {name}`, the slowest of {len(NAMES)} large plugins, synthetic scenes",
        peer="the time allowed",
        ours=seconds,
        theirs=LIMIT,
        unit="s",
        ratio=LIMIT / seconds,
        target=1,
        remark="whole command, once the kernels are compiled",
    )
