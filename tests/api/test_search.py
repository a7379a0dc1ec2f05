import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from scenebench.api import Search, Vocabulary, search_words

WORDS, EOS = 7, Vocabulary.EOS


def model(seed, targets=3):
    """Next-word logits by target, position and last word."""
    table = torch.randn(targets, 6, WORDS, WORDS, generator=torch.Generator().manual_seed(seed)) * 2
    sizes = []

    def step(words, state):
        target, position = state
        sizes.append(len(words))
        return table[target, position, words], (target, position + 1)

    return table.log_softmax(-1), step, (torch.arange(targets), torch.zeros(targets).long()), sizes


def plain_beam_search(table, beams, max_words, penalty):
    paths = [(0.0, [Vocabulary.SOS])]
    for position in range(max_words + 1):
        grown = [path for path in paths if path[1][-1] == EOS]
        for total, words in paths:
            if words[-1] != EOS:
                for word in [EOS] if position == max_words else range(EOS, WORDS):
                    grown.append((total + float(table[position, words[-1], word]), [*words, word]))
        paths = sorted(grown, reverse=True)[:beams]
    return max(paths, key=lambda path: path[0] / (len(path[1]) - 1) ** penalty)


@given(seed=st.integers(0, 999), beams=st.integers(1, 9), penalty=st.sampled_from([0.0, 1.0]))
def test_beam_search_equals_a_plain_loop(seed, beams, penalty):
    table, step, state, _ = model(seed)
    search = Search(mode="beam", beams=beams, length_penalty=penalty, max_words=4)
    captions = search_words(step, state, search)
    for target, row in enumerate(captions.words):
        total, words = plain_beam_search(table[target], beams, 4, penalty)
        assert row[row != Vocabulary.PAD].tolist() == words[1:]
        assert float(captions.log_probabilities[target].sum()) == pytest.approx(total, abs=1e-4)


def test_finished_captions_take_no_more_steps():
    _, step, state, sizes = model(0, targets=20)
    captions = search_words(step, state, Search(max_words=5))
    assert sum(sizes) == (captions.words != Vocabulary.PAD).sum() < 20 * len(sizes)


@pytest.mark.parametrize("temperature", [0.5, 1.0])
def test_sampling_follows_the_probabilities_of_real_words(temperature):
    table, step, _, _ = model(0)
    torch.manual_seed(0)
    state = (torch.zeros(4000).long(),) * 2
    search = Search(mode="sample", max_words=2, temperature=temperature)
    first = search_words(step, state, search).words[:, 0]
    shares = first.bincount(minlength=WORDS) / 4000
    assert shares[:EOS].sum() == 0
    expected = (table[0, 0, Vocabulary.SOS, EOS:] / temperature).softmax(0)
    torch.testing.assert_close(shares[EOS:], expected, atol=0.03, rtol=0)
