"""Reading YAML as people write it, within limits."""

import re
from pathlib import Path
from typing import Any

import yaml

from scenebench.errors import InputError

MAX_BYTES = 1_000_000
MAX_VALUES = 10_000  # with aliases expanded

_DEEPEST = 20
_EXPONENT = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)[eE][-+]?[0-9]+")
_MISREAD = re.compile(r"[-+]?(0[0-9_]+$|[0-9][0-9_]*[:-][0-9])")  # as octal, base 60 or a date


class _Loader(yaml.SafeLoader):
    """PyYAML follows YAML 1.1, in which 1e-4 is text, 010 is eight and 1:30 is ninety."""

    _composed = 0

    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        if kind is yaml.ScalarNode and implicit[0]:
            if _EXPONENT.fullmatch(value):
                return "tag:yaml.org,2002:float"
            if _MISREAD.match(value):  # it stays text, until its key's type is known
                return "tag:yaml.org,2002:str"
        return super().resolve(kind, value, implicit)

    def compose_node(self, parent: Any, index: Any) -> yaml.Node:
        self._composed += 1  # to parse a megabyte of values before counting them takes seconds
        if self._composed > 2 * MAX_VALUES:  # with their keys
            raise OverflowError
        return super().compose_node(parent, index)

    def fetch_flow_collection_start(self, TokenClass: Any) -> None:
        if self.flow_level > _DEEPEST:  # the scanner looks at every open bracket for each token
            raise ValueError("it is nested too deeply")
        super().fetch_flow_collection_start(TokenClass)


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
        remedy = " Indent with spaces." if "'\\t'" in str(error.problem) else ""
        if "\xa0" in text:
            remedy = " It has no-break spaces, as from a web page: type plain ones."
        raise InputError(f"{source}{line}: not valid YAML: {error.problem}.{remedy}") from error
    except OverflowError as error:
        raise InputError(
            f"{source}: a config may hold at most {MAX_VALUES:,} values and 1 MB, with its aliases "
            "written out."
        ) from error
    # The last two come from a tag on a value that does not fit it, such as `!!bool 3`.
    except (yaml.YAMLError, ValueError, RecursionError, LookupError, AttributeError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{source}: not valid YAML: {cause}.") from error


def _check(root: yaml.Node, source: str) -> None:
    """Refuse a repeated key, of which PyYAML keeps the last, and aliases that multiply."""
    nodes, size = [root], 0
    for node in nodes:
        if isinstance(node, yaml.ScalarNode):
            size += len(node.value)
        elif isinstance(node, yaml.SequenceNode):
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
                size += len(key.value)
                nodes.append(value)
        if len(nodes) > MAX_VALUES or size > MAX_BYTES:
            raise OverflowError
