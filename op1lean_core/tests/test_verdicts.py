"""The rules that turn values into verdicts, and the sentences that report them."""

import math
import re
from dataclasses import replace

import pytest
from scipy import stats

from op1lean_core import (
    Evidence,
    InputError,
    Observation,
    Published,
    Statement,
    Study,
    Table,
    above,
    below,
    bundled_conditions,
    load_study,
    open_store,
    within,
)
from op1lean_core.analysis import findings
from op1lean_core.analysis.claims import claims_table, decide, seeds_to_resolve
from op1lean_core.analysis.prose import quote
from op1lean_core.analysis.published import PublishedCell, read_published
from op1lean_core.analysis.seeds import Estimate
from op1lean_core.analysis.verdicts import Kind
from op1lean_core.store.record import Imported
from op1lean_core.studies.followups import f1_arms
from op1lean_core.tests.helpers import relabelled, store_of, with_record, with_steps

ORIGINAL = Imported(steps=4950, experiment="ex-2.2.11", artifacts={})


@pytest.fixture(scope="module")
def stand_ins():
    """A function that makes a store in which bundled weights stand in for so many runs of each condition."""
    untied = [run for run in open_store() if not run.condition.tied]

    def make(change=lambda run: run, **counts):
        labels = [(name, seed) for name, count in counts.items() for seed in range(count)]
        keys = {name: bundled_conditions()[name].condition.model_dump(exclude={"name"}) for name in counts}
        return store_of(
            *(change(relabelled(run, n, seed, **keys[n])) for run, (n, seed) in zip(untied, labels, strict=False))
        )

    return make


def judge(store, text, row, column="mean", margin=0.15, experiment="ex-2.2.11"):
    (name,) = store.conditions
    rows = [{"condition": name, "seeds": len(store.runs), **row}]
    table = Table("T", "", "", ("condition",), {"seeds": 0, column: 3, "sd": 3}, lambda store: rows)
    number = Published("T", name, text, column=column, margin=margin, experiment=experiment)
    return next(PublishedCell(number, table).judge(store))


@pytest.mark.parametrize(
    ("mean", "sd", "verdict"),
    [(0.57, 0.05, "reproduced"), (0.59, 0.05, "differs"), (0.52, 0.2, "inconclusive"), (0.9, 0.2, "differs")],
)
def test_a_number_is_judged_as_a_second_sample(stand_ins, mean, sd, verdict):
    found = judge(stand_ins(handover=5), "0.51", {"mean": mean, "sd": sd})
    tolerance = stats.t.ppf(0.975, 4) * sd * math.sqrt(1 / 5 + 1 / 20) + 0.005
    assert (found.readings[0].more["tolerance"], found.verdict) == (pytest.approx(tolerance), verdict)


def test_a_correlation_is_judged_on_fishers_z(stand_ins):
    store, reach = stand_ins(handover=5), 1.959964 * math.sqrt(1 / 2 + 1 / 17)
    edge = math.tanh(math.atanh(0.42) - reach) - 0.005
    verdicts = [judge(store, "0.42", {"r": edge + side}, "r", 0.3).verdict for side in (0.001, -0.001)]
    assert verdicts == ["inconclusive", "differs"]


def test_the_originals_must_match_at_printed_precision_unless_the_number_came_from_other_runs(stand_ins):
    store = stand_ins(lambda run: with_record(run, provenance=ORIGINAL), control=5)
    assert judge(store, "0.11", {"mean": 0.114, "sd": 0.05}).verdict == "reproduced"
    assert judge(store, "0.11", {"mean": 0.116, "sd": 0.05}).verdict == "differs"
    assert judge(store, "0.11", {"mean": 0.116, "sd": 0.05}, experiment="").verdict == "reproduced"


def test_the_sources_later_values_are_numbers_of_the_reports_own_runs():
    numbers = [number for number in load_study("report").published if number.table == "scope-mean"]
    assert [number.published for number in numbers if number.experiment == "ex-2.2.11"] == ["0.264", "0.18"]


FALSE = Statement(
    "claim",
    "rule",
    ("control", "handover"),
    lambda store: [Evidence("a", -1.0, ("control",), below(0)), Evidence("b", 1.5, ("handover",), below(0))],
)


def test_few_seeds_or_another_recipe_overrule_a_verdict_and_other_seeds_do_not(stand_ins):
    stores = [
        stand_ins(control=5, handover=5),
        stand_ins(lambda run: relabelled(run, run.condition.name, run.seed, first_seed=7), control=5, handover=5),
        stand_ins(control=5, handover=4),
        stand_ins(control=5),
        stand_ins(lambda run: with_steps(run, 20), control=5, handover=5),
        stand_ins(lambda run: relabelled(run, run.condition.name, run.seed, tau=0.2), control=5, handover=5),
    ]
    verdicts = [next(FALSE.judge(store)).verdict for store in stores]
    assert verdicts == ["differs", "differs", "inconclusive", *["cannot check"] * 3]


