"""Hypothesis settings, and the models that properties are tried on."""

import pytest
import torch
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st

from op1lean_core.model.ngpt import Model, weight_shapes
from op1lean_core.torch_settings import one_thread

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


def in_float64(weights):
    """A model precise enough that a property can be held to nine decimals."""
    return Model({name: weight.double() for name, weight in weights.items()}, torch.float64)


def generated(seed, tied):
    generator = torch.Generator().manual_seed(seed)
    shapes = weight_shapes(tied).items()
    return in_float64({name: torch.randn(shape, generator=generator) / shape[-1] ** 0.5 for name, shape in shapes})


@pytest.fixture(scope="session", params=["generated", "stored"])
def models(request, store):
    """A strategy for models: with random weights, or from the store under test."""
    if request.param == "generated":
        return st.builds(generated, st.integers(0, 2**32), st.booleans())
    return st.sampled_from(store.runs).map(lambda run: in_float64(run.model().weights))


@pytest.fixture(scope="session")
def sequences():
    """A strategy for (1, position) tokens: shorter than a line and longer, with newlines now and then."""
    tokens = st.lists(st.integers(0, 229) | st.just(1), min_size=2, max_size=14)
    return tokens.map(lambda sequence: torch.tensor([sequence]))
