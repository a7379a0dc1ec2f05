"""`plugins list` and `plugins new`."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from .options import AsJson
from .terminal import print_json, print_table, say, warn

_KINDS = (
    "detector, relation-encoder, decoder, selector, region-classifier, pooling, scene-classifier, "
    "dataset, metric or method."
)


def list_plugins(
    plugin: Annotated[
        str | None,
        typer.Argument(metavar="[PLUGIN]", help="Only this name, package, folder or .py file."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List what the installed plugins offer, with their options, and any that is broken."""
    from scenebench.config.offers import defaults_of, modalities_of
    from scenebench.registry import load_registry, select

    header = ["kind", "name", "package", "version", "modality", "options"]
    rows = []
    for each in load_registry().entries if plugin is None else select(plugin):
        facts = [each.kind, each.name, each.package, each.version]
        modalities, options = modalities_of(each), defaults_of(each)
        if as_json:
            print_json(dict(zip(header, [*facts, modalities, options], strict=True)))
        rows.append([*facts, ", ".join(modalities), " ".join(_settings(options))])
    if not as_json:
        print_table(header, rows)
    for problem in load_registry().problems:
        if as_json:
            print_json({"source": problem.source, "error": problem.error})
        else:
            warn(f"Broken plugin {problem.source}: {problem.error}")


def _settings(options: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    """As `--set` takes them."""
    for key, value in options.items():
        if isinstance(value, dict) and value:
            yield from _settings(value, f"{prefix}{key}.")
        else:
            text = json.dumps(value, separators=(",", ":"), ensure_ascii=False).replace('"', "")
            yield f"{prefix}{key}={text}"


def new(
    kind: Annotated[str, typer.Argument(metavar="KIND", help=_KINDS)],
    name: Annotated[str, typer.Argument(metavar="NAME", help="Of the plugin, and of its folder.")],
) -> None:
    """Write the folder NAME: a small plugin that works, as an installable package."""
    from scenebench.scaffold import new_plugin

    commands = new_plugin(kind, name, Path())
    say(f"Wrote ./{name}. Its code is in {name}/{name.replace('-', '_')}/__init__.py. Try it:")
    for command in commands:
        say(f"  {command}")
