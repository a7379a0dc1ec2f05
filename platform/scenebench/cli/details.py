"""The tables behind an image run's scores: its 30 APs, and its confusion matrix."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby
from typing import TYPE_CHECKING, Any

from .terminal import print_table, say

if TYPE_CHECKING:
    from scenebench.metrics import Confusion
    from scenebench.records import ProtocolResult

_WIDEST = 20  # classes of a matrix that a terminal can show


def details_json(results: Sequence[ProtocolResult]) -> dict[str, Any]:
    """Only the keys that these results have."""
    from scenebench.metrics import confusion, precision_table

    tables = {result.protocol: table for result in results if (table := precision_table(result))}
    matrix = next(filter(None, map(confusion, results)), None)
    found = {"average_precisions": tables, "confusion": matrix and asdict(matrix)}
    return {key: value for key, value in found.items() if value}


def print_details(results: Sequence[ProtocolResult], classes: int | None = None) -> None:
    """The first protocol's APs, then the confusion of every class or of the worst few."""
    from scenebench.metrics import confusion, precision_table

    if results and (table := precision_table(results[0])):
        say(f"\nThe APs behind map under {results[0].protocol}, by IoU and METEOR threshold:")
        rows = [list(cells) for _, cells in groupby(table, lambda cell: cell["iou"])]
        header = ["IoU", *(f"{cell['meteor']:g}" for cell in rows[0])]
        lines = ([f"{row[0]['iou']:g}", *(f"{cell['ap']:.2f}" for cell in row)] for row in rows)
        print_table(header, lines, right=range(1, len(header)))
    for matrix in filter(None, map(confusion, results)):
        if classes is None and len(matrix.classes) <= _WIDEST:
            _print_matrix(matrix)
        else:
            _print_classes(matrix, classes)


def _print_matrix(matrix: Confusion) -> None:
    say("\nConfusion matrix, with a row for each true class and a column for each predicted one:")
    header = ["", "class", *map(str, range(len(matrix.classes)))]
    lines = [
        [str(label), name, *map(str, matrix.counts[label])]
        for label, name in enumerate(matrix.classes)
    ]
    if any(matrix.unpredicted):
        header.append("none")
        lines = [[*line, str(n)] for line, n in zip(lines, matrix.unpredicted, strict=True)]
    print_table(header, lines, right={0, *range(2, len(header))})


def _print_classes(matrix: Confusion, count: int | None) -> None:
    say("\nClasses from the least accurate. `platform show RUN --json` has the confusion matrix.")
    rows = []
    for label, counts in enumerate(matrix.counts):
        if images := sum(counts) + matrix.unpredicted[label]:
            wrong = {matrix.classes[k]: n for k, n in enumerate(counts) if n and k != label}
            worst = sorted(wrong, key=wrong.__getitem__, reverse=True)[:3]
            taken_for = ", ".join(f"{name} ({wrong[name]})" for name in worst)
            rows.append((100 * counts[label] / images, matrix.classes[label], images, taken_for))
    lines = (
        [name, str(n), f"{share:.1f}", other] for share, name, n, other in sorted(rows)[:count]
    )
    print_table(["class", "images", "accuracy", "taken for"], lines, right={1, 2})
