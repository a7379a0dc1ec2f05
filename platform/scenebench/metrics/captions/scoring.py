"""All four caption metrics at once, per item and for a corpus."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice

import numpy as np

from scenebench.errors import InputError

from . import tokenizer
from .bleu import bleu_scores, bleu_statistics
from .checks import MAX_TOKENS, MAX_WORDS, caption_list, one_each, reference_lists
from .cider import cider_scores
from .meteor import meteor_scores, meteor_statistics
from .ngrams import NgramIndex, Overlap
from .rouge import RougeIndex
from .rows import Floats, Longs, encode, numbering


@dataclass(frozen=True, eq=False)
class Measures:
    """What N candidates scored. Sum `bleu` and `meteor` over a corpus; average the others."""

    bleu: Longs  # (N, 10) statistics for `bleu_scores`
    meteor: Longs  # (N, 23) statistics for `meteor_scores`
    rouge: Floats  # (N,)
    cider: Floats  # (N,) NaN where the corpus has one item


class References:
    """A corpus of items, each a list of tokenised references, prepared for repeated scoring.

    CIDEr's document frequencies come from these items, whatever is measured against them.
    """

    def __init__(self, references: Sequence[Sequence[str]]) -> None:
        ids = numbering()
        self._items = encode(reference_lists(references, MAX_TOKENS), ids)
        self._sentences = list(ids)
        self._ngrams = NgramIndex(self._sentences, self._items)

    @cached_property
    def _rouge(self) -> RougeIndex:
        return RougeIndex(self._sentences)

    def __len__(self) -> int:
        return self._items.size

    def measure(self, candidates: Sequence[str], items: Sequence[int] | None = None) -> Measures:
        """Score tokenised candidate i against item `items[i]`, by default item i."""
        candidates = caption_list(candidates, "candidates", MAX_TOKENS)
        overlap = self._overlap(candidates, items)
        return Measures(
            bleu=bleu_statistics(overlap),
            meteor=meteor_statistics(candidates, self._sentences, overlap.pairs),
            rouge=self._rouge.scores(candidates, overlap.pairs),
            cider=self._cider(overlap),
        )

    def cider(self, candidates: Sequence[str], items: Sequence[int] | None = None) -> Floats:
        """`measure(...).cider`, without the cost of the other metrics."""
        return self._cider(self._overlap(caption_list(candidates, "candidates", MAX_TOKENS), items))

    def _overlap(self, candidates: Sequence[str], items: Sequence[int] | None) -> Overlap:
        pairs = self._items if items is None else self._items.take(self._indices(items))
        one_each(len(candidates), pairs.size, "items")
        return self._ngrams.overlap(candidates, pairs)

    def _cider(self, overlap: Overlap) -> Floats:
        return cider_scores(overlap) if len(self) > 1 else np.full(overlap.pairs.size, np.nan)

    def _indices(self, items: Sequence[int]) -> Longs:
        indices = np.asarray(items)
        if indices.ndim != 1 or (indices.size and indices.dtype.kind not in "iu"):
            raise InputError("items is not a list of integers. Pass an item's index per candidate.")
        for index in np.flatnonzero((indices < 0) | (indices >= len(self)))[:1]:
            raise InputError(
                f"items[{index}] is {indices[index]}, but there are {len(self):,} items. "
                "Number them from 0."
            )
        return indices.astype(np.int64)


def score_captions(
    candidates: Sequence[str], references: Sequence[Sequence[str]], tokenize: bool = True
) -> Mapping[str, float]:
    """Corpus scores on pycocoevalcap's scale: `bleu1` to `bleu4`, `meteor`, `rouge` and `cider`.

    An item is one candidate and a list of references. With `tokenize=False` the text is scored
    as it is. CIDEr over a single item is undefined: it is NaN, with a warning.
    """
    candidates = caption_list(candidates, "candidates", MAX_WORDS)
    references = reference_lists(references, MAX_WORDS)
    one_each(len(candidates), len(references), "lists of references")
    if not candidates:
        raise InputError("There is nothing to score. Pass at least one candidate and reference.")
    if tokenize:
        candidates = tokenizer.tokenize(candidates)
        lines = iter(tokenizer.tokenize([*chain.from_iterable(references)]))
        references = [[*islice(lines, len(item))] for item in references]
    if len(candidates) == 1:
        warnings.warn(
            "CIDEr is undefined over a single item, so it is NaN: it weighs n-grams by how few "
            "items have them. Score all items in one call.",
            stacklevel=2,
        )
    measures = References(references).measure(candidates)
    bleu = bleu_scores(measures.bleu.sum(axis=0))
    return {
        **{f"bleu{n}": float(score) for n, score in enumerate(bleu, start=1)},
        "meteor": float(meteor_scores(measures.meteor.sum(axis=0))),
        "rouge": float(measures.rouge.mean()),
        "cider": float(measures.cider.mean()),
    }
