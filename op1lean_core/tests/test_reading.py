"""`run.read`, its edits, and what it leaves of torch's settings."""

import multiprocessing
import threading
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import logsumexp, softmax
from torch.nn.functional import gelu

from op1lean_core import OPS, InputError, packed_windows, probe_lines, project_out, tokens, training_lines
from op1lean_core.grammar.ops import raw_levels
from op1lean_core.model.backend import kernels
from op1lean_core.model.backend.cores import on_every_core
from op1lean_core.store.file import decode_run
from op1lean_core.studies.report.common import op1_alpha
from op1lean_core.studies.report.e3_readout import gap
from op1lean_core.tests.helpers import bundled_run, relabelled
from op1lean_core.training.run import Job, train_run
from op1lean_core.user_code import changed

LINE = "cf00 mix c00f = c609 ⏎"
SOME = probe_lines("hsvmix")[::-7]


@pytest.fixture(scope="module")
def run():
    return bundled_run("handover-s0")


def test_text_words_and_ids_are_the_same_lines():
    ids = [[183, 225, 8, 2, 78, 1]]
    for lines in LINE, [LINE], [LINE.split()], [LINE + "\r\n"], ["cf00  mix c00f = c609\n"], ids, ids[0], np.array(ids):
        assert tokens(lines).tolist() == ids


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["cf00 blend c00f"], "There is no word 'blend'"),
        (["cf00 mix", "cf00"], "1 to 2 words"),
        ([[3, 230]], "no token 230"),
        ([[3.5]], "whole numbers"),
        ([], "nothing to read"),
        ([""], "nothing to read"),
    ],
)
def test_lines_that_cannot_be_read_are_refused(run, lines, cause):
    with pytest.raises(InputError, match=cause):
        run.read(lines)


@pytest.mark.parametrize("lines", [SOME[:, :1], SOME, packed_windows()[:9, :20], packed_windows()[:70]], ids=np.shape)
def test_the_arrays_agree_with_each_other_and_with_a_line_read_alone(run, lines):
    reading, (count, length) = run.read(lines), lines.shape
    assert reading.states.shape == (5, count, length, 64)
    assert np.array_equal(reading.alpha, reading.states[..., 0])
    logits = 8 * run.weights["s_z"] * reading.states[-1] @ run.weights["readout"].T.astype("f4")
    np.testing.assert_allclose(reading.logits, logits, atol=1e-4)
    np.testing.assert_allclose(run.read(lines[-3]).states[:, 0], reading.states[:, -3], atol=2e-4)
    np.testing.assert_allclose(run.read(lines, positions=-1).logits[:, 0], reading.logits[:, -1], atol=2e-3)
    np.testing.assert_allclose(run.read(lines, lambda h, number: h).states, reading.states, atol=2e-4)


@pytest.mark.parametrize(
    "lines", [probe_lines("mix")[:256, :1], training_lines()[:64].reshape(4, -1)[:, :64]], ids=np.shape
)
def test_the_spare_lines_that_pad_a_round_count_of_tokens_never_show(run, lines):
    assert lines.size == 256
    for edits in (), lambda h, number: h + np.arange(len(h))[:, None, None] / 500:
        np.testing.assert_allclose(run.read(lines, edits).states[:, :-1], run.read(lines[:-1], edits).states, atol=2e-4)


@pytest.mark.parametrize("edits", [(), project_out(positions=[1, -2]), lambda h, n: h], ids=["plain", "out", "own"])
@pytest.mark.parametrize("lines", [SOME, packed_windows()[:50]], ids=np.shape)
def test_each_line_can_be_reported_at_its_own_positions(run, lines, edits):
    positions = np.random.default_rng(0).integers(-lines.shape[1], lines.shape[1], (len(lines), 2))
    whole, narrow, rows = run.read(lines, edits), run.read(lines, edits, positions), np.arange(len(lines))[:, None]
    np.testing.assert_allclose(narrow.states, whole.states[:, rows, positions], atol=2e-4)
    np.testing.assert_allclose(narrow.log_odds, whole.log_odds[rows, positions], atol=5e-3)
    by_query = narrow.attention.swapaxes(2, 3), whole.attention.swapaxes(2, 3)[:, rows, positions]
    np.testing.assert_allclose(*by_query, atol=1e-3)


@pytest.mark.parametrize(
    ("positions", "cause"),
    [
        (np.zeros((3, 1), int), "3 rows for 2 lines"),
        (np.array([[0], [6]]), "from 0 to 5"),
        (np.array([[0.0], [1.0]]), "whole numbers"),
        (np.zeros((2, 0), int), "one or more"),
        ([[0], [1, 2]], "a row of as many"),
        ([], "one or more"),
    ],
)
def test_positions_that_do_not_fit_the_lines_are_refused(run, positions, cause):
    for read in run.read, run.read_roles:
        with pytest.raises(InputError, match=cause):
            read([LINE, LINE], (), positions)


