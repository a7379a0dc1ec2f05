"""A run's model before training: its vocabulary, its stages and the weights they inherit."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from traceback import walk_tb

import psutil

from scenebench.api import Annotations, Dataset, InputError, Setup, Vocabulary, WordEmbedding
from scenebench.config import RunSpec
from scenebench.data.glove import read_glove
from scenebench.data.vocabulary import MARKERS, choose_words
from scenebench.engine import Checkpoint, Pipeline, build_pipeline, is_out_of_memory, weights_within
from scenebench.registry import explain, load_registry


def assemble(
    spec: RunSpec,
    dataset: Dataset,
    vocabulary: Vocabulary,
    checkpoint: Checkpoint | None = None,
    fresh: Collection[str] = (),
) -> Pipeline:
    """On data without scene classes, trained stages go on naming the checkpoint's."""
    setup = Setup(
        modality=dataset.modality,
        vocabulary=vocabulary,
        classes=dataset.classes,
        subclasses=dataset.subclasses,
        scene_classes=dataset.scene_classes
        or (checkpoint.setup.scene_classes if checkpoint else ()),
        point_features=dataset.point_features,
        frames=dataset.frames,
    )
    return build_stages(spec, setup, fresh)


def build_stages(spec: RunSpec, setup: Setup, fresh: Collection[str] = ()) -> Pipeline:
    """Only the `fresh` stages load pretrained weights. The others await a checkpoint's."""
    registry = load_registry()
    stages = [
        (s.name, registry.find(s.kind, s.name).component.build, s.options) for s in spec.stages
    ]
    restored = [stage.name for stage in spec.stages if stage.name not in fresh]
    memory = psutil.virtual_memory().total
    try:
        with weights_within(memory // 2):  # their gradients take as much again
            return build_pipeline(stages, setup, spec.search, spec.seed, restored)
    except Exception as error:
        built = {type(frame.f_locals.get("self")) for frame, _ in walk_tb(error.__traceback__)}
        name, build = next(((n, b) for n, b, _ in stages if b in built), ("The model", None))
        if not is_out_of_memory(error):
            added = [s.name for s in spec.stages if not registry.find(s.kind, s.name).built_in]
            if isinstance(error, InputError) or not added:
                raise
            # A built-in stage may trip over the width that an added one declared.
            raise InputError(
                f"{name} cannot be built. {explain(error, build.__module__ if build else '')}. "
                f"Run `platform plugins check` on {name if name in added else ' and '.join(added)}."
            ) from error
        raise InputError(
            f"{name} is too large for this machine's {memory / 1e9:.0f} GB of memory. Lower its "
            "widths or its number of layers, or those of the stages and word vectors that it reads."
        ) from error


def choose_vocabulary(
    spec: RunSpec,
    dataset: Dataset,
    training: Mapping[str, Annotations],
    checkpoint: Checkpoint | None,
) -> Vocabulary:
    """The training captions' words, unless the decoder starts from weights made for others."""
    decoder = next((stage.name for stage in spec.stages if stage.kind == "decoder"), None)
    if decoder is None:
        return Vocabulary(MARKERS)
    build = load_registry().find("decoder", decoder).component.build
    quotes = build.quotes and decoder not in spec.frozen
    if (
        checkpoint
        and not quotes
        and checkpoint.weights.keys() & {decoder, *_lenders(build.borrows)}
    ):
        vocabulary = _with_vectors(spec, checkpoint.vocabulary.words, prune=False)
        # A decoder that learns nothing here keeps its scene words, whatever this data's classes.
        learns = decoder not in spec.frozen and any(s.descriptions for s in training.values())
        relearned = dataset.scene_classes if learns else ()
        vocabulary = replace(vocabulary, scenes=relearned or checkpoint.vocabulary.scenes)
        stage = assemble(spec, dataset, vocabulary, checkpoint).stages[decoder]
        if checkpoint.fits(decoder, stage) or checkpoint.lends(decoder, stage, vocabulary):
            return vocabulary

    def captions() -> Iterator[tuple[str, ...]]:  # millions of them do not fit in a list
        return (d.tokens for i in sorted(training) for d in training[i].descriptions)

    words = choose_words(captions(), 1 if quotes else spec.words.min_count)
    if words == MARKERS and any(captions()):
        raise InputError(
            f"words.min_count: no word occurs {spec.words.min_count:,} times in the training "
            "captions. Lower it."
        )
    vocabulary = _with_vectors(spec, words, prune=not quotes)
    counts = Counter(word for tokens in captions() for word in vocabulary.encode(tokens))
    frequencies = tuple(counts[word] for word in range(len(vocabulary)))
    return replace(vocabulary, counts=frequencies, scenes=dataset.scene_classes)


def _lenders(borrows: Mapping[str, str]) -> list[str]:
    return sorted({source.partition(".")[0] for source in borrows.values()})


def _with_vectors(spec: RunSpec, words: tuple[str, ...], *, prune: bool) -> Vocabulary:
    """With `prune`, words that GloVe lacks leave the vocabulary, as in the papers."""
    path = spec.words.glove
    if path is None:
        if not spec.words.learn:
            raise InputError(
                "This config uses GloVe's word vectors. Name the file with "
                "--set words.glove=FILE, or learn the vectors with --set words.learn=true."
            )
        return Vocabulary(words, spec.words.width)
    registry = load_registry()
    needed = {
        w: s.name for s in spec.stages for w in registry.find(s.kind, s.name).component.build.words
    }
    glove = read_glove(path, {*words, *needed})
    for word, stage in needed.items():
        if word not in glove:
            raise InputError(f"{path} has no vector for {word!r}, which {stage} needs.")
    if glove.keys().isdisjoint(words[len(MARKERS) :]):
        raise InputError(f"{path} has none of the training captions' words. Is it GloVe?")
    if prune:
        words = tuple(word for word in words if word in glove or word in MARKERS)
    return Vocabulary(words, len(next(iter(glove.values()))), glove)


def inheritance(
    pipeline: Pipeline, checkpoint: Checkpoint | None, refitted: Collection[str] = ()
) -> tuple[tuple[str, ...], list[str]]:
    """The stages whose weights can start from the checkpoint, and notes that say so."""
    if checkpoint is None:
        return (), []
    # Shapes cannot tell one list of classes from another of the same length.
    same_scenes = checkpoint.setup.scene_classes == pipeline.setup.scene_classes
    wanted = [n for n, stage in pipeline.stages.items() if stage.state_dict() and n not in refitted]
    names = tuple(
        name
        for name in wanted
        if checkpoint.fits(name, pipeline.stages[name])
        and (same_scenes or name in pipeline.captioner)
    )
    if (pipeline.vocabulary.glove is None) != (checkpoint.vocabulary.glove is None):
        used = "learned vectors" if checkpoint.vocabulary.glove is None else "GloVe"
        for name in names:
            if any(isinstance(part, WordEmbedding) for part in pipeline.stages[name].modules()):
                raise InputError(f"--from: that run's {name} used {used}. Set `words` alike.")
    notes = [f"Starting from trained weights: {', '.join(names)}."] if names else []
    for name in (name for name in wanted if name not in names):
        stage = pipeline.stages[name]
        lenders = _lenders(stage.borrows)
        if checkpoint.lends(name, stage, pipeline.vocabulary):
            notes.append(f"{name} starts from the weights of {' and '.join(lenders)}.")
        elif checkpoint.weights.keys() & {name, *lenders}:
            notes.append(
                f"{name} starts untrained: its options or inputs differ from the earlier run's."
            )
    return names, notes
