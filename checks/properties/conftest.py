"""Hypothesis settings, and the models that properties are tried on."""

import runpy
from pathlib import Path

import pytest
import torch
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st

from op1lean_core.model.ngpt import Model
from op1lean_core.torch_settings import one_thread

PLAIN = runpy.run_path(str(Path(__file__).with_name("plain.py")))  # An installed copy of this folder is no package.

# The same examples on every run and machine, with no deadline for a slow one.
settings.register_profile(
    "op1lean",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    phases=[Phase.explicit, Phase.generate, Phase.shrink],
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("op1lean")


@pytest.fixture(autouse=True, scope="module")
def _small_operations():
    with one_thread():
        yield


def in_float64(reader):
    """A model precise enough that a property can be held to nine decimals."""
    weights = {name: weight.double() for name, weight in reader.model().weights.items()}
    return Model(weights, reader.condition.blocks, torch.float64)


@pytest.fixture(scope="session", params=["generated", "stored"])
def models(request, store):
    """A strategy for models: with random weights and any depth, or from the store under test."""
    return (PLAIN["READERS"] if request.param == "generated" else st.sampled_from(store.runs)).map(in_float64)


@pytest.fixture(scope="session")
def plain():
    return PLAIN["plain_model"]


@pytest.fixture(scope="session")
def sequences():
    """A strategy for (1, position) tokens: shorter than a line and longer, with newlines now and then."""
    tokens = st.lists(st.integers(0, 229) | st.just(1), min_size=2, max_size=14)
    return tokens.map(lambda sequence: torch.tensor([sequence]))
