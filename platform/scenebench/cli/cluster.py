"""`cluster up`, `join`, `status` and `down`."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scenebench.errors import InputError, RunError

from .options import Address, AsJson
from .printing import run_json, state_of
from .terminal import print_json, print_table, say, warn

if TYPE_CHECKING:
    from scenebench.cluster.lifecycle import Started

TokenFile = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Ray's token. Default: cluster/token in SCENEBENCH_HOME."),
]
Cpus = Annotated[
    int | None, typer.Option(min=0, metavar="N", help="CPUs for runs. Default: all usable ones.")
]
Gpus = Annotated[
    int | None,
    typer.Option(min=0, metavar="N", help="GPUs to declare. Default: those that are visible."),
]
Block = Annotated[
    bool, typer.Option("--block", help="Stay in the foreground. SIGTERM or SIGUSR1 ends the node.")
]
Grace = Annotated[
    float,
    typer.Option(min=0, metavar="SECONDS", help="How long runs get to checkpoint when it ends."),
]
RayOptions = Annotated[
    list[str] | None, typer.Argument(metavar="[-- OPTION...]", help="More options for `ray start`.")
]


def up(
    ray_options: RayOptions = None,
    host: Annotated[
        str | None, typer.Option(help="The address to listen on. Default: loopback alone.")
    ] = None,
    port: Annotated[
        int, typer.Option(min=0, max=65534, help="It takes this port and the next. 0: any two.")
    ] = 6379,
    token_file: TokenFile = None,
    cpus: Cpus = None,
    gpus: Gpus = None,
    elastic: Annotated[
        bool, typer.Option("--elastic", help="Nodes will join, so refuse no request as too large.")
    ] = False,
    autoscaling_config: Annotated[
        Path | None, typer.Option(metavar="FILE", exists=True, help="For `ray up`.")
    ] = None,
    block: Block = False,
    grace: Grace = 60,
    as_json: AsJson = False,
) -> None:
    """Start a head here, whose queue outlives commands and restarts."""
    from scenebench.cluster import lifecycle
    from scenebench.cluster.settings import NodeOptions
    from scenebench.runs.head import OPEN_HEAD, await_store

    options = NodeOptions(
        host=host,
        port=port,
        token_file=token_file,
        cpus=cpus,
        gpus=gpus,
        elastic=elastic,
        autoscaling_config=autoscaling_config and autoscaling_config.absolute(),
        tied=block,
        grace=grace,
        ray_options=tuple(ray_options or ()),
    )
    started = lifecycle.up(options, OPEN_HEAD, await_store)
    note = started.note
    warn(
        "The cluster is up." if started.process else "The cluster was up already, and is as it was."
    )
    if as_json:
        print_json({"address": note.address, "token_file": note.token_file})
    else:
        say(note.address)
    _stay(started, block)


def join(
    address: Annotated[
        str, typer.Argument(metavar="HOST:PORT", help="The head; auto for this SCENEBENCH_HOME's.")
    ],
    ray_options: RayOptions = None,
    host: Annotated[
        str | None,
        typer.Option(help="This node's address. Default: that from which it reaches the head."),
    ] = None,
    token_file: TokenFile = None,
    cpus: Cpus = None,
    gpus: Gpus = None,
    block: Block = False,
    grace: Grace = 60,
    wait: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="How long to wait for the head.")
    ] = 5,
) -> None:
    """Add this machine to a cluster. It joins again by itself if it loses the head."""
    from scenebench.cluster import lifecycle
    from scenebench.cluster.settings import NodeOptions

    options = NodeOptions(
        host=host,
        token_file=token_file,
        cpus=cpus,
        gpus=gpus,
        tied=block,
        grace=grace,
        ray_options=tuple(ray_options or ()),
    )
    started = lifecycle.join(address, options, wait)
    warn(f"This node {'has' if started.process else 'had already'} joined {started.note.address}.")
    _stay(started, block)


def status(address: Address = None, as_json: AsJson = False) -> None:
    """Show the nodes, their resources, and the queue with what each run waits for."""
    from scenebench.cluster.address import find_head
    from scenebench.runs.desk import reach_head

    if (found := find_head(address)) is None:
        raise InputError("No cluster is up here. Start one with: platform cluster up")
    with reach_head(found) as head:
        nodes, queue = head.cluster().nodes, head.queue()
    if as_json:
        runs = [run_json(run) | {"gpu_ids": gpus} for run, gpus in queue]
        print_json({"address": found, "nodes": list(map(asdict, nodes)), "runs": runs})
        return
    say(f"Cluster at {found}\n")
    sizes = (
        [n.name, n.ip, f"{n.free_cpus:g} of {n.cpus:g}", f"{n.free_gpus:g} of {n.gpus:g}", n.state]
        for n in nodes
    )
    print_table(["node", "address", "free CPUs", "free GPUs", "state"], sizes)
    if not queue:
        say("\nThe queue is empty.")
        return
    say()
    rows = (
        [
            run.id,
            run.name or "",
            run.method,
            ", GPU ".join([run.node or "", *gpus]) if run.status == "running" else "",
            state_of(run),
        ]
        for run, gpus in queue
    )
    print_table(["run", "name", "method", "node", "status"], rows)


def down(grace: Grace = 60) -> None:
    """End the nodes that were started here. Their runs checkpoint, and stay in the queue."""
    from scenebench.cluster import lifecycle

    ended = lifecycle.down(grace)
    warn(f"Ended the {' and the '.join(ended)}." if ended else "No node is up here.")


def _stay(started: Started, block: bool) -> None:
    if block:
        sys.stdout.flush()
        if started.wait():
            raise RunError(f"The node has died. Its log: {started.log}")
