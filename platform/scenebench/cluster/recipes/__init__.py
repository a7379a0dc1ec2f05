"""The files from which other tools start a cluster: `ray up`, Slurm and KubeRay."""

from .kubernetes import kuberay_manifest
from .slurm import sbatch_script
from .ssh import launcher_config

__all__ = ["kuberay_manifest", "launcher_config", "sbatch_script"]