def test_each_reading_has_its_own_seeds_and_only_one_that_breaks_the_rule_is_marked(stand_ins):
    rows = claims_table("T", {Kind.STATEMENT}, FALSE.judge).grid(stand_ins(control=5, handover=7)).rows
    assert [(row["seeds"], row["meets rule"], row.get("verdict")) for row in rows] == [
        (5, "yes", None),
        (7, "no", "differs"),
    ]


def test_a_claim_that_differs_is_one_sentence_and_is_counted_apart_from_expectations(stand_ins):
    observation = Observation("Q", "", "")
    observation.claims += [replace(FALSE, says="both are negative"), Statement("quoted", "1", (), None)]
    seeds = observation.seed_table("seed", "", "", "seed")(lambda run: run.seed)
    observation.expect("mine", seeds, "handover", rule=above(0))
    outcomes = findings.all_outcomes(
        Study("s", "", "", [observation], source="the paper"), stand_ins(control=5, handover=7)
    )
    assert [outcome.story for outcome in outcomes if outcome.story] == [
        "The paper says that both are negative; our rule for that is “rule”, but the value is 1.5 (7 seeds) for b, "
        "which misses by 1.5."
    ]
    assert findings.tally(outcomes, "the paper") == [
        "Of the paper's 1 claim about runs, 1 differs.",
        "Of the paper's 1 claim that no run bears on, 1 can't be checked.",
        "Of 1 expectation stated here, 1 is supported.",
    ]
    assert findings.holds(outcomes, "the paper") == "The paper does not hold on these runs."


@pytest.mark.parametrize(
    ("agree", "differ", "undecided", "words"),
    [(4, 0, 0, "holds on"), (3, 1, 0, "mostly holds"), (2, 1, 0, "holds only in part"), (2, 0, 3, "can't say")],
)
def test_a_source_mostly_holds_only_at_three_to_one(agree, differ, undecided, words):
    verdicts = ["reproduced"] * agree + ["differs"] * differ + ["inconclusive"] * undecided
    outcomes = [findings.Outcome("Q", "", "", True, verdict, "", "", "") for verdict in verdicts]
    assert re.match(f"(It|These runs) {words}", findings.holds(outcomes, "it"))


def test_a_verdict_counts_only_the_seeds_that_its_cell_read(stand_ins):
    observation = Observation("Q", "", "")
    two = observation.seed_table("two", "", "", "x")(lambda run: run.seed / 100 if run.seed < 2 else {})
    derived = observation.table("twice", "", "", ["condition"], {"x": 3})(
        lambda store: [{"condition": "handover", "x": 2 * two.value(store, "handover")}]
    )
    for table in two, derived:
        observation.statement(table.name, "", ["handover"], table)(
            lambda store, table=table: [Evidence("x", table.value(store, "handover"), ("handover",), above(5))]
        )
    study = Study("s", "", "", [observation], published=[Published("Q-two", "handover", "9.00")])
    found = study.judgements(observation, stand_ins(handover=7))
    assert [(each.verdict, each.readings[0].seeds) for each in found] == [("inconclusive", 2)] * 3


@pytest.mark.parametrize(("baseline", "verdict"), [(4, "unresolved"), (5, "supported")])
def test_the_baseline_needs_five_seeds_too(stand_ins, baseline, verdict):
    observation = Observation("Q", "", "")
    seed = observation.seed_table("x", "", "", "x")(lambda run: run.model_seed)
    observation.expect("Higher", seed, "difference", baseline="handover", rule=above(0))
    assert observation.judgements(stand_ins(handover=baseline, difference=6))[0].verdict == verdict


def test_seeds_to_resolve_holds_a_welch_baseline_fixed():
    baseline = Estimate(0, 5, 0.04)
    assert seeds_to_resolve(above(0), Estimate(0.1, 5, 0.04, baseline)) is None
    enough = seeds_to_resolve(above(0), Estimate(0.12, 5, 0.06, baseline))
    sds = 0.06 * 5**0.5, 0.04 * 5**0.5
    p = [
        stats.ttest_ind_from_stats(0.12, sds[0], n, 0, sds[1], 5, equal_var=False).pvalue for n in (enough - 1, enough)
    ]
    assert p[0] > 0.05 > p[1]


def test_a_comparison_across_origins_says_so(stand_ins):
    store = stand_ins(
        lambda run: run if run.condition.anchor_weight else with_record(run, provenance=ORIGINAL), control=1, handover=1
    )
    assert "across origins" in next(FALSE.judge(store)).note


def estimate(low, high, seeds=9):
    return Estimate((low + high) / 2, seeds, (high - low) / 2 / stats.t.ppf(0.975, seeds - 1))


