"""One example as a document of its own: the figure beside its findings."""

from collections.abc import Iterator, Sequence

import numpy as np

from scenebench.runs.figures import Mark, opening_and_end, picture, tint, view

from ..markup import Html, join, tag
from .findings import Finding
from .sources import Material

HEIGHT = 640  # pixels

_STYLE = """
:root { color-scheme: light dark }
body { margin: 0; font: 14px/1.4 system-ui, sans-serif; color: light-dark(#31333f, #fafafa) }
section { display: flex; gap: 1.5em; height: 100vh; align-items: start }
figure { flex: none; width: min(58%, (100vh - var(--below)) * var(--aspect)) }
canvas, img { border-radius: 4px }
ol { flex: 1; max-height: 100vh; overflow-y: auto; cursor: default }
li { padding: .5em .5em .5em 2.8em; border-bottom: 1px solid #8884; overflow-wrap: anywhere }
li:is(:hover, :focus) { background: #8882; outline: none }
li b { margin: .15em 0 0 -2.9em; min-width: 1.7em; border-radius: 3px }
li p { margin: .15em 0 0 }
strong { margin-right: .6em }
em { color: light-dark(#c23b26, #ff8a75); font-style: normal }
small, .reference { opacity: .75 }
small { font-size: .9em }
.reference { font-size: .93em; border-left: 2px dashed var(--tint); padding-left: .6em }
.caption { border-left: 2px solid var(--tint); padding-left: .55em }
"""


def document(material: Material, listed: Sequence[Finding], *, scan: bool) -> str:
    marks = list(_marks(material, listed))
    if scan:
        figure, style = view(material.points, material.colors, marks), _fit(4 / 3, below=64)
    else:
        pixels, size = material.pixels, None
        if pixels is None:
            size = _extent(material, marks)
            sides = np.maximum(np.rint(np.array(size) * 256 / max(size)), 1).astype(int)
            pixels = np.full((sides[1], sides[0], 3), (69, 74, 84), np.uint8)
        figure, style = picture(pixels, marks, size), _fit(pixels.shape[1] / pixels.shape[0])
        style += "".join(
            f"section:has(li:nth-child({n}):is(:hover,:focus)) span:not(.n{n}) {{ opacity: .1 }}\n"
            for n in range(1, len(listed) + 1)
        )
    opening, end = opening_and_end(_STYLE + style, scans=scan)
    items = tag("ol", *(_item(number, each) for number, each in enumerate(listed, start=1)))
    text = f"{opening}<section><figure>{''.join(figure)}</figure>{items}</section>{end}"
    return text.encode(errors="replace").decode()  # JSON can hold half a surrogate pair


def _fit(aspect: float, below: int = 0) -> str:
    return f"figure {{ --aspect: {aspect:.4f}; --below: {below}px }}\n"


def _extent(material: Material, marks: Sequence[Mark]) -> tuple[float, float]:
    if material.annotations and material.annotations.size:
        return material.annotations.size
    width, height = np.reshape([mark.box for mark in marks], (-1, 2)).max(axis=0, initial=1)
    return 1.02 * float(width), 1.02 * float(height)


def _marks(material: Material, listed: Sequence[Finding]) -> Iterator[Mark]:
    for number, each in enumerate(listed, start=1):
        if each.row is not None and each.row < len(material.regions):
            yield Mark(material.regions[each.row]["box"], number, each.caption or "")
        if each.annotated is not None:
            yield Mark(each.annotated, number, " / ".join(each.references), annotated=True)


def _item(number: int, finding: Finding) -> Html:
    scores = join((f"{name} {value}" for name, value in finding.scores.items()), " · ")
    return tag(
        "li",
        tag("b", number),
        tag("strong", finding.name) if finding.name else None,
        tag("em", "missed") if finding.missed else tag("small", scores),
        None if finding.caption is None else tag("p", finding.caption, kind="caption"),
        *(tag("p", text, kind="reference") for text in finding.references),
        style=tint(number),
        tabindex="0",
    )
