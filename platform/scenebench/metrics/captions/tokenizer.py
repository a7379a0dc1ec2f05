"""Stanford's PTBTokenizer 3.4.1 as pycocoevalcap runs it: lower case, without punctuation."""

import re
from collections.abc import Sequence
from itertools import accumulate

from .characters import shape
from .checks import MAX_TOKENS, caption_list
from .ptb_rules import ABBREVIATIONS, SPLIT_WORDS, rules_for

# pycocoevalcap means to drop brackets too, but names them in upper case, so they stay.
_DROPPED = frozenset(["''", "'", "``", "`", ".", "?", "!", ",", ":", "-", "--", "...", ";", ""])

# pycocoevalcap replaces only the first of these. Any other moves all later captions down a line.
_LINE_ENDS = re.compile("[\n\r\v\f\u2028\u2029]")

_PLAIN = re.compile(r"([A-Za-z]+(?:-[A-Za-z]+)*)(?:,|(\.))?")
_WORD = re.compile(r" *([A-Za-z]+)(?=[ \n])| +")
# Pieces whose tokens may depend on what follows the space: tags, fractions, telephone numbers,
# initials, and abbreviations that need a number.
_ENTANGLED = re.compile(r"<|[0-9]\)?$|[A-Za-z]\.$")
_NEEDS_CONTEXT = "\n"


def tokenize(captions: Sequence[str]) -> list[str]:
    """Tokenise one batch, giving each caption's tokens joined by spaces.

    As in the original, a few rules look into the next caption: "plan B." keeps its dot unless
    a word such as "The" comes next. Exact agreement needs the same captions in the same order.
    """
    captions = caption_list(captions, "captions", MAX_TOKENS)
    captions = [c if c.isprintable() else _LINE_ENDS.sub(" ", c) for c in captions]
    text = "\n".join(captions)
    starts = [0, *accumulate(len(caption) + 1 for caption in captions)]
    shapes = "\n".join(map(shape, captions))

    # Most pieces between spaces give the same tokens wherever they stand: scan each only once.
    look_up = _Pieces().__getitem__
    lines = []
    for caption, start in zip(captions, starts, strict=False):
        end = start + len(caption)
        line = "".join(map(look_up, caption.split(" ")))[1:]
        # Rules that look ahead find nothing at the end of the batch.
        if _NEEDS_CONTEXT in line or ". ." in caption or end + 2 > len(text):
            line = _scan(text, shapes, start, end)
        lines.append(line)
    return lines


class _Pieces(dict[str, str]):
    """The tokens of a run of characters other than spaces, each after a space."""

    def __missing__(self, piece: str) -> str:
        if plain := _plain_word(piece):
            tokens = plain
        elif not (piece.isascii() and piece.isprintable()) or _ENTANGLED.search(piece):
            tokens = _NEEDS_CONTEXT
        else:
            tokens = _scan(f"{piece}  ", f"{piece}  ", 0, len(piece))
        self[piece] = result = tokens and f" {tokens}"
        return result


def _plain_word(piece: str) -> str | None:
    """The token of a word that no rule but the obvious one can touch."""
    if not (match := _PLAIN.fullmatch(piece)):
        return None
    word = match[1].lower()
    if word in SPLIT_WORDS or (match[2] and (word in ABBREVIATIONS or len(word) == 1)):
        return None
    return word


def _scan(text: str, shapes: str, at: int, end: int) -> str:
    """At each position apply the first rule that matches most, look-ahead included."""
    tokens = []
    while at < end:
        if (word := _WORD.match(shapes, at, end + 1)) and (
            word[1] or ""
        ).lower() not in SPLIT_WORDS:
            tokens.append((word[1] or "").lower())
            at = word.end()
            continue
        reach, stop, rewrite = at, at + 1, None
        for pattern, action in rules_for(shapes[at]):
            if (match := pattern.match(shapes, at)) and match.end() > reach:
                reach, stop, rewrite = match.end(), match.end(1), action
        if rewrite:
            tokens.append(rewrite(text[at:stop]).lower())
        at = stop
    # pycocoevalcap strips the line, and an address can end in a rare kind of space.
    words = " ".join(tokens).rstrip().split(" ")
    return " ".join(word for word in words if word not in _DROPPED)
