"""An sbatch script, each job of which is one node of the cluster."""

import re
import shlex

from scenebench.errors import InputError
from scenebench.paths import home

WARNING_SECONDS = 120  # before the wall time, for the runs to checkpoint in

_SCRIPT = """\
#!/bin/sh
# sbatch THIS_FILE                        one node; then `platform submit` from the login node
# sbatch --array=1-4 THIS_FILE            four nodes
# sbatch THIS_FILE PLUGIN CONFIG ...      a node that also submits these runs
#
# Options on sbatch's command line, such as --partition and --account, go before those below.
#SBATCH --job-name=scenebench
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --cpus-per-task={cpus}
{gres}#SBATCH --mem={memory}G
#SBATCH --time={time}
#SBATCH --signal=B:USR1@{warning}
#SBATCH --requeue
#SBATCH --open-mode=append

# Every node and the login node must see this folder: it holds the queue and the checkpoints.
export SCENEBENCH_HOME={home}
idle_seconds={idle}  # the job ends when it has had no run for this long

exec {python} -P -m scenebench.cluster.recipes.slurm_job "$idle_seconds" "$@"
"""


def sbatch_script(*, python: str, cpus: int, gpus: int, memory: int, time: str, idle: int) -> str:
    """`memory` is in GB, `idle` in seconds, and `time` as Slurm spells it."""
    if not re.fullmatch(r"(\d+-)?\d+(:\d+){0,2}", time, re.ASCII):
        raise InputError(
            f"--time {time!r} is not a time for Slurm. Write 12:00:00, or 2-0 in days."
        )
    if re.fullmatch(r"(0+-0+:)?0*\d(:\d+)?|0+:0*\d:\d+", time):
        # It would spend its life starting and stopping, and requeue for ever.
        raise InputError(f"--time {time} is too short for a node. Give at least 10 minutes.")
    return _SCRIPT.format(
        cpus=cpus,
        gres=f"#SBATCH --gres=gpu:{gpus}\n" if gpus else "",
        memory=memory,
        time=time,
        warning=WARNING_SECONDS,
        home=shlex.quote(str(home())),
        idle=idle,
        python=shlex.quote(python),
    )
