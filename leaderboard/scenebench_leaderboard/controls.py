"""Widgets whose values live in the page's address, so that a link restores the view.

A link's value only ever picks among options, or names a run to the store.
"""

from collections.abc import Iterable, Mapping, Sequence
from math import ceil
from typing import Any

import streamlit as st

from .markup import address, tag
from .notices import notice

_CARRIED = ("task", "data", "protocol", "metric", "run")  # from page to page
_PAGE = "page"


class Controls:
    """Those of one showing of one page."""

    def __init__(self, path: str) -> None:
        state = st.session_state
        self._path, self._view = path, dict[str, list[str]]()
        if state.setdefault("_path", path) != path:
            state["_path"], state["_changed"] = path, {}
        self._carried: dict[str, list[str]] = state.setdefault("_carried", {})
        self._changed: dict[str, list[str]] | None = state.get("_changed")
        self._asked = {key: st.query_params.get_all(key) for key in st.query_params}
        self._asked |= self._changed or {}
        self._complaints = st.container()

    def asked(self, key: str) -> str | None:
        return next(iter(self._asked.get(key) or self._carried.get(key, [])), None)

    def one(
        self,
        label: str,
        key: str,
        options: Mapping[Any, str] | Sequence[str],
        default: str | None = None,
        *,
        where: Any = st,
        buttons: bool = False,
        open_ended: bool = False,
    ) -> str:
        """`options` may map each value to its label. Buttons read Markdown: no stored text."""
        labels = dict(
            options if isinstance(options, Mapping) else zip(options, options, strict=True)
        )
        value = self.asked(key)
        if open_ended and value:
            labels.setdefault(value, value)
        if value not in labels:
            self._complain(key, self._asked.get(key, ()))
            value = default if default in labels else next(iter(labels))
        assert value is not None
        bound = self._bind(key, value, [value]) | {"format_func": lambda v: labels.get(v, v)}
        if buttons:
            where.segmented_control(label, list(labels), required=True, **bound)
        else:
            where.selectbox(label, list(labels), accept_new_options=open_ended, **bound)
        return value

    def some(self, label: str, key: str, options: Sequence[str], *, where: Any = st) -> list[str]:
        asked = list(dict.fromkeys(self._asked.get(key, ())))
        values = [value for value in asked if value in options]
        self._complain(key, (value for value in asked if value not in options))
        where.multiselect(label, options, placeholder="Any", **self._bind(key, values, values))
        return values

    def text(self, label: str, key: str, *, where: Any = st) -> str:
        value = self.asked(key) or ""
        where.text_input(label, **self._bind(key, value, [value] if value else []))
        return value

    def page[T](self, rows: Sequence[T], size: int, *, where: Any = st) -> Sequence[T]:
        """The rows of the chosen page. Any other change goes back to the first."""
        if len(rows) <= size:
            return rows
        labels = {
            str(n + 1): f"{n * size + 1:,} to {min((n + 1) * size, len(rows)):,} of {len(rows):,}"
            for n in range(ceil(len(rows) / size))
        }
        start = (int(self.one("Rows", _PAGE, labels, where=where)) - 1) * size
        return rows[start : start + size]

    def close(self) -> None:
        """Put the view into the address after a change, and offer its link in any case."""
        self._carried |= {key: self._view[key] for key in _CARRIED if key in self._view}
        if st.session_state.pop("_changed", None) is not None:
            st.query_params.from_dict(self._view)
        if self._view:
            here = tag("a", "Link to this view", href=address(self._path, **self._view))
            st.html(tag("p", here, kind="aside"))

    def _bind(self, key: str, value: object, spelled: list[str]) -> dict[str, Any]:
        if spelled:
            self._view[key] = spelled
        if st.session_state.get(key) != value:
            st.session_state[key] = value
        return {"key": key, "on_change": _note_change, "args": (key,)}

    def _complain(self, key: str, values: Iterable[str]) -> None:
        """After a change by hand, choices that no longer apply lapse in silence."""
        for value in values if self._changed is None else ():
            with self._complaints:
                notice(f"The link asks for {key} “{value[:80]}”, which is not here.", "warning")


def _note_change(key: str) -> None:
    value = st.session_state[key]
    changed = st.session_state.setdefault("_changed", {})
    changed[_PAGE] = []
    changed[key] = value if isinstance(value, list) else [value] if value else []
