"""METEOR's own tokeniser (its `-norm` option), which runs after the PTB one."""

import re
from collections.abc import Mapping
from functools import cache

_LETTER = "A-Za-zÀ-ÖØ-öø-ž\u0400-\u0527\ua640-\ua66e\ua67e-\ua697\u1d00-\u1d7f"
_CONTROLS = "".join(map(chr, range(0x21)))  # what Java's trim() removes
_WIDE_SPACES = dict.fromkeys([0xA0, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000], " ")
_is_plain = re.compile("[a-z0-9 ]*").fullmatch
_words = re.compile("[^ \t\r\n\f]+").findall

# Each pass runs only where its first entry occurs. A match consumes its context, as in the
# original, so "bric-a-brac" loses only its first hyphen.
_PASSES = (
    ("", rf"[^{_LETTER}0-9 \t\n\v\f\r.,\-'`‘’]", r" \g<0> "),
    ("..", r"\.{2,}", r" \g<0> "),
    (",", r"([^0-9]),([^0-9])", r"\1 , \2"),
    (",", r"([0-9]),([^0-9])", r"\1 , \2"),
    (",", r"([^0-9]),([0-9])", r"\1 , \2"),
    ("", r"[`‘’]", "'"),
    ("", r"[“”]|''", ' " '),
    ("–", "–", "-"),
    ("--", "--", "-"),
    ("-", rf"([{_LETTER}0-9.])-([{_LETTER}0-9])", r"\1 \2"),
    ("'", rf"([^{_LETTER}])'([^{_LETTER}])", r"\1 ' \2"),
    ("'", rf"([^{_LETTER}0-9])'([{_LETTER}])", r"\1 ' \2"),
    ("'", rf"([{_LETTER}])'([^{_LETTER}])", r"\1 ' \2"),
    ("'", rf"([{_LETTER}])'([{_LETTER}])", r"\1 '\2"),
    ("'", r"([0-9])'s", r"\1 's"),
)
_compiled = cache(re.compile)


def normalize(text: str, prefixes: Mapping[str, bool]) -> list[str]:
    """The words of `text`. `prefixes` keep their dot; if True, only before a number."""
    if _is_plain(text):
        return text.split()
    text = f" {text.strip(_CONTROLS)} "
    for needle, pattern, replacement in _PASSES:
        if needle in text:
            text = _compiled(pattern).sub(replacement, text)
    if "." in text:
        words = _words(text)
        text = " ".join(
            _split_dot(word, following, prefixes) if word[-1] == "." else word
            for word, following in zip(words, [*words[1:], " "], strict=True)
        )
    if not text.isascii():
        text = text.translate(_WIDE_SPACES)
    return _words(text.strip(_CONTROLS).lower())


def _split_dot(word: str, following: str, prefixes: Mapping[str, bool]) -> str:
    body = word[:-1]
    if not body.strip("."):
        return word
    if "." in body and _compiled(f"[{_LETTER}]").search(body):
        return body.replace(".", "")
    if "a" <= following[0] <= "z":
        return word
    if body in prefixes and (not prefixes[body] or "0" <= following[0] <= "9"):
        return word
    return f"{body} ."
