"""How quickly the reading commands answer, on a store of 10,000 synthetic runs."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

from sqlalchemy import insert

from scenebench.store import listed_scores, open_store, tables
from tests.leaderboard.crowding import crowd

from .timing import Comparison, time_interleaved

RUNS = 10_000
LIMITS = {"--help": 0.3, "runs": 1, "runs --all": 1, "runs --json": 1, "show trial-5000": 1}


def comparisons(data: Path | None) -> Iterator[Comparison]:
    with tempfile.TemporaryDirectory() as home:
        own = {"SCENEBENCH_HOME": home, "SCENEBENCH_DATABASE_URL": "", "RAY_ADDRESS": ""}
        with patch.dict(os.environ, own):
            fill()
            seconds = time_interleaved(*(partial(_platform, command) for command in LIMITS))
    for (command, limit), ours in zip(LIMITS.items(), seconds, strict=True):
        yield Comparison(
            work=f"`platform {command}`, with {RUNS:,} synthetic runs in SQLite",
            peer="the limit",
            ours=ours,
            theirs=limit,
            unit="s",
            ratio=limit / ours,
            target=1,
            remark="whole command",
        )


def fill() -> None:
    crowd(RUNS)
    with open_store() as store:
        texts = (json.dumps(listed_scores(run.scores)) for run in store.runs())
        rows = [{"run": number, "metrics": text} for number, text in enumerate(texts, 1)]
        with store._database.transaction() as connection:
            connection.execute(insert(tables.listings), rows)


def _platform(command: str) -> None:
    arguments = [sys.executable, "-m", "scenebench", *command.split()]
    subprocess.run(arguments, check=True, capture_output=True)
