"""Reading users' files, so that every failure names the file and the remedy."""

import csv
import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scenebench.errors import InputError


@contextmanager
def reading(path: Path, kind: str, *malformed: type[Exception]) -> Iterator[None]:
    """Turn a failure to open `path`, or to parse it as `kind`, into an `InputError`."""
    unparsed: tuple[type[Exception], ...] = (ValueError, EOFError, RecursionError, *malformed)
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{path}: cannot be read ({error.strerror or error}). Check the path and its "
            "permissions."
        ) from error
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path}: not {kind} in UTF-8. Save it as UTF-8, or download it again."
        ) from error
    except unparsed as error:
        raise InputError(
            f"{path}: truncated, or not {kind} ({error}). Download or export it again."
        ) from error


def read_text(path: Path) -> str:
    with reading(path, "text"):
        return path.read_text(encoding="utf-8-sig")


def read_json(path: Path) -> Any:
    with reading(path, "JSON"):
        return json.loads(path.read_bytes())


def read_rows(path: Path, columns: Sequence[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """The rows of a table that has these columns, numbered as a spreadsheet shows them."""
    with reading(path, "a table", csv.Error), path.open(newline="", encoding="utf-8-sig") as file:
        first = next(filter(str.strip, file), "")
        delimiter = max(",;\t", key=first.count)  # many spreadsheets save CSV with semicolons
        file.seek(0)
        table = csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=True)
        rows = ((number, row) for number, row in enumerate(table, 1) if any(map(str.strip, row)))
        header = [name.strip().lower() for name in next(rows, (0, []))[1]]
        if wrong := [name for name in columns if header.count(name) != 1]:
            raise InputError(
                f"{path}: the first row lacks or repeats the column {', '.join(wrong)}. It must "
                f"name {', '.join(columns)}."
            )
        width = max(i for i, name in enumerate(header, 1) if name)
        for number, row in rows:
            if len(row) < width or any(row[len(header) :]):
                raise InputError(
                    f"{path}, row {number}: {len(row)} fields under {width} columns. "
                    "Repair the row, or download the file again."
                )
            yield number, dict(zip(header, row, strict=False))


def map_array(path: Path) -> NDArray[Any]:
    """A read-only `.npy` array of numbers. The file closes with the last view of it."""
    with reading(path, "a .npy array"):
        array = np.asarray(np.lib.format.open_memmap(path, mode="r"))
        if array.dtype.kind not in "iuf":
            raise ValueError(f"it holds {array.dtype}, not numbers")
        return array


def stamp(path: Path) -> tuple[str, int, int, int]:
    """What changes whenever the file does. Copies can keep the mtime, but not the ctime."""
    with reading(path, "a file"):
        status = path.stat()
    return str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns


def cache_key(*parts: object) -> str:
    """A file name for whatever JSON can hold."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]
