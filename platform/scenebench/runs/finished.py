"""Finding the runs whose scores or weights a command needs."""

from scenebench.errors import InputError
from scenebench.store import Group, Reader, Run


def finished_group(store: Reader, reference: str) -> Group:
    group = store.find_group(reference)
    if not group.finished:
        raise InputError(
            f"{reference!r} has no scores, as it is {group.runs[0].status}. Choose a finished run."
        )
    if group.finished[0].hidden:
        raise InputError(group.finished[0].unscored)
    return group


def with_weights(run: Run) -> Run:
    if run.origin == "scored":
        raise InputError(
            f"Run {run.id} was scored from a file, so it has no weights. Name a trained run."
        )
    if run.status != "finished":
        raise InputError(
            f"Run {run.id} has no final weights: its status is {run.status}. Name a finished "
            "run; `platform runs` lists them."
        )
    return run