@pytest.mark.parametrize("sharper", [1, 30], ids=["as trained", "past float32's range"])
@pytest.mark.parametrize("length", [6, 40])
def test_attention_is_the_softmax_of_each_blocks_scores(run, length, sharper):
    run = replace(run, weights=run.weights | {"1/s_qk": sharper * run.weights["1/s_qk"]})
    reading, w = run.read(packed_windows()[:3, :length]), run.weights
    turn = np.exp(1j * np.arange(length)[:, None, None] / 10_000 ** (np.arange(4) / 4))
    for block in range(4):
        q, k, _ = np.moveaxis(
            (reading.states[block] @ w[f"{block}/qkv"].T.astype(float)).reshape(3, length, 3, 8, 8), 2, 0
        )
        q, k = ((x[..., :4] + 1j * x[..., 4:]) * turn / np.linalg.norm(x, axis=-1, keepdims=True) for x in (q, k))
        scores = 8 * 8**0.5 * w[f"{block}/s_qk"] * np.einsum("lqhf,lkhf->lhqk", q, k.conj()).real
        expected = softmax(np.where(np.tri(length), scores, -np.inf), -1)
        np.testing.assert_allclose(reading.attention[block], expected, atol=1e-4)
    assert not np.triu(reading.attention, 1).any()


def test_log_odds_and_the_axis_contribution(run):
    reading = run.read(SOME)

    def odds(first):
        logits = (
            8 * run.weights["s_z"] * reading.states[-1][..., first:] @ run.weights["readout"][:, first:].T.astype(float)
        )
        return logsumexp(logits[..., [1, 2, *range(219, 230)]], -1) - logsumexp(logits[..., 3:219], -1)

    np.testing.assert_allclose(reading.log_odds, odds(0), atol=1e-3)
    np.testing.assert_allclose(reading.contribution, odds(0) - odds(1), atol=1e-3)


@pytest.mark.parametrize("op", ["screen", "hsvmix"])
def test_exact_match_is_the_chance_that_two_samples_agree(run, op):
    lines, expected = probe_lines(op)[::300], []
    for line, chances in zip(lines, softmax(run.read(lines).logits[:, 3], -1), strict=True):
        raw = raw_levels()[OPS.index(op), line[0] - 3, line[2] - 3]
        red, green, blue = np.clip(1 - abs(np.arange(6) - raw[:, None]), 0, 1)
        expected.append(chances[3:219] @ np.einsum("r,g,b->rgb", red, green, blue).ravel())
    assert run.exact_match(lines) == pytest.approx(expected, abs=1e-4)


def test_project_out_clears_just_those_states_and_later_ones_feel_it(run):
    intact, edited = run.read(SOME).states, run.read(SOME, [project_out(positions=[2], slices=[1, 2])]).states
    assert not edited[1:3, :, 2, 0].any()
    np.testing.assert_allclose(np.linalg.norm(edited, axis=-1), 1, atol=1e-5)
    np.testing.assert_allclose(edited[:, :, :2], intact[:, :, :2], atol=1e-4)
    np.testing.assert_allclose(edited[0], intact[0], atol=1e-6)
    assert abs(edited[-1, :, 3] - intact[-1, :, 3]).max() > 0.01
    assert not run.read(SOME, project_out()).alpha.any()


@pytest.mark.parametrize("lines", [SOME, packed_windows()[:20]], ids=np.shape)
def test_project_out_is_the_same_edit_alone_beside_another_and_written_by_hand(run, lines):
    def by_hand(states, number):
        states = states.copy()
        if number in (0, 4):
            states[:, [0, -1], 0] = 0
        return states / np.linalg.norm(states, axis=-1, keepdims=True)

    edit, expected = project_out([0, -1], [0, 4]), run.read(lines, by_hand).states
    for edits in edit, [project_out(0, [0, 4]), project_out(-1, [0, 4])], [edit, lambda h, number: h]:
        np.testing.assert_allclose(run.read(lines, edits).states, expected, atol=2e-4)
    np.testing.assert_allclose(run.read(lines, edit, -1).states, expected[:, :, -1:], atol=2e-4)
    intact = run.read(lines).states[0]
    np.testing.assert_allclose(edit(intact, 0), by_hand(intact, 0), atol=1e-6)


