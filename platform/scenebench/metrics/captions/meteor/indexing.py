"""Turns METEOR's text tables into the arrays of `Tables`."""

import gzip
import zipfile
import zlib
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scenebench.errors import InputError

from ..native import kernel
from ..rows import Ints, Longs, encode, numbering
from ..trie import ROOT, Trie, insert
from .keys import stem_key

# Room for METEOR 1.5's table, which is streamed: unpacked, it is 272 MB.
_MAX_ENTRIES, _MAX_PHRASES, _MAX_SPELLINGS = 5_300_000, 3_400_000, 120_000
_PROBABILITY, _SOURCE, _TARGET = range(3)  # the lines of an entry


class Paraphrases(NamedTuple):
    spellings: Trie  # over bytes; the node where a word ends is its symbol
    phrases: Trie
    first: Ints
    counts: Ints
    targets: Ints


def index_tables(jar: Path, table: Path) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """The small tables as JSON values, and the large ones as arrays."""
    paraphrases = _read_paraphrases(table)
    symbols = _spell(paraphrases)
    with zipfile.ZipFile(jar) as archive:
        function_words, prefixes, senses, exceptions = (
            archive.read(name).decode().splitlines()
            for name in (
                "function/english.words",
                "nonbreaking/english.prefixes",
                "synonym/english.synsets",
                "synonym/english.exceptions",
            )
        )
    own = dict(zip(senses[::2], senses[1::2], strict=True))
    inherited: dict[str, list[str]] = defaultdict(list)
    for base, forms in zip(exceptions[::2], exceptions[1::2], strict=True):
        for form in forms.split():
            inherited[form] += own.get(base, "").split()

    # WordNet joins words with underscores, which the normaliser never leaves inside one.
    words = sorted({"", *symbols, *(word for word in (*own, *inherited) if "_" not in word)})
    ids = numbering()
    synsets = encode(
        [*(own.get(w, "").split() for w in words), *(inherited.get(w, ()) for w in words)], ids
    )
    spelled = np.array([word.encode() for word in words])
    header = {
        "function_words": function_words,
        "prefixes": {
            fields[0]: fields[1:2] == ["#NUMERIC_ONLY#"]
            for fields in map(str.split, prefixes)
            if fields and not fields[0].startswith("#")
        },
        "synset_count": len(ids),
    }
    return header, {
        # One byte to spare, so that a longer word cut to this width equals none of these.
        "words": spelled.astype(f"S{spelled.itemsize + 1}"),
        "symbols": np.array([symbols.get(word, ROOT) for word in words], np.int32),
        "stems": np.array([stem_key(word) if word in symbols else -1 for word in words], np.int64),
        "irregular": np.array([word in inherited for word in words]),
        "synset_starts": synsets.starts,
        "synsets": synsets.values,
        "slots": paraphrases.phrases.slots,
        "edges": paraphrases.phrases.edges[: paraphrases.phrases.size],
        "first_paraphrase": paraphrases.first[: paraphrases.phrases.size],
        "paraphrase_count": paraphrases.counts[: paraphrases.phrases.size],
        "paraphrases": paraphrases.targets[: paraphrases.counts.sum()],
    }


def _read_paraphrases(table: Path) -> Paraphrases:
    first, counts = np.zeros((2, _MAX_PHRASES + 1), np.int32)
    targets = np.zeros(_MAX_ENTRIES, np.int32)
    result = Paraphrases(
        Trie.empty(_MAX_SPELLINGS), Trie.empty(_MAX_PHRASES), first, counts, targets
    )
    state = np.zeros(5, np.int64)
    try:
        with gzip.open(table) as file:
            while len(block := np.frombuffer(file.read(1 << 20), np.uint8)):
                if _read_block(block, len(block), state, result) < len(block):
                    raise OverflowError("it is larger than METEOR 1.5's table")
    except (EOFError, OverflowError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{table} is damaged: {error}. Reinstall pycocoevalcap 1.2.") from error
    return result


@kernel
def _read_block(text: NDArray[np.uint8], length: int, state: Longs, out: Paraphrases) -> int:
    """Go on from `state`, and return how many bytes there was room for."""
    line, word, phrase, source, entries = state[0], state[1], state[2], state[3], state[4]
    for at in range(length):
        byte = text[at]
        if line == _PROBABILITY:
            line = _SOURCE if byte == 0x0A else _PROBABILITY
        elif byte != 0x20 and byte != 0x0A:
            if out.spellings.edges[ROOT] == _MAX_SPELLINGS:
                return at
            word = insert(out.spellings, word, byte)
        elif out.phrases.edges[ROOT] == _MAX_PHRASES or entries == _MAX_ENTRIES:
            return at
        else:
            phrase, word = insert(out.phrases, phrase, word), ROOT
            if byte == 0x0A and line == _SOURCE:
                line, source, phrase = _TARGET, phrase, ROOT
            elif byte == 0x0A:
                if out.counts[source] == 0:  # the table is grouped by source
                    out.first[source] = entries
                out.counts[source] += 1
                out.targets[entries] = phrase
                line, phrase, entries = _PROBABILITY, ROOT, entries + 1
    state[0], state[1], state[2], state[3], state[4] = line, word, phrase, source, entries
    return length


def _spell(paraphrases: Paraphrases) -> dict[str, int]:
    """The symbol of each word in the table."""
    spellings = [b""]
    for edge in paraphrases.spellings.edges[1 : paraphrases.spellings.size].tolist():
        spellings.append(spellings[edge >> 32] + bytes([edge & 0xFF]))
    symbols = np.unique(paraphrases.phrases.edges[1 : paraphrases.phrases.size].astype(np.int32))
    return {spellings[symbol].decode(): symbol for symbol in symbols.tolist()}
