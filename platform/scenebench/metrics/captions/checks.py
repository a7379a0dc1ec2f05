"""Refusals of arguments that would otherwise give a wrong score or take for ever."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

from scenebench.errors import InputError

MAX_WORDS = 1_000
MAX_CHARACTERS = 20_000
MAX_TOKENS = 3_000  # tokenising makes more words: "isn't," is two and, to METEOR, three


def as_list(values: Any, name: str, members: str) -> list[Any]:
    # A string would give its letters, a dict its keys, and a set any order.
    if isinstance(values, (list, tuple)) or (
        isinstance(values, Iterable) and not isinstance(values, (str, bytes, Mapping, Set))
    ):
        return list(values)
    raise InputError(f"{name} is of type {type(values).__name__}. Pass a list of {members}.")


def caption_list(captions: Any, name: str, max_words: int) -> list[str]:
    checked = as_list(captions, name, "strings")
    for index, caption in enumerate(checked):
        if not isinstance(caption, str):
            raise InputError(
                f"{name}[{index}] is of type {type(caption).__name__}. Pass each caption as one "
                "string, and an empty string where there is none."
            )
        if len(caption) <= max_words:
            continue
        if (words := len(caption.split())) > max_words:
            raise InputError(
                f"{name}[{index}] has {words:,} words, and the limit is {max_words:,} words a "
                "caption. Shorten it."
            )
        if len(caption) > MAX_CHARACTERS:
            raise InputError(
                f"{name}[{index}] has {len(caption):,} characters, and the limit is "
                f"{MAX_CHARACTERS:,} a caption. Shorten it."
            )
    return checked


def reference_lists(references: Any, max_words: int) -> list[list[str]]:
    checked = []
    for index, item in enumerate(as_list(references, "references", "lists of strings")):
        checked.append(caption_list(item, f"references[{index}]", max_words))
        if not checked[-1]:
            raise InputError(
                f"references[{index}] is empty. Give every item at least one reference."
            )
    return checked


def one_each(candidates: int, others: int, name: str) -> None:
    if candidates != others:
        raise InputError(
            f"There are {candidates:,} candidates and {others:,} {name}. Pass as many of each, "
            "in the same order."
        )
