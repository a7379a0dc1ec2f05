"""A planned run as work that travels: what it needs of a node, and what makes it the same run."""

import hashlib
import json
import time
from collections.abc import Iterator
from dataclasses import dataclass, fields, is_dataclass, replace
from pathlib import Path

import torch

from scenebench.cluster.orders import Assignment, Needs
from scenebench.data.files import stamp
from scenebench.registry import use_snapshots

from .execute import execute
from .outcome import Outcome
from .plan import Plan
from .provenance import code_digest, peak_memory, provenance


@dataclass(frozen=True)
class RunWork:
    """Serves every seed of a plan, so that it is stored and sent once."""

    plan: Plan
    code: str  # of the core, when it was submitted
    sameness: str

    @classmethod
    def of(cls, plan: Plan, code: str, libraries: dict[str, str], workers: int) -> RunWork:
        spec = plan.spec.to_json()
        spec["config"]["seed"] = None
        implied = {"swapped", "code"}  # by the rest
        spec = {key: spec[key] for key in spec.keys() - implied}
        files = list(map(stamp, _named_files(plan)))
        data = plan.train_fingerprint, plan.evaluation_fingerprint, plan.scored_inputs, files
        facts = json.dumps([spec, plan.plugins, code, libraries, data, workers], sort_keys=True)
        parent = plan.parent and replace(plan.parent, untrained=None)
        return cls(replace(plan, parent=parent), code, hashlib.sha256(facts.encode()).hexdigest())

    def identity(self, seed: int | None, parent: str | None) -> str:
        return hashlib.sha256(f"{self.sameness} {seed} {parent}".encode()).hexdigest()[:32]

    def needs(self, version: str) -> Needs:
        installed = (facts for facts in self.plan.plugins.values() if "path" not in facts)
        packages = {"scenebench": version} | {f["package"]: f["version"] for f in installed}
        return Needs(tuple(packages.items()), tuple(map(str, _paths(self.plan))))

    def __call__(self, given: Assignment) -> Outcome:
        assert given.seed is not None
        started = time.perf_counter()
        parent = self.plan.parent
        plan = replace(
            self.plan,
            spec=replace(self.plan.spec, seed=given.seed),
            parent=parent and replace(parent, id=str(given.parent), folder=given.parent_folder),
        )
        sources, code = _sources(plan), code_digest()
        results = execute(plan, given.folder, given.report, given.supervisor)
        usage = time.perf_counter() - started, peak_memory()
        present = torch.cuda.device_count() if given.share.gpus else 0
        gpus = [torch.cuda.get_device_name(index) for index in range(present)]
        found = provenance(cpus=given.share.cpus, gpus=gpus, workers=given.share.workers)
        plugins = {name: facts | {"source": sources[name]} for name, facts in plan.plugins.items()}
        # Installed code may change while a run waits. The run then stands for no later submit.
        same = (plugins, code) == (plan.plugins, self.code)
        identity = self.identity(given.seed, given.parent) if same else None
        return Outcome(results, *usage, found | {"plugins": plugins}, identity)


def _sources(plan: Plan) -> dict[str, str]:
    spec, registry = plan.spec, use_snapshots(plan.spec.snapshots)
    named = [(choice.kind, choice.name) for choice in (spec.dataset, *spec.stages)]
    named += [("metric", name) for name in spec.metrics]
    return {name: registry.find(kind, name).source_hash() for kind, name in named}


def _paths(plan: Plan) -> list[Path]:
    """The files and folders that the run reads. GloVe's vectors travel in the plan."""
    spec = plan.spec
    fresh = [stage for stage in spec.stages if stage.name not in plan.inherited]
    found = (path for choice in (spec.dataset, *fresh) for path in _within(choice.options))
    return sorted({path for path in found if path.exists()})


def _named_files(plan: Plan) -> list[Path]:
    """Those in a stage's folders too. The fingerprints stand for the data set's folders."""
    spec = plan.spec
    of_stages = [path for stage in spec.stages for path in _within(stage.options)]
    inside = (path for folder in of_stages for path in folder.rglob("*"))
    named = {*_within(spec.dataset.options), *_within(spec.words), *of_stages, *inside}
    return sorted(filter(Path.is_file, named))


def _within(value: object) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif is_dataclass(value):
        for field in fields(value):
            yield from _within(getattr(value, field.name))
    elif isinstance(value, tuple | list):
        for item in value:
            yield from _within(item)
