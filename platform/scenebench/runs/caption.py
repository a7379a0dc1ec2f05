"""Describing a user's own scans or images with a trained run."""

import mimetypes
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from scenebench.data.images.photos import Photos
from scenebench.data.own_scans.judgement import check_options
from scenebench.data.own_scans.scan import OwnScan
from scenebench.data.ply import check_header
from scenebench.data.scans import ScanOptions
from scenebench.errors import InputError
from scenebench.records import Predictions, Progress, Report, silent

from .card import Card, find_card


@dataclass(frozen=True)
class Region:
    # The low and the high corner: in the upright image's pixels, or the scan's own coordinates.
    box: tuple[float, ...]
    score: float
    caption: str


@dataclass(frozen=True)
class Described:
    file: str
    regions: tuple[Region, ...]  # best first
    scene: tuple[str, float] | None  # with its probability
    scan: OwnScan | None = None
    notes: tuple[str, ...] = ()  # what was assumed of the file, or done to it


def caption(
    reference: str,
    files: Sequence[str | Path],
    report: Report = silent,
    *,
    up: str | None = None,
    scale: float | None = None,
) -> tuple[Card, list[Described]]:
    """The run, and what it says of each file. No file is described unless all can be read."""
    check_options(up, scale)
    run = find_card(reference)
    paths = [os.path.expanduser(file) for file in files]  # noqa: PTH111 (it never raises)
    if run.task == "scan-captioning" and not all(map(_is_image, paths)):
        return run, list(_scans(run, paths, up, scale, report))
    run.check_reads(images=True)
    if up is not None or scale is not None or any(p.lower().endswith(".ply") for p in paths):
        raise InputError(
            f"Run {run.id} was trained on images ({run.dataset}). PLY files, --up and --scale need "
            "a run that was trained on 3D scans; `platform runs` lists them."
        )
    return run, _photos(run, paths, report)


def _is_image(path: str) -> bool:
    return (mimetypes.guess_type(path)[0] or "").startswith("image/")


def _photos(run: Card, paths: Sequence[str], report: Report) -> list[Described]:
    photos = Photos(paths)
    photos.prepare(scenes := photos.annotations("all"))

    from .trained import load_trained  # loads torch, which a bad file need not wait for

    trained = load_trained(run)
    found = {
        file: Described(file, _regions(predictions, 2), trained.scene(predictions))
        for file, predictions in trained.predict(photos, scenes, report)
    }
    return [found[path] for path in paths]


def _scans(
    run: Card, paths: Sequence[str], up: str | None, scale: float | None, report: Report
) -> Iterator[Described]:
    run.check_reads(images=False)
    for path in paths:
        check_header(Path(path))

    from .trained import load_trained  # as above

    trained = load_trained(run)
    if not trained.describes:
        raise InputError(
            f"Run {run.id} ({run.method}) finds objects but does not describe them. Name a run "
            "with a decoder, as one of the method more."
        )
    count = run.spec["config"]["dataset"].get("points", ScanOptions.points)
    scans = []
    for path in paths:
        scans.append(OwnScan(Path(path), trained.point_channels, count, up=up, scale=scale))
        report(Progress("reading", len(scans), len(paths)))
    for done, (path, scan) in enumerate(zip(paths, scans, strict=True), start=1):
        ((_, found),) = trained.predict(scan, scan.annotations("all"))
        found = replace(found, boxes=scan.boxes_in_file(found.boxes))
        regions = _regions(found, scan.placement.decimals(1e-5))
        yield Described(path, regions, trained.scene(found), scan, scan.notes())
        report(Progress("predicting", done, len(paths)))


def _regions(found: Predictions, decimals: int) -> tuple[Region, ...]:
    boxes = found.boxes.round(decimals).tolist()
    rows = zip(boxes, found.scores.tolist(), found.captions, strict=True)
    regions = (Region(tuple(box), score, text) for box, score, text in rows if text is not None)
    return tuple(sorted(regions, key=lambda region: -region.score))
