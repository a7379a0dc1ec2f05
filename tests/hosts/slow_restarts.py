"""A launched cluster comes back after its hosts have rebooted."""

from tests.hosts.services import start_sshd
from tests.hosts.user import launch, ray_up, wait_for_nodes


def test_a_worker_is_restarted_by_the_head_and_the_head_by_ray_up(lab):
    start_sshd(lab)
    launch(lab)
    worker, other = lab.workers
    worker.power_off()
    wait_for_nodes(lab.desk, lab.head, other)
    worker.boot()
    wait_for_nodes(lab.desk, *lab.nodes)

    for host in (lab.head, worker):
        host.power_off()
        host.boot()
    ray_up(lab)
    wait_for_nodes(lab.desk, *lab.nodes)
