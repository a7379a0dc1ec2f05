"""Each equation of the paper against a plain loop over objects."""

import math
from itertools import product

import pytest
import torch
from torch.testing import assert_close

from scenebench.api import Batch, Context, Matches, Search, Vocabulary, box_iou
from scenebench_more.decoder import AttentionDecoder, DecoderOptions
from scenebench_more.otag import Otag, OtagOptions
from scenebench_more.slgc import Slgc, SlgcOptions, link
from tests.more.literal import LiteralDecoder, LiteralOtag, LiteralSlgc
from tests.more.scenes import SETUP, WIDTH, encode, random_regions

N, K = 9, 3
G = N  # the global node


class Room:
    def __init__(self, layers=1, edges=True):
        self.regions = random_regions(N)
        self.regions.boxes[0, 1] = self.regions.boxes[0, 0] + 0.01  # one object, proposed twice
        self.batch = Batch(("room",), points=torch.rand(1, 50, 3, dtype=torch.float64) * 4)
        options = SlgcOptions(width=WIDTH, neighbors=K, layers=layers, edges=edges)
        self.slgc = Slgc(options, SETUP).double()
        self.boxes, self.x = self.regions.boxes[0], self.regions.features[0]
        self.centers = [(box[:3] + box[3:]) / 2 for box in self.boxes]
        self.centers.append(self.batch.points[0].mean(0))
        self.v = [*self.x, sum(self.x) / N]

    def nearest(self, i):
        others = [j for j in range(N) if j != i and box_iou(self.boxes[i], self.boxes[j]) < 0.5]
        return sorted(others, key=lambda j: (self.centers[j] - self.centers[i]).norm())[:K]

    def sources(self, i):
        return list(range(N)) if i == G else [*self.nearest(i), G]

    def word(self, word):
        return self.slgc.bank.weight[Slgc.words.index(word)]

    def alpha(self, w, v, j, i):  # Eq. 2
        v_ji = w.w_v.weight @ torch.cat([v[i], v[j] - v[i]])
        c_ji = w.w_c.weight @ (self.centers[j] - self.centers[i])[:2]
        return (w.w_alpha.weight @ torch.tanh(v_ji + c_ji)).softmax(0)

    def indicators(self, j, i):  # Eq. 4, over all 64 pairs of corners
        if G in (i, j):
            return False, False
        corners = [list(product(*zip(b[:3], b[3:], strict=True))) for b in self.boxes[[j, i]]]
        distances = [float(p[2] - q[2]) for p, q in product(*corners)]
        return min(distances) > 0, max(distances) < 0

    def edge(self, w, v, j, i):
        if w is None:
            return torch.zeros_like(v[i])
        horizontal = ("left", "right", "front", "behind", "besides")
        weights = zip(self.alpha(w, v, j, i), horizontal, strict=True)
        r_h = sum(weight * self.word(word) for weight, word in weights)  # Eq. 3
        top, bottom = self.indicators(j, i)
        r_v = top * self.word("top") + bottom * self.word("bottom")
        return w.w_e.weight @ torch.cat([r_v, r_h])  # Eq. 5

    def convolve(self, layer, v, i):  # Eq. 6
        betas, messages = [], []
        for j in self.sources(i):
            key, message = layer.w_2.weight @ v[j], layer.w_5.weight @ v[j]
            if layer.edges is not None:
                e = self.edge(layer.edges, v, j, i)
                key, message = key + layer.w_3.weight @ e, message + layer.w_6.weight @ e
            betas.append(torch.exp((layer.w_1.weight @ v[i]) @ key / math.sqrt(WIDTH)))
            messages.append(message)
        return layer.w_4.weight @ v[i] + sum(
            beta / sum(betas) * message for beta, message in zip(betas, messages, strict=True)
        )

    def pairs(self):
        return [(i, k, j) for i in range(N) for k, j in enumerate(self.sources(i))]

    def word_weights(self):
        links, _ = link(self.regions, self.batch.points, K)
        edges = self.slgc.layers[0].edges
        return edges(torch.stack(self.v)[None], links, self.slgc.bank.weight)[0][0]


def test_eq_2_weighs_horizontal_words_by_features_and_offsets():
    room = Room()
    weights = room.word_weights()
    for i, k, j in room.pairs():
        assert_close(weights[i, k, 2:], room.alpha(room.slgc.layers[0].edges, room.v, j, i))


def test_eq_4_says_top_and_bottom_of_boxes_wholly_above_and_below():
    room = Room()
    weights = room.word_weights()
    expected = [room.indicators(j, i) for i, _, j in room.pairs()]
    assert [tuple(weights[i, k, :2].bool().tolist()) for i, k, _ in room.pairs()] == expected
    assert set(expected) == {(True, False), (False, True), (False, False)}


def test_eqs_3_and_5_make_edges_from_the_word_bank():
    room = Room()
    graph = encode([room.slgc], room.batch, room.regions).graph
    for i in range(N):
        assert graph.neighbors[0, i].tolist() == room.nearest(i)
        for k, j in enumerate(room.nearest(i)):
            assert_close(graph.edges[0, i, k], room.edge(room.slgc.layers[0].edges, room.v, j, i))


@pytest.mark.parametrize(("layers", "edges"), [(1, True), (3, True), (2, False)])
def test_eq_6_passes_messages_from_neighbours_and_the_global_node(layers, edges):
    room = Room(layers, edges)
    v = room.v
    for layer in room.slgc.layers:
        v = [room.convolve(layer, v, i) for i in range(N + 1)]
    graph = encode([room.slgc], room.batch, room.regions).graph
    assert_close(graph.nodes[0], room.x + torch.stack(v[:N]))


