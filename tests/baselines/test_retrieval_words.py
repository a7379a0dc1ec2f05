from scenebench.config import resolve
from scenebench.engine import Scenes, choose_device, fit, predict
from scenebench.runs.plan import open_dataset, plan_training
from scenebench.runs.weights import assemble


def test_retrieval_repeats_rare_words_and_those_that_glove_lacks(tmp_path):
    (tmp_path / "glove.txt").write_text("the 0.1 0.2\nis 0.3 0.4\n")
    sizes = ["dataset.train_scenes=13", "dataset.val_scenes=2", "dataset.test_scenes=1"]
    words = [f"words.glove={tmp_path / 'glove.txt'}", "words.min_count=50"]
    spec = resolve("oracle-retr-3d", "demo", [*sizes, *words])
    plan, dataset, device = plan_training(spec), open_dataset(spec), choose_device("cpu")
    train, val = (Scenes(dataset, dataset.annotations(split)) for split in ("train", "val"))
    dataset.prepare({**train.annotations, **val.annotations})
    pipeline = assemble(spec, dataset, plan.vocabulary)

    fit(pipeline, train, device)
    captions = {c for scene in predict(pipeline, val, device).values() for c in scene.captions}

    known = {" ".join(d.tokens[:30]) for s in train.annotations.values() for d in s.descriptions}
    assert len(captions) > 1
    assert captions <= known
