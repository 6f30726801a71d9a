"""A plan can be recorded before its runs, and a verdict says whether its expectation came first."""

import shutil

import pytest

from op1lean_core import Rule, below, load_study, open_store, within
from op1lean_core.analysis import findings
from op1lean_core.analysis.rule_text import spelled_out
from op1lean_core.tests.helpers import edit, op1lean, save_run, with_record


def record_expectations(project, seeds, expected):
    for run in open_store(project / "runs"):
        if run.seed in seeds:
            save_run(project / "runs", with_record(run, expected=expected))


def stated():
    study = load_study("study.py")
    store = open_store(study=study)
    (row,) = study.tables()[1].grid(store).rows
    return row["stated"], " ".join(
        [*findings.answer(study, store), *findings.tally(findings.all_outcomes(study, store), "")]
    )


def test_a_plan_is_recorded_checked_shown_and_drawn_and_its_runs_then_record_it(cli, project):
    shutil.rmtree(project / "runs")
    table = "Q1.table('mine', '', '', [], {'x': 3})(lambda store: [{'x': lean.value(store, 'my-arm', 'red')}])"
    edit(project, "# Each run", f"{table}\nQ1.differences('less', lean, 'handover')\n# Each run")
    assert op1lean("check", "--force-regen", cwd=project).returncode == 1
    assert op1lean("check", cwd=project, env={"CI": "true"}).returncode == 0
    assert "| cannot check | before the runs " in cli("show", "Q1")[1]
    assert cli("report")[0] == cli("figure", "Q1-lean", "--out", "plan.svg")[0] == 0

    assert cli("train", "--seeds", 1, "--steps", 1)[0] == 0
    (expected,) = open_store("runs")["my-arm", 0].record.expected
    assert dict(expected) == {"table": "Q1-lean", "at": ("non-red",), "baseline": "handover", "rule": "(-inf, 0.0)"}


def test_a_study_that_extends_none_can_be_planned_too(cli, project):
    shutil.rmtree(project / "runs")
    edit(project, 'extends=load_study("report"),', "")
    assert cli("report")[0] == cli("show", "Q1")[0] == cli("figure", "Q1-lean", "--out", "plan.svg")[0] == 0
    assert cli("show", "Q1", "--store", "runs")[0] == 2


def test_stated_counts_the_runs_that_did_not_hold_the_expectation(project):
    assert stated() == ("not recorded", "Of 1 expectation stated here, 1 is supported.")
    held = load_study("study.py").expected("my-arm")
    record_expectations(project, range(5), held)
    assert stated() == ("before the runs", "Of 1 expectation stated before the runs, 1 is supported.")
    record_expectations(project, range(2), ())
    assert stated() == ("after 2 of 5 runs", "Of 1 expectation stated after some or all of the runs, 1 is supported.")


@pytest.mark.parametrize(
    ("old", "new", "first"),
    [
        ("below(0)", "below(0.5)", False),
        ('"my-arm", "non-red"', '"my-arm", "red"', False),
        ('baseline="handover"', 'baseline="control"', False),
        ("colors lean less", "colors lean far less", True),
    ],
)
def test_a_bent_expectation_leaves_a_trace_and_new_words_do_not(project, old, new, first):
    record_expectations(project, range(5), load_study("study.py").expected("my-arm"))
    edit(project, old, new)
    words, said = stated()
    assert words == ("before the runs" if first else "after 5 of 5 runs")
    assert ("was expected to lie in (-inf, 0.0); the study no longer says so" in said) is not first


def test_another_first_seed_after_training_is_drift(project):
    before = stated()[1]
    (project / "conditions.toml").write_text((project / "conditions.toml").read_text() + "first_seed = 300")
    assert stated()[1] == f"The runs of my-arm start at model seed 100, and not at the listed 300. {before}"


RULES = """
from op1lean_core import Rule, below
BAR = 0.1
def half(x):
    "A docstring."
    return x / 2
def from_runs(store):
    return below(half(BAR))  # A comment.
rules = [from_runs, Rule("text", lambda low, high: high < BAR, lambda low, high: low > BAR)]
"""


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("0.1", "0.11", [False, False]),
        ("x / 2", "x / 3", [False, True]),
        ("high < BAR", "low < BAR", [True, False]),
        ("A comment", "Another", [True, True]),
        ("A docstring", "Another", [True, True]),
        ("BAR = ", "\n\nBAR   = ", [True, True]),
    ],
)
def test_a_rule_that_is_code_is_known_by_what_it_does(tmp_path, old, new, same):
    def texts(name, source):
        (tmp_path / name).write_text(source)
        exec(compile(source, tmp_path / name, "exec"), scope := {})
        return map(spelled_out, scope["rules"])

    assert list(map(str.__eq__, texts("a.py", RULES), texts("b.py", RULES.replace(old, new)))) == same


def test_a_rule_made_of_regions_is_known_by_their_ends():
    loose, tight = (Rule("x", within(bar).supports, below(0).contradicts) for bar in (0.2, 0.1))
    assert spelled_out(loose) != spelled_out(tight)