def hyper_nodes(otag, graph, i):  # Eq. 7
    v, e, neighbors = graph.nodes[0], graph.edges[0], graph.neighbors[0]
    triplets, quintuplets = [], []
    for a, j in enumerate(neighbors[i]):
        triplets.append(otag.w_t.weight @ torch.cat([v[j], e[i, a], v[i]]))
        for b, k in enumerate(neighbors[j] if otag.w_q is not None else []):
            quintuplets.append(otag.w_q.weight @ torch.cat([v[k], e[j, b], v[j], e[i, a], v[i]]))
    return triplets + quintuplets


@pytest.mark.parametrize("quintuplets", [True, False])
def test_eqs_7_to_9_attend_among_the_paths_that_end_at_a_target(quintuplets):
    room = Room()
    otag = Otag(OtagOptions(width=WIDTH, quintuplets=quintuplets), SETUP).double()
    context = encode([room.slgc, otag], room.batch, room.regions)
    for i in range(N):
        nodes = hyper_nodes(otag, context.graph, i)
        assert len(nodes) == K + quintuplets * K * K
        for place, node in enumerate(nodes):
            query = (otag.w_7.weight @ node).relu()
            e = [torch.exp(query @ (otag.w_8.weight @ other).relu()) for other in nodes]  # Eq. 8
            terms = [e[k] / sum(e) * (otag.w_9.weight @ nodes[k]) for k in range(len(nodes))]
            assert_close(context.items[i, place], sum(terms))  # Eq. 9


def small_decoder(normalize_items=False):
    torch.manual_seed(1)
    options = DecoderOptions(
        width=8, input_width=7, attention_width=4, normalize_items=normalize_items
    )
    decoder = AttentionDecoder(options, SETUP).double().eval()
    with torch.no_grad():
        for weight in decoder.parameters():
            weight.normal_()  # large, so that captions differ and end at different lengths
    return decoder


def log_probabilities(d, x, items, words):
    h_1 = h_2 = torch.zeros(8, dtype=torch.float64)
    for previous, word in zip([Vocabulary.SOS, *words], words, strict=False):
        inputs = torch.cat([d.embed.weight[previous], h_2, x])
        h_1 = d.gru_1(d.into_1(inputs).relu(), h_1)  # Eq. 10
        gammas = [
            torch.exp(d.w_gamma.weight @ torch.tanh(d.w_10.weight @ h_1 + d.w_11.weight @ item))
            for item in items
        ]
        v = sum(gamma / sum(gammas) * items[k] for k, gamma in enumerate(gammas))  # Eq. 11
        h_2 = d.gru_2(d.into_2(torch.cat([v, h_1])).relu(), h_2)  # Eq. 12
        yield d.classify(h_2).log_softmax(0)[word]


def padded_context():
    x, items = torch.randn(4, WIDTH).double(), torch.randn(4, 5, WIDTH).double()
    return Context(x, items, torch.arange(5) < torch.tensor([[5], [2], [1], [3]]))


def test_eqs_10_to_12_give_the_loss_on_real_words_of_matched_captions():
    decoder, context = small_decoder(), padded_context()
    captions, target = [[4, 5, 6, 7, 3], [8, 9, 3], [5, 4, 3], [3]], [1, 0, 3, 1]
    matched = [True, True, False, True]
    words = torch.tensor([caption + [0] * (5 - len(caption)) for caption in captions])
    boxes = torch.zeros(4, 6)
    matches = Matches(
        torch.tensor(target), torch.tensor(matched), words, (5, 3, 3, 1), boxes, boxes
    )
    expected = [
        term
        for caption, t, counts in zip(captions, target, matched, strict=True)
        for term in log_probabilities(
            decoder, context.features[t], context.items[t, context.mask[t]], caption
        )
        if counts
    ]
    assert_close(decoder.losses(None, context, matches)["caption"], -sum(expected) / len(expected))


@pytest.mark.parametrize("mode", ["greedy", "beam", "sample"])
def test_eqs_10_to_12_give_the_probabilities_of_decoded_words(mode):
    decoder, context = small_decoder(), padded_context()
    captions = decoder(None, context, Search(mode=mode, max_words=6))
    for t, row in enumerate(captions.words):
        words = row[row != Vocabulary.PAD].tolist()
        items = context.items[t, context.mask[t]]
        expected = torch.stack(list(log_probabilities(decoder, context.features[t], items, words)))
        assert words.index(Vocabulary.EOS) == len(words) - 1
        assert_close(captions.log_probabilities[t, : len(words)], expected.float())


def test_by_default_the_scale_of_the_items_cannot_saturate_the_decoder():
    decoder, context = small_decoder(DecoderOptions().normalize_items), padded_context()
    grown = Context(context.features, context.items * 100, context.mask)
    small, large = (decoder(None, each, Search(max_words=4)) for each in (context, grown))
    assert_close(small.log_probabilities, large.log_probabilities, atol=1e-2, rtol=0)


def test_the_literal_equations_give_the_same_items_and_captions():
    room, decoder, search = Room(layers=2), small_decoder(True), Search(max_words=8)
    otag = Otag(OtagOptions(width=WIDTH), SETUP).double()
    ours = encode([room.slgc, otag], room.batch, room.regions)
    literal = encode([LiteralSlgc(room.slgc), LiteralOtag(otag)], room.batch, room.regions)
    assert_close(ours.items, literal.items)
    texts = [
        [SETUP.vocabulary.decode(row) for row in stage(None, ours, search).words.tolist()]
        for stage in (decoder, LiteralDecoder(decoder))
    ]
    assert texts[0] == texts[1]
    assert len(set(texts[0])) > 1
