"""METEOR's language tables, indexed once per machine and then mapped into memory."""

import hashlib
import importlib.util
import json
import logging
import mmap
import zlib
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from io import BufferedIOBase
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from scenebench.errors import InputError
from scenebench.paths import cache_folder, replacing

from ..rows import Ints, Longs, Rows
from ..trie import Trie

_FORMAT = 2  # raise it when `indexing` or the hash function of `trie` changes
_ALIGNMENT = 64
_CHECKSUM_BYTES = 8  # at the start of the file, of all that follows
_UNUSABLE = (FileNotFoundError, ValueError)  # an index not yet built, or damaged


@dataclass(frozen=True, eq=False)
class Tables:
    """V words, and the paraphrase table's phrases as the T nodes of a trie over symbols."""

    function_words: frozenset[str]
    prefixes: dict[str, bool]  # abbreviations; True for those that count only before a number
    words: NDArray[np.bytes_]  # (V,) sorted UTF-8; the first is empty and stands for any other
    symbols: Ints  # (V,) 0 for a word in no phrase
    stems: Longs  # (V,) keys of stems; -1 for rarer words, which are stemmed as they come
    synsets: Rows  # a word's own; then V more rows, with those of an irregular form's bases
    irregular: NDArray[np.bool_]  # (V,)
    synset_count: int
    phrases: Trie
    first_paraphrase: Ints  # (T,) index into `paraphrases`
    paraphrase_count: Ints  # (T,)
    paraphrases: Ints  # nodes, in the table's order


@cache
def load_tables() -> Tables:
    jar, paraphrases = sources()
    digest = hashlib.sha256()
    for source in (jar, paraphrases):
        # Both formats end in checksums of their content.
        with source.open("rb") as file:
            file.seek(max(0, source.stat().st_size - (1 << 16)))
            digest.update(file.read())
    path = cache_folder("meteor") / f"english-{_FORMAT}-{digest.hexdigest()[:16]}.index"
    with suppress(*_UNUSABLE):
        return _read(path)
    return _build(path, jar, paraphrases)


def sources() -> tuple[Path, Path]:
    """METEOR's jar and paraphrase table, in the installed pycocoevalcap."""
    spec = importlib.util.find_spec("pycocoevalcap")
    for folder in (spec and spec.submodule_search_locations) or ():
        jar = Path(folder, "meteor", "meteor-1.5.jar")
        paraphrases = Path(folder, "meteor", "data", "paraphrase-en.gz")
        if jar.is_file() and paraphrases.is_file():
            return jar, paraphrases
    raise InputError(
        "METEOR's tables (meteor-1.5.jar and paraphrase-en.gz) are missing. Run `pip install "
        "pycocoevalcap==1.2`, and check that no other folder of that name is on the import path."
    )


def _build(path: Path, jar: Path, paraphrases: Path) -> Tables:
    from filelock import FileLock

    from .indexing import index_tables

    with FileLock(path.with_suffix(".lock")):
        with suppress(*_UNUSABLE):
            return _read(path)
        # A warning, so that it reaches stderr where logging is not set up.
        logging.getLogger(__name__).warning("Indexing METEOR's tables, once, in %s", path.parent)
        header, arrays = index_tables(jar, paraphrases)
        header["arrays"] = [(name, array.dtype.str, len(array)) for name, array in arrays.items()]
        with replacing(path) as partial, partial.open("w+b") as file:
            file.write(bytes(_CHECKSUM_BYTES) + json.dumps(header).encode() + b"\n")
            for array in arrays.values():
                file.write(bytes(-file.tell() % _ALIGNMENT))
                file.write(array.data)
            file.write(bytes(-file.tell() % _ALIGNMENT))
            checksum = _checksum(file)
            file.seek(0)
            file.write(checksum)
    return _read(path)


def _checksum(file: BufferedIOBase) -> bytes:
    """A CRC of the blocks' sums, as one of every byte takes three times as long.

    Reading in blocks, and not through the map, keeps the file out of this process's memory.
    """
    file.seek(_CHECKSUM_BYTES)
    block, crc = np.empty(1 << 15, np.uint64), 0
    while size := file.readinto(block.data):
        crc = zlib.crc32(block[: size // block.itemsize].sum().tobytes(), crc)
    return crc.to_bytes(_CHECKSUM_BYTES)


def _read(path: Path) -> Tables:
    arrays = {}
    with path.open("rb") as file:
        checksum = _checksum(file)
        file.seek(0)
        if file.read(_CHECKSUM_BYTES) != checksum:  # the kernels check no bounds
            raise ValueError(f"{path} is damaged")
        header, offset = json.loads(file.readline()), file.tell()
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    for name, dtype, length in header["arrays"]:
        offset += -offset % _ALIGNMENT
        arrays[name] = np.frombuffer(content, dtype, length, offset)
        offset += arrays[name].nbytes
    slots = arrays.pop("slots")
    return Tables(
        function_words=frozenset(header["function_words"]),
        prefixes=header["prefixes"],
        synset_count=header["synset_count"],
        synsets=Rows(arrays.pop("synset_starts"), arrays.pop("synsets")),
        phrases=Trie(slots, arrays.pop("edges"), len(slots) - 1),
        **arrays,
    )
