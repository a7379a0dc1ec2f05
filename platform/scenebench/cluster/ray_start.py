"""`ray start` without Ray's client server.

Where gRPC is installed it would take a fixed port, and no option turns it off.
"""

from ray.scripts import scripts

if __name__ == "__main__":
    vars(scripts)["get_ray_client_dependency_error"] = lambda: ImportError("not wanted")
    scripts.start(prog_name="ray start")
