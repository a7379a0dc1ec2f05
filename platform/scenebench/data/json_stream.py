"""A JSON file read one value at a time: the whole may take gigabytes once parsed."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, TextIO

# Of one value. They bound what parsing it can cost, whatever the rest of the file holds.
MAX_CHARACTERS = 1 << 25
MAX_PARTS = 1_500_000  # numbers, strings, lists and objects within it
MAX_OBJECTS = 50_000  # five for each of the 10,000 predictions that a scene may have

_CHUNK = 1 << 21  # characters read at a time
_LONGEST_WORD = 16  # a cut through `-Infinity` or an escape shows this far before the cut
_SPACE = re.compile(r"\s*")

Pairs = list[tuple[str, Any]]


class TooLargeError(ValueError):
    """One value is over the limits."""


class RepeatedKeyError(ValueError):
    def __init__(self, key: str, first: int, second: int) -> None:
        super().__init__(f"{key!r} appears twice in one object, at index {first} and {second}")


class MalformedError(ValueError):
    def __init__(self, cause: str, line: int, column: int, before: str) -> None:
        super().__init__(f"line {line}, column {column}: {cause}")
        self.cause, self.line, self.column = cause, line, column
        self.before = before  # the value being read, up to the fault


def unique(pairs: Pairs) -> dict[str, Any]:
    """An `object_pairs_hook`. Left alone, `json` keeps the last value of a repeated key."""
    members = dict(pairs)
    if len(members) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        first, second, *_ = (index for index, (name, _) in enumerate(pairs) if name == key)
        raise RepeatedKeyError(key, first, second)
    return members


class JsonStream:
    """Each method takes what comes next in the file, or raises one of the errors above."""

    def __init__(self, file: TextIO, hook: Callable[[Pairs], Any] | None = None) -> None:
        self._file = file
        self._decode = json.JSONDecoder(object_pairs_hook=hook).raw_decode
        self._text, self._at = "", 0
        self._line = self._column = 1  # where `_text` starts

    def peek(self) -> str:
        """The next character that is not white space; none at the end of the file."""
        while True:
            self._at = _SPACE.match(self._text, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._read_on():
                return self._text[self._at : self._at + 1]

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = self._decode(self._text, self._at)
            except json.JSONDecodeError as error:
                near_end = len(self._text) - error.pos < _LONGEST_WORD
                if not ((near_end or error.msg.startswith("Unterminated")) and self._read_on()):
                    raise self._fault(error.msg, error.pos) from None
            else:
                if len(self._text) - end > 2 or not self._read_on():  # 1e+ may go on as 1e+5
                    self._at = end
                    return value

    def items(self) -> Iterator[Any]:
        """The values of a list."""
        for _ in self._within("[", "]"):
            yield self.value()

    def keys(self) -> Iterator[str]:
        """The keys of an object. The caller takes each one's value before the next."""
        seen: dict[str, int] = {}
        for index in self._within("{", "}"):
            if self.peek() != '"':
                raise self._fault("Expecting a name in double quotes", self._at)
            key = self.value()
            if (first := seen.setdefault(key, index)) != index:
                raise RepeatedKeyError(key, first, index)
            self._take(":")
            yield key

    def end(self) -> None:
        if self.peek():
            raise self._fault("Extra data", self._at)

    def _within(self, opening: str, closing: str) -> Iterator[int]:
        self._take(opening)
        index = 0
        while self.peek() != closing:
            if index:
                self._take(",")
            yield index
            index += 1
        self._at += 1

    def _take(self, mark: str) -> None:
        if self.peek() != mark:
            raise self._fault(f"Expecting {mark!r}", self._at)
        self._at += 1

    def _read_on(self) -> bool:
        """Drop what has been taken, and at least double the rest, so that retries stay linear."""
        kept = len(self._text) - self._at
        if not (more := self._file.read(max(_CHUNK, min(kept, MAX_CHARACTERS - kept)))):
            return False
        self._line, self._column = self._place(self._at)
        self._text, self._at = self._text[self._at :] + more, 0
        objects, *others = (self._text.count(mark, 0, kept) for mark in "{[,")
        if kept >= MAX_CHARACTERS or objects > MAX_OBJECTS or objects + sum(others) > MAX_PARTS:
            raise TooLargeError(
                f"line {self._line}: one entry is over the limit of {MAX_CHARACTERS:,} "
                f"characters, {MAX_OBJECTS:,} objects or {MAX_PARTS:,} values"
            )
        return True

    def _place(self, at: int) -> tuple[int, int]:
        if lines := self._text.count("\n", 0, at):
            return self._line + lines, at - self._text.rindex("\n", 0, at)
        return self._line, self._column + at

    def _fault(self, cause: str, at: int) -> MalformedError:
        return MalformedError(cause, *self._place(at), self._text[self._at : at])
