"""The command that makes a stored run again."""

import shlex
from collections.abc import Mapping
from typing import Any

import yaml

from scenebench.store import Run

Spec = Mapping[str, Any]

PLUGIN_PATH = "PLUGIN_PATH"  # stands for that of a plugin that is not installed


def config_file(run: Run, spec: Spec) -> tuple[str, str]:
    """The name and the text of the file that a trained run's command takes. It has every key."""
    return f"{run.id}.yaml", yaml.safe_dump(spec["config"], sort_keys=False)


def command(run: Run, spec: Spec, parent: Spec | None = None) -> str:
    """`parent` is the spec of the run that was evaluated, so that only changes are spelled out."""
    if run.origin == "scored":
        return shlex.join(["platform", "score", *_scoring(run, spec)])
    if run.origin == "evaluated":
        changes = _changes(spec["config"], parent["config"] if parent else {})
        return shlex.join(["platform", "evaluate", str(run.parent), *changes])
    words = [spec["config"]["method"], config_file(run, spec)[0]]
    if spec.get("snapshots"):  # a relation encoder that is named by its path replaces the chain
        chain = _flow(spec["config"]["relation_encoders"])
        words = [PLUGIN_PATH, words[1], "--set", f"relation_encoders={chain}"]
    words += ["--from", run.parent] if run.parent else []
    words += [word for name in spec["frozen"] for word in ("--freeze", name)]
    return shlex.join(["platform", "submit", *words, "--rerun"])


def _scoring(run: Run, spec: Spec) -> list[str]:
    options = {
        "--root": spec["dataset"].get("root"),
        "--split": run.split,
        "--setting": run.setting,
        "--scene-labels": spec["dataset"].get("scene_labels"),
        "--partition": run.partition,
        "--box-format": spec.get("box_format"),
    }
    given = [str(word) for pair in options.items() if pair[1] is not None for word in pair]
    return [run.dataset, spec["predictions"], *given, *(["--nms"] if spec.get("nms") else [])]


def _changes(config: Spec, earlier: Spec) -> list[str]:
    changed = {"metrics": config["metrics"]} if config["metrics"] != earlier.get("metrics") else {}
    for section, options in config.items():
        if isinstance(options, Mapping) and section not in ("train", "words"):
            before = earlier.get(section, {})
            changed |= {f"{section}.{k}": v for k, v in options.items() if before.get(k, ...) != v}
    return [word for key, value in changed.items() for word in ("--set", f"{key}={_flow(value)}")]


def _flow(value: object) -> str:
    return yaml.safe_dump([value], default_flow_style=True, width=2**20).strip()[1:-1]
