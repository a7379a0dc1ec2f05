"""Input past each limit is to be refused within 2 s and 500 MB, by a whole new process."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from . import generated
from .processes import PLATFORM, run_python
from .timing import Comparison, against_limit

# `caption` needs a trained run, so scans and images go to their reader alone.
READ = """
from pathlib import Path
from scenebench.errors import InputError
from {0.__module__} import {0.__name__} as read
try:
    read(Path(sys.argv[1]))
except InputError as error:
    print(error)
    sys.exit(2)
"""


def comparisons(data: Path | None) -> Iterator[Comparison]:
    from tests.oversized import CASES

    with tempfile.TemporaryDirectory() as scratch:
        generated.write_scans(home := Path(scratch), 703)
        for what, (name, write, read, message) in CASES.items():
            write(path := home / name)
            commands = {
                "p.json": (PLATFORM, "score", "scanrefer", path, "--root", home),
                "c.yaml": (PLATFORM, "submit", "more", path, "--in-process"),
            }
            cost = run_python(home, *commands.get(name, (READ.format(read), path)), status=2)
            if message not in " ".join(cost.output.split()):
                raise AssertionError(f"{what}: {cost}")
            how = f"platform {commands[name][1]}" if name in commands else read.__name__
            remark = (
                f"`{how}`, {cost.megabytes:.0f} MB. The ratio is the lower of time's and memory's"
            )
            row = against_limit(f"refusing {what}", cost.seconds, 2, "s", remark)
            yield replace(row, ratio=min(row.ratio, 500 / cost.megabytes))
