"""The manifest's commands, run on test hosts as a kubelet would, but with no Kubernetes."""

import secrets
import signal

import yaml

from tests.hosts.lab import HOME, wait_for
from tests.hosts.user import Case, wait_for_nodes


def start_pod(host, group, token):
    [container] = group["template"]["spec"]["containers"]
    given = {"POD_IP": host.ip, "RAY_AUTH_TOKEN": token, "SCENEBENCH_HOME": f"{HOME}/volume"}
    environment = {
        variable["name"]: value
        for variable in container["env"]
        if (value := given.get(variable["name"], variable.get("value")))
    }
    arguments = [word.replace("$(POD_IP)", environment["POD_IP"]) for word in container["args"]]
    return host.start(*container["command"], *arguments, **environment)


def test_the_pods_commands_make_a_cluster_that_finishes_a_run_and_ends_on_sigterm(lab):
    lab.desk.run("platform", "cluster", "init", "kubernetes", "image", "--cpus=1")
    _, manifest = yaml.safe_load_all((lab.desk.home / "raycluster.yaml").read_text())
    for host in lab.hosts.values():
        with (host.folder / "hosts").open("a") as names:
            names.write(f"{lab.head.ip} scenebench-head-svc\n")
    token, node = secrets.token_hex(32), lab.workers[0]
    pods = {
        node: start_pod(node, manifest["spec"]["workerGroupSpecs"][0], token),
        lab.head: start_pod(lab.head, manifest["spec"]["headGroupSpec"], token),
    }
    wait_for(lambda: lab.head.run("ss", "-Htln", "sport = :6380"), "the readiness probe")
    lab.desk.environment |= {"RAY_ADDRESS": "scenebench-head-svc:6379", "RAY_AUTH_TOKEN": token}
    wait_for_nodes(lab.desk, node)

    case = Case(lab, "pods", [1])
    case.release()
    case.submit("--gpus=1")
    assert [run["status"] for run in case.ended()] == ["finished"]
    assert (lab.head.home / "volume/runs" / case.ids[0] / "predictions.json").exists()
    for host, pod in pods.items():
        host.signal("platform", signal.SIGTERM)
        host.finish(pod)
