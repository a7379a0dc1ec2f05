"""DenseCap's vocabulary, which its evaluator needs: other words of a reference become <UNK>."""

import json
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path

from ..files import build_once, cache_key
from .phrases import clean_phrase
from .regions import RegionIndex

LEAST_COUNT = 15
LONGEST_PHRASE = 15  # words; a longer one is not counted


def count_common_words(phrases: Iterable[str]) -> frozenset[str]:
    counts: Counter[str] = Counter()
    for words in map(clean_phrase, phrases):
        if len(words) <= LONGEST_PHRASE:
            counts.update(words)
    return frozenset(word for word, count in counts.items() if count >= LEAST_COUNT)


def common_words(index: RegionIndex, images: Collection[str]) -> frozenset[str]:
    """Counted once, and kept with the index."""

    def write(folder: Path) -> None:
        words = count_common_words(text for i in images for text in index.regions(i).phrases)
        folder.mkdir()
        (folder / "words.json").write_text(json.dumps(sorted(words)), encoding="utf-8")

    folder = build_once(index.folder / f"words-{cache_key(sorted(images))}", write)
    return frozenset(json.loads((folder / "words.json").read_bytes()))
