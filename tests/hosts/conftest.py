import os

import pytest

from tests.hosts.lab import open_lab


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    if os.name != "posix" or os.geteuid():
        pytest.skip("needs root, for namespaces in which sshd and Slurm run")
    with open_lab(tmp_path_factory.mktemp("lab")) as opened:
        yield opened
        for host in opened.hosts.values():
            host.keep_logs()
