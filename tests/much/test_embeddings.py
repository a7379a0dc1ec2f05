from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import cosine_similarity
from torch.nn.utils.rnn import pad_sequence

from scenebench import api
from scenebench.data.vocabulary import MARKERS
from scenebench.registry import load_registry
from scenebench_much.skip_gram import fit_vectors

WORDS = ("the", "wet", "sand", "wave", "car", "road", *(f"thing{i}" for i in range(24)))
VOCABULARY = api.Vocabulary((*MARKERS, *WORDS))
SCENES = ("coast", "street")
SETUP = api.Setup(
    modality="image",
    vocabulary=VOCABULARY,
    scene_classes=SCENES,
    scene_words=SCENES,
    state_width=len(VOCABULARY),
)
TEXTS = (["the wet sand", "wave", "the wave"], ["the car", "the wet road road"])


def build(name, setup=SETUP, **changes):
    torch.manual_seed(0)
    component = load_registry().find("region-classifier", name).component
    sizes = {"hidden": 32, "dropout": 0, "epochs": 25, "learning_rate": 0.03}
    if name in ("word2vec", "lstm-text"):
        sizes["width"] = 16
    return component.build(component.options(**sizes | changes), setup).eval()


def image(name, texts, label=0, named=0):
    """A region classifier's arguments. A caption's state counts its words."""
    ids = [torch.tensor(VOCABULARY.encode(text.split())) for text in texts]
    words = pad_sequence([*ids, torch.zeros(1).long()], batch_first=True)[:-1]
    rows = torch.arange(len(texts))
    captions = api.Captions(
        rows,
        words,
        torch.zeros(words.shape),
        scene_probabilities=torch.eye(2)[named].expand(len(texts), 2),
        states=(torch.eye(len(VOCABULARY))[words] * (words > 0)[..., None]).sum(1),
    )
    truth = api.Truth(torch.zeros(1, 1, 4), torch.ones(1, 1), scene_classes=torch.tensor([label]))
    return api.Batch((name,), truth=truth), api.Targets(rows * 0, rows), captions


def training():
    return [image(f"{i}", TEXTS[i % 2], i % 2) for i in range(6)] + [image("blank", [])]


@pytest.mark.parametrize("name", ["tfidf", "word2vec", "lstm-text", "decoder-state"])
@torch.no_grad()
def test_each_learns_a_caption_s_scene_and_keeps_it_in_its_weights(name):
    fitted, loaded = build(name), build(name)
    fitted.fit(training())
    loaded.load_state_dict(fitted.state_dict())
    guesses, _ = loaded(*image("new", ["wave", "the wet sand", "the car", "the wet road road", ""]))
    assert guesses.argmax(-1).tolist()[:4] == [0, 0, 1, 1]
    assert guesses.sum(-1).tolist() == pytest.approx([1] * 5)
    assert loaded(*image("new", []))[0].shape == (0, 2)
    torch.testing.assert_close(loaded(*image("new", ["wave"]))[0], guesses[:1])  # less padding


@torch.no_grad()
def test_tfidf_equals_scikit_learn_s_with_one_document_a_caption():
    stage = build("tfidf", epochs=1)
    stage.fit(training())
    texts = ["the road road", "wet thing1", "thing2"]
    expected = TfidfVectorizer().fit([*TEXTS[0], *TEXTS[1]] * 3)
    columns = [VOCABULARY.id(word) for word in expected.get_feature_names_out()]
    vectors = stage.embed(stage.read(image("new", texts)[2]))
    assert vectors[:, columns].numpy() == pytest.approx(expected.transform(texts).toarray())


def test_skip_gram_brings_together_words_of_like_company_and_follows_its_seed():
    # Eight topics of ten words. A caption has four words of one topic, then padding.
    rng = np.random.default_rng(0)
    rows = 10 * rng.integers(1, 9, (4000, 1)) + rng.integers(0, 10, (4000, 4))
    rows = np.pad(rows, [(0, 0), (0, 2)], constant_values=api.Vocabulary.PAD)
    vectors, again, other = (fit_vectors(rows, 90, 16, 10, seed)[10:] for seed in (0, 0, 1))
    assert (vectors == again).all()
    assert (vectors != other).any()
    nearest = cosine_similarity(vectors).argsort()[:, -10:]
    assert (nearest // 10 == np.arange(80)[:, None] // 10).all()


@pytest.mark.parametrize(("folds", "low", "high"), [(1, 24, 24), (3, 0, 17)])
@torch.no_grad()
def test_a_training_image_is_judged_by_a_network_that_never_saw_it(folds, low, high):
    # Each image has a word of its own, so only memory can tell its class.
    images = [image(f"{i}", [f"thing{i}"], i % 2) for i in range(24)]
    stage = build("tfidf", folds=folds)
    stage.fit(images)
    right = sum(stage(*each)[0].argmax().item() == i % 2 for i, each in enumerate(images))
    assert low <= right <= high


@pytest.mark.parametrize("scene_word", [False, True])
@torch.no_grad()
def test_only_ec_c_reads_the_scene_that_the_decoder_named(scene_word):
    stage = build("lstm-text", scene_word=scene_word)
    stage.fit(image(f"{i}", ["the car"], i % 2, named=i % 2) for i in range(6))
    guesses = [stage(*image("new", ["the car"], named=k))[0].argmax().item() for k in (0, 1)]
    assert (guesses == [0, 1]) if scene_word else (guesses[0] == guesses[1])


def test_a_decoder_without_states_or_scene_words_is_refused():
    with pytest.raises(api.InputError, match="region_classifier=lstm-text"):
        build("decoder-state", replace(SETUP, state_width=0))
    with pytest.raises(api.InputError, match="names no scene"):
        build("lstm-text", replace(SETUP, scene_words=()), scene_word=True)
