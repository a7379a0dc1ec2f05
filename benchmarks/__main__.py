"""Run the benchmarks and print one Markdown table."""

import argparse
import ast
import importlib
import os
import platform
import re
import sys
from pathlib import Path

from .timing import Comparison

COLUMNS = ("Work", "Against", "Ours", "Peer", "Ratio", "Target", "Remark")


def benchmark_names() -> list[str]:
    """Found by reading, since importing one benchmark may need a library that another does not."""
    return sorted(
        path.stem
        for path in Path(__file__).parent.glob("*.py")
        if any(
            isinstance(node, ast.FunctionDef) and node.name == "comparisons"
            for node in ast.parse(path.read_bytes()).body
        )
    )


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    parts = [f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores"]
    torch = sys.modules.get("torch")
    if torch is not None:
        parts.append(torch.cuda.get_device_name() if torch.cuda.is_available() else "no GPU")
        parts.append(f"torch {torch.__version__}")
    return "; ".join([*parts, f"Python {platform.python_version()}", platform.system()])


def figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def cells(row: Comparison) -> tuple[str, ...]:
    target = "" if row.target is None else f"{row.target:g}x"
    return (
        row.work,
        row.peer,
        f"{figure(row.ours)} {row.unit}",
        f"{figure(row.theirs)} {row.unit}",
        f"{figure(row.ratio)}x",
        f"{target}, **missed**" if row.missed else target,
        row.remark,
    )


def table(rows: list[Comparison]) -> str:
    lines = [COLUMNS, ("---",) * len(COLUMNS), *map(cells, rows)]
    return "\n".join(
        "| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines
    )


def main() -> None:
    known = benchmark_names()
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: {', '.join(known)}")
    names = parser.parse_args().names or known
    if unknown := [name for name in names if name not in known]:
        parser.error(f"no benchmark {unknown[0]!r}; choose from {', '.join(known)}")
    folder = os.environ.get("SCENEBENCH_TEST_DATA")
    data = Path(folder).absolute() if folder else None
    if data and not data.is_dir():
        parser.error(f"SCENEBENCH_TEST_DATA names {data}, which is no folder")

    rows = []
    try:
        for name in names:
            for row in importlib.import_module(f"benchmarks.{name}").comparisons(data):
                print(f"{name}: {row.work}: {figure(row.ratio)}x", file=sys.stderr)
                rows.append(row)
    finally:  # a failure late in a long run keeps the rows before it
        print(f"{table(rows)}\n\nHardware: {hardware()}.")


if __name__ == "__main__":
    main()
