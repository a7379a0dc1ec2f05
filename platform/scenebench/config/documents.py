"""Reading YAML as people write it, within limits."""

import re
from pathlib import Path
from typing import Any

import yaml

from scenebench.errors import InputError

MAX_BYTES = 1_000_000
MAX_VALUES = 10_000  # with aliases expanded


class _Loader(yaml.SafeLoader):
    pass


# PyYAML follows YAML 1.1, in which 1e-4 is text.
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?[0-9]+\.?[0-9]*[eE][-+]?[0-9]+$"), "+-0123456789"
)


def read_document(path: Path) -> dict[Any, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: a config may be at most 1 MB. Is this the right file?")
        document = parse(path.read_text(encoding="utf-8-sig"), str(path))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text. Save it as UTF-8.") from error
    if not isinstance(document, dict):
        raise InputError(f"{path}: expected keys with values, such as `extends: demo`.")
    return document


def parse(text: str, source: str) -> Any:
    try:
        loader = _Loader(text)
        node = loader.get_single_node()
        if node is None:
            return None
        _check(node, source)
        return loader.construct_document(node)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{source}{line}: not valid YAML: {error.problem}.") from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{source}: not valid YAML: {str(error).splitlines()[0]}.") from error


def _check(root: yaml.Node, source: str) -> None:
    """Refuse a repeated key, of which PyYAML keeps the last, and aliases that multiply."""
    nodes = [root]
    for node in nodes:
        if isinstance(node, yaml.SequenceNode):
            nodes += node.value
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, value in node.value:
                place = f"{source}, line {key.start_mark.line + 1}"
                if not isinstance(key, yaml.ScalarNode):
                    raise InputError(f"{place}: a key must be a plain name.")
                if key.value in seen:
                    raise InputError(f"{place}: {key.value!r} is given twice. Keep one.")
                seen.add(key.value)
                nodes.append(value)
        if len(nodes) > MAX_VALUES:
            raise InputError(f"{source}: a config may hold at most {MAX_VALUES:,} values.")
