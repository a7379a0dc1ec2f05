"""DenseCap's cleaning of a phrase (Johnson, Karpathy and Fei-Fei, CVPR 2016)."""

import string

_SPELLED = str.maketrans(
    {"½": "half", "—": "-", "¢": "cent", "ç": "c", "û": "u", "é": "e", "è": "e", "°": " degree"}
)
_PUNCTUATION = string.punctuation.encode()


def clean_phrase(phrase: str) -> tuple[str, ...]:
    """Lower-case ASCII words. Punctuation leaves no space, so "t-shirt" becomes "tshirt"."""
    spelled = phrase if phrase.isascii() else phrase.translate(_SPELLED)
    letters = spelled.encode("ascii", "ignore").translate(None, _PUNCTUATION)
    return tuple(letters.lower().decode().split())
