"""The bundled runs are the whole sweep, and each arm differs from handover as its recipe says."""

import numpy as np
import pytest

from op1lean_core import load_study, open_store, paths
from op1lean_core.conditions import RECIPE_STEPS, bundled_conditions
from op1lean_core.grammar.vocabulary import SYNTAX_TOKENS, TOKEN_GROUPS
from op1lean_core.store.record import Recipe
from op1lean_core.store.run import VISITS


@pytest.fixture(scope="module")
def store():
    return open_store(study="adoption")


@pytest.mark.parametrize("name", bundled_conditions())
def test_no_seed_is_skipped_and_each_is_at_full_length(store, name):
    entry = bundled_conditions()[name]
    seeds = [run.record.seed for run in store.conditions[name]]
    assert seeds == list(range(entry.runs))
    assert store.recipe(name) == Recipe(condition=entry.condition, steps=RECIPE_STEPS, origin="trained")


@pytest.mark.parametrize(
    "name", [name for name, e in bundled_conditions().items() if e.followup and e.concept == "red"]
)
def test_an_arm_started_from_handovers_weights_and_drew_its_labels(store, name):
    whole = VISITS.index("whole")
    for arm in store.conditions[name]:
        handover = store["handover", arm.model_seed - 100]
        assert arm.trace["e1"][0] == pytest.approx(handover.trace["e1"][0], abs=1e-6)
        assert np.array_equal(arm.trace["lines"][:, whole], handover.trace["lines"][:, whole])


def test_readout_clean_held_its_rows_off_the_axis(store):
    for run in store.conditions["readout-clean"]:
        assert not run.weights["readout"][[*TOKEN_GROUPS["non-red"], *SYNTAX_TOKENS], 0].any()


def test_each_listed_condition_belongs_to_one_study():
    names = [name for study in load_study("adoption").lineage for name in study.conditions]
    assert sorted(names) == sorted(bundled_conditions())


def test_the_adoption_runs_recorded_every_expectation_first(store):
    study = load_study("adoption")
    for name in study.conditions:
        assert {run.record.expected for run in store.conditions[name]} == {study.expected(name)}


def test_each_condition_is_in_one_precision_and_they_are_within_their_size_limits(store):
    assert all(len({run.record.provenance.precision for run in runs}) == 1 for runs in store.conditions.values())
    assert all(sum(array.nbytes for array in run.trace.values()) < 30_000 for run in store)
    assert sum(path.stat().st_size for path in paths.FIXTURES.rglob("*")) < 100e6
