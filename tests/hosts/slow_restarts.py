"""A launched cluster comes back after its hosts have rebooted."""

from tests.hosts.lab import wait_for
from tests.hosts.services import start_sshd
from tests.hosts.user import launch, ray_up, wait_for_nodes


def starts_ended(head):
    logs = [log for log in head.logs() if log.name.startswith("monitor")]
    return sum(log.read_text().count("Applied config") for log in logs)


def test_a_worker_is_restarted_by_the_head_and_the_head_by_ray_up(lab):
    start_sshd(lab)
    launch(lab)
    # A host offers its CPUs before its start has ended, and one that dies until then is given up.
    wait_for(lambda: starts_ended(lab.head) == 2, "the autoscaler to have started both hosts")
    [monitor] = [p for p in lab.head.processes() if "/monitor.py" in " ".join(p.cmdline())]
    assert int(monitor.environ()["AUTOSCALER_NODE_START_WAIT_S"]) > 86400
    worker, other = lab.workers
    worker.power_off()
    wait_for_nodes(lab.desk, lab.head, other)
    worker.boot()
    wait_for_nodes(lab.desk, *lab.nodes)
    wait_for(lambda: starts_ended(lab.head) == 3, "the autoscaler to have restarted the host")

    for host in (lab.head, worker):
        host.power_off()
        host.boot()
    ray_up(lab)
    wait_for_nodes(lab.desk, *lab.nodes)
