"""GloVe vectors from Scan2Cap's `glove.p` or from the text format."""

import codecs
import itertools
import pickle
import struct
import zipfile
from collections import OrderedDict
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from scenebench.errors import InputError
from scenebench.paths import cache_folder, replacing, user_path

from .files import cache_key, reading, stamp

VERSION = 2  # of the readers; part of the cache's key


def read_glove(path: Path | str, words: Collection[str]) -> dict[str, NDArray[np.float32]]:
    """The vectors of those of `words` that the file has. A second call reads a small cache."""
    path, wanted = user_path(path), sorted(set(words))
    cached = cache_folder("glove") / f"{cache_key(VERSION, stamp(path), wanted)}.npz"
    with (
        suppress(FileNotFoundError, EOFError, zipfile.BadZipFile),
        cached.open("rb") as file,
        np.load(file) as saved,
    ):
        return {wanted[i]: row for i, row in zip(saved["found"], saved["vectors"], strict=True)}

    read = _read_pickle if path.suffix.lower() in (".p", ".pkl", ".pickle") else _read_text
    with np.errstate(over="ignore"):  # refused below
        vectors = read(path, {word.encode(errors="surrogatepass"): word for word in wanted})
    shape = next((vector.shape for vector in vectors.values()), None)
    for word, vector in vectors.items():
        if vector.ndim != 1 or vector.shape != shape or not np.isfinite(vector).all():
            raise InputError(
                f"{path}: the vector of {word!r} is not finite, or not as long as the others. "
                "Download the file again."
            )
    found = [i for i, word in enumerate(wanted) if word in vectors]
    with replacing(cached) as partial:
        np.savez(partial, found=found, vectors=[vectors[wanted[i]] for i in found])
    return {wanted[i]: vectors[wanted[i]] for i in found}


def _read_text(path: Path, wanted: dict[bytes, str]) -> dict[str, NDArray[np.float32]]:
    # Most lines are dismissed by their first field, unparsed.
    starts = {word.split()[0] for word in wanted if word.strip()}
    vectors: dict[str, NDArray[np.float32]] = {}
    with reading(path, "GloVe's text format"), path.open("rb") as file:
        lines = _lines(file)
        number, line = next(lines, (1, b""))
        fields, promised = line.split(), None
        if len(fields) == 2 and all(field.isdigit() for field in fields):  # word2vec's header
            promised, width = map(int, fields)
        else:
            width = sum(1 for _ in itertools.takewhile(_is_number, reversed(fields[1:])))
            lines = itertools.chain([(number, line)], lines)
        if not width:
            raise ValueError(f"line {number} is not a word followed by numbers")
        count = 0
        for number, line in lines:
            count += 1
            if line.split(None, 1)[0] in starts:
                word, vector = _parse_line(number, line, width)
                if word in wanted:
                    vectors.setdefault(wanted[word], vector)
        _parse_line(number, line, width)  # a truncated file ends in a short line
        if promised not in (None, count):
            raise ValueError(f"{count:,} words where the header says {promised:,}")
    return vectors


def _lines(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    for number, line in enumerate(itertools.chain.from_iterable(map(bytes.splitlines, file)), 1):
        if (text := line.removeprefix(codecs.BOM_UTF8) if number == 1 else line).strip():
            yield number, text


def _is_number(field: bytes) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True


def _parse_line(number: int, line: bytes, width: int) -> tuple[bytes, NDArray[np.float32]]:
    word, *values = line.strip().rsplit(None, width)  # from the right: a word may hold spaces
    if len(values) == width:
        with suppress(ValueError):
            return word, np.array([float(value) for value in values], dtype=np.float32)
    raise ValueError(f"line {number} is not a word followed by {width} numbers")


def _read_pickle(path: Path, wanted: dict[bytes, str]) -> dict[str, NDArray[np.float32]]:
    malformed = (
        pickle.UnpicklingError,
        TypeError,
        AttributeError,
        LookupError,
        OverflowError,
        MemoryError,
        struct.error,
    )
    with reading(path, "a pickled dict of word vectors", *malformed), path.open("rb") as file:
        # Python 2's strings come as bytes, which is right for array data and UTF-8 words alike.
        table = _Unpickler(file, encoding="bytes").load()
        if not isinstance(table, dict):
            raise ValueError("it holds no dict")
        found = {word: table.get(word, table.get(encoded)) for encoded, word in wanted.items()}
        return {
            word: np.array(value.read() if isinstance(value, _Array) else value, dtype=np.float32)
            for word, value in found.items()
            if value is not None
        }


class _Dtype:
    """Stands in for NumPy's, whose own unpickling trusts the file with object pointers."""

    def __init__(self, code: str | bytes, *_: object) -> None:
        self.code, self.order = _text(code), "="
        if self.code not in ("f2", "f4", "f8"):
            raise ValueError(f"it holds arrays of {self.code!r}, not of floats")

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.order = ">" if _text(state[1]) == ">" else "<"

    def read(self, data: bytes) -> NDArray[Any]:
        return np.frombuffer(data, dtype=self.order + self.code)


class _Array:
    """Stands in for an array, and decodes it only if its word is wanted."""

    def __init__(self, *_: object) -> None:
        pass

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, self.shape, self.dtype, _, self.data = state

    def read(self) -> NDArray[Any]:
        return _from_buffer(self.data, self.dtype, self.shape)


def _from_buffer(data: bytes, dtype: _Dtype, shape: tuple[int, ...], *_: object) -> NDArray[Any]:
    return dtype.read(data).reshape(shape)


def _text(value: str | bytes) -> str:
    return value.decode() if isinstance(value, bytes) else value


class _Unpickler(pickle._Unpickler):
    """Builds containers and arrays of floats, and calls nothing that the file names.

    Not the one in C, which sizes a table by an index in the file: one bad byte takes gigabytes.
    """

    def find_class(self, module: str, name: str) -> Any:
        match module.replace("._core.", ".core."), name:
            case ("numpy", "ndarray") | ("numpy.core.multiarray", "_reconstruct"):
                return _Array
            case "numpy", "dtype":
                return _Dtype
            case "numpy.core.numeric", "_frombuffer":
                return lambda *arguments: _from_buffer(*arguments)
            case "numpy.core.multiarray", "scalar":
                return lambda dtype, data: dtype.read(data).item()
            case "_codecs", "encode":  # how Python 3 writes bytes under protocol 2
                return lambda text, _: text.encode("latin-1")
            case "collections", "OrderedDict":
                return OrderedDict
        raise pickle.UnpicklingError(f"it asks to run {module}.{name}, which is refused")
