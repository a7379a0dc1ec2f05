import pytest
import torch

from scenebench.cluster.capacity import Wish
from scenebench.cluster.grant import cgroup_quotas, grant, usable_cpus
from scenebench.errors import InputError


@pytest.mark.parametrize(("present", "asked", "given"), [(0, None, 0), (4, None, 1), (4, 0, 0)])
def test_a_run_gets_one_gpu_unless_told_otherwise(monkeypatch, present, asked, given):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: present)
    assert grant(Wish(gpus=asked), in_process=False).gpus == given


@pytest.mark.parametrize(("asked", "in_process"), [(2, False), (-1, False), (0, True)])
def test_a_request_that_cannot_be_met_is_refused(monkeypatch, asked, in_process):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    with pytest.raises(InputError, match=f"--gpus {asked} cannot"):
        grant(Wish(gpus=asked), in_process=in_process)


def test_omp_num_threads_lowers_the_cpus_but_never_raises_them(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    every = usable_cpus()
    for threads, expected in (("1", 1), ("100000", every), ("", every)):
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        assert usable_cpus() == expected


def test_the_quotas_of_enclosing_cgroups_count(tmp_path):
    files = {
        "job/cpu.max": "250000 100000\n",
        "job/step/cpu.max": "max 100000\n",
        "cpu/cpu.cfs_quota_us": "400000\n",
        "cpu/cpu.cfs_period_us": "100000\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(cgroup_quotas("0::/job/step\n", tmp_path)) == [2.5]
    assert list(cgroup_quotas("5:memory:/\n4:cpu,cpuacct:/docker/abc\n", tmp_path)) == [4]
