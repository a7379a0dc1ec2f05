"""Writing to the terminal. Users' text stays text: no markup, no control codes, nothing cut."""

import json
import re
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

# All control codes but tab and newline, and the surrogates of an undecodable file name.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def plain(text: str) -> str:
    """`text` with its control codes spelled out."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def say(text: str = "") -> None:
    """Print a result."""
    print(plain(text))


def warn(text: str) -> None:
    """Print what is not a result."""
    sys.stdout.flush()  # keeps the order where both streams go to one file
    print(plain(text), file=sys.stderr)


def print_json(document: Mapping[str, Any]) -> None:
    print(json.dumps(document))


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], *, right: Collection[int] = ()
) -> None:
    """Print columns, those at the positions in `right` flush right.

    Cells wrap to fit a terminal. In a pipe or a file every row is one whole line.
    """
    from rich.cells import cell_len

    lines = [[plain(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    if sys.stdout.isatty():
        _print_wrapped(lines, widths, right)
        return
    # Not through rich, which lays out only some hundreds of rows a second.
    for line in lines:
        gaps = (" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
        cells = (
            gap + cell if column in right else cell + gap
            for column, (cell, gap) in enumerate(zip(line, gaps, strict=True))
        )
        print("  ".join(cells).rstrip())


def _print_wrapped(lines: list[list[str]], widths: list[int], right: Collection[int]) -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table(box=None, pad_edge=False, show_header=any(lines[0]))
    for column, title in enumerate(lines[0]):
        justify: Any = "right" if column in right else "left"
        # Ids and numbers are short, and are of no use in two halves.
        table.add_column(title, justify=justify, overflow="fold", no_wrap=widths[column] <= 10)
    for line in lines[1:]:
        table.add_row(*line)
    Console(markup=False, emoji=False, highlight=False).print(table)
