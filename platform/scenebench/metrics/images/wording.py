"""Captions and references as each evaluator hands them to METEOR."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import chain

from scenebench.data.images.phrases import clean_phrase

from ..captions import meteor_scores, tokenize
from ..captions.meteor import meteor_statistics
from ..captions.rows import Floats, encode, numbering
from .protocols import Protocol

UNKNOWN = "<UNK>"  # three words to METEOR

_MARKER = re.compile(r"<(?:pad|bos|eos)>")


def is_kept(protocol: Protocol, text: str) -> bool:
    """Whether the evaluator's preparation keeps a description, as far as its words decide."""
    if protocol.text == "ptb" and not (text := _ascii(text).strip()):
        return False
    return len(clean_phrase(text)) <= protocol.longest


def is_clean(caption: str) -> bool:
    return [word.strip("<>").lower() for word in caption.split()] == list(clean_phrase(caption))


def scene_words(name: str) -> str:
    """Two words, however many the class's name has."""
    return f"in {''.join(clean_phrase(name)) or name.encode(errors='replace').hex()} "


class Wording:
    """Pairs of a caption and its region's references, in the protocol's spelling."""

    def __init__(
        self,
        protocol: Protocol,
        captions: Sequence[str],
        references: Sequence[Sequence[str]],
        common_words: Collection[str] | None,
    ) -> None:
        said, written = dict.fromkeys(captions), dict.fromkeys(chain.from_iterable(references))
        if protocol.text == "ptb":
            ours, theirs = _tokenized(said), _tokenized(map(_ascii, written))
        else:
            known = common_words if protocol.rare_words_unknown else None
            ours = [_decoded(_MARKER.sub("", caption), None) for caption in said]
            theirs = [_decoded(text, known) for text in written]
        spoken, spelled = (dict(zip(*x, strict=True)) for x in ((said, ours), (written, theirs)))
        self._captions = [spoken[caption] for caption in captions]
        self._references = [[spelled[text] for text in texts] for texts in references]

    def meteor(self, prefixes: Sequence[tuple[str, str]] | None = None) -> Floats:
        """Of each pair, optionally with words before its caption and before its references."""
        captions, references = self._captions, self._references
        if prefixes is not None:
            captions = [ours + text for (ours, _), text in zip(prefixes, captions, strict=True)]
            references = [
                [theirs + text for text in texts]
                for (_, theirs), texts in zip(prefixes, references, strict=True)
            ]
        distinct = numbering()
        pairs = encode(references, distinct)
        return meteor_scores(meteor_statistics(captions, list(distinct), pairs))


def _ascii(text: str) -> str:
    return text.encode("ascii", "ignore").decode()


def _tokenized(texts: Iterable[str]) -> list[str]:
    # The tokeniser looks into the next caption. A plain word there keeps order out of the score.
    return tokenize([line for text in texts for line in (text, "x")])[::2]


def _decoded(text: str, known: Collection[str] | None) -> str:
    """Cleaning turns every spelling of the unknown word into `unk`."""
    return " ".join(
        word if word != "unk" and (known is None or word in known) else UNKNOWN
        for word in clean_phrase(text)
    )
