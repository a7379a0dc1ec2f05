"""From plans to the rows of the queue: parcels, groups, and the runs that are reused."""

import io
import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from scenebench.api import backbones
from scenebench.cluster.files import digest_of
from scenebench.cluster.orders import Order
from scenebench.store import UNDER_WAY, Entry, NewRun, Origin, Run, new_id

from .desk import Desk
from .plan import Plan
from .provenance import code_digest, versions
from .series import Member
from .work import RunWork


@dataclass(frozen=True)
class Draft:
    """A submit's runs, before any is stored."""

    entries: list[Entry]
    titles: dict[str, str]  # by id
    works: dict[str, bytes]  # the parcels of those that are new
    orders: list[Order]


def draft(
    desk: Desk,
    members: Sequence[Member],
    origin: Origin,
    terms: Order,
    *,
    seeds: int,
    rerun: bool,
) -> Draft:
    """`terms` is an order that lacks only its work and that work's needs."""
    made = Draft([], {}, {}, [])
    ids: dict[tuple[str, int], str] = {}  # by label and seed's offset
    rewarded: dict[str, bool] = {}
    code, libraries = code_digest(), versions("torchvision", "timm")
    for member in members:
        plan = member.plan
        work = RunWork.of(plan, code, libraries, terms.share.workers)
        if member.after is not None:
            parents: list[str | None] = [ids[member.after, offset] for offset in range(seeds)]
            inherited = rewarded[member.after]
        else:
            parents = [plan.parent.id if plan.parent else None] * seeds
            inherited = plan.parent is not None and desk.store.find(plan.parent.id).self_critical
        rewarded[member.label] = plan.spec.train.self_critical or inherited
        identities = [work.identity(plan.spec.seed + i, parents[i]) for i in range(seeds)]
        group, reused = (None, {}) if rerun else _reusable(desk, identities, plan.spec.seed)
        group = (group or new_id()) if seeds > 1 else None
        order = None
        if len(reused) < seeds:
            data = pickle.dumps(work)
            made.works[digest := digest_of(io.BytesIO(data))] = data
            order = replace(terms, work=digest, needs=work.needs(libraries["scenebench"]))
            made.orders.append(order)
        for offset, identity in enumerate(identities):
            run_id = ids[member.label, offset] = reused.get(identity) or new_id()
            seeded = replace(plan, spec=replace(plan.spec, seed=plan.spec.seed + offset))
            facts = _facts(seeded, origin, member.name, libraries)
            run = replace(facts, parent=parents[offset], self_critical=rewarded[member.label])
            made.entries.append(
                Entry(
                    id=run_id,
                    run=run,
                    group=group,
                    terms=order.to_json() if order else None,
                    reused=identity in reused,
                )
            )
            made.titles[run_id] = ", ".join(filter(None, [f"seed {run.seed}", member.label]))
    return made


def pretrained_files() -> dict[str, Path]:
    """What planning took from Hugging Face, by path in the hub's cache."""
    if not backbones.fetched:
        return {}
    from huggingface_hub.constants import HF_HUB_CACHE
    from huggingface_hub.file_download import repo_folder_name

    found = {}
    for repository in backbones.fetched:
        folder = Path(HF_HUB_CACHE, repo_folder_name(repo_id=repository, repo_type="model"))
        for reference in folder.glob("refs/*"):
            snapshot = folder / "snapshots" / reference.read_text(encoding="ascii").strip()
            for path in (reference, *filter(Path.is_file, snapshot.rglob("*"))):
                found[path.relative_to(HF_HUB_CACHE).as_posix()] = path
    return found


def _reusable(
    desk: Desk, identities: Sequence[str], first_seed: int
) -> tuple[str | None, Mapping[str, str]]:
    """The group for these seeds to join, and by identity the finished runs that stand for them."""
    found = {identity: desk.store.identical(identity)[::-1] for identity in identities}
    if len(identities) == 1:
        return None, {identity: runs[0].id for identity, runs in found.items() if runs}
    # A run is in one group alone, and a group must not come to hold a seed twice.
    group = next((run.group for runs in found.values() for run in runs if run.group), None)
    reused = _within(found, group)
    if group is not None:
        others = (r for r in desk.store.find_group(group).runs if r.id not in reused.values())
        if any(0 <= (r.seed or 0) - first_seed < len(identities) for r in filter(_counts, others)):
            return None, _within(found, None)
    return group, reused


def _within(found: Mapping[str, Sequence[Run]], group: str | None) -> dict[str, str]:
    """For each identity a run of that group, or else one of no group."""
    chosen = {
        identity: [run for each in (group, None) for run in runs if run.group == each]
        for identity, runs in found.items()
    }
    return {identity: runs[0].id for identity, runs in chosen.items() if runs}


def _counts(run: Run) -> bool:
    return run.status == "finished" or run.status in UNDER_WAY


def _facts(plan: Plan, origin: Origin, name: str | None, libraries: dict[str, str]) -> NewRun:
    return NewRun(
        name=name,
        method=plan.spec.method,
        origin=origin,
        task=plan.task,
        dataset=plan.dataset,
        split=plan.split,
        setting=plan.setting,
        synthetic=plan.synthetic,
        official=plan.official,
        model_labelled=plan.model_labelled,
        substitute_input=plan.substitute_input,
        hidden=plan.hidden,
        partition=getattr(plan.spec.dataset.options, "partition", None),
        seed=plan.spec.seed,
        parameters=plan.parameters,
        train_fingerprint=plan.train_fingerprint,
        evaluation_fingerprint=plan.evaluation_fingerprint,
        training_ids=plan.training_ids,
        spec=plan.spec.to_json(),
        notes=plan.notes,
        # The worker adds its hardware, and puts its own libraries in place of these.
        provenance={
            "plugins": plan.plugins,
            "word_vectors": plan.word_vectors,
            "libraries": libraries,
        },
    )
