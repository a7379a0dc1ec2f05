"""`doctor`: what is installed, and whether it works."""

import typer

from scenebench.errors import InputError

from .options import AsJson
from .terminal import print_json, print_table, say

_SERVICES = ("ray", "sqlalchemy", "alembic", "psycopg", "streamlit")


def doctor(as_json: AsJson = False) -> None:
    """Show versions, and check the store and the kernels."""
    from scenebench.runs.provenance import versions
    from scenebench_kernels.check import check_kernels

    found = versions(*_SERVICES)
    absent = [name for name in _SERVICES if name not in found]
    store, reachable = _check_store()
    checks = check_kernels()
    if as_json:
        state = {"passed": reachable, "detail": store}
        kernels = [vars(check) for check in checks]
        print_json({"versions": found, "absent": absent, "store": state, "kernels": kernels})
    else:
        rows = [*found.items(), *((name, "not installed") for name in absent)]
        print_table(["library", "version"], rows)
        say(f"\nStore: {store}\n")
        print_table(
            ["kernel", "device", "backend", "result"],
            (
                [c.kernel, c.device, c.backend, f"{'ok' if c.passed else 'FAILED'}: {c.detail}"]
                for c in checks
            ),
        )
    if not (reachable and all(check.passed for check in checks)):
        raise typer.Exit(1)


def _check_store() -> tuple[str, bool]:
    """What to say of the store, and whether all is well. A bare GPU machine needs none."""
    from scenebench.paths import home

    try:
        from scenebench.store import read_store

        with read_store() as store:
            if store is None:
                return f"none yet; run folders will be in {home()}", True
            return f"{store.location}, {store.count():,} runs", True
    except ModuleNotFoundError as error:
        return f"not checked, since {error.name} is not installed", True
    except InputError as error:
        return str(error), False
