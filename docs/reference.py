"""Writes api.md from the source of `scenebench.api`. Run it with `make docs`."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec, resolve_name
from pathlib import Path

from scenebench import api

PAGE = Path(__file__).with_name("api.md")
OPENING = """\
# The plugin API

All that `scenebench.api` exports. `make docs` writes this page from the source.
[Plugins](plugins.md) says how the parts work together, and [Checking a plugin](checking.md) what
they are held to.

Shapes are in brackets: B scenes, G annotated regions, R proposed regions, T targets, K items or
neighbours, S references, M captions, L words and N points. Tensors are float32, int64 or bool.
Padding may hold any finite values, so read the mask.
"""
# Each section's modules, by the last part of their names.
SECTIONS = {
    "Offering a plugin": ("api", "hooks", "errors"),
    "Stages": ("stages",),
    "What stages take and give": ("batch", "outputs", "graph", "frames"),
    "Words and losses": ("vocabulary", "words", "search", "teaching", "means"),
    "Boxes": ("boxes", "suppression"),
    "Image networks and classifiers": ("backbones", "photos", "lstm", "svm"),
    "Data sets and metrics": ("base", "annotations", "predictions", "tasks"),
}


@dataclass(frozen=True)
class Definition:
    name: str
    module: str
    node: ast.stmt

    def stub(self) -> str:
        """Its source, less its private parts and the bodies of its functions."""
        lines = _source(self.module).splitlines()
        start = _commented(_start(self.node), lines)
        kept = dict(enumerate(lines[start - 1 : self.node.end_lineno], start))
        for member in [self.node, *getattr(self.node, "body", [])]:
            if isinstance(member, ast.FunctionDef) and (
                member is self.node or isinstance(self.node, ast.ClassDef)
            ):
                for number in _hidden(member, lines):
                    del kept[number]
        text = "\n".join(kept.values()).rstrip()
        while "\n\n\n" in text:
            text = text.replace("\n\n\n", "\n\n")
        return text


def is_public(function: ast.FunctionDef) -> bool:
    """`train` is torch's, and only overridden."""
    return function.name == "__init__" or not (function.name[0] == "_" or function.name == "train")


def definitions() -> list[Definition]:
    exported = [_define(name, api.__name__) for name in api.__all__]
    return [*exported, _define("Hooks", "scenebench.api.hooks")]


def page() -> str:
    places = [module for modules in SECTIONS.values() for module in modules]
    # `index` raises on a module that no section names.
    ordered = sorted(definitions(), key=lambda d: (places.index(_last(d.module)), d.node.lineno))
    index, body = ["| Section | Names |", "|---|---|"], []
    for title, modules in SECTIONS.items():
        own = [each for each in ordered if _last(each.module) in modules]
        index.append(f"| {title} | {', '.join(f'`{each.name}`' for each in own)} |")
        body += [f"## {title}", *(f"### {d.name}\n\n```python\n{d.stub()}\n```" for d in own)]
    return "\n\n".join([OPENING.rstrip(), "\n".join(index), *body]) + "\n"


def _define(name: str, module: str) -> Definition:
    """Follow the imports to the statement that defines the name."""
    for node in ast.parse(_source(module)).body:
        match node:
            case ast.ImportFrom() if name in (alias.name for alias in node.names):
                origin = "." * node.level + (node.module or "")
                return _define(name, resolve_name(origin, find_spec(module).parent))
            case (
                ast.ClassDef(name=found)
                | ast.FunctionDef(name=found)
                | ast.Assign(targets=[ast.Name(id=found)])
                | ast.AnnAssign(target=ast.Name(id=found))
                | ast.TypeAlias(name=ast.Name(id=found))
            ) if found == name:
                return Definition(name, module, node)
    raise LookupError(f"{module} does not define {name}")


def _hidden(function: ast.FunctionDef, lines: list[str]) -> Iterator[int]:
    first = function.body[0]
    if not is_public(function):
        start = _start(function)
    elif ast.get_docstring(function):
        start = first.end_lineno + 1
    else:
        start = _commented(first.lineno, lines)
    yield from range(start, function.end_lineno + 1)


def _start(node: ast.stmt) -> int:
    return min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])


def _commented(number: int, lines: list[str]) -> int:
    """The line at which the comments above this one begin."""
    while lines[number - 2].lstrip().startswith("#"):
        number -= 1
    return number


def _last(module: str) -> str:
    return module.rpartition(".")[2]


@cache
def _source(module: str) -> str:
    return Path(find_spec(module).origin).read_text(encoding="utf-8")


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