def test_an_edit_sees_all_the_lines_at_each_slice_in_turn(run):
    seen = []

    def swap_lines(states, number):
        seen.append((number, states.shape))
        return states[::-1] if number == 2 else states

    np.testing.assert_allclose(run.read(SOME, swap_lines).logits, run.read(SOME[::-1]).logits, atol=2e-3)
    assert seen == [(number, (len(SOME), 6, 64)) for number in range(5)]


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda: project_out(slices=5), "slices must be"),
        (lambda: project_out(positions=6), "from 0 to 5"),
        (lambda: project_out(positions=[[0]]), "positions must be"),
        (lambda: project_out(positions="op1"), "positions must be"),
        (lambda: lambda states, number: None, "must return finite states"),
        (lambda: lambda states, number: states * np.nan, "must return finite states"),
    ],
)
def test_a_wrong_edit_is_refused(run, edit, cause):
    with pytest.raises(InputError, match=cause):
        _ = run.read(LINE, edit()).alpha


def test_roles_are_read_in_a_runs_own_order(run):
    other = relabelled(run, "x", order=("op2", "op", "op1", "=", "answer", "newline"))
    by_place = other.read("c00f mix cf00 = c609 ⏎").alpha
    np.testing.assert_allclose(other.read_roles(LINE).alpha, by_place[..., [2, 1, 0, 3, 4, 5]], atol=1e-5)
    by_line = other.read_roles([LINE, LINE], roles=[[0], [4]]).alpha
    np.testing.assert_allclose(by_line[..., 0], by_place[:, 0, [2, 4]], atol=1e-5)
    on_mix = other.read_roles(probe_lines("mix")).alpha[..., 0].reshape(5, 216, 27).mean(-1)
    np.testing.assert_allclose(other.op1_alpha(), on_mix, atol=1e-5)


@pytest.mark.parametrize("edits", [(), project_out()])
def test_alpha_alone_keeps_no_states(run, edits):
    lines = probe_lines("mix")
    tracemalloc.start()
    alpha = run.read(lines, edits).alpha
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * alpha.nbytes


def test_what_is_shared_cannot_be_changed(three):
    run = three["handover", 0]
    for array in op1_alpha(run), run.weights["embedding"], run.trace["alpha"], probe_lines("mix"):
        with pytest.raises(ValueError, match="read-only"):
            array -= 1
    for mapping in gap.measure(run), gap.row(three, "handover"):
        with pytest.raises(TypeError):
            mapping["mean"] = 0


@pytest.mark.parametrize(
    "op",
    [
        lambda a, b, then="none": a @ b + 1,
        lambda a, b, then="none": gelu(a @ b, approximate="tanh") if then == "gelu" else a @ b,
        lambda a, b, then="none": torch.ops.mkldnn.no_such_op(a, b),
    ],
    ids=["another product", "another GELU", "gone"],
)
def test_a_change_in_torchs_private_op_costs_no_result(run, monkeypatch, op):
    expected = run.read(SOME).alpha
    monkeypatch.setattr(kernels, "_onednn", op)
    monkeypatch.setattr(kernels, "_onednn_works", kernels._onednn_works.__wrapped__)
    assert not kernels._onednn_works()
    np.testing.assert_allclose(run.read(SOME).alpha, expected, atol=1e-4)


def torch_settings():
    products, fills = torch.backends.mkldnn.matmul.fp32_precision, torch.utils.deterministic.fill_uninitialized_memory
    modes = torch.get_deterministic_debug_mode(), torch.is_grad_enabled()
    return torch.get_num_threads(), torch.get_default_dtype(), products, fills, modes


def test_the_callers_torch_settings_change_no_result_and_are_left_as_they_were(run):
    def results():
        trained = decode_run(train_run(Job(run.condition, 0, 1))[0], "")
        return run.read(SOME).logits, run.exact_match(SOME), trained.trace["loss"]

    expected = results()
    torch.set_default_dtype(torch.float64)
    try:
        with torch.no_grad(), changed(torch.backends.mkldnn.matmul, "fp32_precision", "bf16"):
            before, got = torch_settings(), results()
            assert torch_settings() == before
    finally:
        torch.set_default_dtype(torch.float32)
    assert all(map(np.array_equal, got, expected))


@pytest.mark.parametrize("setting", [lambda: torch.autocast("cpu"), lambda: torch.device("meta")], ids=["bf16", "meta"])
def test_autocast_and_a_default_device_change_no_reading(run, setting):
    def results():
        return run.read(SOME[:-1], project_out(0)).attention, run.exact_match(SOME)

    with setting():
        got = results()
    assert all(map(np.array_equal, got, results()))


@pytest.fixture
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


@pytest.mark.parametrize("on_caller", [True, False])
def test_an_error_on_either_thread_reaches_the_caller(two_threads, on_caller):
    both = threading.Barrier(2, timeout=60)

    def work(item):
        both.wait()
        if (threading.current_thread() is threading.main_thread()) == on_caller:
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        on_every_core(work, range(2))
    assert torch.get_num_threads() == 2


def _alpha_of_some():
    return bundled_run("handover-s0").read(SOME).alpha


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_can_read_after_its_parent_has(two_threads):
    expected = _alpha_of_some()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.apply_async(_alpha_of_some).get(60), expected)
