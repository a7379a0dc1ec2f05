import copy

import pytest

from scenebench.config import resolve, spec
from scenebench.runs import ablations
from scenebench.runs.ablations import Recipe, alike_starts, arms, differing_stage, stored_recipes
from scenebench.store import open_store
from scenebench.store.surveying import Surveyor
from tests.store.samples import finished, new_run, seed_group


def stored(*overrides, plugin="more", freeze=()):
    return resolve(plugin, "demo", overrides, freeze).to_json()


def recipe(*overrides, plugin="more", freeze=(), provenance=None, **facts):
    document = stored(*overrides, plugin=plugin, freeze=freeze)
    return Recipe.of(new_run(**facts), document, provenance or {})


def test_the_kinds_are_those_of_the_config():
    assert list(ablations.STAGE_KEYS.items()) == list(spec.STAGE_KEYS.items())


def test_a_swapped_changed_or_edited_stage_is_found():
    base = recipe()
    assert differing_stage(base, recipe(plugin="edgeconv")) == "relation-encoder"
    assert differing_stage(base, recipe("slgc.layers=3", "seed=4")) == "relation-encoder"
    assert differing_stage(base, recipe(plugin="gru")) == "decoder"
    edited = recipe(provenance={"plugins": {"votenet": {"source": "beef"}}})
    assert differing_stage(base, edited) == "detector"
    assert recipe("seed=1", "train.device=cpu", "metrics=[madgap]") == base
    assert differing_stage(base, base) is None


@pytest.mark.parametrize(
    ("overrides", "more"),
    [
        (["decoder=gru"], {}),
        (["train.epochs=3"], {}),
        (["dataset.colors=false"], {}),
        (["words.width=8"], {}),
        ([], {"parent": "a1"}),
        ([], {"freeze": ["detector"]}),
        ([], {"train_fingerprint": "other"}),
        ([], {"evaluation_fingerprint": "other"}),
        ([], {"setting": "layout"}),
    ],
)
def test_any_second_difference_spoils_the_pair(overrides, more):
    assert differing_stage(recipe(), recipe(*overrides, plugin="edgeconv", **more)) is None


def test_stored_runs_gather_into_ablations_and_sweeps():
    base = stored()

    def deep(layers):
        changed = copy.deepcopy(base)
        changed["config"]["slgc"]["layers"] = layers
        return changed

    with open_store() as store:
        parents = [run.id for run in seed_group(store, [1.0, 2.0])]
        finished(store, origin="scored")
        for layers, seed in [(3, 0), (3, 1), (2, 0), (2, 0)]:
            last = finished(store, spec=deep(layers), seed=seed, parent=parents[seed])
        finished(store, spec=deep(4))  # from other weights
        found = arms(stored_recipes(store, new_run()), Surveyor(store).parents_groups())

    assert [len(arm.runs) for arm in found] == [2, 1, 1]
    assert ablations.ablations(found, "relation-encoder") == [found[:2]]
    assert ablations.ablations(found, "decoder") == []
    three, two = alike_starts(found[:2])
    assert [run.seed for run in three] == [0]
    assert [run.id for run in two] == [last.id]
    assert ablations.sweeps(found) == {"slgc.layers": [{2: found[1], 3: found[0]}]}
