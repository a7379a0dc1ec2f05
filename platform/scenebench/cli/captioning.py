"""`caption`."""

import atexit
import gc
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scenebench.errors import InputError

from .options import AsJson
from .progress import Meter
from .terminal import print_json, print_table, say, warn

if TYPE_CHECKING:
    from scenebench.runs.caption import Described

_SHOWN = 10


def caption(
    run: Annotated[
        str,
        typer.Argument(metavar="RUN", help="An id, a prefix of one, a name, or a run's folder."),
    ],
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="PLY scans, or images.")],
    html: Annotated[
        Path | None, typer.Option(metavar="OUT", help="Also write a page that works offline.")
    ] = None,
    up: Annotated[
        str | None,
        typer.Option(metavar="z|y", help="The scans' axis that points up; also x, -x, -y or -z."),
    ] = None,
    scale: Annotated[
        float | None,
        typer.Option(metavar="S", help="Metres in one unit of the scans: 0.001 for millimetres."),
    ] = None,
    top: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            help=f"Best regions. Default: all; {_SHOWN} of an image, but in JSON.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Describe your own scans or images with a trained run."""
    from scenebench.data.files import check_writable

    if html is not None:
        check_writable(html)
        # `--html *.jpg` would take the first photo for the page.
        if html.exists() and html.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"--html {html} would replace a file that is no page. Name OUT.html.")

    # The command is short, and its imports make a great many objects that all stay alive.
    # Searching them for garbage, while loading and at exit, would be much of its time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)

    from scenebench.runs import caption as library
    from scenebench.runs.page import write_page

    with Meter() as meter:
        source, results = library.caption(run, files, meter.report, up=up, scale=scale)
    best = [replace(x, regions=x.regions[: top or (None if x.scan else _SHOWN)]) for x in results]
    if html is not None:
        write_page(html, source, best)
    for number, (result, shown) in enumerate(zip(results, best, strict=True)):
        for note in result.notes:
            warn(f"Note: {result.file}: {note}")
        if as_json:
            regions = [asdict(region) for region in result.regions[:top]]
            document: dict[str, object] = {"file": result.file, "regions": regions}
            if result.scene:
                label, probability = result.scene
                scene = {"label": label, "probability": probability}
                document["scene"] = scene | {"model_labelled": source.model_labelled}
            print_json(document)
            continue
        say("\n" * bool(number) + result.file)
        if result.scene:
            origin = " (learned from model-labelled scenes)" * source.model_labelled
            say(f"Scene: {result.scene[0]}, {result.scene[1]:.2f}{origin}")
        if result.regions:
            _print_regions(shown)
        if rest := len(result.regions) - len(shown.regions):
            say(f"and {rest:,} more; --top N shows them")
        if not result.regions and not result.scene:
            say("No region was captioned.")
    if source.synthetic:
        warn(f"Note: run {source.id} knows only synthetic data.")
    if html is not None:
        warn(f"Wrote {html}")


def _print_regions(result: Described) -> None:
    """Corners to the centimetre or the pixel."""
    axes, decimals = ("xyz", result.scan.placement.decimals(0.01)) if result.scan else ("xy", 0)
    corners = [f"{axis}{corner}" for corner in "12" for axis in axes]
    rows = (
        [f"{region.score:.2f}", *(f"{x:z.{decimals}f}" for x in region.box), region.caption]
        for region in result.regions
    )
    print_table(["score", *corners, "caption"], rows, right=range(1 + len(corners)))
