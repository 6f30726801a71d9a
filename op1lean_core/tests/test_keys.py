"""Each key of a condition, through the code that trains, against a naive loop."""

import math
from itertools import islice

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from op1lean_core import OPS, REDNESS, ROLES, WORDS, Condition, op1_shares, probe_lines
from op1lean_core.anchor.windows import Cropping
from op1lean_core.grammar.corpus import corpus
from op1lean_core.loss.schedules import moment_at, rates_at
from op1lean_core.model.ngpt import rescale
from op1lean_core.store.file import decode_run
from op1lean_core.tests.helpers import bundled_run, deepened
from op1lean_core.training.batches import batches
from op1lean_core.training.engine import Engine
from op1lean_core.training.run import Job, train_run
from op1lean_core.training.start import starting_weights
from op1lean_core.training.step import Trainer

conditions = st.builds(
    Condition,
    name=st.just("x"),
    anchor_weight=st.floats(0, 1),
    tau=st.floats(0.02, 2),
    keyed=st.just(("op1", "op2", "answer"))
    | st.lists(st.sampled_from(["op1", "op2", "answer"]), min_size=1).map(tuple),
    span=st.just(ROLES) | st.lists(st.sampled_from(ROLES), min_size=1).map(tuple),
    skip_cut=st.booleans(),
    crops=st.sampled_from(["all", "whole", "cut-only", "with-start", "with-evidence"]),
    anti=st.tuples(st.floats(0, 6), st.floats(0, 6)),
    late_bias=st.floats(-3, 3),
    order=st.permutations(ROLES[:3]).map(lambda prompt: (*prompt, *ROLES[3:])),
    first_seed=st.integers(0, 1000),
    concept=st.just("red") | st.sampled_from(OPS),
    blocks=st.integers(2, 5),
    learning_rate=st.floats(1e-4, 0.1),
    anchor_slices=st.lists(st.integers(0, 2)) | st.just("all"),
    anti_slices=st.lists(st.integers(0, 2)) | st.just("all"),
    terms=st.fixed_dictionaries({"absolute": st.tuples(st.floats(0, 6), st.floats(0, 6))}),
)


def naive_pull(condition, seen, drew):
    """The roles that are pulled, given the names of those that are visible and of those that drew the label."""
    allowed = {
        "all": True,
        "whole": len(seen) == 6,
        "cut-only": len(seen) < 6,
        "with-start": condition.order[0] in seen,
        "with-evidence": bool(set(drew) & set(seen)),
    }[condition.crops]
    if condition.skip_cut and "answer" not in seen and "newline" not in seen:
        allowed = False
    return [role for role in seen if role in condition.span and allowed]


def naive_chances(condition, tokens):
    if condition.concept != "red":
        return {"op": 0.02 * (WORDS[tokens["op"]] == condition.concept)}
    return {role: 0.04 * REDNESS[tokens[role] - 3] ** 8 for role in condition.keyed}


def naive_labelled(condition, rng):
    """One batch's labelled visits that count: each one's window, and its pulled roles' positions and tokens."""
    starts = rng.integers(0, 1_620_000 - 65, size=64)
    pads = [rng.integers(1, 21) if padded else 0 for padded in rng.random(64) < 0.1]
    if condition.concept == "red":
        operands = rng.random((64, 12, 2))
        numbers = {"op1": operands[..., 0], "op2": operands[..., 1]}
        numbers |= {"answer": rng.random((64, 12))} if "answer" in condition.keyed else {}
    else:
        numbers = {"op": rng.random((64, 12))}

    visits = []
    for window, line in np.argwhere(np.min(list(numbers.values()), 0) < 0.04):
        number = starts[window] // 6 + line
        tokens = dict(zip(ROLES, corpus()[number], strict=True))
        drew = [role for role, p in naive_chances(condition, tokens).items() if numbers[role][window, line] < p]
        at = {role: 6 * number + place - starts[window] for place, role in enumerate(condition.order)}
        seen = [role for role in ROLES if pads[window] <= at[role] < 64]
        if drew and set(seen) & set(condition.span):
            visits.append((window, {role: (at[role], tokens[role]) for role in naive_pull(condition, seen, drew)}))
    return visits


@given(conditions)
def test_batches_pull_what_a_naive_loop_does(condition):
    rng, count = np.random.default_rng(condition.first_seed), 0
    for batch in islice(batches(condition, condition.first_seed), 25):
        got = [
            (window, {ROLES[r]: (positions[r], batch.inputs[window, positions[r]]) for r in np.flatnonzero(pulled)})
            for window, positions, pulled in zip(batch.window, batch.positions, batch.pulled, strict=True)
        ]
        assert got == naive_labelled(condition, rng)
        count += len(got)
    assert count


