"""Train one run, from its seed to the bytes of its file."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from op1lean_core import __version__
from op1lean_core.conditions import RECIPE_STEPS, Condition
from op1lean_core.errors import InputError
from op1lean_core.loss.schedules import moment_at
from op1lean_core.loss.vetting import TermRecord
from op1lean_core.model.ngpt import rescale
from op1lean_core.store.file import encode_run
from op1lean_core.store.record import Expected, Recipe, Record, Trained
from op1lean_core.store.run import Run
from op1lean_core.training import trace
from op1lean_core.training.batches import batches
from op1lean_core.training.engine import choose_engine, fast_and_repeatable
from op1lean_core.training.packing import Packed
from op1lean_core.training.start import starting_weights
from op1lean_core.training.step import Trainer


@dataclass(frozen=True, eq=False)
class Job:
    """`terms` are the user's own that the condition names. `vetted` and `expected` are for the run's record."""

    condition: Condition
    seed: int
    steps: int = RECIPE_STEPS
    device: str | None = None
    checkpoints: int = 0
    terms: Mapping[str, Packed] = field(default_factory=dict)
    vetted: Mapping[str, TermRecord] = field(default_factory=dict)
    expected: tuple[Expected, ...] = ()

    @property
    def label(self) -> str:
        return f"{self.condition.name}-s{self.seed}"

    @property
    def model_seed(self) -> int:
        return self.condition.first_seed + self.seed

    @property
    def recipe(self) -> Recipe:
        return Recipe(condition=self.condition, steps=self.steps, origin="trained", terms=self.vetted)


@fast_and_repeatable()
def train_run(job: Job, tell: Callable[[int | str], object] = lambda news: None) -> tuple[bytes, str]:
    """The run's file, and any setback. `tell` gets that setback at once, and now and then the steps taken so far."""
    condition, engine = job.condition, choose_engine(job.device, job.steps)
    tell(engine.setback)
    torch.manual_seed(job.model_seed)  # A user's term may draw from it.
    weights = starting_weights(job.model_seed, condition.tied, condition.blocks)
    rescale(weights)
    own = {name: packed.unpacked() for name, packed in job.terms.items()}
    trainer, tracer = Trainer(weights, condition, engine, own), trace.Tracer(condition)
    to_keep = {job.steps * number // (job.checkpoints + 1) for number in range(1, job.checkpoints + 1)}
    earlier = {}

    for step, batch in zip(range(job.steps), batches(condition, job.model_seed), strict=False):
        if step % trace.EVERY == 0:
            tracer.sample(step, trainer.weights)
            tell(step)
        if step in to_keep:
            earlier[step] = _as_stored(trainer.weights)
        terms, share = trainer.step(batch, moment_at(step / job.steps, condition))
        if faulty := [name for name, value in terms.items() if not math.isfinite(value)]:
            raise InputError(f"the loss is not finite at step {step}, in its {faulty[0]} term. Try a milder condition.")
        tracer.add(batch, terms, share)
    tracer.sample(job.steps, trainer.weights)

    provenance = Trained(
        steps=job.steps,
        trainer=__version__,
        torch=torch.__version__,
        device=engine.device.type,
        precision=str(engine.products).removeprefix("torch."),
        compiled=engine.compiled,
        threads=torch.get_num_threads(),
    )
    record = Record(
        label=job.label,
        seed=job.seed,
        model_seed=job.model_seed,
        condition=condition,
        provenance=provenance,
        terms=job.vetted,
        checkpoints=tuple(earlier),
        expected=job.expected,
    )
    run = Run(_as_stored(trainer.weights), record=record, trace=tracer.arrays(), earlier=earlier)
    return encode_run(run), engine.setback


def _as_stored(weights: dict[str, Tensor]) -> dict[str, np.ndarray]:
    return {name: (w.half() if w.ndim == 2 else w.clone()).numpy(force=True) for name, w in weights.items()}
