"""The bundled runs are the whole sweep, and each arm differs from handover as its recipe says."""

import numpy as np
import pytest

from op1lean_core import open_store
from op1lean_core.conditions import RECIPE_STEPS, bundled_conditions
from op1lean_core.grammar.vocabulary import SYNTAX_TOKENS, TOKEN_GROUPS
from op1lean_core.store.run import VISITS, Recipe
from op1lean_core.tests.helpers import ARMS


@pytest.fixture(scope="module")
def store():
    return open_store().with_followups


@pytest.mark.parametrize("name", bundled_conditions())
def test_every_seed_is_there_at_full_length(store, name):
    entry = bundled_conditions()[name]
    assert [run.record.seed for run in store.conditions[name]] == list(range(entry.runs))
    assert store.recipe(name) == Recipe(condition=entry.condition, steps=RECIPE_STEPS, origin="trained")


@pytest.mark.parametrize("name", ARMS)
def test_an_arm_started_from_handovers_weights_and_drew_its_labels(store, name):
    whole = VISITS.index("whole")
    for arm, handover in zip(store.conditions[name], store.conditions["handover"], strict=False):
        assert arm.trace["e1"][0] == pytest.approx(handover.trace["e1"][0], abs=1e-6)
        assert np.array_equal(arm.trace["lines"][:, whole], handover.trace["lines"][:, whole])


def test_readout_clean_held_its_rows_off_the_axis(store):
    for run in store.conditions["readout-clean"]:
        assert not run.weights["readout"][[*TOKEN_GROUPS["non-red"], *SYNTAX_TOKENS], 0].any()
