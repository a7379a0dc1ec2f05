"""The cache of compiled kernels, on a package of two small ones."""

import os
import shutil
import subprocess
import sys

import pytest

from scenebench_kernels.cpu import jit

INNER = "from .jit import inline\n@inline\ndef inner(): return {}"
OUTER = "from .inner import inner\nfrom .jit import kernel\n@kernel\ndef outer(): return inner()"


@pytest.fixture
def package(tmp_path):
    (folder := tmp_path / "small").mkdir()
    shutil.copy(jit.__file__, folder)
    (folder / "inner.py").write_text(INNER.format(1))
    (folder / "outer.py").write_text(OUTER)
    return folder


def result_and_cache_hits(package, **environment):
    script = "from small.outer import outer; print(outer(), len(outer.stats.cache_hits))"
    printed = subprocess.check_output(
        [sys.executable, "-B", "-c", script],
        cwd=package.parent,
        env=os.environ | {"NUMBA_CACHE_DIR": ""} | environment,
    )
    return tuple(map(int, printed.split()))


def test_a_kernel_is_cached_until_a_file_that_it_calls_into_changes(package):
    assert [result_and_cache_hits(package) for _ in range(2)] == [(1, 0), (1, 1)]
    (package / "inner.py").write_text(INNER.format(2))
    assert result_and_cache_hits(package) == (2, 0)


def test_a_kernel_runs_where_no_folder_is_writable(package):
    # A file in the way stops even root.
    (blocked := package / "__pycache__").touch()
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(blocked))
    assert result_and_cache_hits(package, **homes) == (1, 0)
