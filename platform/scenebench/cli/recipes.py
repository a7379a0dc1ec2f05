"""`cluster init`."""

import getpass
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from scenebench.errors import InputError

from .terminal import say

Out = Annotated[Path, typer.Option(help="The file to write. It must not exist.")]
Python = Annotated[
    str | None,
    typer.Option(help="The nodes' Python that has scenebench. Default: this one's path."),
]
Cpus = Annotated[int, typer.Option(min=1, help="CPUs of each node.")]
Gpus = Annotated[int, typer.Option(min=0, help="GPUs of each node.")]
Memory = Annotated[int, typer.Option(min=1, help="GB of memory of each node.")]

init = typer.Typer(help="Write the file that starts a cluster of many hosts.", no_args_is_help=True)


@init.command()
def ssh(
    hosts: Annotated[list[str], typer.Argument(help="The head, then the other hosts.")],
    user: Annotated[str | None, typer.Option(help="Who logs in. Default: you.")] = None,
    key: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="A private key. Ray copies it to the head."),
    ] = None,
    python: Python = None,
    port: Annotated[
        int, typer.Option(min=1, max=65534, help="The head takes this port and the next.")
    ] = 6379,
    cpus: Annotated[int | None, typer.Option(min=1, help="Of each host. Default: all.")] = None,
    gpus: Annotated[int | None, typer.Option(min=0, help="Of each host. Default: all.")] = None,
    out: Out = Path("cluster.yaml"),
) -> None:
    """A config for `ray up`, for hosts that you reach by SSH."""
    from scenebench.cluster.recipes import launcher_config

    user, python = user or getpass.getuser(), python or sys.executable
    text = launcher_config(
        hosts, user=user, key=key, python=python, port=port, cpus=cpus, gpus=gpus
    )
    _write(out, text, "ray up --disable-usage-stats")


@init.command()
def slurm(
    cpus: Cpus = 8,
    gpus: Gpus = 1,
    memory: Memory = 32,
    time: Annotated[str, typer.Option(help="A job's wall time. It then requeues.")] = "12:00:00",
    idle: Annotated[
        int, typer.Option(min=30, help="Seconds without a run after which a job ends.")
    ] = 600,
    python: Python = None,
    out: Out = Path("cluster.sbatch"),
) -> None:
    """An sbatch script. Each job of it is one node."""
    from scenebench.cluster.recipes import sbatch_script

    text = sbatch_script(
        python=python or sys.executable, cpus=cpus, gpus=gpus, memory=memory, time=time, idle=idle
    )
    _write(out, text, "sbatch")


@init.command()
def kubernetes(
    image: Annotated[str, typer.Argument(help="An image with `platform` on its PATH.")],
    name: Annotated[str, typer.Option(help="Of the cluster and its secret.")] = "scenebench",
    data: Annotated[str | None, typer.Option(help="A volume claim to mount at /data.")] = None,
    workers: Annotated[int, typer.Option(min=1, help="Nodes, besides the head.")] = 2,
    cpus: Cpus = 8,
    gpus: Gpus = 1,
    memory: Memory = 32,
    out: Out = Path("raycluster.yaml"),
) -> None:
    """A manifest for the KubeRay operator."""
    from scenebench.cluster.recipes import kuberay_manifest

    text = kuberay_manifest(
        name=name, image=image, data=data, workers=workers, cpus=cpus, gpus=gpus, memory=memory
    )
    _write(out, text, "kubectl apply -f")


def _write(out: Path, text: str, starter: str) -> None:
    try:
        with out.open("x", encoding="utf-8", newline="\n") as file:
            file.write(text)
    except FileExistsError:
        raise InputError(f"{out} exists. Delete it, or name another file with --out.") from None
    say(f"Wrote {out}. Start the cluster with: {starter} {shlex.quote(str(out))}")
