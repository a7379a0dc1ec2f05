"""The rows of a PLY file's elements, a block at a time.

plyfile reads the header. It would parse text, and lists of unknown length, value by value,
which is far too slow for a mesh of a million points.
"""

import codecs
import io
import math
import mmap
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

_LONGEST_HEADER = 1 << 20  # bytes
_BLOCK = 1 << 15  # rows
_FILLER = b" \t\r\n\0\x1a"  # that writers leave after the last row

Lengths = tuple[int, ...]  # of each property in a row; 1 for one that is no list
# Rows whose lists are equally long, and their numbers within the element.
Block = tuple[NDArray[np.intp], NDArray[np.void]]


@dataclass(frozen=True)
class Property:
    name: str  # in lower case
    kind: np.dtype[Any]
    counter: np.dtype[Any] | None  # of a list's length


@dataclass(frozen=True)
class Element:
    name: str
    count: int
    properties: tuple[Property, ...]

    def row_type(self, lengths: Lengths, *, text: bool) -> np.dtype[np.void]:
        """Text is parsed as doubles, whatever the header says."""
        fields: list[tuple[Any, ...]] = []
        for each, length in zip(self.properties, lengths, strict=True):
            kind = float if text else each.kind
            if each.counter is None:
                fields.append((each.name, kind))
            else:
                fields.append((f"{each.name} length", float if text else each.counter))
                fields.append((each.name, kind, (length,)))
        return np.dtype(fields)

    def all_have(self, lengths: Lengths, rows: NDArray[np.void]) -> bool:
        lists = (
            pair
            for pair in zip(self.properties, lengths, strict=True)
            if pair[0].counter is not None
        )
        return all((rows[f"{each.name} length"] == length).all() for each, length in lists)

    def ends_at(self, row: int) -> EOFError:
        return EOFError(f"it ends in {self.name} {row + 1:,} of {self.count:,}")


