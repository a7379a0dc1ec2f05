"""Rows of scores as CSV, JSON, Markdown or LaTeX. Names stay text in each."""

import csv
import io
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, astuple, dataclass
from typing import Any

from scenebench.store import Run

GAIN = "gain in "  # how the name of a column of paired differences begins


@dataclass(frozen=True)
class Cell:
    """A run's value with its 95% interval, or a group's mean with its standard deviation."""

    value: float
    low: float | None
    high: float | None
    spread: float | None


@dataclass(frozen=True)
class Row:
    id: str  # of the run or the group
    run: Run  # the first that finished
    protocol: str
    seeds: int
    cells: Mapping[str, Cell]
    over_partitions: bool = False  # cells are the mean and spread of SUN397's ten
    # What to say of a paper's figure, its source first. `run` then only gives its name and data.
    reported: tuple[str, ...] = ()
    standing: tuple[str, ...] = ()  # in a ranking, such as a tie

    @property
    def marks(self) -> tuple[str, ...]:
        return self.reported or (*self.run.marks, *self.standing)

    def facts(self) -> dict[str, Any]:
        return {
            "run": self.id,
            "name": self.run.name,
            "method": self.run.method,
            "dataset": self.run.dataset,
            "split": self.run.split,
            "partition": "mean" if self.over_partitions else self.run.partition,
            "fingerprint": self.run.evaluation_fingerprint,
            "setting": self.run.setting,
            "protocol": self.protocol,
            "seeds": None if self.reported else self.seeds,
            "marks": "; ".join(self.marks),
        }


def as_json(rows: Sequence[Row], metrics: Sequence[str]) -> str:
    documents = [
        row.facts()
        | {"metrics": [{"name": m, **asdict(row.cells[m])} for m in metrics if m in row.cells]}
        for row in rows
    ]
    return json.dumps(documents) + "\n"


def as_csv(rows: Sequence[Row], metrics: Sequence[str]) -> str:
    suffixes = ("", " low", " high", " spread")
    lines: list[list[Any]] = [[*rows[0].facts(), *(m + end for m in metrics for end in suffixes)]]
    for row in rows:
        cells = (astuple(row.cells[m]) if m in row.cells else [None] * 4 for m in metrics)
        lines.append([*row.facts().values(), *(number for cell in cells for number in cell)])
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_no_formula, line) for line in lines)
    return text.getvalue()


def _no_formula(cell: Any) -> Any:
    """Spreadsheets run text that starts like a formula."""
    dangerous = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if dangerous else cell


def as_markdown(rows: Sequence[Row], metrics: Sequence[str]) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|$&~]", r"\\\g<0>", text)

    tables = []
    for caption, header, body in _tables(rows, metrics):
        lines = [list(map(escape, header)), ["---", *["---:"] * (len(header) - 1)]]
        lines += [[escape(label), *cells] for label, *cells in body]
        table = "".join(f"| {' | '.join(line)} |\n" for line in lines)
        tables.append(f"{escape(caption)}\n\n{table}")
    return "\n".join(tables)


_LATEX = str.maketrans(
    {letter: f"\\{letter}" for letter in "&%$#_{}"}
    | {letter: f"{{{letter}}}" for letter in "[]*"}  # after \\, these would be its options
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
    }
)


def as_latex(rows: Sequence[Row], metrics: Sequence[str]) -> str:
    def line(cells: Sequence[str]) -> str:
        return "    " + " & ".join(cell.translate(_LATEX) for cell in cells) + r" \\"

    tables = []
    for caption, header, body in _tables(rows, metrics):
        lines = [
            r"\begin{table}",
            r"  \centering",
            rf"  \caption{{{caption.translate(_LATEX)}}}",
            rf"  \begin{{tabular}}{{l{'r' * (len(header) - 1)}}}",
            r"    \toprule",
            line(header),
            r"    \midrule",
            *map(line, body),
            r"    \bottomrule",
            r"  \end{tabular}",
            r"\end{table}",
        ]
        tables.append("\n".join(lines) + "\n")
    return "\n".join(tables)


def _tables(
    rows: Sequence[Row], metrics: Sequence[str]
) -> Iterator[tuple[str, list[str], list[list[str]]]]:
    """Caption, header and body for each set of rows that may be ranked together."""
    cohorts = defaultdict(list)
    for row in rows:
        run = row.run
        cohorts[run.task, run.evaluation_fingerprint, run.setting, row.protocol].append(row)
    mixed = len({row.run.evaluation_fingerprint for row in rows}) > 1
    for members in cohorts.values():
        columns = [name for name in metrics if any(name in row.cells for row in members)]
        shared = _shared_marks(members)
        body = [
            [
                _label(row, shared),
                "n/a" if row.reported else str(row.seeds),
                *(_figure(row.cells.get(name)) for name in columns),
            ]
            for row in members
        ]
        yield _caption(members, fingerprint=mixed), ["Method", "Seeds", *columns], body


def _caption(rows: Sequence[Row], *, fingerprint: bool) -> str:
    run, seeds = rows[0].run, sorted({row.seeds for row in rows if not row.reported})
    marks = _shared_marks(rows)
    if fingerprint:  # two subsets of a split share its name
        marks.append(f"annotations {run.evaluation_fingerprint}")
    if not seeds:
        return f"Reported scores on {run.data}, {run.setting} setting, {rows[0].protocol} protocol."
    count = "1 seed" if seeds == [1] else f"{' or '.join(map(str, seeds))} seeds"
    parts = [
        f"Scores times 100 on {run.data}",
        f" ({', '.join(marks)})" if marks else "",
        f", {run.setting} setting, {rows[0].protocol} protocol, {count} a row.",
    ]
    if rows[0].over_partitions:
        return "".join(parts) + " Each is the mean ± standard deviation over the ten partitions."
    parts += [
        " Brackets give a single run's 95% interval over scenes." if seeds[0] == 1 else "",
        " A group is given as mean ± standard deviation over seeds." if seeds[-1] > 1 else "",
    ]
    if any(name.startswith(GAIN) for row in rows for name in row.cells):
        parts.append(
            " Gains are paired, with 95% intervals over scenes, and over the seeds of a side that "
            "has several."
        )
    return "".join(parts)


def _shared_marks(rows: Sequence[Row]) -> list[str]:
    return [mark for mark in rows[0].run.marks if all(mark in row.marks for row in rows)]


def _label(row: Row, shared: Sequence[str]) -> str:
    first, more, _ = row.id.partition("+")
    label = row.run.name or f"{row.run.method} ({first}{more and ' and others'})"
    own = [mark for mark in row.marks if mark not in shared]
    return f"{label} ({', '.join(own)})" if own else label


def _figure(cell: Cell | None) -> str:
    if cell is None:
        return "n/a"
    if cell.spread is not None:
        return f"{cell.value:.2f} ± {cell.spread:.2f}"
    if cell.low is not None:
        return f"{cell.value:.2f} [{cell.low:.2f}, {cell.high:.2f}]"
    return f"{cell.value:.2f}"


FORMATS: Mapping[str, Callable[[Sequence[Row], Sequence[str]], str]] = {
    "markdown": as_markdown,
    "csv": as_csv,
    "latex": as_latex,
    "json": as_json,
}
