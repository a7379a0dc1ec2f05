"""`cancel`, `resume` and `delete`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from .options import Address, AsJson, RunReference
from .printing import print_outcome, run_json
from .terminal import print_json, say
from .training import Detach, InProcess, TimeLimit, seconds, watched

if TYPE_CHECKING:
    from scenebench.store import Run


def cancel(reference: RunReference, address: Address = None, as_json: AsJson = False) -> None:
    """End a run or a group. It can be resumed from its last checkpoint."""
    from scenebench.runs import control

    _print(control.cancel(reference, address), "Cancelled", as_json)


def resume(
    reference: RunReference,
    address: Address = None,
    detach: Detach = False,
    in_process: InProcess = False,
    time_limit: TimeLimit = None,
    as_json: AsJson = False,
) -> None:
    """Let a run that did not finish go on from its last checkpoint."""
    from scenebench.runs import control

    where = "local" if in_process else address
    with watched(as_json, where) as meter:
        runs = control.resume(
            reference,
            address=address,
            detach=detach,
            in_process=in_process,
            time_limit=seconds(time_limit),
            report=meter.report,
            announce=meter.announce,
        )
    print_outcome(runs, as_json=as_json, address=where)


def delete(reference: RunReference, address: Address = None, as_json: AsJson = False) -> None:
    """Remove a run or a group for good, with its scores, log and checkpoints."""
    from scenebench.runs import control

    _print(control.delete(reference, address), "Deleted", as_json)


def _print(runs: Sequence[Run], done: str, as_json: bool) -> None:
    for run in runs:
        if as_json:
            print_json(run_json(run))
        else:
            say(f"{done} run {run.id}.")
