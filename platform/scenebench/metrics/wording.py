"""References and candidates in the words that each protocol scores."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import islice

from scenebench.records import Description

from .captions import tokenize
from .protocols import Corpus

STANDARD_LENGTH = 30  # tokens of a reference that the released programs keep

_CLITIC = re.compile(r"(?<=[a-z])(?:n['’]t|['’](?:s|re|m|ll|d|ve))\b")
_MARK = re.compile(r'\.{2,}|[;:!?"]|[.,](?!\d)|(?<!\d)[.,]|(?<=[a-z])[-/](?=[a-z])')
_BRACKET = re.compile(r"[()]")
_SENTENCE_START = re.compile(r"(?:^|(?<=[.!?] ))[a-z]")


def marked(caption: str) -> str:
    """The two markers count as words in every protocol, and an accent has one spelling."""
    return unicodedata.normalize("NFC", f"sos {caption} eos") if caption else "sos eos"


def reference_texts(corpus: Corpus, objects: Sequence[Sequence[Description]]) -> list[list[str]]:
    if corpus != "ptb":
        length = STANDARD_LENGTH if corpus == "standard" else None
        return [[marked(" ".join(d.tokens[:length])) for d in each] for each in objects]
    # Chat-Scene capitalises sentences, which can change what PTB takes for an abbreviation.
    texts = [
        marked(_SENTENCE_START.sub(lambda letter: letter[0].upper(), " ".join(d.text.split())))
        for each in objects
        for d in each
    ]
    tokenised = iter(tokenize(texts))
    return [list(islice(tokenised, len(each))) for each in objects]


def as_tokens(caption: str, *, punctuated: bool) -> str:
    """Write a caption as the data set writes its tokens: in lower case, with marks apart.

    A free-standing stop or comma shows that it is tokenised already, and it is not split again.
    Where references are not `punctuated`, as in Nr3D, attached marks are dropped.
    """
    words = caption.lower().split()
    if "." in words or "," in words:
        return " ".join(words)
    text = _CLITIC.sub(lambda clitic: " " + clitic[0].replace("’", "'"), " ".join(words))
    text = _MARK.sub(r" \g<0> " if punctuated else " ", text)
    return " ".join(_BRACKET.sub(r" \g<0> ", text).split())
