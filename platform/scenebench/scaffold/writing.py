"""Filling in the templates. Their code is plain Python, so that it is linted and type-checked."""

import keyword
import re
import shutil
from importlib.metadata import distributions
from pathlib import Path

from scenebench.config.resolving import RESERVED
from scenebench.errors import InputError
from scenebench.registry import KINDS, load_registry, module_in_use
from scenebench.suggestions import suggest

_TEMPLATES = Path(__file__).parent / "templates"
_ON_SCANS = ("relation-encoder", "decoder", "metric", "method")


def new_plugin(kind: str, name: str, parent: Path) -> list[str]:
    """Write the folder `name`, and return the commands that try it."""
    if kind not in KINDS:
        raise InputError(f"{kind!r} is no kind of plugin. {suggest(kind, KINDS)}")
    module, folder = name.replace("-", "_"), parent / name
    if not re.fullmatch(r"[a-z]([a-z0-9_-]{0,38}[a-z0-9])?", name):
        raise InputError(
            f"{name!r} cannot name a plugin. Use up to 40 lower-case letters, digits and hyphens, "
            f"as in my-{kind}. The folder is made in the current one."
        )
    taken = f"{folder} exists, and nothing is overwritten. Choose another name."
    if folder.exists(follow_symlinks=False):
        raise InputError(taken)
    _check_free(name, module, folder)

    preset = "demo" if kind in _ON_SCANS else "demo-images"
    commands = [f"platform plugins check ./{name}", f"platform submit ./{name} {preset}"]
    facts = {"name": name, "module": module, "kind": kind.replace("-", " "), "preset": preset}
    code = _read(f"{kind.replace('-', '_')}.py").replace('"NAME"', f'"{name}"')
    files = {
        f"{module}/__init__.py": code,
        "pyproject.toml": _read("pyproject.txt").format_map(facts),
        "README.md": _read("readme.txt").format_map(facts),
        f"tests/test_{module}.py": _read("test.txt"),
    }
    try:
        folder.mkdir()
        try:
            for path, text in files.items():
                (folder / path).parent.mkdir(exist_ok=True)
                (folder / path).write_text(text, encoding="utf-8")
        except OSError:
            shutil.rmtree(folder)  # made just now, so that the command can be given again
            raise
    except OSError as error:
        raise InputError(
            f"{folder} cannot be written ({error.strerror}). Go to another folder."
        ) from error
    return commands


def _check_free(name: str, module: str, folder: Path) -> None:
    """Once installed, the plugin must neither hide anything nor be hidden."""
    holder = None
    if entry := next((e for e in load_registry().entries if e.name == name), None):
        holder = f"a {entry.kind} of {entry.package}"
    elif name in RESERVED:
        holder = "a key of configs"
    elif keyword.iskeyword(module) or module == "tests" or module_in_use(module, folder):
        holder = "a Python module or keyword"
    elif any(distributions(name=name)):
        holder = "an installed package"
    if holder:
        raise InputError(f"{name!r} is the name of {holder}. Choose another, such as my-{name}.")


def _read(template: str) -> str:
    return (_TEMPLATES / template).read_text(encoding="utf-8")
