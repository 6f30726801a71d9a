"""Each mistake, alone, fails the tests that should catch it. None is made by editing source text."""

from functools import partial
from types import SimpleNamespace

import pytest
import torch
from hypothesis import Phase

from op1lean_core import load_study, open_store, paths
from op1lean_core.anchor import crops, pull, shares
from op1lean_core.anchor.windows import Cropping, Windows
from op1lean_core.grammar import ops
from op1lean_core.loss import schedules, terms
from op1lean_core.model import ngpt
from op1lean_core.model.backend import kernels, layouts
from op1lean_core.reading import reading
from op1lean_core.report import drift
from op1lean_core.tests.helpers import swap

PINS = paths.ROOT / "op1lean_core/tests/test_arithmetic.py"
STEPS, SCHEDULES = "test_three_float32_steps_are_as_pinned", "test_the_schedules_are_as_pinned"


def function(original, wrong):
    """`wrong` takes the right function, and then its arguments."""
    return lambda monkeypatch: swap(monkeypatch, original, partial(wrong, original))


def method(owner, name, wrong):
    original = getattr(owner, name)
    return lambda monkeypatch: monkeypatch.setattr(owner, name, lambda *args: wrong(original, *args))


def with_keys(**keys):
    return lambda right, *args: right(*args[:-1], args[-1].model_copy(update=keys))


def over_pulled_lines(right, alpha, pulled, condition):
    return right(alpha[:, pulled.any(-1)], pulled[pulled.any(-1)], condition)


def no_log_count(right, alpha, pulled, condition):
    log_counts = pulled.sum(-1).clamp_min(1).log().sum() / max(len(pulled), 1)
    return right(alpha, pulled, condition) - condition.tau * log_counts


def one_short(right, windows):
    numbers, positions, visible = right(windows)
    return numbers, positions, visible & (positions < windows.cropping.length - 1)


def reversed_chances(right, raw):
    colors, chances = right(raw)
    return colors, chances[..., ::-1]


MISTAKES = {
    "the anchor term negated": (function(pull.mellowmax, lambda right, *args: -right(*args)), [STEPS, "gradient"]),
    "the anti term negated": (function(terms._mean_where_held, lambda right, *args: -right(*args)), [STEPS]),
    "|α| for α²": (function(terms._mean_where_held, lambda right, x, step: right((x + 1e-12).sqrt(), step)), [STEPS]),
    "τ fixed at 0.1": (function(pull.mellowmax, with_keys(tau=0.1)), [STEPS]),
    "a mean over pulled lines alone": (function(pull.mellowmax, over_pulled_lines), [STEPS]),
    "no log count": (function(pull.mellowmax, no_log_count), [STEPS]),
    "a tenth of the peak rate": (function(schedules.moment_at, with_keys(learning_rate=1e-3)), [STEPS, SCHEDULES]),
    "the bias ignored": (function(pull.softmin_weights, with_keys(late_bias=0.0)), ["budget_of_one"]),
    "a budget of 0.9": (
        function(pull.softmin_weights, lambda right, *args: 0.9 * right(*args)),
        ["ignore_a_shift", "cold_softmin", "hot_softmin"],
    ),
    "the policy ignored": (function(crops.pulled_roles, with_keys(crops="all")), ["each_policy"]),
    "a longer window's frequencies": (
        method(
            Cropping, "run_frequencies", lambda right, c: right(Cropping(c.length + 3, c.pad_chance, c.max_pad, c.line))
        ),
        ["equal_an_enumeration", "sampler_produces_them"],
    ),
    "the last position hidden": (method(Windows, "lines", one_short), ["visible_just_where"]),
    "rounding the wrong way": (function(ops.answer_distribution, reversed_chances), ["answer_distribution"]),
    "logits that are not linear": (
        method(ngpt.Model, "logits", lambda right, model, h: right(model, h) + (h[0] * h[1])[:, None]),
        ["dotted_with_each", "each_coordinate_gives_alone"],
    ),
    "the wrong axis": (lambda patch: patch.setattr(reading, "AXIS", 1), ["subtracting_the_axis_term"]),
    "attention that looks ahead": (
        function(layouts.attention_mask, lambda right, *args: torch.zeros_like(right(*args))),
        ["a_token_at_a_time", "its_token_alone", "a_prefixs_states"],
    ),
    "states off the sphere": (function(kernels.toward, lambda right, *args: 1.01 * right(*args)), ["unit_length"]),
}


class Outcomes:
    def __init__(self):
        self.passed, self.failed = [], []

    def pytest_runtest_logreport(self, report):
        if report.when == "call":
            (self.failed if report.failed else self.passed).append(report.nodeid)


def run(store, *options):
    outcomes = Outcomes()
    words = ["-c", paths.ROOT / "pyproject.toml", paths.CHECKS / "properties", PINS, f"--store={store}", "--tb=no"]
    pytest.main([*map(str, words), "-p", "no:cacheprovider", *options], [outcomes])
    return outcomes


@pytest.fixture(scope="module")
def sound(recorded):
    """The tests that pass with no mistake. This also loads them, with no shrinking, before any mistake is made."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("hypothesis.Phase", SimpleNamespace(**{**Phase.__members__, "shrink": Phase.generate}))
        outcomes = run(recorded, "-k", "not stored")
    assert not outcomes.failed
    return outcomes.passed


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_is_caught(sound, recorded, monkeypatch, mistake):
    make, catchers = MISTAKES[mistake]
    make(monkeypatch)
    failed = run(recorded, "-k", f"({' or '.join(catchers)}) and not stored").failed
    assert [catcher for catcher in catchers if not any(catcher in test for test in failed)] == []


def test_every_property_has_a_mistake_that_fails_it(sound):
    catchers = [catcher for _, catchers in MISTAKES.values() for catcher in catchers]
    assert [test for test in sound if not any(catcher in test for catcher in catchers)] == []


@pytest.mark.parametrize(
    ("make", "touched"),
    [
        (function(shares.op1_shares, with_keys(tau=0.11)), {"E7-whole", "E7-crops", "E7-claims"}),
        (
            function(reading.syntax_odds, lambda right, *args: right(*args) * torch.tensor([[1], [1.01]])),
            {"E4-contribution", "E4-margin", "E4-claims"},
        ),
    ],
    ids=["tau", "contribution"],
)
def test_a_changed_statistic_moves_the_tables_that_it_touches_and_no_others(recorded, monkeypatch, make, touched):
    tables = load_study("report").tables()
    make(monkeypatch)
    store, stored = open_store(recorded), lambda table: drift.read_snapshot(recorded / f"snapshots/{table.name}.md")
    assert {table.name for table in tables if drift.changes(table, table.grid(store), stored(table))} == touched
