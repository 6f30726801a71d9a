"""Edits and changed weights hold no surprises. test_sites.py has their arithmetic."""

import re
import tracemalloc

import numpy as np
import pytest
import torch

from op1lean_core import InputError, edit_at, once, packed_windows, paths, probe_lines, project_out, tokens
from op1lean_core.tests.helpers import bundled_run

SOME = probe_lines("mix")[::29]
SITES = ["heads", "attention_out", "mid", "neurons", "mlp_out"]


@pytest.fixture(scope="module")
def run():
    return bundled_run("handover-s0")


def test_readings_made_in_a_loop_each_have_the_edit_as_it_was_at_the_call(run):
    readings = []
    for k in 0, 1:
        readings.append(run.read(SOME, lambda h, number: h * np.r_[k, np.ones(63)]))  # noqa: B023
    assert not readings[0].alpha.any()
    assert not readings[0].states[..., 0].any()
    np.testing.assert_allclose(readings[1].logits, run.read(SOME).logits, atol=2e-3)


@pytest.mark.parametrize("site", [None, *SITES])
def test_an_edit_runs_once_on_arrays_of_its_own_and_every_array_is_of_that_pass(run, site):
    rng, given, copies, returned = np.random.default_rng(0), [], [], []

    def noisy(values, number):
        given.append(values)
        copies.append(values.copy())
        returned.append(values + 0.05 * rng.standard_normal(values.shape, "f4"))
        return returned[-1]

    def writes_over_its_array(values, number):
        values *= 1
        return values

    edits = [edit_at(site, each) if site else each for each in (noisy, writes_over_its_array)]
    reading = run.read(SOME, edits)
    assert len(given) == (4 if site else 5)
    expected = np.array(returned)
    for array in returned:
        array[:] = 0
    assert np.array_equal(reading[site] if site else reading.states, expected)
    states = reading.states
    np.testing.assert_allclose(reading.alpha, states[..., 0] / np.linalg.norm(states, axis=-1), atol=1e-6)
    logits = 8 * run.weights["s_z"] * states[-1] @ run.weights["readout"].T.astype("f4")
    np.testing.assert_allclose(reading.logits, logits, atol=1e-4)
    assert (len(given), all(map(np.array_equal, given, copies))) == (len(expected), True)


@pytest.mark.parametrize("shape", [(1, 1), (3, 1), (1, 6), (1, 7), (1, 16), (2, 16), (1, 40)], ids=str)
def test_an_edit_takes_effect_on_few_lines_of_any_length(run, shape):
    lines = packed_windows()[: shape[0], : shape[1]]
    for site in SITES:
        assert not run.read(lines, edit_at(site, lambda values, block: 0 * values))[site].any()


def test_a_reading_keeps_only_what_an_edit_changed(run):
    def held(blocks):
        tracemalloc.start()
        reading = run.read(SOME, edit_at("neurons", lambda values, block: values / 2 if block in blocks else values))
        size = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        return size, reading

    assert held([1])[0] < held(range(4))[0] / 2


def test_what_a_reading_was_given_can_change_afterwards(run):
    lines, positions, slices = SOME.copy(), np.array([0]), [4]
    edit = project_out(positions, slices)
    expected, reading = run.read(lines, edit, positions).states, run.read(lines, edit, positions)
    lines[:], positions[0], slices[0] = 3, 2, 0
    assert np.array_equal(reading.states, expected)


def test_positions_count_in_the_lines_as_they_were_given(run):
    assert np.array_equal(run.exact_match(SOME, project_out(-4)), run.exact_match(SOME, project_out(2)))
    assert np.array_equal(run.exact_match(SOME, project_out([0, 2, 4])), run.exact_match(SOME, project_out([0, 2])))
    shapes = set()
    run.exact_match(SOME, lambda h, number: shapes.add(h.shape) or h)
    assert shapes == {(len(SOME), 6, 64)}
    assert tokens([["", "cf00", "\n"]]).tolist() == [[0, 183, 1]]


def test_torch_tensors_serve_as_ids_positions_and_what_an_edit_returns(run):
    def halved(values, block):
        return torch.from_numpy(values).double().requires_grad_() / 2

    expected = run.read(SOME, edit_at("mid", lambda values, block: values / 2), [0, 3]).logits
    for lines in torch.tensor(SOME), list(torch.tensor(SOME)):
        assert np.array_equal(run.read(lines, edit_at("mid", halved), torch.tensor([0, 3])).logits, expected)


def test_an_unknown_site_lists_the_sites(run):
    for call in lambda: run.read(SOME)["resid"], lambda: edit_at("resid", abs):
        with pytest.raises(InputError, match=", ".join(SITES)):
            call()


def test_a_call_past_the_machines_memory_is_refused_with_what_to_do(run, monkeypatch):
    monkeypatch.setattr("op1lean_core.machine.free_memory", lambda: 10**8)
    with pytest.raises(InputError, match="read fewer at a time"):
        run.read(probe_lines("mix"), lambda h, number: pytest.fail("It ran."))
    with pytest.raises(InputError, match="Narrow it with `positions`"):
        run.read(probe_lines("mix"))["neurons"]
    assert run.read(probe_lines("mix"), project_out(), 0)["neurons"].shape == (4, 5832, 1, 256)


def test_a_runs_weights_change_only_in_a_copy(run):
    before, silent = run.op1_alpha(), np.zeros((64, 64))
    for change in lambda w: w.__setitem__("0/out", silent), lambda w: w.update(x=1), lambda w: w.pop("0/out"):
        with pytest.raises(InputError, match="with_weights"):
            change(run.weights)
    changed = run.with_weights({"0/out": silent})
    silent[:] = 1
    assert not changed.read(SOME)["attention_out"][0].any()
    assert np.array_equal(changed.with_weights({"0/out": torch.tensor(run.weights["0/out"])}).op1_alpha(), before)
    assert np.array_equal(run.op1_alpha(), before)
    for wrong, cause in ({"0/outt": silent}, "Did you mean 0/out"), ({"0/up": silent}, r"of shape \(256, 64\)"):
        with pytest.raises(InputError, match=cause):
            run.with_weights(wrong)


def test_shared_containers_are_read_only_at_any_depth(three):
    found = once(lambda store: ({"a": [1]}, [np.zeros(1)]))(three)
    for change in lambda: found[0]["a"].append(2), found[1].clear, three.listed.clear, three.runs[0].trace.clear:
        with pytest.raises(TypeError, match="read-only"):
            change()
    assert (len(three), "handover" in three, ("handover", 5) in three) == (3, True, False)


def test_the_docs_ablation_gives_the_numbers_in_its_comments(capsys):
    (source,) = re.findall(
        r"```python\n(.*?)```", (paths.ROOT / "docs/model.md").read_text(encoding="utf-8"), re.DOTALL
    )
    exec(source, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*# (.*)", source) != []
