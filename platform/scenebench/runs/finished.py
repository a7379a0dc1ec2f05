"""Finding the runs whose scores a command needs."""

from scenebench.errors import InputError
from scenebench.store import Group, Reader


def finished_group(store: Reader, reference: str) -> Group:
    group = store.find_group(reference)
    if not group.finished:
        raise InputError(
            f"{reference!r} has no scores, as it is {group.runs[0].status}. Choose a finished run."
        )
    return group
