from dataclasses import replace

import pytest
import torch

from scenebench import engine
from scenebench.engine.loading import TrainingSteps
from scenebench.errors import InputError, RunError
from scenebench.records import silent
from tests.engine.toys import VOCABULARY, Halves, OneWord, flags, toy_pipeline

OPTIONS = engine.TrainOptions(epochs=4, batch_size=4, learning_rate=0.1, device="cpu")


def trained(options=OPTIONS, **keywords):
    pipeline = toy_pipeline(Halves, OneWord)
    engine.train(pipeline, flags("train"), options, **keywords)
    return pipeline


def weights(pipeline):
    return [tensor.tolist() for tensor in pipeline.state_dict().values()]


def test_an_epoch_shows_each_scene_once_in_even_batches_and_a_new_order():
    steps = TrainingSteps(flags("train"), VOCABULARY, OPTIONS, seed=0)
    batches = [steps[i].batch.ids for i in range(len(steps))]
    assert [len(ids) for ids in batches] == [3] * 12
    assert sorted(sum(batches[:3], ())) == sorted(sum(batches[3:6], ())) == flags("train").ids
    assert batches[:3] != batches[3:6]


def test_captions_per_scene_caps_a_batch():
    steps = TrainingSteps(flags("train"), VOCABULARY, replace(OPTIONS, captions_per_scene=1), 0)
    assert steps[0].batch.truth.sentences.scene.tolist() == [0, 1, 2]


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_the_seed_decides_the_weights_and_loader_processes_do_not():
    assert weights(trained(seed=1)) == weights(trained(replace(OPTIONS, loaders=1), seed=1))
    assert weights(trained(seed=1)) != weights(trained(seed=2))


def test_learning_curves_name_each_loss_and_fall():
    points = []
    trained(report=points.append)
    assert [(point.done, point.total) for point in points] == [(i + 1, 12) for i in range(12)]
    assert points[-1].losses["oneword/word"] < points[0].losses["oneword/word"] / 2


def test_a_nan_loss_names_its_step_and_never_reaches_the_weights():
    class Fragile(OneWord):
        calls = 0

        def losses(self, *inputs):
            self.calls += 1
            loss = super().losses(*inputs)["word"]
            return {"fine": loss, "broken": loss * (torch.nan if self.calls == 7 else 1)}

    pipeline = toy_pipeline(Halves, Fragile)
    with pytest.raises(RunError, match="step 7, the loss fragile/broken became NaN"):
        engine.train(pipeline, flags("train"), replace(OPTIONS, epochs=None, steps=1000))
    assert pipeline.stages["fragile"].calls == 10  # found at the next point of the curves
    assert all(weight.isfinite().all() for weight in pipeline.parameters())


@pytest.mark.parametrize(
    ("changes", "rates"),
    [
        ({"schedule": "step"}, {0: 1, 79: 1, 80: 0.1, 120: 0.01, 179: 0.001}),
        ({"schedule": "cosine"}, {0: 1, 90: 0.5}),
        ({"schedule": "halving", "halving_steps": 50}, {49: 1, 50: 0.5, 179: 0.125}),
        ({"warmup": 0.1}, {0: 1 / 18, 17: 1, 179: 1}),
    ],
)
def test_schedules(changes, rates):
    options = replace(OPTIONS, learning_rate=1, **changes)
    assert {step: options.rate(step, 180) for step in rates} == pytest.approx(rates)


def test_sgd_adds_up_its_gradients_with_momentum():
    class Slope(OneWord):
        def losses(self, batch, context, matches):
            return {"slope": 3 * self.classify.bias.sum()}

    pipeline = toy_pipeline(Halves, Slope)
    bias = pipeline.stages["slope"].classify.bias
    expected = bias.detach() - 0.1 * 3 * (1 + 1.5)
    options = replace(OPTIONS, epochs=None, steps=2, optimizer="sgd", momentum=0.5)
    engine.train(pipeline, flags("train"), options)
    torch.testing.assert_close(bias.detach(), expected)


def test_compiling_serves_training_and_leaves_prediction_as_it_is(monkeypatch):
    calls = []

    def compile_(forward):
        return lambda *inputs: calls.append(type(forward.__self__)) or forward(*inputs)

    monkeypatch.setattr(torch, "compile", compile_)
    pipeline = trained(replace(OPTIONS, compile=True))
    assert calls == [Halves] * 12
    engine.predict(pipeline, flags("val"), torch.device("cpu"))
    assert len(calls) == 12


