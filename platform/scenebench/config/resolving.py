"""From a plugin's name, a config and overrides to a `RunSpec`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields, replace
from typing import Annotated, Any

from pydantic import Field

from scenebench.api import Search
from scenebench.engine import TrainOptions
from scenebench.errors import InputError
from scenebench.registry import STAGE_KINDS, load_registry, name_taken, submitted
from scenebench.suggestions import suggest

from .layers import FILE_KEYS, Layer, Setting, config_layers, merge, override_layer
from .plugins import still_used, use_plugins
from .spec import MAX_SEED, STAGE_KEYS, Choice, RunSpec, WordOptions
from .validation import build_options, convert
from .variants import Variant

SECTIONS: Mapping[str, type[Any]] = {"train": TrainOptions, "words": WordOptions, "search": Search}
PLAIN_KEYS = ("method", "seed", "metrics", "freeze", "plugins", *STAGE_KEYS.values())
RESERVED = (*SECTIONS, *PLAIN_KEYS, *FILE_KEYS, "dataset")  # a stage cannot have these names
CAPTIONER = ("detector", "relation-encoder", "decoder")  # what `freeze: [captioner]` stands for


def resolve(
    plugin: str,
    config: str,
    overrides: Sequence[str] = (),
    freeze: Sequence[str] = (),
    *,
    variant: Variant | None = None,
    parent: Mapping[str, Any] | None = None,
) -> RunSpec:
    """`plugin` is a method, or else a stage, data set or metric for the config's base method.

    It is given by its name, its path, or PATH:NAME.

    `parent` is the stored spec of the run that this one starts from.
    """
    variant = variant or Variant()
    documents, typed = config_layers(str(config)), override_layer(overrides)
    if variant.presets:
        documents = [*variant.presets, *(document for document in documents if document.users)]
    last = [typed, *variant.layers]
    given, inherited = use_plugins(merge([*documents, *last]), parent, plugin)
    registry, entry = load_registry(), submitted(plugin, next(iter(given), None))
    plugin = entry.name
    if entry.kind == "method":
        if typed.values.get("method", plugin) != plugin:
            raise InputError(f"--set method: {plugin} is a method itself. Submit one of the two.")
        base = _value(merge(variant.layers), "method", str, plugin)
    elif (base := _value(merge([*documents, *last]), "method", str, None)) is None:
        raise InputError(f"{config}: no method to put {plugin} into. Add `method: NAME`.")

    layers = [Layer(f"method {base}", registry.find("method", base).component.config, users=False)]
    for document in documents:
        by_method = document.by_method()
        for name in by_method if document.users else ():
            registry.find("method", name)
        layers += [document, *([by_method[base]] if base in by_method else [])]
    notes = []
    if entry.kind == "dataset":
        layers.append(Layer(plugin, {"dataset.name": plugin}))
    elif entry.kind == "metric":
        listed = _value(merge([*layers, *last]), "metrics", tuple[str, ...], ())
        last.append(Layer(plugin, {"metrics": list(dict.fromkeys([*listed, plugin]))}))
    elif entry.kind != "method":
        key = STAGE_KEYS[entry.kind]
        chain = entry.kind == "relation-encoder"
        replaced = _value(merge(layers), key, tuple[str, ...], ()) if chain else ()
        if replaced and key not in typed.values:
            notes.append(
                f"{plugin} replaces the whole chain of relation encoders ({', '.join(replaced)}). "
                f"To place it in the chain: --set {key}=[{replaced[0]},{plugin}]"
            )
        layers.append(Layer(plugin, {key: [plugin] if chain else plugin}))

    usual = _chosen(merge(x for x in [*layers, *last] if not x.users or x in variant.layers))
    asked = (*_value(merge([*layers, *last]), "freeze", tuple[str, ...], ()), *freeze)
    layers += last
    if parent is not None:
        layers = _with_parent(layers, parent["config"], whole="captioner" in asked)
    # Among several runs, a `--set` may be meant for the others: see `refuse_idle`.
    spec = _build(base, merge(layers), variant.swept if variant.label else [typed])

    names = [stage.name for stage in spec.stages]
    if entry.kind != "method" and plugin not in (*names, spec.dataset.name, *spec.metrics):
        raise InputError(f"--set leaves {plugin} out of the run. Name it there, or submit {base}.")
    recipe = _chosen(merge(layers[:1]))
    if plugin not in names and any(plugin in chosen for chosen in recipe.values()):
        # The board would show another stage's scores under this one's name.
        raise InputError(
            f"The method {plugin} trains the stage {plugin}, which {config} or --set replaces. "
            "Choose a config that keeps it."
        )
    if variant.own and (kept := sorted(merge([variant.own]).keys() & merge([typed]).keys())):
        notes.append(f"The variant {variant.name} keeps its own {', '.join(kept)}, despite --set.")
    final = _chosen(merge(layers))
    swaps = ["+".join(final[k]) or f"no {k}" for k in STAGE_KINDS if final[k] != usual[k]]
    # A run shows its partition apart, and a method's mean is taken over them.
    swept = [text for key, text in variant.point.items() if key != "dataset.partition"]
    marks = ", ".join(filter(None, [variant.name, *swaps, *swept]))
    # The kinds of stage that this command, and not its config, chose.
    chosen = [k for k in STAGE_KINDS if final[k] != usual[k] and STAGE_KEYS[k] in typed.values]
    chosen = [entry.kind] if entry.kind in STAGE_KINDS else chosen
    inherited = still_used(inherited, spec)
    used = {base, *names, spec.dataset.name, *spec.metrics}
    notes += [name_taken(each) for each in registry.ignored if each.name in used]
    notes += [f"{each.package} runs as it was in the earlier run." for each in inherited]
    return replace(
        spec,
        snapshots=(*given, *inherited),
        swapped=chosen[0] if len(chosen) == 1 else None,
        method=f"{base} ({marks})" if marks else base,
        frozen=_frozen(spec.stages, asked),
        notes=tuple(notes),
    )


def refuse_idle(overrides: Sequence[str], specs: Sequence[RunSpec]) -> None:
    """Refuse a `--set` for a stage that none of the runs has."""
    typed = override_layer(overrides)
    stages = {stage.name: stage for spec in specs for stage in spec.stages}
    _refuse_unknown(merge([typed]), list(stages.values()), [typed])


def _with_parent(layers: list[Layer], config: Mapping[str, Any], *, whole: bool) -> list[Layer]:
    """Add the earlier run's stage options, and with `whole` its choice of captioner.

    They override the method and the presets. They yield to the user, and to a preset that
    freezes stages, since that was written for trained ones.
    """
    stages = _chosen(merge([Layer("", config)]))
    values = {name: config[name] for names in stages.values() for name in names}
    if whole and stages["decoder"]:
        values |= {STAGE_KEYS[kind]: config[STAGE_KEYS[kind]] for kind in CAPTIONER}
    place = next(i for i, x in enumerate(layers) if x.users or "freeze" in x.values)

    def placed() -> list[Layer]:
        return [*layers[:place], Layer("the earlier run", values, users=False), *layers[place:]]

    if stages["decoder"] and stages["decoder"] == _chosen(merge(placed()))["decoder"]:
        values |= {section: config[section] for section in ("words", "search")}
    return placed()


def reopen(stored: Mapping[str, Any], overrides: Sequence[str] = ()) -> RunSpec:
    """The spec of a trained run, changed only in what does not need training again."""
    typed = override_layer(overrides)
    for key, _ in typed.settings():
        fixed = key.partition(".")[0] in {"train", "words", *PLAIN_KEYS} - {"metrics", "plugins"}
        if fixed and key != "train.device":
            raise InputError(f"--set {key}: the run is already trained. Submit a new run instead.")
    config = {**stored["config"], "train": {**stored["config"]["train"], "device": "auto"}}
    given, inherited = use_plugins(merge([typed]), stored)
    settings = merge([Layer("the run", config, users=False), typed])
    try:
        spec = _build(config["method"], settings, [typed])
    except InputError as error:
        if len(given) + len(inherited) >= len(stored.get("snapshots", ())):
            raise
        raise InputError(
            f"{error} The run used a plugin by its path, and a run's folder holds no code. "
            "Install that plugin, or name the run by its id in the store that it was made in."
        ) from error
    return replace(spec, method=stored["method"], snapshots=(*given, *inherited))


def _build(base: str, settings: dict[str, Setting], strict: Collection[Layer]) -> RunSpec:
    stages: list[Choice] = []
    for kind, names in _chosen(settings).items():
        for name in names:
            if name in (*RESERVED, *(stage.name for stage in stages)):
                raise InputError(f"The name {name!r} stands for two things in this run. Keep one.")
            options = load_registry().find(kind, name).component.options
            stages.append(Choice(kind, name, build_options(options, name, settings)))
    _refuse_unknown(settings, stages, strict)
    metrics = _value(settings, "metrics", tuple[str, ...], ())
    for name in metrics:
        load_registry().find("metric", name)
    return RunSpec(
        method=base,
        base_method=base,
        seed=_value(settings, "seed", Annotated[int, Field(ge=0, le=MAX_SEED)], 0),
        dataset=_dataset(settings),
        stages=tuple(stages),
        metrics=metrics,
        **{name: build_options(cls, name, settings) for name, cls in SECTIONS.items()},
    )


def _value(settings: Mapping[str, Setting], key: str, hint: Any, default: Any) -> Any:
    if key not in settings or settings[key].value is None:
        return default
    return convert(key, settings[key], hint)


def _chosen(settings: Mapping[str, Setting]) -> dict[str, tuple[str, ...]]:
    """The names of the stages of each kind."""
    chosen = {}
    for kind, key in STAGE_KEYS.items():
        if kind == "relation-encoder":
            chosen[kind] = _value(settings, key, tuple[str, ...], ())
        else:
            name = _value(settings, key, str, None)
            chosen[kind] = () if name is None else (name,)
    return chosen


def _dataset(settings: Mapping[str, Setting]) -> Choice:
    name = _value(settings, "dataset.name", str, None)
    if name is None:
        raise InputError("The config names no data set. Add `extends: PRESET` or `dataset.name`.")
    options = load_registry().find("dataset", name).component.options
    known = {f"dataset.{field.name}" for field in fields(options)}
    # When the user changes the data set, a preset's keys for the former one lapse.
    changed = settings["dataset.name"].layer.users
    kept = {k: s for k, s in settings.items() if k in known or s.layer.users or not changed}
    del kept["dataset.name"]
    return Choice("dataset", name, build_options(options, "dataset", kept))


def _refuse_unknown(
    settings: Mapping[str, Setting], stages: list[Choice], strict: Collection[Layer]
) -> None:
    """A file may hold options for stages that this run lacks. In `strict` they are a slip."""
    installed = {e.name: e.component for e in load_registry().entries if e.kind in STAGE_KINDS}
    used = {"dataset", *SECTIONS, *(stage.name for stage in stages)}
    for key, setting in settings.items():
        section, dot, option = key.partition(".")
        if key in PLAIN_KEYS or (dot and section in used) or not setting.layer.users:
            continue
        place = setting.layer.source
        if not dot and (section in used or section in installed):
            if setting.value is None:  # a section whose keys are all commented out
                continue
            raise InputError(f"{place}: {key} is a section. Set one of its keys: {key}.KEY.")
        if section not in installed:
            sections = {**SECTIONS, **{name: item.options for name, item in installed.items()}}
            known = [f"{name}.{f.name}" for name, cls in sections.items() for f in fields(cls)]
            known += [*PLAIN_KEYS, *FILE_KEYS, "dataset.name", "dataset.root", "dataset.split"]
            # A section named after the plugin's file, say, means one of this run's.
            near = {f"{name}.{option}" for name in used if setting.layer in strict} & {*known}
            known = [k for k in known if k.endswith(f".{key}")] or [*near] or known
            raise InputError(f"{place}: unknown key {key!r}. {suggest(key, known)}")
        if setting.layer in strict:
            names = ", ".join(stage.name for stage in stages)
            raise InputError(f"{place} {key}: {section} is not among this run's stages ({names}).")
        build_options(installed[section].options, section, settings)


def _frozen(stages: Sequence[Choice], freeze: Sequence[str]) -> tuple[str, ...]:
    """`--freeze` takes a stage's name, its kind, or `captioner`."""
    aliases = {s.name: {s.name, s.kind, STAGE_KEYS[s.kind].replace("_", "-")} for s in stages}
    aliases |= {s.name: aliases[s.name] | {"captioner"} for s in stages if s.kind in CAPTIONER}
    known = {"captioner"}.union(*aliases.values())
    asked = {name if name in known else name.replace("_", "-") for name in freeze}
    if unknown := sorted(asked - known):
        raise InputError(f"--freeze {unknown[0]}: no such stage. {suggest(unknown[0], known)}")
    return tuple(name for name, names in aliases.items() if names & asked)