class PlyRows:
    """Raises `ValueError` or `EOFError` on a faulty file."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        head = file.read(_LONGEST_HEADER)
        if not head.removeprefix(codecs.BOM_UTF8).startswith(b"ply"):
            page = head.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"<")
            raise ValueError("it is a web page" if page else "it does not start with 'ply'")
        if not (end := re.search(rb"^end_header[ \t]*\r?(\n|\Z)", head, re.MULTILINE)):
            raise EOFError("its header has no end")
        self.text, self.elements = _parse_header(head[: end.end()])
        self._at = file.seek(end.end())
        self._data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def __iter__(self) -> Iterator[tuple[Element, Block]]:
        for element in self.elements:
            for start in range(0, element.count if element.properties else 0, _BLOCK):
                rows = np.arange(start, min(start + _BLOCK, element.count))
                for block in (self._text if self.text else self._binary)(element, rows):
                    yield element, block
        rest = self._file.tell() if self.text else self._at
        if self._data[rest : rest + _LONGEST_HEADER].strip(_FILLER):
            raise ValueError("it holds more rows than its header declares")

    def _binary(self, element: Element, rows: NDArray[np.intp]) -> list[Block]:
        lengths, _ = self._binary_row(element, rows[0])
        kind = element.row_type(lengths, text=False)
        if self._at + len(rows) * kind.itemsize <= len(self._data):
            table = np.frombuffer(self._data, kind, len(rows), self._at)
            if element.all_have(lengths, table):
                self._at += table.nbytes
                return [(rows, table)]
        groups: dict[Lengths, dict[int, bytes]] = defaultdict(dict)
        for row in rows.tolist():
            lengths, end = self._binary_row(element, row)
            groups[lengths][row], self._at = self._data[self._at : end], end
        return _as_blocks(element, groups, text=False)

    def _binary_row(self, element: Element, row: int) -> tuple[Lengths, int]:
        """The lengths of the next row, and where it ends."""
        lengths, at = [], self._at
        for each in element.properties:
            length = 1
            if each.counter is not None:
                counted = self._data[at : (at := at + each.counter.itemsize)]
                length = int.from_bytes(counted, "big" if each.counter.str[0] == ">" else "little")
            lengths.append(length)
            at += length * each.kind.itemsize
        if at > len(self._data):
            raise element.ends_at(row)
        return tuple(lengths), at

    def _text(self, element: Element, rows: NDArray[np.intp]) -> list[Block]:
        lines = list(islice(filter(bytes.strip, self._file), len(rows)))
        if len(lines) < len(rows):
            raise element.ends_at(rows[len(lines)])
        lengths, _ = _text_row(element, rows[0], lines[0])
        with suppress(ValueError):  # then row by row, which finds the fault if there is one
            whole = all(each.kind.kind in "iu" for each in element.properties)  # faster to parse
            values = np.loadtxt(lines, np.int64 if whole else float, ndmin=2, comments=None)
            table = values.astype(float, copy=False).view(element.row_type(lengths, text=True))[
                :, 0
            ]
            if element.all_have(lengths, table):
                return [(rows, table)]
        groups: dict[Lengths, dict[int, bytes]] = defaultdict(dict)
        for row, line in zip(rows.tolist(), lines, strict=True):
            lengths, numbers = _text_row(element, row, line)
            groups[lengths][row] = np.array(numbers).tobytes()
        return _as_blocks(element, groups, text=True)


def _parse_header(header: bytes) -> tuple[bool, list[Element]]:
    """Whether the rows are text, and the elements."""
    from plyfile import PlyData, PlyListProperty, PlyParseError

    # With no rows to read, plyfile stops at the header.
    bare = b"\n".join(_plain_lines(header))
    counts = re.findall(counted := rb"(?m)^(element\s+\S+\s+)(\S+)$", bare)
    try:
        ply = PlyData.read(io.BytesIO(re.sub(counted, rb"\g<1>0", bare) + b"\n"), mmap=False)
    except (PlyParseError, UnicodeDecodeError) as error:
        raise ValueError(f"in its header: {getattr(error, 'message', 'not text')}") from error

    def described(each: Any) -> Property:
        if isinstance(each, PlyListProperty):
            counter, kind = each.list_dtype(ply.byte_order)
            return Property(each.name, np.dtype(kind), np.dtype(counter))
        return Property(each.name, np.dtype(each.dtype(ply.byte_order)), None)

    if not all(count.isdigit() for _, count in counts):
        raise ValueError("in its header: a count is not a whole number")
    return ply.text, [
        Element(each.name, int(count), tuple(map(described, each.properties)))
        for each, (_, count) in zip(ply.elements, counts, strict=True)
    ]


def _plain_lines(header: bytes) -> Iterator[bytes]:
    """The header without the free text that plyfile would refuse.

    Comments hold file names, and users name their own scalar fields: in any encoding, with
    spaces, or twice. Nothing reads such a property, so it gets its line's number for a name.
    """
    taken: set[bytes] = set()
    lines = (line.strip() for line in header.removeprefix(codecs.BOM_UTF8).splitlines())
    for number, line in enumerate(lines):
        if line.startswith(b"element"):
            taken.clear()
        if declared := re.fullmatch(rb"(property\s+(?:list\s+\S+\s+)?\S+\s+)(.+)", line):
            name = declared[2].lower()
            usable = re.fullmatch(rb"\w+", name) and name not in taken
            taken.add(name)
            yield declared[1] + (name if usable else b"#%d" % number)
        elif line and not line.startswith((b"comment", b"obj_info")):
            yield line


def _text_row(element: Element, row: int, line: bytes) -> tuple[Lengths, Sequence[float]]:
    try:
        # Programs built for Windows spell NaN as -nan(ind) or 1.#QNAN.
        numbers = [math.nan if b"(" in x or b"#" in x else float(x) for x in line.split()]
        lengths, at = [], 0
        for each in element.properties:
            lengths.append(1 if each.counter is None else max(0, int(numbers[at])))
            at += lengths[-1] + (each.counter is not None)
    except (ValueError, IndexError, OverflowError):
        pass
    else:
        if at == len(numbers):
            return tuple(lengths), numbers
    shown = line.strip()[:80].decode("ascii", "replace")
    raise ValueError(f"{element.name} {row + 1:,} does not fit the header: {shown!r}")


def _as_blocks(
    element: Element, groups: dict[Lengths, dict[int, bytes]], *, text: bool
) -> list[Block]:
    return [
        (
            np.array(list(rows)),
            np.frombuffer(b"".join(rows.values()), element.row_type(lengths, text=text)),
        )
        for lengths, rows in groups.items()
    ]
