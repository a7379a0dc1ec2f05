"""Input past each limit is to be refused within 2 s and 500 MB, by the whole command."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from .processes import PLATFORM, run_python
from .timing import Comparison, against_limit


def comparisons(data: Path | None) -> Iterator[Comparison]:
    from tests.oversized import CASES, furnish

    with tempfile.TemporaryDirectory() as scratch:
        furnish(home := Path(scratch), scans=703)
        for what, case in CASES.items():
            case.write(path := home / case.name)
            arguments = case.arguments(path, home)
            cost = run_python(home, PLATFORM, *arguments, status=2)
            if case.message not in " ".join(cost.output.split()):
                raise AssertionError(f"{what}: {cost}")
            remark = (
                f"`platform {arguments[0]}`, {cost.megabytes:.0f} MB. The ratio is the lower of "
                "time's and memory's"
            )
            row = against_limit(f"refusing {what}", cost.seconds, 2, "s", remark)
            yield replace(row, ratio=min(row.ratio, 500 / cost.megabytes))