def test_a_run_keeps_its_last_two_checkpoints(tmp_path):
    pipeline = toy_pipeline(Halves, OneWord)
    options = replace(OPTIONS, checkpoint_minutes=0)

    def save(moment):
        engine.save_checkpoint(pipeline, (), tmp_path, moment.step)

    engine.train(pipeline, flags("train"), options, save=save)
    paths = sorted(tmp_path.iterdir())
    assert [path.stem for path in paths] == ["step-000000010", "step-000000011"]
    assert engine.latest_checkpoint(tmp_path).vocabulary.words == VOCABULARY.words
    paths[-1].write_bytes(paths[-1].read_bytes()[:-9])
    with pytest.raises(InputError, match="damaged"):
        engine.latest_checkpoint(tmp_path)


class TestFrozenDetector:
    @pytest.fixture(autouse=True)
    def cache(self, tmp_path, monkeypatch):
        monkeypatch.setenv("SCENEBENCH_CACHE", str(tmp_path))
        return tmp_path / "frozen"

    def run(self, key="data", bias=0.0, seed=0):
        """The trained pipeline, and how often its detector ran."""
        pipeline, options = toy_pipeline(Halves, OneWord), replace(OPTIONS, frozen_augmentations=2)
        detector = pipeline.stages["halves"]
        pipeline.freeze(["halves"])
        detector.norm.bias.fill_(bias)
        cached = engine.FrozenRegions.build(
            detector, flags("train"), VOCABULARY, options, key, silent
        )
        engine.train(pipeline, flags("train"), options, seed=seed, cached=cached)
        return pipeline, len(detector.seen)

    def test_it_runs_once_for_each_augmentation_and_never_in_a_later_run(self):
        (first, calls), (second, later_calls) = self.run(), self.run()
        assert (calls, later_calls, self.run(seed=1)[1]) == (2 * 9, 0, 0)
        assert weights(first) == weights(second)
        assert weights(first.stages["halves"]) == weights(Halves(None, None))

    def test_other_weights_or_another_key_miss_the_cache(self):
        assert [self.run()[1], self.run(bias=1.0)[1], self.run(key="other")[1]] == [18] * 3

    def test_the_cap_evicts_old_caches_and_changes_no_result(self, cache, monkeypatch):
        expected, _ = self.run("old")
        size = sum(path.stat().st_size for path in cache.glob("*/*"))
        monkeypatch.setenv("SCENEBENCH_FROZEN_CACHE_GB", str(size / 2e9))
        assert weights(self.run("new")[0]) == weights(expected)
        assert 0 < sum(path.stat().st_size for path in cache.glob("*/*")) <= size / 2

    @pytest.mark.parametrize("kept", [0, -9])
    def test_a_cut_file_changes_no_result_and_is_written_again(self, cache, kept):
        expected, _ = self.run()
        path = min(cache.glob("*/*"))
        whole = path.read_bytes()
        path.write_bytes(whole[:kept])
        assert weights(self.run()[0]) == weights(expected)
        self.run()
        assert path.read_bytes() == whole

    def test_what_a_killed_run_was_writing_is_removed(self, cache):
        self.run()
        path = min(cache.glob("*/*"))
        partial = path.rename(path.with_name(f".0a1b2c3d.{path.name}"))
        assert (self.run()[1], partial.exists()) == (1, False)

    def test_a_detector_that_draws_at_random_trains_alike_without_a_cache(self, monkeypatch):
        forward = Halves.forward

        def noisy(detector, batch):
            regions, losses = forward(detector, batch)
            return replace(regions, features=regions.features + torch.rand(3)), losses

        monkeypatch.setattr(Halves, "forward", noisy)
        expected, _ = self.run("cached")
        monkeypatch.setenv("SCENEBENCH_FROZEN_CACHE_GB", "0")
        assert weights(self.run("uncached")[0]) == weights(expected)

    @pytest.mark.parametrize("text", ["20GB", "nan", "-1"])
    def test_a_cap_that_is_no_size_is_refused(self, monkeypatch, text):
        monkeypatch.setenv("SCENEBENCH_FROZEN_CACHE_GB", text)
        with pytest.raises(InputError, match=f"SCENEBENCH_FROZEN_CACHE_GB is '{text}'"):
            self.run()