@settings(max_examples=8)
@given(conditions)
def test_a_steps_terms_are_a_naive_loops(condition):
    run = deepened(bundled_run("handover-s0"), "x", condition.blocks)
    batch = max(islice(batches(condition, 0), 40), key=lambda batch: batch.pulled.any(1).sum())
    alpha, pooled = run.read(batch.inputs).alpha, []
    anchored, held = (
        alpha if at == "all" else alpha[list(at)] for at in (condition.anchor_slices, condition.anti_slices)
    )
    for window, positions, pulled in zip(batch.window, batch.positions, batch.pulled, strict=True):
        priors = {
            role: math.exp(condition.late_bias * condition.order.index(ROLES[role])) for role in np.flatnonzero(pulled)
        }
        for at in anchored[:, window]:
            weighed = sum(prior * math.exp((at[positions[role]] - 1) / condition.tau) for role, prior in priors.items())
            pooled.append(-condition.tau * math.log(weighed / sum(priors.values())) if priors else 0)
    trainer = Trainer(run.model().weights, condition, Engine(torch.device("cpu"), torch.float32, False))
    terms, _ = trainer.step(batch, moment_at(0.5, condition))
    visible = held[:, batch.inputs > 0]
    expected = [np.mean(values) if np.size(values) else 0 for values in (pooled, visible**2, abs(visible))]
    assert [terms[name] for name in ("anchor", "anti", "absolute")] == pytest.approx(expected, abs=2e-5)


@given(conditions, st.floats(0, 1))
def test_each_weight_goes_from_its_first_ratio_to_its_last(condition, done):
    def smooth(t):
        return np.polyval([6, -15, 10, 0, 0, 0], min(max(t, 0), 1))

    (first, last), ending = condition.anti, 1 - 0.9 * smooth((done - 0.9) / 0.1)
    ratio = first * (1 - smooth(done / 0.9)) + last * smooth(done / 0.9)
    assert rates_at(done, condition).anti == pytest.approx(condition.anchor_weight * ratio * ending, abs=1e-9)
    first, last = condition.terms["absolute"]
    ratio = first * (1 - smooth(done / 0.9)) + last * smooth(done / 0.9)
    moment, peak = moment_at(done, condition), condition.learning_rate
    assert moment.weights["absolute"] == pytest.approx(condition.anchor_weight * ratio * ending, abs=1e-9)
    height = min(10 * done, math.cos(math.pi / 2 * max(done - 0.1, 0) / 0.9) ** 2)
    assert moment.learning == pytest.approx(peak * (0.01 + 0.99 * height))


def test_a_deeper_model_starts_with_the_same_first_blocks_and_takes_steps_of_its_own_rate():
    four, six = (starting_weights(100, False, blocks) for blocks in (4, 6))
    assert all(six[name].equal(weight) for name, weight in four.items())
    assert len({weight[0, 0].item() for name, weight in six.items() if name.endswith("qkv")}) == 6
    run = decode_run(train_run(Job(Condition(name="x", blocks=6, learning_rate=0.5), 0, 1))[0], "")
    assert abs(run.weights["5/s_u"] - 1) == pytest.approx(0.005, rel=0.01)  # Adam's first step is as long as its rate.


@settings(max_examples=3)
@given(st.integers(0, 10**6), st.integers(0, 20))
def test_a_run_starts_from_its_model_seeds_weights(first_seed, seed):
    run = decode_run(train_run(Job(Condition(name="x", first_seed=first_seed), seed, 1))[0], "")
    rescale(start := starting_weights(first_seed + seed, False, 4))
    assert run.model_seed == first_seed + seed
    assert run.weights["embedding"] == pytest.approx(start["embedding"].numpy(), abs=1e-3)


@given(conditions, st.lists(st.floats(-1, 1), min_size=6, max_size=6), st.integers(0, 5831))
def test_op1s_share_follows_the_policy_the_bias_and_the_order(condition, alpha, number):
    line = probe_lines("difference")[[number]]
    chances = naive_chances(condition, dict(zip(ROLES, line[0], strict=True)))
    chances = chances if any(chances.values()) else dict.fromkeys(chances, 1e-12)
    labelled = -math.expm1(sum(math.log1p(-p) for p in chances.values()))

    pull = counted = whole = 0
    for (first, last), frequency in Cropping().run_frequencies().items():
        seen = condition.order[first : last + 1]
        in_view = -math.expm1(sum(math.log1p(-p) for role, p in chances.items() if role in seen)) / labelled
        share = 0
        for drew, chance in (seen, in_view), ((), 1 - in_view):
            scores = {
                role: math.exp(
                    alpha[ROLES.index(role)] / condition.tau + condition.late_bias * condition.order.index(role)
                )
                for role in naive_pull(condition, seen, drew)
            }
            share += chance * scores["op1"] / sum(scores.values()) if "op1" in scores else 0
        whole = share if len(seen) == 6 else whole
        pull, counted = pull + frequency * share, counted + frequency * bool(set(seen) & set(condition.span))
    assert op1_shares(np.array([alpha]), line, condition)[:, 0] == pytest.approx([whole, pull / counted], abs=1e-9)
