"""What a metric asks of the stages reaches it, a row for each reported region."""

from dataclasses import replace

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from torch.testing import assert_close

from scenebench import engine
from scenebench.api import Captions, Context, Graph, RelationEncoder, Search
from scenebench.config import resolve
from scenebench.metrics import read_predictions
from scenebench.records import silent
from scenebench.runs.execute import execute
from scenebench.runs.plan import plan_training
from tests.engine.toys import Halves, OneWord, Toy, flags, toy_pipeline
from tests.more.test_equations import padded_context, small_decoder

CPU = torch.device("cpu")


class Numbering(Toy, RelationEncoder):
    """A region's node is its number, from 1."""

    width = 3

    def forward(self, batch, regions, targets, context):
        nodes = torch.arange(1.0, 4).expand(len(batch.ids), 3)[..., None]
        return replace(context, graph=Graph(nodes, None, None, None)), {}


class Counting(OneWord):
    def diagnose(self, context, captions):
        return {"row": torch.arange(10.0, 10 + len(captions.target)), "idle": captions.target}


def test_each_row_gets_the_values_of_its_caption_from_the_cache_too(tmp_path, monkeypatch):
    monkeypatch.setenv("SCENEBENCH_CACHE", str(tmp_path))
    pipeline, scenes = toy_pipeline(Halves, Numbering, Counting), flags("val")
    # Two captions for each of two regions, then a region without one.
    expected = {"node": [[1], [1], [2], [2], [0]], "row": [10, 12, 11, 13, 0]}
    for asked, values in (((), {}), (("node", "row", "absent"), expected)):
        pipeline.diagnostics = frozenset(asked)
        for cached in (None, engine.FrozenCaptions.build(pipeline, scenes, CPU, "key", silent)):
            scene = engine.predict(pipeline, scenes, CPU, cached=cached)["val-01"]
            assert {name: rows.tolist() for name, rows in scene.diagnostics.items()} == values


def test_attended_is_the_mean_of_what_the_decoder_read_while_it_wrote():
    decoder, context, read = small_decoder(), padded_context(), []
    decoder.into_2.register_forward_pre_hook(lambda _, x: read.append(x[0][0, : -decoder.hidden]))
    words, expected = [], []
    for t in (2, 0, 3):  # alone, and cut to different lengths
        read.clear()
        alone = Context(context.features[[t]], context.items[[t]], context.mask[[t]])
        words.append(decoder(None, alone, Search(max_words=t + 1)).words[0])
        expected.append(torch.stack(read).mean(0))
    captions = Captions(torch.tensor([2, 0, 3]), pad_sequence(words, batch_first=True), None)
    assert_close(decoder.diagnose(context, captions)["attended"], torch.stack(expected))


def test_a_run_saves_what_its_metrics_read_and_names_what_it_lacks(tmp_path):
    tiny = ["train.steps=1", "dataset.train_scenes=4", "dataset.val_scenes=2", "detector=gt-boxes"]
    spec = resolve("more", "demo", [*tiny, "relation_encoders=[]", "metrics=[madgap]"])
    results = execute(plan_training(spec), tmp_path, silent)
    assert ["'node'" in note for note in results[0].notes if "diagnostic" in note] == [True]
    for scene in read_predictions(tmp_path / "predictions.json").values():
        assert list(scene.diagnostics) == ["attended"]
        assert np.abs(scene.diagnostics["attended"]).sum(1).all()