@pytest.mark.parametrize(
    ("rule", "supported", "contradicted", "unresolved"),
    [
        (below(-0.1), (-0.3, -0.11), (-0.09, 0), (-0.2, -0.05)),
        (above(0.9), (0.91, 1), (0.5, 0.89), (0.8, 1)),
        (within(0.1), (-0.09, 0.09), (-0.3, -0.11), (-0.2, 0.2)),
        (f1_arms.F1.claims[0].rule, (-0.09, -0.01), (-0.09, 0.2), (-0.2, 0.01)),
        (f1_arms.F1.claims[2].rule, (-0.09, 0.09), (-0.3, -0.11), (0, 0.2)),
        (f1_arms.F1.claims[6].rule, (0.1, 0.3), (-0.4, 0.4), (-0.1, 0.9)),
    ],
    ids=str,
)
def test_an_expectations_rule_reads_its_interval(rule, supported, contradicted, unresolved):
    verdicts = [decide(rule, estimate(*ends), 9) for ends in (supported, contradicted, unresolved)]
    assert verdicts == ["supported", "contradicted", "unresolved"]
    assert decide(rule, estimate(*supported, seeds=4), 4) == "unresolved"


def test_the_rules_whose_bar_comes_from_the_runs():
    store = store_of("handover-slot-s1", "readout-clean-s0", "handover-s0", "handover-s1")
    half, undoes = (f1_arms.F1.claims[number].rule(store) for number in (1, 3))
    assert half.bar == f1_arms.arms.values(store, "handover", f1_arms.AT_OP1)[0] / 2
    assert undoes.bar == -f1_arms.differences.value(store, "handover-slot", "lean")
    for rule, cases in (half, [(0, 0.9), (1.1, 2), (0.9, 1.1)]), (undoes, [(-1.2, -0.1), (-0.4, 0.5), (-0.9, -0.1)]):
        verdicts = [decide(rule, estimate(low * rule.bar, high * rule.bar), 9) for low, high in cases]
        assert verdicts == ["supported", "contradicted", "unresolved"]


def test_seeds_to_resolve_is_the_first_count_whose_interval_gives_a_verdict():
    first = next(n for n in range(9, 100) if stats.t.interval(0.95, n - 1, 0.05, 0.1 / math.sqrt(n))[1] < 0.1)
    assert seeds_to_resolve(within(0.1), Estimate(0.05, 9, 0.1 / 3)) == first
    assert seeds_to_resolve(within(0.1), Estimate(0, 2, 0.001)) == 5
    assert seeds_to_resolve(within(0.1), Estimate(0.1, 9, 0.1 / 3)) is None


@pytest.mark.parametrize(
    ("value", "ends", "digits", "text"),
    [
        (0.5004, (0.468, 0.532), 3, "0.50 (0.47 to 0.53)"),
        (-0.0027, (-0.0034, -0.002), 4, "−0.0027 (−0.0034 to −0.0020)"),
        (2163.0, (1958.0, 2368.0), 0, "2,160 (1,960 to 2,370)"),
    ],
)
def test_a_number_is_quoted_at_the_precision_of_its_interval(value, ends, digits, text):
    assert quote(value, ends, digits, interval=True) == text


CLEAN = "table,condition,at,published,margin,claim\nE1-depth,handover,4,-0.50,0.15,The lean\n"


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n") + ",,,,,\r\n",
        'My numbers;;\n\nTable ;Condition;At;Published;Margin;Claim;\nE1-depth;handover;4;−0,50;0,15;"The\nlean";',
        CLEAN.replace(",", "\t"),
        CLEAN.replace("\n", ",remarks\n"),
    ],
)
def test_published_numbers_read_the_same_as_a_spreadsheet_saves_them(tmp_path, saved):
    found = []
    for text in CLEAN, saved:
        (tmp_path / "p.csv").write_text(text, encoding="utf-8", newline="")
        found.append([replace(number, declared="") for number in read_published(tmp_path / "p.csv")])
    assert (
        found[0] == found[1] == [Published("E1-depth", "handover", "-0.50", ("4",), "", "The lean", 0.15, declared="")]
    )


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("-0.50", "half", "p.csv:2: published: 'half' is not a number"),
        ("-0.50", '"1,234"', "p.csv:2: published: '1,234' could be thousands"),
        ("margin", "margn", "p.csv:1: There is no column 'margn'"),
        ("The lean", "The lean, roughly", "p.csv:2: A cell is under no column"),
        ("The lean\n", '"The lean\nE1-depth,handover,3,0.4,0.15,5" more\n', "p.csv:2: A quote opens here"),
        ("E1-depth", "E1-dept", "p.csv:2: There is no table 'E1-dept'"),
        (",4,", ",,", "p.csv:2: A row of E1-depth is named by condition and slice"),
        (",4,", ",7,", "p.csv:2: E1-depth: There is no slice '7'"),
        ("handover", "handovr", "p.csv:2: E1-depth: There is no condition 'handovr'"),
    ],
)
def test_a_faulty_published_number_is_refused_at_its_line(three, tmp_path, old, new, cause):
    (tmp_path / "p.csv").write_text(CLEAN.replace(old, new))
    depth = load_study("report").observations[1]
    with pytest.raises(InputError, match=cause):
        Study("s", "", "", [depth], published=tmp_path / "p.csv").judgements(depth, three)
