"""MORE's equations as the paper prints them, in tensors, on the weights of the real stages.

Every concatenation is built and projected. The benchmarks time this against the real stages.
"""

import math

import torch
from torch.nn import functional

from scenebench.api import (
    Captions,
    Context,
    Decoder,
    Graph,
    RelationEncoder,
    Vocabulary,
    take,
)
from scenebench_more.attention import masked_softmax
from scenebench_more.slgc import link


class LiteralSlgc(RelationEncoder):
    def __init__(self, slgc):
        super().__init__()
        self.slgc = slgc

    def forward(self, batch, regions, targets, context):
        x = self.slgc.enter(regions.features)
        real = regions.mask[..., None]
        v = torch.cat([x, (x * real).sum(1, True) / real.sum(1, True).clamp(min=1)], dim=1)
        to_regions, to_scene = link(regions, batch.points, self.slgc.neighbors)
        for layer in self.slgc.layers:
            nodes, e = self.layer(layer, v, to_regions)
            v = torch.cat([nodes, self.layer(layer, v, to_scene)[0]], dim=1)
        sources, mask = to_regions.sources[..., :-1], to_regions.mask[..., :-1]
        graph = Graph(x + v[:, :-1], sources, mask, e[:, :, :-1])
        return Context(context.features, *graph.around(targets.scene, targets.region), graph), {}

    def layer(self, layer, v, links):
        w, (b_v, b_h) = layer.edges, self.slgc.bank.weight.split([2, 5])
        v_j = take(v, links.sources)
        v_i = v[:, links.into, None].expand_as(v_j)
        v_ji = w.w_v(torch.cat([v_i, v_j - v_i], dim=-1))
        alpha = w.w_alpha(torch.tanh(v_ji + w.w_c(links.offsets))).softmax(-1)
        e = w.w_e(torch.cat([links.vertical @ b_v, alpha @ b_h], dim=-1))
        beta = (layer.w_1(v_i) * (layer.w_2(v_j) + layer.w_3(e))).sum(-1) / math.sqrt(v.shape[-1])
        messages = masked_softmax(beta, links.mask)[..., None] * (layer.w_5(v_j) + layer.w_6(e))
        return layer.w_4(v[:, links.into]) + messages.sum(-2), e


class LiteralOtag(RelationEncoder):
    def __init__(self, otag):
        super().__init__()
        self.otag = otag

    def forward(self, batch, regions, targets, context):
        graph, i = context.graph, (targets.scene, targets.region)
        j = (targets.scene[:, None], graph.neighbors[i])
        v_j, e_ji = graph.nodes[j], graph.edges[i]
        triplets = torch.cat([v_j, e_ji, graph.nodes[i][:, None].expand_as(v_j)], dim=-1)
        v_k = graph.nodes[targets.scene[:, None, None], graph.neighbors[j]]
        tails = triplets[:, :, None].expand(-1, -1, v_k.shape[2], -1)
        quintuplets = torch.cat([v_k, graph.edges[j], tails], dim=-1).flatten(1, 2)
        nodes = torch.cat([self.otag.w_t(triplets), self.otag.w_q(quintuplets)], dim=1)
        paths = (graph.mask[j] & graph.mask[i][..., None]).flatten(1)
        mask = torch.cat([graph.mask[i], paths], dim=1)
        return Context(context.features, self.otag.attend(nodes, mask), mask), {}


class LiteralDecoder(Decoder):
    """Greedy. All captions take a step until the last has ended."""

    def __init__(self, decoder):
        super().__init__()
        self.decoder = decoder

    def forward(self, batch, context, search):
        d, x, items = self.decoder, context.features, self.decoder.normalize(context.items)
        h_1 = h_2 = x.new_zeros(len(x), d.hidden)
        word = torch.full((len(x),), Vocabulary.SOS, device=x.device)
        ended = torch.zeros_like(word, dtype=torch.bool)
        words = []
        while len(words) < search.max_words and not (words and ended.all()):
            h_1 = d.gru_1(d.into_1(torch.cat([d.embed(word), h_2, x], dim=-1)).relu(), h_1)
            gamma = d.w_gamma(torch.tanh(d.w_10(h_1)[:, None] + d.w_11(items)))[..., 0]
            v = (masked_softmax(gamma, context.mask)[..., None] * items).sum(1)
            h_2 = d.gru_2(d.into_2(torch.cat([v, h_1], dim=-1)).relu(), h_2)
            word = d.classify(h_2)[:, Vocabulary.EOS :].argmax(-1) + Vocabulary.EOS
            words.append(word.masked_fill(ended, Vocabulary.PAD))
            ended |= word == Vocabulary.EOS
        words = functional.pad(torch.stack(words, dim=1), (0, 1))
        return Captions(torch.arange(len(x), device=x.device), words, torch.zeros_like(words))

    def losses(self, batch, context, matches):
        return self.decoder.losses(batch, context, matches)
