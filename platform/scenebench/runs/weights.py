"""A run's model before training: its vocabulary, its stages and the weights they inherit."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from scenebench.api import Annotations, Dataset, InputError, Setup, Vocabulary, WordEmbedding
from scenebench.config import RunSpec
from scenebench.data.glove import read_glove
from scenebench.data.vocabulary import MARKERS, choose_words
from scenebench.engine import Checkpoint, Pipeline, build_pipeline
from scenebench.registry import load_registry

CHECKPOINTS = "checkpoints"  # within a run's folder


def assemble(spec: RunSpec, dataset: Dataset, vocabulary: Vocabulary) -> Pipeline:
    setup = Setup(
        modality=dataset.modality,
        vocabulary=vocabulary,
        classes=dataset.classes,
        subclasses=dataset.subclasses,
        scene_classes=dataset.scene_classes,
        point_features=dataset.point_features,
    )
    registry = load_registry()
    stages = [
        (s.name, registry.find(s.kind, s.name).component.build, s.options) for s in spec.stages
    ]
    return build_pipeline(stages, setup, spec.search, spec.seed)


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
    if checkpoint and decoder in checkpoint.weights:
        vocabulary = _with_vectors(spec, checkpoint.vocabulary.words, prune=False)
        if checkpoint.fits(decoder, assemble(spec, dataset, vocabulary).stages[decoder]):
            return vocabulary
    captions = [d.tokens for _, scene in sorted(training.items()) for d in scene.descriptions]
    words = choose_words(captions, spec.words.min_count)
    if words == MARKERS:
        raise InputError(
            f"words.min_count: no word occurs {spec.words.min_count:,} times in the training "
            "captions. Lower it."
        )
    vocabulary = _with_vectors(spec, words, prune=True)
    counts = Counter(word for tokens in captions for word in vocabulary.encode(tokens))
    return replace(vocabulary, counts=tuple(counts[word] for word in range(len(vocabulary))))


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
    pipeline: Pipeline, checkpoint: Checkpoint | None
) -> tuple[tuple[str, ...], list[str]]:
    """The stages that can start from the checkpoint, and notes that say so."""
    if checkpoint is None:
        return (), []
    names = tuple(name for name, stage in pipeline.stages.items() if checkpoint.fits(name, stage))
    if (pipeline.vocabulary.glove is None) != (checkpoint.vocabulary.glove is None):
        used = "learned vectors" if checkpoint.vocabulary.glove is None else "GloVe"
        for name in names:
            if any(isinstance(part, WordEmbedding) for part in pipeline.stages[name].modules()):
                raise InputError(f"--from: that run's {name} used {used}. Set `words` alike.")
    notes = [f"Starting from trained weights: {', '.join(names)}."] if names else []
    notes += [
        f"{name} starts untrained: its options or inputs differ from the earlier run's."
        for name in pipeline.stages
        if name in checkpoint.weights and name not in names
    ]
    return names, notes
