import os
import sys
from contextlib import contextmanager

from scenebench.registry import load_registry, use_snapshots


@contextmanager
def installed(folder, **sources):
    """Packages of one module each, with the metadata that pip would write."""
    for name, source in sources.items():
        (folder / f"{name}.py").write_text(source)
        info = folder / f"{name}-1.2.dist-info"
        info.mkdir(exist_ok=True)
        (info / "METADATA").write_text(f"Name: {name}\nVersion: 1.2\n")
        (info / "entry_points.txt").write_text(f"[scenebench]\n{name} = {name}\n")
    sys.path.append(str(folder))
    load_registry.cache_clear()
    try:
        yield load_registry()
    finally:
        use_snapshots(())
        sys.path.remove(str(folder))
        load_registry.cache_clear()
        for name, module in list(sys.modules.items()):
            if (vars(module).get("__file__") or "").startswith(f"{folder}{os.sep}"):
                del sys.modules[name]
