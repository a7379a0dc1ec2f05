"""The description files of ScanRefer (JSON) and Nr3D (CSV)."""

import ast
import re
import sys
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from scenebench.errors import InputError

from .files import read_json, read_rows, read_text, whole_number

MAX_TOKENS = 1000

_SCAN_ID = re.compile(r"\w[\w.-]{0,127}")  # it becomes part of file names
_SCANNET_ID = re.compile(r"scene\d{4}_\d\d", re.IGNORECASE)
_PLAIN_LIST = re.compile(r"\['[^'\\]*'(?:, '[^'\\]*')*\]")


class Entry(NamedTuple):
    """One description, not yet joined to its box."""

    where: str  # file and record, for messages
    scan_id: str
    object_id: str
    name: str
    text: str
    tokens: tuple[str, ...]


def read_scanrefer(path: Path) -> Iterator[Entry]:
    records = read_json(path)
    if not isinstance(records, list):
        raise InputError(f"{path}: not a list of descriptions. Use ScanRefer's own file.")
    seen: dict[tuple[str, ...], int] = {}
    for number, record in enumerate(records, 1):
        where = f"{path}, record {number}"
        try:
            entry = _entry(
                where,
                record["scene_id"],
                record["object_id"],
                record.get("object_name") or "",
                record["description"],
                record["token"],
            )
        except (KeyError, TypeError) as error:
            cause = f"no {error}" if isinstance(error, KeyError) else "a value of the wrong type"
            raise InputError(
                f"{where}: {cause}. Each record needs scene_id, object_id, a description and its "
                "words as a list under token."
            ) from error
        _refuse_repeat(entry, record.get("ann_id"), number, seen)
        yield entry


def read_nr3d(path: Path, scans: Container[str] | None = None) -> Iterator[Entry]:
    """The rows of these scans, or all. Like Scan2Cap, this keeps those of wrong guesses."""
    seen: dict[tuple[str, ...], int] = {}
    columns = ("scan_id", "target_id", "instance_type", "utterance", "tokens")
    for number, row in read_rows(path, columns):
        where = f"{path}, row {number}"
        if scans is not None and check_scan_id(where, row["scan_id"]) not in scans:
            continue
        try:
            entry = _entry(
                where,
                row["scan_id"],
                row["target_id"],
                row["instance_type"],
                row["utterance"].lower(),
                _parse_list(row["tokens"].strip()),
            )
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError) as error:
            raise InputError(
                f"{where}: tokens is {row['tokens'][:60]!r}. Write a list such as ['the', 'bed']."
            ) from error
        _refuse_repeat(entry, row.get("assignmentid", row.get("assignment_id")), number, seen)
        yield entry


def check_scan_id(where: str, scan_id: object) -> str:
    if not (scan := _SCAN_ID.fullmatch(str(scan_id).strip())):
        raise InputError(f"{where}: {scan_id!r:.60} is no scan id. Write one such as scene0011_00.")
    return scan[0].lower() if _SCANNET_ID.fullmatch(scan[0]) else scan[0]


def read_scan_list(path: Path) -> list[str]:
    """Ids on lines of their own, or parted by spaces, commas or semicolons."""
    return [
        check_scan_id(f"{path}, line {number}", word.strip("\"'"))
        for number, line in enumerate(read_text(path).splitlines(), start=1)
        for word in re.findall(r"[^\s,;]+", line)
    ]


def _parse_list(literal: str) -> Any:
    # Python's parser takes most of the reading time, and only quotes in words need it.
    if _PLAIN_LIST.fullmatch(literal):
        return literal[2:-2].split("', '")
    return ast.literal_eval(literal)


def _entry(where: str, scan_id: Any, object_id: Any, name: Any, text: Any, tokens: Any) -> Entry:
    if not (isinstance(name, str) and isinstance(text, str) and isinstance(tokens, list)):
        raise TypeError
    scan = check_scan_id(where, scan_id)
    if (number := whole_number(object_id)) is None:
        raise InputError(f"{where}: the object id is {object_id!r}. Write a whole number.")
    if (count := max(len(tokens), len(text.split()) if len(text) > MAX_TOKENS else 0)) > MAX_TOKENS:
        raise InputError(f"{where}: {count:,} words, over the limit of {MAX_TOKENS:,}. Shorten it.")
    words = tuple(map(sys.intern, tokens))  # a million words, a few thousand distinct
    return Entry(where, scan, number, "_".join(name.lower().split()), text, words)


def _refuse_repeat(
    entry: Entry, own_id: Any, number: int, seen: dict[tuple[str, ...], int]
) -> None:
    """Two people may write the same words; the same id as well means a record was copied."""
    if own_id in (None, ""):
        return
    first = seen.setdefault((entry.scan_id, entry.object_id, str(own_id), entry.text), number)
    if first != number:
        raise InputError(
            f"{entry.where}: a duplicate of number {first} (description {own_id} of object "
            f"{entry.object_id} in {entry.scan_id}). Remove one of the two."
        )
