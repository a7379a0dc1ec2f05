"""`caption`."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer

from scenebench.errors import InputError

from .options import AsJson, RunReference
from .progress import Meter
from .terminal import print_json, print_table, say, warn

_SHOWN = 10


def caption(
    run: RunReference,
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Images.")],
    html: Annotated[
        Path | None, typer.Option(metavar="OUT", help="Also write a page that works offline.")
    ] = None,
    top: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help=f"Best regions. Default: {_SHOWN}, in JSON all."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Describe your own images with a trained run, and name their scene."""
    from scenebench.data.files import check_writable

    if html is not None:
        check_writable(html)
        # `--html *.jpg` would take the first photo for the page.
        if html.exists() and html.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"--html {html} would replace a file that is no page. Name OUT.html.")

    from scenebench.runs import caption as library
    from scenebench.runs.page import write_page

    with Meter() as meter:
        source, images = library.caption(run, files, meter.report)
    best = [replace(image, regions=image.regions[: top or _SHOWN]) for image in images]
    if html is not None:
        write_page(html, source, best)
    origin = " (learned from model-labelled scenes)" * source.model_labelled
    for number, (image, shown) in enumerate(zip(images, best, strict=True)):
        if as_json:
            regions = [asdict(region) for region in image.regions[:top]]
            document: dict[str, object] = {"file": image.file, "regions": regions}
            if image.scene:
                label, probability = image.scene
                scene = {"label": label, "probability": probability}
                document["scene"] = scene | {"model_labelled": source.model_labelled}
            print_json(document)
            continue
        say("\n" * bool(number) + image.file)
        if image.scene:
            say(f"Scene: {image.scene[0]}, {image.scene[1]:.2f}{origin}")
        if image.regions:
            rows = (
                [f"{region.score:.2f}", *(f"{x:.0f}" for x in region.box), region.caption]
                for region in shown.regions
            )
            print_table(["score", "x1", "y1", "x2", "y2", "caption"], rows, right=range(5))
        if rest := len(image.regions) - len(shown.regions):
            say(f"and {rest:,} more; --top N shows them")
        if not image.regions and not image.scene:
            say("No region was captioned.")
    if source.synthetic:
        warn(f"Note: run {source.id} knows only synthetic data.")
    if html is not None:
        warn(f"Wrote {html}")
