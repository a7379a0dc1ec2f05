"""Checking a whole data set: what each split holds, what loading changes, and what is wrong."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

from scenebench.errors import InputError
from scenebench.records import Annotations, Report, fingerprint, silent

from .audit import Audit
from .base import Dataset
from .lazy import LazyScenes


@dataclass(frozen=True)
class SplitOverview:
    split: str
    scenes: int  # whose annotations can be read
    regions: int
    descriptions: int
    official: bool
    official_size: tuple[int, int | None] | None  # scenes and descriptions, where they are known
    fingerprint: str
    audit: Audit


@dataclass(frozen=True)
class Overview:
    splits: tuple[SplitOverview, ...]  # those whose annotations can be read
    problems: tuple[str, ...]  # each would stop a run
    notes: tuple[str, ...]


def where_to_get(dataset: Dataset) -> list[str]:
    return [f"Get {what} from {address}" for what, address in dataset.sources]


def check_dataset(dataset: Dataset, report: Report = silent) -> Overview:
    """Go on past every fault. Raises only where no split can be read at all."""
    splits: list[SplitOverview] = []
    ids: dict[str, set[str]] = {}
    problems = []
    for split in dataset.listed_splits():
        try:
            scenes, faults = dataset.readable(split, report)
        except InputError as error:
            problems.append(str(error))
            continue
        ids[split] = set(scenes)
        audit = dataset.audit(scenes, report)
        audit.problems.extend(faults.problems)
        audit.missing.update(faults.missing)
        if audit.missing:
            total = len(scenes) + len(faults.problems) + len(faults.missing)
            problems.append(
                f"{split} lacks files of {len(audit.missing):,} of its {total:,} "
                f"{dataset.modality}s. The first: {next(iter(audit.missing.values()))}"
            )
        digest, regions, descriptions = _measure(scenes)
        splits.append(
            SplitOverview(
                split=split,
                scenes=len(scenes),
                regions=regions,
                descriptions=descriptions,
                official=dataset.is_official(split, scenes),
                official_size=dataset.official_size(split),
                fingerprint=digest,
                audit=audit,
            )
        )
    if not splits:
        raise InputError("\n".join([*dict.fromkeys(problems), *where_to_get(dataset)]))

    problems += [problem for split in splits for problem in split.audit.problems]
    for first, second in combinations(splits, 2):
        if both := ids[first.split] & ids[second.split]:
            problems.append(
                f"{first.split} and {second.split} share {len(both):,} {dataset.modality}s, such "
                f"as {min(both)}. Keep each in one split."
            )
        earlier = set(first.audit.digests.values())
        for scene_id, digest in second.audit.digests.items():
            copied = digest in earlier and scene_id not in both
            second.audit.count(f"copies of {dataset.modality}s in {first.split}", scene_id, copied)
    return Overview(tuple(splits), tuple(dict.fromkeys(problems)), dataset.notes())


def _measure(scenes: Mapping[str, Annotations]) -> tuple[str, int, int]:
    """The fingerprint, regions and descriptions in one pass, as each pass builds every scene."""
    sizes = {}

    def counted(scene_id: str) -> Annotations:
        scene = scenes[scene_id]
        sizes[scene_id] = len(scene.boxes), len(scene.descriptions)
        return scene

    digest = fingerprint(LazyScenes(scenes, counted))
    return digest, sum(n for n, _ in sizes.values()), sum(n for _, n in sizes.values())
