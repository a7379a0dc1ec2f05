import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from scenebench.api import Batch, Regions, Search
from scenebench_more.decoder import AttentionDecoder, DecoderOptions
from scenebench_more.otag import Otag, OtagOptions
from scenebench_more.slgc import Slgc, SlgcOptions
from tests.more.scenes import SETUP, WIDTH, encode, random_regions

CHAINS = [("slgc",), ("otag",), ("slgc", "otag")]
PARTS = ("boxes", "scores", "features", "mask")


def describe(chain, regions):
    """Each real region's real items, its words and their log-probabilities."""
    torch.manual_seed(0)
    encoders = {
        "slgc": Slgc(SlgcOptions(width=WIDTH, neighbors=3, layers=2), SETUP).double(),
        "otag": Otag(OtagOptions(width=WIDTH, neighbors=3, residual=True), SETUP).double(),
    }
    options = DecoderOptions(width=8, input_width=7, attention_width=4)
    decoder = AttentionDecoder(options, SETUP).double().eval()
    context = encode([encoders[name] for name in chain], Batch(()), regions)
    captions = decoder(None, context, Search(max_words=4))
    items = [row[mask] for row, mask in zip(context.items, context.mask, strict=True)]
    return list(zip(items, captions.words, captions.log_probabilities, strict=True))


@pytest.mark.parametrize("chain", CHAINS)
@given(real=st.integers(0, 6), padded=st.integers(1, 6), seed=st.integers(0, 99))
def test_padding_order_and_other_scenes_leave_a_real_region_unchanged(chain, real, padded, seed):
    regions, other = random_regions(real + padded, seed), random_regions(real + padded, seed + 100)
    regions.mask[:, real:] = False
    alone = Regions(*(getattr(regions, part)[:, : max(real, 1)] for part in PARTS))
    order = torch.randperm(real + padded)
    mixed = Regions(*(torch.cat([getattr(regions, p)[:, order], getattr(other, p)]) for p in PARTS))

    expected, found = describe(chain, alone), describe(chain, mixed)
    assert len(expected) == real
    assert_close(found[:real], [expected[i] for i in order if i < real])
