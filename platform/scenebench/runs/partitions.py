"""SUN397's figure: one method's mean over the ten partitions."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean, stdev

from scenebench.data.images.scene_sets import PARTITIONS
from scenebench.store import Reader, Run

from .tables import Cell, Row


def partition_means(store: Reader, rows: Sequence[Row]) -> Iterator[Row]:
    """A row for each recipe that `rows` hold on every partition. Each partition counts once."""
    recipes: defaultdict[str, defaultdict[int, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        if row.run.partition is not None:
            recipes[_recipe(store, row)][row.run.partition].append(row)
    for partitions in recipes.values():
        if len(partitions) < PARTITIONS:
            continue
        members = [row for _, each in sorted(partitions.items()) for row in each]
        cells = {}
        for name in members[0].cells:
            if all(name in row.cells for row in members):
                values = [
                    fmean([row.cells[name].value for row in each], [row.seeds for row in each])
                    for each in partitions.values()
                ]
                cells[name] = Cell(fmean(values), None, None, stdev(values))
        yield Row(
            "+".join(row.id for row in members),
            _common([row.run for row in members]),
            members[0].protocol,
            min(sum(row.seeds for row in each) for each in partitions.values()),
            cells,
            over_partitions=True,
        )


def _recipe(store: Reader, row: Row) -> str:
    """All that must agree. Files that were scored have only their names to go by."""
    run = row.run
    recipe: list[object] = [run.dataset, run.split, run.setting, row.protocol]
    if run.origin == "scored":
        return json.dumps([*recipe, run.name or run.method])
    spec = store.details(run.id).spec
    dataset = spec["config"]["dataset"] | {"partition": None, "root": None}
    recipe += [spec["frozen"], spec["config"] | {"seed": None, "dataset": dataset}]
    # A parent on the same data set has to differ by partition. Any other is part of the method.
    if run.parent and store.find(run.parent).partition is None:
        recipe.append(run.parent)
    return json.dumps(recipe, sort_keys=True)


def _common(runs: Sequence[Run]) -> Run:
    """Stands for them all in a table."""
    return replace(
        runs[0],
        name=runs[0].name if len({run.name for run in runs}) == 1 else None,
        partition=None,
        official=all(run.official for run in runs),
        evaluation_fingerprint="+".join(dict.fromkeys(run.evaluation_fingerprint for run in runs)),
    )
