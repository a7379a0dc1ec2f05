"""Reading users' files, so that every failure names the file and the remedy."""

import csv
import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scenebench.errors import InputError
from scenebench.paths import READ_ONLY, cache_folder, replacing

from .json_stream import JsonStream, RepeatedKeyError, unique

_DELIMITERS = ",;\t|"  # many spreadsheets save CSV with semicolons
_PREAMBLE = 20  # lines above a table's header: a title, or Excel's `sep=;`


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
    except RepeatedKeyError as error:
        raise InputError(f"{path}: {error}. Keep one.") from error
    except unparsed as error:
        raise InputError(
            f"{path}: truncated, or not {kind} ({error}). Download or export it again."
        ) from error


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """As `replacing`, for a file that a user names."""
    try:
        with replacing(path) as partial:
            yield partial
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Name a file that you can write.") from None


def check_writable(path: Path) -> None:
    """Refuse before long work what `writing` would refuse after it."""
    if os.path.isdir(path) or not os.access(f"{path.parent}/", os.W_OK):  # noqa: PTH112 (never raises)
        raise InputError(f"{path} cannot be written. Name a file in a folder that you can write.")


def read_text(path: Path) -> str:
    with reading(path, "text"):
        return path.read_text(encoding="utf-8-sig")


def read_json(path: Path) -> Any:
    with reading(path, "JSON"):
        return json.loads(path.read_bytes(), object_pairs_hook=unique)


def unique_fields(record: dict[str, Any], where: str) -> dict[str, Any]:
    """The record with its names in lower case: `Score` must not pass for an unknown field."""
    try:
        return unique([(name.strip().lower(), value) for name, value in record.items()])
    except RepeatedKeyError as error:
        raise InputError(f"{where}: {error}. Keep one.") from error


def read_json_items(path: Path) -> Iterator[Any]:
    """The values of a JSON list, one at a time."""
    with reading(path, "a JSON list"), path.open(encoding="utf-8-sig") as file:
        stream = JsonStream(file)
        yield from stream.items()
        stream.end()


def read_rows(path: Path, columns: Sequence[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """The rows of a table that has these columns, numbered as a spreadsheet shows them."""
    with reading(path, "a table", csv.Error), path.open(newline="", encoding="utf-8-sig") as file:
        above, delimiter = _find_header(list(islice(file, _PREAMBLE)), columns)
        file.seek(0)
        lines = islice(file, above, None)
        table = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        header = list(map(_column_name, next(table, [])))
        rows = ((n, row) for n, row in enumerate(table, above + 2) if any(map(str.strip, row)))
        if wrong := [name for name in columns if header.count(name) != 1]:
            raise InputError(
                f"{path}: the header lacks or repeats the column {', '.join(wrong)}. It must "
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


def _find_header(lines: Sequence[str], columns: Sequence[str]) -> tuple[int, str]:
    """The first line, from 0, that names most of the columns, and the delimiter that parts them."""
    named = {
        (number, delimiter): len(set(map(_column_name, line.split(delimiter))) & set(columns))
        for number, line in enumerate(lines or [""])
        for delimiter in _DELIMITERS
    }
    return max(named, key=named.__getitem__)


def _column_name(cell: str) -> str:
    """`Scan ID` is `scan_id`."""
    return re.sub(r"[\s-]+", "_", cell.strip().strip('"').strip().lower())


def whole_number(value: object) -> str | None:
    """Its digits, if it is one. A spreadsheet may have made 7 into 7.0."""
    match = re.fullmatch(r"0*([0-9]{1,18})(?:\.0*)?", str(value).strip())
    return match[1] if match else None


def map_array(path: Path) -> NDArray[Any]:
    """A read-only `.npy` array of numbers. The file closes with the last view of it."""
    with reading(path, "a .npy array", TokenError, SyntaxError, TypeError, OverflowError):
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


def claim_cache() -> None:
    """Call before working out what a cache lacks."""
    if READ_ONLY in os.environ:
        raise InputError(
            "It is not in this machine's cache, which the board only reads. A run on it fills "
            "the cache, and so does `platform data check`."
        )


def remember[Result](cache: str, key: object, compute: Callable[[], Result]) -> Result:
    """What `compute` gave for this key before, else now. JSON must be able to hold both."""
    memo = cache_folder(cache) / f"{cache_key(key)}.json"
    with suppress(FileNotFoundError, ValueError):
        result: Result = json.loads(memo.read_bytes())
        return result
    claim_cache()
    result = compute()
    with replacing(memo) as partial:
        partial.write_text(json.dumps(result), encoding="utf-8")
    return result


def file_digest(*paths: Path) -> str:
    """Identify files by content, reading them once for as long as they do not change."""

    def compute() -> str:
        digests = []
        for path in paths:
            with reading(path, "a file"), path.open("rb") as file:
                digests.append(hashlib.file_digest(file, "sha256").hexdigest())
        return cache_key(digests)

    return remember("digests", [stamp(path) for path in paths], compute)


def build_once(folder: Path, fill: Callable[[Path], object]) -> Path:
    """Have one process `fill` a new folder of a cache. The others wait, and never see half."""
    if not folder.exists():
        from filelock import FileLock

        claim_cache()
        with FileLock(f"{folder}.lock"):
            if not folder.exists():
                partial = folder.with_suffix(".partial")
                shutil.rmtree(partial, ignore_errors=True)  # left by a writer that was killed
                try:
                    fill(partial)
                    partial.rename(folder)
                finally:
                    shutil.rmtree(partial, ignore_errors=True)
    return folder


def in_parallel[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item]
) -> Iterator[Result]:
    """Results in order. Threads suffice: NumPy, Pillow, hashing and reading release the GIL."""
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        for start in range(0, len(items), 1024):  # a waiting task takes two kilobytes
            yield from pool.map(work, items[start : start + 1024])
