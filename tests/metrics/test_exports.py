from scenebench import metrics


def test_every_exported_name_loads_on_first_use():
    assert [name for name in metrics.__all__ if not hasattr(metrics, name)] == []
