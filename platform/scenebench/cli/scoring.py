"""The commands `score`, `compare` and `export`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from scenebench.errors import InputError

from .details import print_details
from .options import Address, AsJson, RunReference
from .printing import notes_json, print_notes, print_run, run_json
from .terminal import print_json, print_table, say, warn

if TYPE_CHECKING:
    from scenebench.metrics import Difference
    from scenebench.records import ProtocolResult, Setting
    from scenebench.runs.compare import Comparison
    from scenebench.store import Group

ProtocolName = Annotated[
    str | None,
    typer.Option(
        "--protocol",
        help="For scans: vote2cap, scan2cap, d3net, benchmark, chat-scene or strict. For images: "
        "densecap, yang or controlcap, and standard for their scenes.",
    ),
]


def score(
    dataset: Annotated[
        str, typer.Argument(help="scanrefer, nr3d, visual-genome, mit67, sun397, or another.")
    ],
    predictions: Annotated[
        Path, typer.Argument(help="JSON or a .zip: plain, Scan2Cap's or DenseCap's results.")
    ],
    root: Annotated[
        Path | None, typer.Option(help="The folder of the split's descriptions and boxes.")
    ] = None,
    split: Annotated[
        str | None, typer.Option(help="The split that was predicted: val, or test for scene sets.")
    ] = None,
    protocol: ProtocolName = None,
    name: Annotated[str | None, typer.Option(help="A name for the stored run.")] = None,
    setting: Annotated[
        str | None,
        typer.Option(help="What the model was given: detected, annotated-boxes or layout."),
    ] = None,
    nms: Annotated[
        bool, typer.Option("--nms", help="Filter raw proposals by NMS and objectness first.")
    ] = False,
    box_format: Annotated[
        str | None,
        typer.Option(
            help="Boxes in scans: corners (the default), center-size or corner-size. In images: "
            "xyxy (corners, the default) or xywh. For resized images add their long side or size, "
            "as in xywh@720 or xyxy@224x224."
        ),
    ] = None,
    scene_labels: Annotated[
        Path | None, typer.Option(help="Visual Genome's file of scene labels, to score scenes too.")
    ] = None,
    partition: Annotated[int | None, typer.Option(help="SUN397's partition, 1 to 10.")] = None,
    as_json: AsJson = False,
) -> None:
    """Score any model's predictions, and store them as a run.

    All protocols are stored. --protocol chooses which is printed.
    """
    from scenebench.runs.score import score as score_file
    from scenebench.store import open_store

    run = score_file(
        dataset,
        predictions,
        root=root,
        split=split,
        protocol=protocol,
        name=name,
        setting=cast("Setting | None", setting),
        nms=nms,
        box_format=box_format,
        scene_labels=scene_labels,
        partition=partition,
    )
    with open_store() as store:
        results = [
            result for result in store.results(run.id) if protocol in (None, result.protocol)
        ]
        of_run = store.details(run.id).notes
    if as_json:
        notes = notes_json(results, of_run)
        print_json(run_json(run) | {"notes": notes, "breakdown": breakdown_json(results[0])})
        return
    print_run(run)
    # `show` has every class under the default protocol alone.
    print_breakdown(results[0], classes=None if protocol else 3)
    print_details(results, classes=3)
    print_notes(results, of_run)
    warn(f"\nIn full: platform show {run.id}\nRanked with the others: platform leaderboard")


def breakdown_json(result: ProtocolResult) -> dict[str, Any] | None:
    from scenebench.metrics import breakdown

    lost = breakdown(result)
    return None if lost is None else asdict(lost)


def print_breakdown(result: ProtocolResult, classes: int | None = None) -> None:
    """Where the score is lost: in all, then in every class or in those that lose most."""
    from scenebench.metrics import breakdown

    if (lost := breakdown(result)) is None:
        return
    rows = (lost.total, *lost.classes[:classes])
    say(f"\nWhere the score is lost, under {lost.protocol} at IoU {lost.threshold:g}:")
    columns = {"class": [row.name for row in rows]}
    if lost.total.objects:
        columns |= {
            "objects": [str(row.objects) for row in rows],
            "cider": [_number(row.cider) for row in rows],
            "if found": [_number(row.cider_of_found) for row in rows],
            "missed": [_loss(row.missed, row.lost_to_misses) for row in rows],
            "badly described": [_loss(row.badly_described, row.lost_to_captions) for row in rows],
        }
    if lost.total.average_precision is not None:
        columns["AP"] = [_number(row.average_precision) for row in rows]
    print_table(list(columns), zip(*columns.values(), strict=True), right=range(1, len(columns)))
    if lost.total.lost_to_misses is not None:
        say("In brackets: the points of CIDEr that they cost, against the average found object.")


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:.1f}"


def _loss(objects: int, points: float | None) -> str:
    return str(objects) if points is None else f"{objects} ({points:.1f})"


def compare(
    first: RunReference,
    second: RunReference,
    protocol: ProtocolName = None,
    address: Address = None,
    as_json: AsJson = False,
) -> None:
    """Tell whether two runs, or two groups of seeds, differ by more than noise."""
    from scenebench.runs.compare import compare as compare_runs
    from scenebench.runs.desk import reach

    with reach(address) as desk:
        comparison = desk.call(compare_runs, first, second, protocol=protocol)
    if not as_json:
        _print_comparison(comparison)
        return
    print_json(
        {
            "first": [run.id for run in comparison.first.finished],
            "second": [run.id for run in comparison.second.finished],
            "protocol": comparison.protocol,
            "metrics": [asdict(row) for row in comparison.differences],
            "changes": [asdict(change) for change in comparison.changes],
            "notes": comparison.notes,
        }
    )


def _print_comparison(comparison: Comparison) -> None:
    say(f"A: {_side(comparison.first)}\nB: {_side(comparison.second)}")
    say(f"\nScores times 100 under {comparison.protocol}, paired by scene:")
    header = ["metric", "A", "B", "B - A", "95% interval", "p"]
    print_table(header, map(_difference_cells, comparison.differences), right={1, 2, 3, 5})
    if comparison.changes:
        say("\nThe objects whose CIDEr@0.5 changed most:")
    for change in comparison.changes:
        say(
            f"\n{change.scene}, object {change.object_id} ({change.name}): "
            f"{change.first:.1f} to {change.second:.1f}"
        )
        texts = change.first_caption, change.second_caption, change.reference
        for label, text in zip(("A", "B", "reference"), texts, strict=True):
            say(f"  {label:>9}: {'(missed)' if text is None else ' '.join(text.split())}")
    say()
    for note in comparison.notes:
        say(f"Note: {note}")


def _side(group: Group) -> str:
    run, seeds = group.finished[0], len(group.finished)
    facts = [run.data, *run.marks, *([f"{seeds} seeds"] if seeds > 1 else [])]
    return f"{run.name or run.method} ({group.id}): {', '.join(facts)}"


def _difference_cells(row: Difference) -> list[str]:
    sides = [
        f"{value:.2f}" if spread is None else f"{value:.2f} ± {spread:.2f}"
        for value, spread in ((row.first, row.first_spread), (row.second, row.second_spread))
    ]
    cells = [row.name, *sides, f"{row.difference:+.2f}"]
    if row.p_value is None:
        return [*cells, "-", "-"]
    p_value = "<0.001" if row.p_value < 0.001 else f"{row.p_value:.3f}"
    return [*cells, f"[{row.low:+.2f}, {row.high:+.2f}]", p_value]


def export(
    runs: Annotated[
        list[str] | None, typer.Argument(help="Runs or groups. Left out: all that finished.")
    ] = None,
    protocol: ProtocolName = None,
    metrics: Annotated[str, typer.Option(help="Such as cider@0.5,bleu4. Left out: all.")] = "",
    format: Annotated[
        str | None, typer.Option(help="markdown (the default), csv, latex or json.")
    ] = None,
    against: Annotated[
        str | None,
        typer.Option(metavar="RUN", help="Add each row's paired gain over it in the first metric."),
    ] = None,
    predictions: Annotated[
        Path | None,
        typer.Option(help="Instead, write one run's predictions here, as `score` reads them."),
    ] = None,
    address: Address = None,
    as_json: Annotated[bool, typer.Option("--json", help="The same as --format json.")] = False,
) -> None:
    """Print scores as a table, or write a run's predictions to a file."""
    from scenebench.runs.desk import reach
    from scenebench.runs.export import export as export_table
    from scenebench.runs.export import export_predictions

    if predictions is None:
        chosen = metrics.replace(",", " ").split()
        format = "json" if as_json else (format or "markdown").lower()
        with reach(address) as desk:
            table = desk.call(
                export_table,
                runs or (),
                protocol=protocol,
                metrics=chosen,
                format=format,
                against=against,
            )
        say(table.removesuffix("\n"))
    elif not runs or len(runs) > 1 or protocol or metrics or format or against:
        raise InputError("--predictions takes one run, and no option of a table.")
    elif as_json:
        print_json({"predictions": str(export_predictions(runs[0], predictions, address))})
    else:
        warn(f"Wrote {export_predictions(runs[0], predictions, address)}")
