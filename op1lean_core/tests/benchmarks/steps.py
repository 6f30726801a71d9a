"""A training step on one thread, with each kind of term, beside a plain eager one. They take turns."""

import time

import numpy as np
import torch

from op1lean_core import Condition
from op1lean_core.loss.schedules import moment_at
from op1lean_core.model.ngpt import rescale
from op1lean_core.store.file import decode_run
from op1lean_core.tests.benchmarks import plain
from op1lean_core.training.batches import batches
from op1lean_core.training.engine import choose_engine, fast_and_repeatable
from op1lean_core.training.run import Job, train_run
from op1lean_core.training.start import starting_weights
from op1lean_core.training.step import Trainer

TURNS = 100


def on_alpha(step):
    return (step.alpha.pow(4).mean(0) * step.visible).sum() / step.visible.sum()


def on_states(step):
    return (step.states[..., 1].square().mean(0) * step.visible).sum() / step.visible.sum()


def ours(*own, **keys):
    condition = Condition(name="x", **{"terms": {term.__name__: (1, 1) for term in own}} | keys)
    rescale(weights := starting_weights(100, False, condition.blocks))
    trainer = Trainer(weights, condition, choose_engine("cpu", 4950), {term.__name__: term for term in own})
    return lambda batch: trainer.step(batch, moment_at(0.05, condition))


def eager():
    rescale(weights := starting_weights(100, False, 4))
    adam = torch.optim.Adam([weight.requires_grad_() for weight in weights.values()])

    def step(batch):
        adam.zero_grad()
        plain.loss(weights, batch).backward()
        adam.step()
        with torch.no_grad():
            rescale(weights)

    return step


def seconds(work, *args):
    start = time.perf_counter()
    work(*args)
    return time.perf_counter() - start


def main():
    torch.set_num_threads(1)
    with fast_and_repeatable():
        cases = {
            "handover": ours(),
            "with absolute (goal: 1.05)": ours(terms={"absolute": (1, 1)}),
            "with a user's term on α (goal: 1.05)": ours(on_alpha),
            "with a user's term on the states (goal: 1.15)": ours(on_states),
            "six blocks": ours(blocks=6),
            "a plain eager model": eager(),
        }
        stream = zip(range(TURNS + 2), batches(Condition(name="x"), 100), strict=False)
        times = np.array([[seconds(step, batch) for step in cases.values()] for _, batch in stream][2:])
    for name, each, ratio in zip(cases, np.median(times, 0), np.median(times / times[:, :1], 0), strict=True):
        print(f"a step, {name:48}{1e3 * each:7.1f} ms  {ratio:.2f} times handover's")

    def short_run(checkpoints):
        decode_run(train_run(Job(Condition(name="x"), 0, 11, checkpoints=checkpoints))[0], "")

    without, with_ten = np.min([[seconds(short_run, count) for count in (0, 10)] for _ in range(3)], 0)
    print(f"a checkpoint, kept, written and verified: {100 * (with_ten - without):.0f} ms")


if __name__ == "__main__":
    main()
