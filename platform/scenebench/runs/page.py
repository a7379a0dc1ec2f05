"""Captioned images or scans as one HTML file that holds all that it shows and fetches nothing."""

import html
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from scenebench.data.files import writing
from scenebench.data.images.pixels import read_pixels

from .caption import Described
from .card import Card
from .figures import Mark, opening_and_end, picture, tint, view

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 70em; margin: 2em auto; padding: 0 1em }
h2 { font-size: 1.1em; margin-top: 2em; overflow-wrap: anywhere }
section > div { display: flex; flex-wrap: wrap; gap: 1.5em; align-items: start }
figure { width: min(100%, 36em) }
ol { flex: 1 16em }
small { color: #555 }
figure:has(canvas) { width: min(100%, 45em) }
figure:has(canvas) + ol { max-height: 36em; overflow-y: auto; cursor: default }
figure:has(canvas) + ol li:is(:hover, :focus) { background: #eee }
"""


def write_page(path: Path, run: Card, files: Sequence[Described]) -> None:
    opening, end = opening_and_end(_STYLE, scans=any(each.scan for each in files))
    # A file's name may hold bytes that are not text.
    with writing(path) as partial, partial.open("w", encoding="utf-8", errors="replace") as file:
        facts = ", ".join((f"{run.id}: {run.method} on {run.dataset}", *run.marks))
        file.write(f"{opening}<h1>Captions</h1>\n<p>By run {html.escape(facts)}.</p>\n")
        for each in files:
            file.writelines(_section(each))
        file.write(end)


def _section(file: Described) -> Iterator[str]:
    yield f"<section>\n<h2>{html.escape(file.file)}</h2>\n"
    if file.scene:
        yield f"<p>Scene: {html.escape(file.scene[0])} <small>{file.scene[1]:.2f}</small></p>\n"
    for note in file.notes:
        yield f"<p><small>{html.escape(note)}</small></p>\n"
    if not file.regions and not file.scene:
        yield "<p>No region was captioned.</p>\n"
    yield "<div>\n<figure>\n"
    yield from _figure(file)
    yield "</figure>\n<ol>\n"
    for number, region in enumerate(file.regions, start=1):
        yield f'<li style="{tint(number)}" tabindex="0"><b>{number}</b>'
        yield f"{html.escape(region.caption)} <small>{region.score:.2f}</small></li>\n"
    yield "</ol>\n</div>\n</section>\n"


def _figure(file: Described) -> Iterator[str]:
    if not file.scan:
        marks = [Mark(r.box, n, r.caption) for n, r in enumerate(file.regions, start=1)]
        return picture(read_pixels(Path(file.file)), marks)
    corners = np.reshape([region.box for region in file.regions], (-1, 3))
    boxes = file.scan.placement.into_model(corners).reshape(-1, 6).tolist()
    return view(file.scan.points, file.scan.colors, [Mark(b, n) for n, b in enumerate(boxes, 1)])
