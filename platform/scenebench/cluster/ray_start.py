"""`ray start`, changed in two ways that it has no option for."""

from types import SimpleNamespace

from ray._private import ray_constants
from ray.scripts import scripts

if __name__ == "__main__":
    # No client server: where gRPC is installed it would take a fixed port.
    vars(scripts)["get_ray_client_dependency_error"] = lambda: ImportError("not wanted")
    # The setting that keeps Ray from looking up its address would also refuse to join a head.
    joining = vars(ray_constants) | {"ENABLE_RAY_CLUSTER": True}
    vars(scripts)["ray_constants"] = SimpleNamespace(**joining)
    scripts.start(prog_name="ray start")
