"""HTML in which stored text stays text: whatever is not `Html` is escaped."""

import html
from collections.abc import Collection, Iterable, Sequence
from urllib.parse import urlencode


class Html(str):
    """Markup that this module made."""


def join(parts: Iterable[object], between: str = "") -> Html:
    """None is left out."""
    pieces = (p if isinstance(p, Html) else html.escape(str(p)) for p in parts if p is not None)
    text = html.escape(between).join(pieces)
    return Html(text.encode(errors="replace").decode())  # JSON can hold half a surrogate pair


def tag(name: str, *children: object, kind: str = "", **attributes: object) -> Html:
    """`kind` is the element's class."""
    given = {"class": kind, **attributes}
    spelled = "".join(f' {k}="{html.escape(str(v))}"' for k, v in given.items() if v)
    return Html(f"<{name}{spelled}>{join(children)}</{name}>")


def address(page: str, /, **query: str | Sequence[str]) -> str:
    """Relative to any of the board's pages. The ranking's name is empty."""
    return f"./{page}?{urlencode(query, doseq=True)}"


def link(text: object, page: str, /, **query: str | Sequence[str]) -> Html:
    return tag("a", text, href=address(page, **query))


def badges(texts: Iterable[str], kind: str = "") -> Html:
    return join((tag("span", text, kind=f"badge {kind}") for text in texts), " ")


def aside(*parts: object) -> Html:
    """A fainter line under what a cell is about."""
    return tag("div", *parts, kind="aside")


def table(
    name: str,
    header: Sequence[object],
    rows: Iterable[Sequence[object]],
    right: Collection[int] = (),
) -> Html:
    """`right` are the columns of numbers. A table whose header is empty has none."""

    def line(cell: str, values: Sequence[object]) -> Html:
        return tag(
            "tr", *(tag(cell, v, kind="number" * (i in right)) for i, v in enumerate(values))
        )

    head = tag("thead", line("th", header)) if header else None
    body = tag("tbody", *(line("td", row) for row in rows))
    return tag("div", tag("table", head, body, **{"aria-label": name}), kind="sheet")


class Scale:
    """Draws values with their intervals as small bars on one axis."""

    def __init__(self, values: Iterable[float | None], *, zero: bool = False) -> None:
        known = [value for value in values if value is not None] + [0.0] * zero
        self._low, self._zero = min(known, default=0.0), zero
        self._span = max(known, default=0.0) - self._low

    def bar(self, value: float, low: float | None, high: float | None, kind: str = "") -> Html:
        parts = [tag("i", kind="zero", style=f"left:{self._at(0):.1%}")] if self._zero else []
        if low is not None and high is not None:
            place = f"left:{self._at(low):.1%};right:{1 - self._at(high):.1%}"
            parts.append(tag("i", kind="range", style=place))
        parts.append(tag("i", kind="dot", style=f"left:{self._at(value):.1%}"))
        return tag("div", *parts, kind=f"bar {kind}")

    def _at(self, value: float) -> float:
        return (value - self._low) / self._span if self._span else 0.5
