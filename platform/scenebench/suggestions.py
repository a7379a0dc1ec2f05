"""The end of a message about a name that does not exist."""

from collections.abc import Collection
from difflib import get_close_matches


def suggest(name: str, known: Collection[str]) -> str:
    if close := get_close_matches(name.lower(), list(known), n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {', '.join(sorted(known))}." if known else "There are none."
