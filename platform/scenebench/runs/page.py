"""Captioned images or scans as one HTML file that holds all that it shows and fetches nothing."""

import base64
import hashlib
import html
import io
import json
from collections.abc import Iterator, Sequence
from math import ceil
from pathlib import Path

import numpy as np
from PIL import Image

from scenebench.data.files import writing
from scenebench.data.images.pixels import read_pixels
from scenebench.data.own_scans.scan import OwnScan

from .caption import Described, Region
from .card import Card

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
_STYLE = """<style>
body { font: 16px/1.5 system-ui, sans-serif; max-width: 70em; margin: 2em auto; padding: 0 1em }
h2 { font-size: 1.1em; margin-top: 2em; overflow-wrap: anywhere }
section > div { display: flex; flex-wrap: wrap; gap: 1.5em; align-items: start }
figure { position: relative; width: min(100%, 36em); margin: 0 }
img { display: block; width: 100% }
figure span { position: absolute; box-sizing: border-box; border: 2px solid var(--tint) }
figure span:hover { background: #fff4 }
b { float: left; min-width: 1.2em; padding: 0 .2em; font-size: .8em; text-align: center;
    background: var(--tint); color: #000 }
ol { flex: 1 16em; list-style: none; margin: 0; padding: 0 }
li b { margin: .2em .6em 0 0 }
small { color: #555 }
label { display: block }
figure:has(canvas) { width: min(100%, 45em) }
canvas { display: block; width: 100%; background: #454a54; cursor: grab; touch-action: none }
figure:has(canvas) + ol { max-height: 36em; overflow-y: auto; cursor: default }
figure:has(canvas) + ol li:is(:hover, :focus) { background: #eee }
</style>
"""


def write_page(path: Path, run: Card, files: Sequence[Described]) -> None:
    scripts, script = "'none'", ""
    if any(each.scan for each in files):  # the policy lets this script run, and no other
        viewer = Path(__file__).with_name("viewer.js").read_text(encoding="utf-8")
        scripts = f"'sha256-{_base64(hashlib.sha256(viewer.encode()).digest())}'"
        script = f"<script>{viewer}</script>\n"
    # A file's name may hold bytes that are not text.
    with writing(path) as partial, partial.open("w", encoding="utf-8", errors="replace") as file:
        facts = ", ".join((f"{run.id}: {run.method} on {run.dataset}", *run.marks))
        file.write(f"{_HEAD.format(scripts=scripts)}{_STYLE}")
        file.write(f"<h1>Captions</h1>\n<p>By run {html.escape(facts)}.</p>\n")
        for each in files:
            file.writelines(_section(each))
        file.write(script)


def _section(file: Described) -> Iterator[str]:
    yield f"<section>\n<h2>{html.escape(file.file)}</h2>\n"
    if file.scene:
        yield f"<p>Scene: {html.escape(file.scene[0])} <small>{file.scene[1]:.2f}</small></p>\n"
    for note in file.notes:
        yield f"<p><small>{html.escape(note)}</small></p>\n"
    if not file.regions and not file.scene:
        yield "<p>No region was captioned.</p>\n"
    yield "<div>\n<figure>\n"
    yield from _view(file.scan, file.regions) if file.scan else _picture(file.file, file.regions)
    yield "</figure>\n<ol>\n"
    for number, region in enumerate(file.regions, start=1):
        yield f'<li style="{_tint(number)}" tabindex="0"><b>{number}</b>'
        yield f"{html.escape(region.caption)} <small>{region.score:.2f}</small></li>\n"
    yield "</ol>\n</div>\n</section>\n"


def _picture(file: str, regions: Sequence[Region]) -> Iterator[str]:
    picture = Image.fromarray(read_pixels(Path(file)))  # without the file's metadata
    sides = picture.size * 2
    if (shrink := max(picture.size) / _LONGEST_SIDE) > 1:  # `thumbnail` can leave a side of 0
        picture = picture.resize((ceil(picture.width / shrink), ceil(picture.height / shrink)))
    picture.save(jpeg := io.BytesIO(), "JPEG", quality=88)

    yield f'<img alt="" src="data:image/jpeg;base64,{_base64(jpeg.getvalue())}">\n'
    for number, region in enumerate(regions, start=1):
        x1, y1, x2, y2 = (
            min(max(corner / side, 0), 1) for corner, side in zip(region.box, sides, strict=True)
        )
        place = f"left:{x1:.2%};top:{y1:.2%};width:{x2 - x1:.2%};height:{y2 - y1:.2%}"
        text = html.escape(region.caption)
        yield f'<span style="{_tint(number)};{place}" title="{text}"><b>{number}</b></span>\n'


def _view(scan: OwnScan, regions: Sequence[Region]) -> Iterator[str]:
    """What viewer.js draws: upright, in units of the room's radius, about its middle."""
    top = float(np.percentile(scan.points[:, 2], 99))
    middle = np.array([0, 0, top / 2])
    radius = max(np.percentile(np.linalg.norm(scan.points - middle, axis=1), 99), 1e-9)
    points = (scan.points - middle) / radius
    corners = np.reshape([region.box for region in regions], (-1, 3))
    boxes = (scan.placement.into_model(corners) - middle) / radius
    colors = scan.colors
    if colors is None:  # shaded by height
        heights = (scan.points[:, 2:] / max(top, 1e-9)).clip(0, 1)
        colors = (70 + heights * [185, 170, 130]).astype(np.float32)
    near = np.abs(points).max(axis=1) < 2
    data = {
        "points": _base64(np.rint(points[near] * 16_000).astype("<i2").tobytes()),
        "colors": _base64(colors[near].astype(np.uint8).tobytes()),
        "boxes": json.dumps(boxes.reshape(-1, 6).round(4).tolist()),
    }
    attributes = " ".join(f'data-{name}="{value}"' for name, value in data.items())
    yield f'<canvas width="960" height="720" tabindex="0" aria-label="The scan" {attributes}>'
    # A ceiling would hide the room.
    low, high, cut = (np.array([0, 1.1 * top, min(_CUT, 1.1 * top)]) - top / 2) / radius
    yield (
        "</canvas>\n<figcaption><small>Drag to turn, with Shift to move; scroll to zoom. Point at "
        'a caption to see its box. <label>Cut off above <input type="range" step="any" '
        f'min="{low:.4f}" max="{high:.4f}" value="{cut:.4f}"></label></small></figcaption>\n'
    )


def _tint(number: int) -> str:
    return f"--tint:hsl({number * 137 % 360} 90% 65%)"


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
