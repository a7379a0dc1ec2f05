"""The paper's example: "An orange car on the sand", in a picture of a coast (Secs. 3.1, 3.2)."""

from dataclasses import replace

import pytest
import torch
from torch.nn.functional import cross_entropy

from scenebench import api
from scenebench_much.mutual import MutualLstm, MutualOptions
from tests.baselines.images import SCENES, SETUP, VOCABULARY, references, targets, unroll_yang

CAPTION = "an orange car on the sand"
IDS = VOCABULARY.encode(CAPTION.split())
COAST, STREET = SCENES.index("coast"), SCENES.index("street")


def mutual(setup=SETUP, **options):
    torch.manual_seed(0)
    decoder = MutualLstm(MutualOptions(width=24, **options), setup)
    for branch in decoder.branches.values():
        torch.nn.init.normal_(branch.lstm.locate.weight, std=0.3)
    return decoder


def labelled(batch, *scenes):
    return replace(batch, truth=replace(batch.truth, scene_classes=torch.tensor(scenes)))


def scene_first(branch, context, row, words, scene):
    """Reads START in SCENE w1 ... wn. Returns the states of the words and scene, and offsets."""
    start, *rest = branch.lstm.embed(torch.tensor([VOCABULARY.SOS, *words[:-1]]))
    vectors = [start, branch.marker, branch.embed.weight[scene], *rest]
    states, offsets = unroll_yang(branch.lstm, context, row, vectors)
    return states[2:], states[1], offsets[-1]


def scene_last(branch, context, row, words, scene):
    """Reads START w1 ... wn in."""
    vectors = [*branch.lstm.embed(torch.tensor([VOCABULARY.SOS, *words[:-1]])), branch.marker]
    states, offsets = unroll_yang(branch.lstm, context, row, vectors)
    return states[:-1], states[-1], offsets[-2]


ORDERS = {"lstm-c": scene_first, "lstm-s": scene_last}


@pytest.mark.parametrize("name", ORDERS)
def test_lstm_c_learns_in_coast_before_the_words_and_lstm_s_after_them(name):
    decoder, (batch, context), matches = mutual(), targets(1), references(CAPTION)
    branch = decoder.branches[name]
    words, scene, offsets = ORDERS[name](branch, context, 0, IDS, COAST)
    losses = decoder.losses(labelled(batch, COAST, STREET), context, matches)

    tokens = 8  # six words, the end or the marker in its place, and the scene
    caption = cross_entropy(branch.lstm.classify(words), torch.tensor(IDS), reduction="sum")
    torch.testing.assert_close(losses[f"{name} caption"], caption / tokens)
    naming = cross_entropy(branch.classify(scene), torch.tensor(COAST))
    torch.testing.assert_close(losses[f"{name} scene"], naming / tokens)
    wanted = api.encode_boxes(matches.boxes, matches.proposals)[0] / torch.tensor([1, 1, 2, 2]) * 10
    box = torch.nn.functional.smooth_l1_loss(offsets, wanted, reduction="sum")
    torch.testing.assert_close(losses[f"{name} box"], 0.01 * box / 12 / 2)


@torch.no_grad()
def test_each_caption_reports_the_scene_step_and_lstm_c_follows_its_own_guess():
    decoder, (batch, context) = mutual(), targets(4)
    captions = decoder(batch, context, api.Search(max_words=4))
    assert captions.target.tolist() == [0, 1, 2, 3] * 2
    for i, name in enumerate(["lstm-c"] * 4 + ["lstm-s"] * 4):
        branch, ids = decoder.branches[name], captions.words[i][captions.words[i] != VOCABULARY.PAD]
        guess = captions.scene_probabilities[i].argmax()
        words, scene, _ = ORDERS[name](branch, context, i % 4, ids.tolist(), guess)
        scores = branch.lstm.classify(words).log_softmax(-1)[range(len(ids)), ids]
        torch.testing.assert_close(captions.log_probabilities[i, : len(ids)], scores)
        torch.testing.assert_close(captions.states[i], scene)
        torch.testing.assert_close(
            captions.scene_probabilities[i], branch.classify(scene).softmax(-1)
        )
    assert captions.states.shape[1] == decoder.width


def test_both_branches_learn_words_and_scenes_and_write_no_scene_word():
    """The second caption ends in the plain words "in coast", though its scene is a street."""
    decoder, (batch, context) = mutual(), targets(2)
    texts = [CAPTION, "car in coast"]
    optimizer = torch.optim.Adam(decoder.parameters(), 0.03)
    for _ in range(40):
        optimizer.zero_grad()
        losses = decoder.losses(labelled(batch, COAST, STREET), context, references(*texts))
        sum(losses.values()).backward()
        optimizer.step()
    captions = decoder(replace(batch, truth=None), context, api.Search(max_words=10))
    assert [VOCABULARY.decode(row) for row in captions.words.tolist()] == texts * 2
    assert captions.scene_probabilities.argmax(-1).tolist() == [COAST, STREET] * 2


@pytest.mark.parametrize(("name", "rows"), [("lstm-c", slice(3)), ("lstm-s", slice(3, 6))])
def test_one_branch_can_speak_alone(name, rows):
    inputs = (*targets(3), api.Search(max_words=3))
    both, alone = mutual()(*inputs), mutual(branches=name)(*inputs)
    assert both.telling.tolist() == [False] * 3 + [True] * 3  # recognition reads LSTM-S's
    own = {key: value[rows] for key, value in vars(both).items()}
    torch.testing.assert_close(vars(alone), own | {"telling": None})


@pytest.mark.parametrize(
    ("classes", "label"), [(SCENES, -1), (("a", "b", "c", "d"), 3)], ids=["none", "of other data"]
)
def test_an_image_without_a_usable_label_trains_the_words_alone(classes, label):
    decoder, (batch, context) = mutual(replace(SETUP, scene_classes=classes)), targets(1)
    losses = decoder.losses(labelled(batch, label, label), context, references(CAPTION))
    sum(losses.values()).backward()
    for name, branch in decoder.branches.items():
        assert losses[f"{name} scene"] == 0
        assert not branch.classify.weight.grad.any()
        assert branch.lstm.classify.weight.grad.any()


def test_an_unmatched_reference_changes_no_loss():
    decoder, (batch, context) = mutual(), targets(2)
    padded = decoder.losses(batch, context, references(CAPTION, "car", real=[True, False]))
    torch.testing.assert_close(padded, decoder.losses(batch, context, references(CAPTION)))


def test_a_batch_without_regions_gives_no_captions():
    assert mutual()(*targets(0), api.Search()).scene_probabilities.shape == (0, len(SCENES))


def test_data_without_scene_labels_is_refused_with_the_remedy():
    with pytest.raises(api.InputError, match=r"dataset\.scene_labels=FILE"):
        mutual(replace(SETUP, vocabulary=replace(VOCABULARY, scenes=())))
