"""The scores that papers report, and which of them may be ranked beside ours."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import yaml

from scenebench.records import Setting, Task
from scenebench.store import Cohort


@dataclass(frozen=True, kw_only=True, eq=False)
class Figure:
    method: str
    task: Task
    dataset: str
    split: str
    scores: dict[str, float]
    source: str
    setting: Setting = "detected"
    protocol: str | None = None  # with a question mark, if it is unconfirmed
    inputs: tuple[str, ...] = ()
    self_critical: bool = False
    remark: str = ""
    apart: str = ""

    @property
    def obstacle(self) -> str:
        """Why it fits no ranking, even on the official split. Empty if it does."""
        if self.apart or self.protocol is None:
            return self.apart or "its protocol is not stated"
        return "its protocol is unconfirmed" if self.protocol.endswith("?") else ""

    @property
    def remarks(self) -> tuple[str, ...]:
        said = (*self.inputs, "self-critical" * self.self_critical, self.remark)
        return tuple(filter(None, said))


@cache
def figures() -> tuple[Figure, ...]:
    document = yaml.safe_load(Path(__file__).with_name("reported.yaml").read_bytes())
    found = []
    for table in document["tables"]:
        rows, metrics = table.pop("rows"), table.pop("metrics")
        for row in (table | row for row in rows):
            pairs = zip(metrics, row["scores"], strict=True)
            row["scores"] = {name: float(value) for name, value in pairs if value is not None}
            row["source"] = document["sources"][row["source"]]
            row["inputs"] = tuple(row.get("inputs", ()))
            found.append(Figure(**row))
    return tuple(found)


def beside(cohort: Cohort, protocol: str, *, official: bool) -> list[Figure]:
    """Those of the cohort's data, setting and protocol, if it is the official split."""
    wanted = cohort.dataset, cohort.split, cohort.setting, protocol
    return [
        each
        for each in figures()
        if official
        and not each.obstacle
        and (each.dataset, each.split, each.setting, each.protocol) == wanted
    ]
