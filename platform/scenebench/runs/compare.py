"""Comparing two runs, or two groups of seeds."""

from dataclasses import dataclass

from scenebench.errors import InputError
from scenebench.metrics import Change, Difference, changes, choose_protocol, differences
from scenebench.records import ProtocolResult
from scenebench.store import Group, Reader, open_store

from .finished import finished_group


@dataclass(frozen=True)
class Comparison:
    first: Group
    second: Group
    protocol: str
    differences: tuple[Difference, ...]
    changes: tuple[Change, ...]  # the objects whose CIDEr@0.5 moved most
    notes: tuple[str, ...]


def compare(first: str, second: str, *, protocol: str | None = None) -> Comparison:
    """`second` minus `first`. Each is the id or the name of a run or a group."""
    with open_store() as store:
        return compare_in(store, first, second, protocol=protocol)


def compare_in(store: Reader, first: str, second: str, *, protocol: str | None) -> Comparison:
    """As `compare`, in a store that is already open."""
    a, b = finished_group(store, first), finished_group(store, second)
    one, other = a.finished[0], b.finished[0]
    if (one.task, one.evaluation_fingerprint) != (other.task, other.evaluation_fingerprint):
        raise InputError(
            f"{first!r} was scored on {one.data} (fingerprint "
            f"{one.evaluation_fingerprint}) and {second!r} on {other.data} "
            f"({other.evaluation_fingerprint}). Only scores on the same annotations can be "
            "paired: run `platform evaluate` or `platform score` on the same data."
        )
    shared = next((name for name in one.scores if name in other.scores), None)
    protocol = choose_protocol(one.task, protocol or shared)
    sides = [results_under(store, group, protocol) for group in (a, b)]
    rows = differences(*sides)
    if not rows:
        raise InputError(
            f"{first!r} and {second!r} have no metric in common under {protocol}. "
            "`platform show` says what each left out."
        )

    notes = [_reach(len(a.finished), len(b.finished))]
    if one.setting != other.setting:
        notes.append(
            f"The settings differ, {one.setting} against {other.setting}: the models were given "
            "different input, so this is no fair ranking."
        )
    for reference, group in ((first, a), (second, b)):
        if unfinished := len(group.runs) - len(group.finished):
            notes.append(f"Unfinished runs of {reference} are left out: {unfinished}.")
    if a.finished != b.finished and {r.id for r in a.finished} & {r.id for r in b.finished}:
        notes.append("The two sides share a run, which the intervals do not allow for.")
    said = [dict.fromkeys(note for result in side for note in result.notes) for side in sides]
    for note in said[0] | said[1]:
        scope = "" if all(note in side for side in said) else first if note in said[0] else second
        notes.append(f"{scope}: {note}" if scope else note)
    return Comparison(a, b, protocol, rows, changes(*sides), tuple(notes))


def results_under(store: Reader, group: Group, protocol: str) -> list[ProtocolResult]:
    if any(protocol not in run.scores for run in group.finished):
        raise InputError(f"{group.id} has no scores under {protocol}. Choose another --protocol.")
    results = (result for run in group.finished for result in store.results(run.id))
    return [result for result in results if result.protocol == protocol]


def _reach(first: int, second: int) -> str:
    """What a comparison of this many runs can tell."""
    if min(first, second) > 1:
        return "The intervals count the noise of scenes and of seeds, so they compare the methods."
    advice = "It takes several seeds of each to rank their methods: submit them with --seeds."
    if max(first, second) > 1:
        return f"One side is a single model, whose seed noise is unknown and not counted. {advice}"
    return f"This compares two models, counting the noise of scenes alone. {advice}"
