"""A RayCluster for the KubeRay operator, with a volume for the head's queue and checkpoints."""

import re
from importlib.metadata import version
from typing import Any

import yaml

from scenebench.errors import InputError

_HEADER = """\
# Needs the KubeRay operator, and a secret with the cluster's token:
#   kubectl create secret generic {name} --from-file=token=TOKEN_FILE
# For PostgreSQL, give that secret a key database-url too.
"""
_PORT = 6379
_HOME = "/scenebench"
_GRACE_SECONDS = 60


def kuberay_manifest(
    *, name: str, image: str, data: str | None, workers: int, cpus: int, gpus: int, memory: int
) -> str:
    """`data` is a volume claim for /data. `cpus`, `gpus` and GB of `memory` are each worker's."""
    if not re.fullmatch(r"[a-z]([a-z0-9-]{0,38}[a-z0-9])?", name):
        raise InputError(
            f"--name {name!r} is not a name for Kubernetes. Use up to 40 lower-case letters, "
            "digits and inner dashes, starting with a letter."
        )
    head = _pod(name, image, data, ["up", f"--port={_PORT}", "--cpus=0", "--gpus=0"], 2, 0, 8)
    # The group can then write to the volume, whichever user the image has.
    head["securityContext"] = {"fsGroup": 100, "fsGroupChangePolicy": "OnRootMismatch"}
    head["volumes"].append({"name": "home", "persistentVolumeClaim": {"claimName": f"{name}-home"}})
    [container] = head["containers"]
    container["volumeMounts"].append({"name": "home", "mountPath": _HOME})
    container["env"] += [
        {"name": "SCENEBENCH_HOME", "value": _HOME},
        _secret("SCENEBENCH_DATABASE_URL", name=name, key="database-url", optional=True),
    ]
    # KubeRay makes the head's service from these.
    container["ports"] = [
        {"name": "gcs-server", "containerPort": _PORT},
        {"name": "scenebench", "containerPort": _PORT + 1},
    ]
    container["readinessProbe"] = {"tcpSocket": {"port": _PORT + 1}}

    join = ["join", f"{name}-head-svc:{_PORT}", "--wait=300", f"--cpus={cpus}", f"--gpus={gpus}"]
    worker = _pod(name, image, data, join, cpus, gpus, memory)
    cluster = {
        "apiVersion": "ray.io/v1",
        "kind": "RayCluster",
        "metadata": {"name": name, "annotations": {"ray.io/overwrite-container-cmd": "true"}},
        "spec": {
            "rayVersion": version("ray"),
            "headGroupSpec": {"rayStartParams": {}, "template": {"spec": head}},
            "workerGroupSpecs": [
                {
                    "groupName": "workers",
                    **dict.fromkeys(["replicas", "minReplicas", "maxReplicas"], workers),
                    "rayStartParams": {},
                    "template": {"spec": worker},
                }
            ],
        },
    }
    claim = {
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": {"name": f"{name}-home"},
        "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "100Gi"}}},
    }
    return _HEADER.format(name=name) + yaml.safe_dump_all([claim, cluster], sort_keys=False)


def _pod(
    name: str, image: str, data: str | None, command: list[str], cpus: int, gpus: int, memory: int
) -> dict[str, Any]:
    limits = {"cpu": cpus, "memory": f"{memory}Gi"} | ({"nvidia.com/gpu": gpus} if gpus else {})
    container = {
        "name": "ray",
        "image": image,
        "command": ["platform", "cluster"],
        "args": [*command, "--host=$(POD_IP)", "--block", f"--grace={_GRACE_SECONDS}"],
        "env": [
            {"name": "POD_IP", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}},
            {"name": "RAY_AUTH_MODE", "value": "token"},  # for the container that KubeRay adds
            _secret("RAY_AUTH_TOKEN", name=name, key="token"),
        ],
        "resources": {"limits": limits},
        "volumeMounts": [{"name": "data", "mountPath": "/data", "readOnly": True}] if data else [],
        # KubeRay's own probes would ask Ray's dashboard, which is off. --block ends with its node.
        "livenessProbe": {"exec": {"command": ["true"]}},
        "readinessProbe": {"exec": {"command": ["true"]}},
    }
    return {
        "terminationGracePeriodSeconds": _GRACE_SECONDS + 30,
        "enableServiceLinks": False,  # they would set variables named SCENEBENCH_...
        "containers": [container],
        "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": data}}] if data else [],
    }


def _secret(variable: str, **reference: object) -> dict[str, Any]:
    return {"name": variable, "valueFrom": {"secretKeyRef": reference}}
