import pytest

import scenebench
from scenebench import config, metrics


@pytest.mark.parametrize("package", [scenebench, config, metrics])
def test_every_exported_name_loads_on_first_use(package):
    assert [name for name in package.__all__ if not hasattr(package, name)] == []
    assert not hasattr(package, "unheard_of")
