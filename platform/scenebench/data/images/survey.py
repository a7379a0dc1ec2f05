"""Decoding every image before a run, once for as long as its file does not change."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from scenebench.errors import InputError
from scenebench.paths import cache_folder, replacing
from scenebench.records import Progress, Report, silent

from ..files import cache_key, claim_cache, in_parallel, reading, stamp
from .pixels import decode, quiet_decoders

VERSION = 1  # of the checks; part of the cache's key


class Survey(NamedTuple):
    """What decoding a sound image found."""

    digest: str
    size: tuple[int, int]  # upright
    stored_size: tuple[int, int]
    remarks: tuple[str, ...]


def survey_images(
    root: Path, paths: Sequence[Path], report: Report = silent
) -> list[Survey | InputError]:
    """The survey of each image under `root`, or why it cannot be used."""
    memo = cache_folder("image-checks") / f"{cache_key(VERSION, str(root))}.json"
    known: dict[str, list[Any]] = {}  # by path: the file's stamp, then its survey
    with suppress(FileNotFoundError, ValueError):
        known = json.loads(memo.read_bytes())

    found: dict[Path, Survey | InputError] = {}
    stamps = {}
    for path in paths:
        try:
            name, *stamps[path] = stamp(path)
        except InputError as error:
            found[path] = error
            continue
        if name in known and known[name][0] == stamps[path]:
            digest, *rest = known[name][1]
            found[path] = Survey(digest, *map(tuple, rest))

    if new := [path for path in stamps if path not in found]:
        claim_cache()
        try:
            for path, survey in _decode_all(new, report):
                found[path] = survey
                if isinstance(survey, Survey):
                    known[str(path)] = [stamps[path], survey]
        finally:  # an interrupted pass over a large set need not start again
            with replacing(memo) as partial:
                partial.write_text(json.dumps(known), encoding="utf-8")
    return [found[path] for path in paths]


def _decode_all(paths: list[Path], report: Report) -> Iterator[tuple[Path, Survey | InputError]]:
    with quiet_decoders():
        for done, survey in enumerate(in_parallel(_survey, paths), start=1):
            yield paths[done - 1], survey
            report(Progress("checking images", done, len(paths)))


def _survey(path: Path) -> Survey | InputError:
    try:
        decoded = decode(path)
        with reading(path, "an image"), path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()[:24]
    except InputError as error:
        return InputError(str(error))  # without the traceback, which holds the pixels
    return Survey(digest, decoded.upright().size, decoded.stored.size, decoded.remarks)
