import math
from dataclasses import replace
from itertools import product

import pytest
import torch
from torch.nn.functional import cross_entropy

from scenebench import api
from scenebench_baselines.lstm import JointLstm, PlainLstm, PlainOptions
from scenebench_baselines.nms import Nms, NmsOptions
from tests.baselines.images import SETUP, VOCABULARY, references, targets, unroll, unroll_yang

CAPTIONS = ("an orange car on the sand", "the sand", "car")


def joint(setup=SETUP, **options):
    torch.manual_seed(0)
    decoder = JointLstm(api.LstmOptions(width=12, **options), setup)
    if decoder.lstm.locate is not None:
        torch.nn.init.normal_(decoder.lstm.locate.weight)
    return decoder


def read(module, words):
    return module.embed(torch.tensor([VOCABULARY.SOS, *words[:-1]]))


def test_yangs_losses_are_those_of_one_caption_at_a_time():
    decoder, (batch, context) = joint(), targets(3)
    words, box = 0, 0
    # From (10, 20, 30, 60) to (12, 20, 36, 60), over the spreads 0.1 and 0.2.
    wanted = torch.tensor([4 / 20 / 0.1, 0, math.log(24 / 20) / 0.2, 0])
    for row in (0, 2):
        ids = VOCABULARY.encode(CAPTIONS[row].split())
        states, offsets = unroll_yang(decoder.lstm, context, row, read(decoder.lstm, ids))
        words += cross_entropy(decoder.lstm.classify(states), torch.tensor(ids), reduction="sum")
        errors = (offsets[-1] - wanted).abs()
        box += torch.where(errors < 1, errors**2 / 2, errors - 0.5).sum()

    losses = decoder.losses(batch, context, references(*CAPTIONS, real=[True, False, True]))
    torch.testing.assert_close(losses["caption"], words / (7 + 2))
    torch.testing.assert_close(losses["box"], 0.01 * box / 12 / 2)


def test_fclns_loss_is_summed_over_words_and_averaged_over_regions():
    decoder, (batch, context) = PlainLstm(PlainOptions(width=12), SETUP), targets(3)
    module, total = decoder.lstm, 0
    for feature, caption in zip(context.features, CAPTIONS, strict=True):
        ids = VOCABULARY.encode(caption.split())
        states = unroll(module.lstms[0], [module.project(feature).relu(), *read(module, ids)])
        total += cross_entropy(module.classify(states[1:]), torch.tensor(ids), reduction="sum")
    losses = decoder.losses(batch, context, references(*CAPTIONS))
    torch.testing.assert_close(dict(losses), {"caption": total / 3})
    assert decoder(batch, context, api.Search(max_words=2)).boxes is None


@pytest.mark.parametrize("mode", ["greedy", "beam", "sample"])
@torch.no_grad()
def test_a_box_is_refined_on_its_own_captions_last_word_and_clipped(mode):
    decoder, (batch, context) = joint(), targets(8)
    decoder.lstm.classify.bias[VOCABULARY.EOS] = 1.0
    captions = decoder(batch, context, api.Search(mode=mode, max_words=5))
    for row, words in enumerate(captions.words):
        ids = words[words != VOCABULARY.PAD]
        states, offsets = unroll_yang(decoder.lstm, context, row, read(decoder.lstm, ids.tolist()))
        scores = decoder.lstm.classify(states).log_softmax(-1)[range(len(ids)), ids]
        torch.testing.assert_close(captions.log_probabilities[row, : len(ids)], scores)
        box = api.decode_boxes(offsets[-1] * torch.tensor([0.1, 0.1, 0.2, 0.2]), context.boxes[0])
        limits = torch.tensor([[100.0, 80], [32, 64]])[row % 2].repeat(2)
        torch.testing.assert_close(captions.boxes[row], box.clamp(min=0).minimum(limits))


VARIANTS = [
    *({"fusion": f, "operator": o} for f, o in product(["late", "early"], ["sum", "product"])),
    *({"fusion": fusion, "operator": "concatenation"} for fusion in ("late", "early", "none")),
    *({"location": location} for location in ("s-lstm", "sc-lstm", "region", "none")),
]


@pytest.mark.parametrize("options", VARIANTS, ids=str)
def test_every_variant_trains_all_its_weights_and_takes_a_batch_without_regions(options):
    setup = replace(SETUP, context_width=5)
    decoder, (batch, context) = joint(setup, **options), targets(3, setup)
    sum(decoder.losses(batch, context, references(*CAPTIONS)).values()).backward()
    assert [name for name, w in decoder.named_parameters() if not w.grad.any()] == []
    assert len(decoder(*targets(0, setup), api.Search()).words) == 0


@pytest.mark.parametrize("fusion", ["late", "early"])
def test_context_reaches_the_words_but_not_the_box_and_its_padding_reaches_nothing(fusion):
    decoder, (batch, context), matches = joint(fusion=fusion), targets(3), references(*CAPTIONS)
    usual = decoder.losses(batch, context, matches)
    other = decoder.losses(batch, replace(context, items=-context.items), matches)
    assert other["box"] == usual["box"]
    assert other["caption"] != usual["caption"]

    items = torch.cat([context.items, torch.full_like(context.items, torch.nan)], dim=1)
    padded = replace(context, items=items, mask=torch.tensor([[True, False]] * 3))
    assert decoder.losses(batch, padded, matches) == usual


def select(**options):
    """Captions 0-2 refine one image's regions. Caption 3 has the first one's box in another."""
    proposals = torch.zeros(2, 3, 4)
    scores = torch.tensor([[0.6, 0.9, 0.7], [0.2, 0, 0]])
    regions = api.Regions(proposals, scores, proposals, scores > 0)
    chosen = api.Targets(*regions.mask.nonzero(as_tuple=True))
    boxes = torch.tensor([[0.0, 0, 10, 8], [0, 0, 10, 10], [0, 5, 10, 10], [0, 0, 10, 8]])
    chances = torch.tensor([[0.9, 0.5], [0.5, 0.5], [0.1, 1], [0.3, 1]])
    captions = api.Captions(torch.arange(4), torch.zeros(4, 2), chances.log(), boxes)
    rows, scores = Nms(NmsOptions(**options), SETUP)(None, regions, chosen, captions)
    return rows.tolist(), scores.tolist()


def test_nms_drops_refined_boxes_that_a_better_one_of_their_image_overlaps_by_more():
    assert select(iou=0.5) == ([1, 2, 3], pytest.approx([0.9, 0.7, 0.2]))  # 2 has exactly 0.5
    assert select(iou=0.4)[0] == [1, 3]
    assert select(iou=1)[0] == [1, 2, 0, 3]


def test_nms_can_rank_by_the_caption_or_at_random():
    assert select(order="caption") == ([0, 3, 2], pytest.approx([0.45, 0.3, 0.1]))
    torch.manual_seed(0)
    assert {select(order="random", iou=1)[0][0] for _ in range(30)} == {0, 1, 2, 3}


def test_a_frozen_decoder_drops_nothing_and_keeps_its_lstms_able_to_pass_gradients():
    decoder, (_, context) = joint(dropout=0.5).eval(), targets(3)
    torch.testing.assert_close(decoder.lstm.begin(context), decoder.lstm.begin(context))
    assert all(lstm.training for lstm in decoder.lstm.lstms)  # which cuDNN's backward demands
