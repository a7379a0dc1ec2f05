import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenebench.cluster.capacity import Node, Share, Wish, room
from scenebench.errors import InputError


def node(cpus, gpus):
    return Node(id="", name="", ip="", cpus=cpus, gpus=gpus)


@given(st.integers(1, 128), st.integers(1, 8), st.sampled_from([0.1, 0.25, 0.3, 0.5, 0.6, 1]))
def test_the_default_cpus_never_leave_a_gpu_idle(cpus, gpus, each):
    share = Wish(gpus=each).share_of([node(cpus, gpus)])
    assert room([node(cpus, gpus)], share) == gpus * int(1 / each)


def test_a_worker_does_not_straddle_nodes():
    nodes = [node(8, 1), node(8, 3)]
    assert [room(nodes, Share(1, 2, workers)) for workers in (1, 2)] == [1, 0]


@pytest.mark.parametrize("gpus", [-1, 0.001, 1.5, float("nan"), float("inf")])
def test_a_count_of_gpus_that_ray_cannot_give_is_refused(gpus):
    with pytest.raises(InputError, match="Give a whole number, or a fraction"):
        Wish(gpus=gpus)
