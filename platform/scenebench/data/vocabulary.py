"""The words that a decoder can write."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

MARKERS = ("pad_", "unk", "sos", "eos")
MAX_WORDS = 30  # references are cut here for training, as in the papers


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The words of a run by id: the training captions', after four markers."""

    PAD: ClassVar[int] = 0
    UNK: ClassVar[int] = 1
    SOS: ClassVar[int] = 2
    EOS: ClassVar[int] = 3

    words: tuple[str, ...]  # the four markers first
    width: int = 300  # of a word's vector
    glove: Mapping[str, NDArray[np.float32]] | None = None  # None where vectors are learned
    counts: tuple[int, ...] | None = None  # of each word in train, where a decoder is trained anew
    # The scene words: the scene classes of the data that the decoder was, or will be, trained on.
    scenes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def _ids(self) -> dict[str, int]:
        # A caption that spells out a marker must not end or pad itself.
        return {word: i for i, word in enumerate(self.words) if i >= len(MARKERS)}

    def id(self, word: str) -> int:
        """A word's id, or `UNK`."""
        return self._ids.get(word, self.UNK)

    def encode(self, tokens: Sequence[str]) -> list[int]:
        """The ids of the first 30 words, then `EOS`."""
        return [*map(self.id, tokens[:MAX_WORDS]), self.EOS]

    def decode(self, ids: Iterable[int]) -> str:
        """The caption as text, without its padding, start and end."""
        return " ".join(self.words[i] for i in ids if i not in (self.PAD, self.SOS, self.EOS))


def choose_words(captions: Iterable[Sequence[str]], min_count: int = 1) -> tuple[str, ...]:
    """The markers, then the captions' words by falling count; on a tie, the first seen."""
    counts = Counter(word for tokens in captions for word in tokens[:MAX_WORDS])
    common = (word for word, count in counts.most_common() if count >= min_count)
    return (*MARKERS, *(word for word in common if word not in MARKERS))
