"""Captioned images as one HTML file that holds its pictures, and runs and fetches nothing."""

import base64
import html
import io
from collections.abc import Iterator, Sequence
from math import ceil
from pathlib import Path

from PIL import Image

from scenebench.data.files import writing
from scenebench.data.images.pixels import read_pixels
from scenebench.store import Run

from .caption import Described

_LONGEST_SIDE = 1024  # pixels of an embedded picture

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width">
<title>Captions</title>
<style>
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
</style>
"""


def write_page(path: Path, run: Run, images: Sequence[Described]) -> None:
    # A file's name may hold bytes that are not text.
    with writing(path) as partial, partial.open("w", encoding="utf-8", errors="replace") as file:
        facts = ", ".join((f"{run.method} on {run.dataset}", *run.marks))
        file.write(f"{_HEAD}<h1>Captions</h1>\n<p>By run {run.id}: {html.escape(facts)}.</p>\n")
        for image in images:
            file.writelines(_section(image))


def _section(image: Described) -> Iterator[str]:
    picture = Image.fromarray(read_pixels(Path(image.file)))  # without the file's metadata
    sides = picture.size * 2
    if (shrink := max(picture.size) / _LONGEST_SIDE) > 1:  # `thumbnail` can leave a side of 0
        picture = picture.resize((ceil(picture.width / shrink), ceil(picture.height / shrink)))
    picture.save(jpeg := io.BytesIO(), "JPEG", quality=88)

    yield f"<section>\n<h2>{html.escape(image.file)}</h2>\n"
    if image.scene:
        yield f"<p>Scene: {html.escape(image.scene[0])} <small>{image.scene[1]:.2f}</small></p>\n"
    source = f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"
    yield f'<div>\n<figure>\n<img alt="" src="{source}">\n'
    items = []
    for number, region in enumerate(image.regions, start=1):
        text, tint = html.escape(region.caption), f"--tint:hsl({number * 137 % 360} 90% 65%)"
        x1, y1, x2, y2 = (
            min(max(corner / side, 0), 1) for corner, side in zip(region.box, sides, strict=True)
        )
        place = f"left:{x1:.2%};top:{y1:.2%};width:{x2 - x1:.2%};height:{y2 - y1:.2%}"
        yield f'<span style="{tint};{place}" title="{text}"><b>{number}</b></span>\n'
        items.append(
            f'<li style="{tint}"><b>{number}</b>{text} <small>{region.score:.2f}</small></li>\n'
        )
    yield f"</figure>\n<ol>\n{''.join(items)}</ol>\n</div>\n</section>\n"
