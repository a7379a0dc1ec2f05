"""Names that tell recipes apart by as few words as it takes."""

import json
from collections import defaultdict
from collections.abc import Sequence

from scenebench.runs.ablations import Arm, Part


def chain_names(chains: Sequence[Sequence[Part]]) -> list[str]:
    """Each chain's stages, with the options and the source in which namesakes differ."""
    settings = {part: _settings(part) for chain in chains for part in chain}
    seen: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for part, each in settings.items():
        for key, value in each.items():
            seen[part.name, key].add(value)

    def name(part: Part) -> str:
        own = [f"{k}={v}" for k, v in settings[part].items() if len(seen[part.name, k]) > 1]
        return f"{part.name} ({', '.join(own)})" if own else part.name

    names = {part: name(part) for part in settings}
    return [" + ".join(names[part] for part in chain) or "none" for chain in chains]


def context_names(arms: Sequence[Arm], *, without: str = "") -> list[str]:
    """What surrounds the stages of one kind: the others, and the settings in which arms differ."""
    chains = [[p for p in arm.recipe.parts if not p.kind or p.kind != without] for arm in arms]
    common = set.intersection(*map(set, chains))
    telling = [[part for part in chain if part.kind or part not in common] for chain in chains]
    return [
        name.replace(" + ", " · ") + (f", from {arm.recipe.parent}" if arm.recipe.parent else "")
        for name, arm in zip(chain_names(telling), arms, strict=True)
    ]


def _settings(part: Part) -> dict[str, str]:
    options = json.loads(part.options) | {"source": part.source[:6]}
    return {key: v if isinstance(v, str) else json.dumps(v) for key, v in options.items()}
