"""Runs of another depth, alone and beside four-block ones; and a run's checkpoints."""

import numpy as np
import pytest

from op1lean_core import LAST, InputError, MissingError, compare, load_study, open_store, project_out, value
from op1lean_core.analysis import findings
from op1lean_core.report.figures import can_draw, draw
from op1lean_core.store.file import decode_run
from op1lean_core.studies.report.e1_depth import depth
from op1lean_core.tests.helpers import bundled_run, deepened, plotted, save_run, store_of
from op1lean_core.tests.source_store import artifacts_of, publish
from op1lean_core.training.run import Job, train_run

LINE = "cf00 mix c00f = c609 ⏎"


@pytest.fixture(scope="module")
def six():
    return deepened(bundled_run("handover-s1"), "L6", 6)


@pytest.mark.parametrize(("name", "blocks", "others"), [("L6", 6, ["handover-s0"]), ("handover", 2, [])])
def test_every_table_figure_and_finding_takes_it_and_the_last_block_is_its_own(name, blocks, others):
    run = deepened(bundled_run("handover-s1"), name, blocks)
    store, lean = store_of(run, *others), run.op1_alpha()[blocks].mean()
    for study in load_study("adoption").lineage:
        assert all(table.grid(store) for table in study.tables())
        assert all(findings.finding(study, each, store) for each in study.observations)
        drawn = {each.name: draw(each, study, store) for each in study.figures() if can_draw(each, store)}
        assert not any(figure.texts for figure in drawn.values())  # None says that it has nothing to draw.
        if "F4-lean" in drawn:
            assert plotted(drawn["F4-lean"].axes[0], f"mean {name}", 0) == [[pytest.approx(lean)]]
    assert depth.value(store, name, LAST) == value("E1-depth", store, name, blocks) == pytest.approx(lean)
    assert value("F1-arms", store, name, "lean") == value("E5-points", store, name, 0, "lean") == pytest.approx(lean)
    report = load_study("report")
    assert f"{lean:.2f} on {name}" in findings.finding(report, report.observations[1], store)


def test_a_difference_by_slice_across_depths_says_so(six):
    store = store_of(six, "handover-s0")
    assert "6 against 4 blocks" in compare("E1-depth", store, "handover")["note"][0]
    assert "blocks" not in compare("E3-gap", store, "handover")["note"][0]


def test_project_out_counts_a_runs_own_slices(six):
    assert not six.read(LINE, project_out()).alpha.any()
    assert np.flatnonzero(~six.read(LINE, project_out(slices=[5, -1])).alpha.any((1, 2))).tolist() == [5, 6]


def test_the_sources_six_blocks_import_once_they_are_described_and_export_alone(cli, six, tmp_path):
    for experiment in "ex-2.2.11", "ex-2.2.12":  # The later one has no probes of its own.
        publish(tmp_path / "source", [artifacts_of(six)], experiment=experiment)
    words = ("import", tmp_path / "source", "--experiment", "ex-2.2.12", "--store", tmp_path / "runs", "--conditions")
    (tmp_path / "c.toml").write_text("[L6]")
    assert "count of blocks is 6, but L6 has 4" in cli(*words, tmp_path / "c.toml")[1]
    (tmp_path / "c.toml").write_text("[L6]\nblocks = 6")
    assert cli(*words, tmp_path / "c.toml")[0] == 0
    assert open_store(tmp_path / "runs")["L6", 0].op1_alpha() == pytest.approx(six.op1_alpha())

    export = ("export", "--store", tmp_path / "runs", "--out", tmp_path / "out")
    assert (cli(*export)[0], '"n_slices": 7' in (tmp_path / "out/metrics.json").read_text()) == (0, True)
    save_run(tmp_path / "runs", bundled_run("handover-s0"))
    assert "the layout has one depth" in cli(*export)[1]


def test_checkpoints_are_the_weights_along_the_way_and_change_no_other(monkeypatch):
    monkeypatch.setattr("op1lean_core.training.trace.EVERY", 4)
    condition = bundled_run("handover-s0").condition.model_copy(update={"blocks": 1})
    run, plain = (decode_run(train_run(Job(condition, 0, 8, checkpoints=count))[0], "") for count in (3, 0))
    assert (run.checkpoints, plain.checkpoints, run.at(8)) == ([2, 4, 6], [], run)
    assert all(np.array_equal(run.weights[name], plain.weights[name]) for name in plain.weights)
    assert run.at(4).group_e1() == pytest.approx(run.trace["e1"][1], abs=1e-3)
    assert run.at(2).group_e1() != pytest.approx(run.trace["e1"][1], abs=1e-3)
    with pytest.raises(MissingError, match="It has 2, 4, 6"):
        run.at(3)
    with pytest.raises(InputError, match="with_weights"):
        run.at(2).weights["s_z"] = 0
