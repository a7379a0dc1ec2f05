import json
import resource
import signal
from dataclasses import replace
from itertools import count

import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file
from torch.nn import functional

from scenebench import engine
from scenebench.engine.checkpoints import checkpoint_paths
from scenebench.errors import InputError, RunError
from scenebench.records import UNSUPERVISED, Supervisor, Suspended, silent
from tests.engine.test_learning import Trained
from tests.engine.toys import Average, Halves, OneWord, WordCounts, flags, toy_pipeline

OPTIONS = engine.TrainOptions(
    epochs=2, batch_size=4, learning_rate=0.1, schedule="cosine", device="cpu", checkpoint_minutes=0
)


class Killed(BaseException):
    pass


class Noisy(OneWord):
    """It draws at random, and one of its weights has a gradient in only some steps."""

    def __init__(self, options, setup):
        super().__init__(options, setup)
        self.rare = torch.nn.Parameter(torch.ones(()))

    def losses(self, batch, context, matches):
        context = replace(context, items=functional.dropout(context.items, 0.3))
        rare = {"rare": self.rare.square()} if "train-11" in batch.ids else {}
        return super().losses(batch, context, matches) | rare


class Remembering(WordCounts):
    """Like the classifiers of captions, it knows the training scenes by more than its weights."""

    known = ()

    def fit(self, inputs):
        inputs = list(inputs)
        self.known = [batch.ids[0] for batch, *_ in inputs]
        super().fit(inputs)

    def forward(self, batch, targets, captions):
        guesses, losses = super().forward(batch, targets, captions)
        return guesses * (2 if batch.ids[0] in self.known else 1), losses


STAGES = (Halves, Noisy, Remembering, Average, Trained)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SCENEBENCH_CACHE", str(tmp_path / "cache"))


def attempt(folder, options=OPTIONS, supervisor=UNSUPERVISED, report=silent, frozen=(), seed=0):
    """The weights and the notes that learning ends with."""
    pipeline = toy_pipeline(*STAGES)
    pipeline.freeze(frozen)
    keeper = engine.Keeper(pipeline, (), folder, supervisor)
    torch.seed()  # a new process has a random state of its own
    notes = engine.learn(
        pipeline, flags("train"), options, repr, seed=seed, report=report, keeper=keeper
    )
    return [tensor.tolist() for tensor in pipeline.state_dict().values()], notes


def after(calls):
    """True from that many calls on."""
    counter = count(1)
    return lambda: next(counter) >= calls


def killing(reports):
    is_time = after(reports)

    def report(progress):
        if is_time():
            raise Killed

    return report


def steps_taken(folder, **keywords):
    points = []
    attempt(folder, report=points.append, **keywords)
    return [(point.phase, point.done) for point in points if point.phase.startswith("training")]


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    faults=st.lists(st.tuples(st.booleans(), st.integers(1, 18)), min_size=1, max_size=3),
    optimizer=st.sampled_from(["adam", "adamw", "sgd"]),
    frozen=st.sampled_from([(), ("halves",), ("halves", "noisy")]),
    seed=st.integers(0, 3),
)
def test_a_run_that_is_stopped_or_killed_at_any_moments_ends_with_the_same_weights(
    tmp_path_factory, faults, optimizer, frozen, seed
):
    options = replace(OPTIONS, optimizer=optimizer, weight_decay=0.01, captions_per_scene=1)
    run = {"options": options, "frozen": frozen, "seed": seed}
    expected = attempt(tmp_path_factory.mktemp("calm"), **run)
    folder = tmp_path_factory.mktemp("disturbed")
    for kill, moment in faults:
        fault = {"report": killing(moment)}
        if not kill:
            fault = {"supervisor": Supervisor(stopping=after(moment))}
        try:
            attempt(folder, **run, **fault)
        except (Killed, Suspended):
            assert len(checkpoint_paths(folder)) <= 2
    assert attempt(folder, **run) == expected


def test_a_stopped_run_saves_at_once_and_takes_no_step_twice(tmp_path):
    saved, rarely = [], replace(OPTIONS, checkpoint_minutes=10)
    with pytest.raises(Suspended, match="step 4 of training"):
        attempt(tmp_path / "run", rarely, Supervisor(saved.append, after(4)))
    assert saved == checkpoint_paths(tmp_path / "run")
    assert [path.stem for path in saved] == ["step-000000004"]
    later = [("training trained", step) for step in range(1, 7)]
    assert steps_taken(tmp_path / "run", options=rarely) == [
        ("training", 5),
        ("training", 6),
        *later,
    ]
    assert steps_taken(tmp_path / "run", options=rarely) == later  # a phase's end is saved too


def test_a_damaged_checkpoint_gives_way_to_the_one_before_it(tmp_path):
    with pytest.raises(Killed):
        attempt(tmp_path / "run", report=killing(5))
    newest = checkpoint_paths(tmp_path / "run")[-1]
    newest.write_bytes(newest.read_bytes()[:-9])
    (half := newest.with_name(f".0a1b2c3d.{newest.name}")).touch()
    assert steps_taken(tmp_path / "run")[0] == ("training", 4)
    assert not half.exists()


def test_weights_of_the_first_format_open_and_a_run_that_has_only_them_starts_over(tmp_path):
    path = engine.save_checkpoint(toy_pipeline(*STAGES), (), tmp_path / "run", 3)
    content = path.read_bytes()
    header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    fields = json.loads(header["__metadata__"]["scenebench"]) | {"format": 1}
    del fields["place"]
    tensors = {key: tensor.clone() for key, tensor in load_file(path).items()}
    save_file(tensors, path, {"scenebench": json.dumps(fields)})
    assert engine.latest_checkpoint(tmp_path / "run").weights["noisy"]["rare"] == 1
    assert steps_taken(tmp_path / "run")[0] == ("training", 1)


def test_a_checkpoint_of_other_stages_is_refused(tmp_path):
    engine.save_checkpoint(toy_pipeline(Halves, OneWord), (), tmp_path / "run", 3, engine.Place())
    with pytest.raises(InputError, match="does not fit noisy"):
        attempt(tmp_path / "run")


@pytest.fixture
def fill_disk():
    """Have the kernel refuse this process every byte of a file past the first thousand."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    yield lambda full: resource.setrlimit(
        resource.RLIMIT_FSIZE, (1000 if full else limits[0], limits[1])
    )
    signal.signal(signal.SIGXFSZ, handler)


def test_a_full_disk_keeps_the_last_good_checkpoints_and_fails_only_the_final_one(
    tmp_path, fill_disk
):
    expected, folder = attempt(tmp_path / "calm"), tmp_path / "run"
    with pytest.raises(Killed):
        attempt(folder, report=killing(4))
    good = {path: path.read_bytes() for path in folder.iterdir()}
    keeper = engine.Keeper(toy_pipeline(*STAGES), (), folder)
    fill_disk(True)
    try:
        result = attempt(folder)
        with pytest.raises(RunError, match=r"could not be written.*Make room"):
            keeper.save(engine.Place(finished=True), 12)
    finally:
        fill_disk(False)
    assert {path: path.read_bytes() for path in folder.iterdir()} == good
    assert result == attempt(folder) == expected
