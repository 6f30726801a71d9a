"""The rules that turn values into verdicts."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from op1lean_core import open_store
from op1lean_core.conditions import bundled_conditions
from op1lean_core.observations import e1_depth, e5_seeds
from op1lean_core.observations.followups import f1_arms, rules
from op1lean_core.observations.registry import tables
from op1lean_core.observations.seeds import summarise
from op1lean_core.observations.tables import Table
from op1lean_core.observations.verdicts import Published, Statement, published, within
from op1lean_core.report.summary import summary
from op1lean_core.store.folder import Store
from op1lean_core.store.run import Imported
from op1lean_core.tests.helpers import relabelled

ORIGINAL = Imported(steps=4950, experiment="ex-2.2.11", artifacts={})


@pytest.fixture(scope="module")
def runs():
    return open_store().runs


def store_of(runs, provenance=None, **counts):
    """Bundled weights standing in for so many runs of each condition."""
    labels = [(name, seed) for name, count in counts.items() for seed in range(count)]
    untied = [run for run in runs if not run.condition.tied]
    made = []
    for run, (name, seed) in zip(untied[: len(labels)], labels, strict=True):
        run = relabelled(run, name, seed, **bundled_conditions()[name].condition.model_dump(exclude={"name"}))
        made.append(
            replace(run, record=run.record.model_copy(update={"provenance": provenance})) if provenance else run
        )
    return Store(Path("nowhere"), made)


def judge(store, text, row, column="mean", margin=0.15, table="T"):
    (name,) = store.conditions
    rows = [{"condition": name, "seeds": len(store.runs), **row}]
    cells = Table(table, "", "", ("condition",), {column: 3}, lambda store: rows, False)
    return Published(table, name, (), column, "claim", text, margin, "").judge(store, cells)


def test_a_summary_is_the_t_interval_and_one_seed_has_none():
    values = [0.2, 0.5, 0.4, 0.9]
    row = summarise(values)
    assert (row["95% low"], row["95% high"]) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
    assert summarise([0.3]) == {"seeds": 1, "mean": 0.3, "min": 0.3, "max": 0.3}


@pytest.mark.parametrize(
    ("mean", "sd", "verdict"),
    [(0.57, 0.05, "reproduced"), (0.59, 0.05, "differs"), (0.52, 0.2, "inconclusive"), (0.9, 0.2, "differs")],
)
def test_a_number_is_judged_as_a_second_sample(runs, mean, sd, verdict):
    row = judge(store_of(runs, handover=5), "0.51", {"mean": mean, "sd": sd})
    assert row["tolerance"] == pytest.approx(stats.t.ppf(0.975, 4) * sd * math.sqrt(1 / 5 + 1 / 20) + 0.005)
    assert row["verdict"] == verdict


def test_a_correlation_is_judged_on_fishers_z(runs):
    store, reach = store_of(runs, handover=5), 1.959964 * math.sqrt(1 / 2 + 1 / 17)
    edge = math.tanh(math.atanh(0.42) - reach) - 0.005
    verdicts = [judge(store, "0.42", {"r": edge + side}, "r", 0.3)["verdict"] for side in (0.001, -0.001)]
    assert verdicts == ["inconclusive", "differs"]


def test_the_originals_must_match_at_printed_precision_except_in_the_scope(runs):
    store = store_of(runs, ORIGINAL, control=5)
    assert judge(store, "0.11", {"mean": 0.114, "sd": 0.05})["verdict"] == "reproduced"
    assert judge(store, "0.11", {"mean": 0.116, "sd": 0.05})["verdict"] == "differs"
    assert judge(store, "0.11", {"mean": 0.116, "sd": 0.05}, table="scope-mean")["verdict"] == "reproduced"


def test_few_seeds_or_another_recipe_overrule_a_verdict(runs):
    false = Statement("claim", "rule", ("handover",), lambda store: within({"x": 1}, high=0))
    short = runs[0].record.provenance.model_copy(update={"steps": 20})
    stores = [
        store_of(runs, handover=5),
        store_of(runs, handover=4),
        store_of(runs, control=5),
        store_of(runs, short, handover=5),
        Store(Path(), [relabelled(runs[0], "handover")]),
    ]
    assert [next(false.judge(store))["verdict"] for store in stores] == [
        "differs",
        "inconclusive",
        *["cannot check"] * 3,
    ]


def test_the_summary_counts_a_claim_once_and_lists_the_readings_that_break_it(runs):
    false = Statement("claim", "rule", ("handover",), lambda store: within({"a": -1, "b": 1, "c": 2}, high=0))
    parts = summary([row | {"table": "T"} for row in false.judge(store_of(runs, handover=5))])
    assert parts["Verdicts"].rows == [{"verdict": "differs", "claims": 1}]
    assert [row["reading"] for row in parts["Claims that differ"].rows] == ["b", "c"]


def test_a_comparison_across_origins_says_so(runs):
    store = Store(Path(), store_of(runs, ORIGINAL, control=1).runs + store_of(runs[1:], handover=1).runs)
    (row,) = Statement("claim", "rule", ("control", "handover"), lambda store: within({"x": 1})).judge(store)
    assert "across origins" in row["note"]


def test_all_48_published_numbers_find_their_cell():
    numbers = [(number, table) for table in tables(False) for number in published(table.name)]
    assert len(numbers) == 48
    for number, table in numbers:
        assert number.column in table.columns
        assert len(table.labels) == bool(number.condition) + len(number.at)


def test_the_correlation_is_scipys(runs):
    store = store_of(runs, handover=6)
    points, (row,) = e5_seeds.points.grid(store).rows, e5_seeds.correlation.grid(store).rows
    expected = stats.pearsonr(*([point[name] for point in points] for name in ("gap", "lean")))
    assert [row["r"], row["95% low"], row["95% high"]] == pytest.approx([expected[0], *expected.confidence_interval()])


@pytest.mark.parametrize(
    ("number", "bar", "supported", "contradicted", "unresolved"),
    [
        (0, 0.1, (-0.09, -0.01), (-0.09, 0.2), (-0.2, 0.01)),
        (1, 2.4, (0, 2.3), (2.5, 5), (2, 3)),
        (2, 0.1, (-0.09, 0.09), (-0.3, -0.11), (0, 0.2)),
        (3, 0.2, (-0.25, -0.01), (-0.09, 0.1), (-0.19, -0.01)),
        (6, 0.5, (0.1, 0.3), (-0.4, 0.4), (-0.1, 0.9)),
    ],
)
def test_an_arms_rule_reads_its_interval(number, bar, supported, contradicted, unresolved):
    rule, scale = f1_arms.EXPECTATIONS[number].rule, 3 / stats.t.ppf(0.975, 8) / 2
    ends = supported, contradicted, unresolved
    verdicts = [rules.decide(rule, bar, (low + high) / 2, (high - low) * scale, 9) for low, high in ends]
    assert verdicts == ["supported", "contradicted", "unresolved"]


def test_seeds_to_resolve_is_the_first_count_whose_interval_gives_a_verdict():
    first = next(n for n in range(9, 100) if stats.t.interval(0.95, n - 1, 0.05, 0.1 / math.sqrt(n))[1] < 0.1)
    assert rules.seeds_to_resolve(rules.unmoved, 0.1, 0.05, 0.1, 9) == first
    assert rules.seeds_to_resolve(rules.unmoved, 0.1, 0, 0.001, 2) == 5
    assert rules.seeds_to_resolve(rules.unmoved, 0.1, 0.1, 0.1, 9) is None


def test_an_arm_is_paired_with_handover_over_the_seeds_that_both_have(runs):
    store = store_of(runs, handover=3, **{"skip-cut": 3})
    store = Store(store.path, [run for run in store.runs if run.record.label != "handover-s0"])
    arm, base = (e1_depth.depth.values(store, name, 4) for name in ("skip-cut", "handover"))
    row = f1_arms.differences.grid(store).find("skip-cut", "lean")
    assert (row["95% low"], row["95% high"]) == pytest.approx(stats.ttest_rel(arm[1:], base).confidence_interval())
    claims = f1_arms.claims.grid(store).rows
    assert [claim["verdict"] for claim in claims] == [*["cannot check"] * 5, "unresolved", "cannot check"]
    assert claims[5]["mean"] == pytest.approx(np.mean(arm[1:] - base))
