"""Input past each limit is to be refused within 2 s and 500 MB, by a whole new process."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from . import generated
from .processes import PLATFORM, run_python
from .timing import Comparison, against_limit

# `caption` and `submit` import torch whatever their input, so their files go to the reader.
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
            scored = name == "p.json"
            command = PLATFORM, "score", "scanrefer", path, "--root", home
            cost = run_python(home, *command if scored else (READ.format(read), path), status=2)
            if message not in cost.output or cost.megabytes > 500:
                raise AssertionError(f"{what}: {cost}")
            how = "`platform score`" if scored else f"`{read.__name__}`"
            remark = f"{how}, in {cost.megabytes:.0f} MB of the 500 allowed"
            yield against_limit(f"refusing {what}", cost.seconds, 2, "s", remark)
