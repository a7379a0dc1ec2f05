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
    """`memory` is in GB, `idle` in seconds, and `time` is [DAYS-]HOURS:MINUTES:SECONDS."""
    if not (parts := re.fullmatch(r"(?:(\d+)-)?(\d+):(\d\d):\d\d", time, re.ASCII)):
        raise InputError(f"--time {time!r} is not a wall time. Write 12:00:00, or 2-00:00:00.")
    days, hours, minutes = map(int, parts.groups("0"))
    if not days and not hours and minutes < 10:  # it would only start, stop and requeue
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
