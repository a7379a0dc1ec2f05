"""A picture or a rotatable scan with numbered boxes, as HTML that fetches nothing.

A `<section>` holds one figure and a list, whose item n belongs to the boxes of number n.
"""

import base64
import hashlib
import html
import io
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_LONGEST_SIDE = 1024  # pixels of an embedded picture
_CUT = 2.0  # metres above the floor, up to which a scan is shown at first

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src {scripts}">
<meta name="viewport" content="width=device-width">
<title>Captions</title>
"""
_STYLE = """
figure { position: relative; margin: 0 }
img { display: block; width: 100% }
figure span { position: absolute; box-sizing: border-box; border: 2px solid var(--tint) }
figure span.annotated { border-style: dashed }
figure span:hover { background: #fff4 }
b { float: left; min-width: 1.2em; padding: 0 .2em; font-size: .8em; text-align: center;
    background: var(--tint); color: #000 }
ol { list-style: none; margin: 0; padding: 0 }
li b { margin: .2em .6em 0 0 }
label { display: block }
canvas { display: block; width: 100%; background: #454a54; cursor: grab; touch-action: none }
"""


@dataclass(frozen=True)
class Mark:
    box: Sequence[float]
    number: int  # of its item in the list, from 1
    text: str = ""
    annotated: bool = False  # drawn dashed


def opening_and_end(style: str, *, scans: bool) -> tuple[str, str]:
    """What stands before and after the sections. The policy lets the viewer alone run."""
    scripts, script = "'none'", ""
    if scans:
        viewer = Path(__file__).with_name("viewer.js").read_text(encoding="utf-8")
        scripts = f"'sha256-{_base64(hashlib.sha256(viewer.encode()).digest())}'"
        script = f"<script>{viewer}</script>\n"
    return f"{_HEAD.format(scripts=scripts)}<style>{_STYLE}{style}</style>\n", script


def picture(
    pixels: NDArray[np.uint8], marks: Sequence[Mark], size: tuple[float, float] | None = None
) -> Iterator[str]:
    """`size` is the frame of the boxes, if not that of the pixels."""
    image = Image.fromarray(pixels)  # without the file's metadata
    sides = (size or image.size) * 2
    if (shrink := max(image.size) / _LONGEST_SIDE) > 1:  # `thumbnail` can leave a side of 0
        image = image.resize((ceil(image.width / shrink), ceil(image.height / shrink)))
    image.save(jpeg := io.BytesIO(), "JPEG", quality=88)

    yield f'<img alt="" src="data:image/jpeg;base64,{_base64(jpeg.getvalue())}">\n'
    labelled = set()
    for mark in marks:
        x1, y1, x2, y2 = (
            min(max(corner / side, 0), 1) for corner, side in zip(mark.box, sides, strict=True)
        )
        place = f"left:{x1:.2%};top:{y1:.2%};width:{x2 - x1:.2%};height:{y2 - y1:.2%}"
        yield (
            f'<span style="{tint(mark.number)};{place}" title="{html.escape(mark.text)}" '
            f'class="n{mark.number}{" annotated" * mark.annotated}">'
            f"{'' if mark.number in labelled else f'<b>{mark.number}</b>'}</span>\n"
        )
        labelled.add(mark.number)


def view(points: NDArray[Any], colors: NDArray[Any] | None, marks: Sequence[Mark]) -> Iterator[str]:
    """Points and boxes in metres with z up. viewer.js gets them in radii about the middle."""
    corners = np.reshape([mark.box for mark in marks], (-1, 3))
    extent = points if len(points) else corners if len(corners) else np.zeros((1, 3))
    outliers = 1 if len(points) else 0  # per cent
    least, most = np.percentile(extent, [outliers, 100 - outliers], axis=0)
    middle, height = (least + most) / 2, max(float(most[2] - least[2]), 1e-9)
    radius = max(np.percentile(np.linalg.norm(extent - middle, axis=1), 100 - outliers), 1e-9)
    if colors is None:  # shaded by height
        colors = 70 + ((points[:, 2:] - least[2]) / height).clip(0, 1) * [185, 170, 130]
    points = (points - middle) / radius
    boxes = ((corners - middle) / radius).reshape(-1, 6).round(4).tolist()
    near = np.abs(points).max(axis=1) < 2
    data = {
        "points": _base64(np.rint(points[near] * 16_000).astype("<i2").tobytes()),
        "colors": _base64(colors[near].astype(np.uint8).tobytes()),
        "boxes": json.dumps(
            [[*box, m.number - 1, m.annotated] for box, m in zip(boxes, marks, strict=True)]
        ),
    }
    attributes = " ".join(f'data-{name}="{value}"' for name, value in data.items())
    yield f'<canvas width="960" height="720" tabindex="0" aria-label="The scan" {attributes}>'
    # A ceiling would hide the room.
    low, high, cut = (np.array([0, 1.1 * height, min(_CUT, 1.1 * height)]) - height / 2) / radius
    yield (
        "</canvas>\n<figcaption><small>Drag to turn, with Shift to move; scroll to zoom. Point at "
        'a caption to see its box. <label>Cut off above <input type="range" step="any" '
        f'min="{low:.4f}" max="{high:.4f}" value="{cut:.4f}"></label></small></figcaption>\n'
    )


def tint(number: int) -> str:
    return f"--tint:hsl({number * 137 % 360} 90% 65%)"


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
