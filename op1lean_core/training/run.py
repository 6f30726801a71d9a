"""Train one run, from its seed to the bytes of its file."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from op1lean_core import __version__
from op1lean_core.conditions import RECIPE_STEPS, Condition
from op1lean_core.errors import InputError
from op1lean_core.store.file import encode_run
from op1lean_core.store.run import Record, Run, Trained
from op1lean_core.training import trace
from op1lean_core.training.batches import batches
from op1lean_core.training.engine import choose_engine, fast_and_repeatable
from op1lean_core.training.schedules import rates_at
from op1lean_core.training.start import starting_weights
from op1lean_core.training.step import Trainer, rescale


@dataclass(frozen=True)
class Job:
    condition: Condition
    seed: int
    steps: int = RECIPE_STEPS
    device: str | None = None

    @property
    def label(self) -> str:
        return f"{self.condition.name}-s{self.seed}"


@fast_and_repeatable()
def train_run(job: Job, tell: Callable[[int | str], object] = lambda news: None) -> tuple[bytes, str]:
    """The run's file, and any setback. `tell` gets that setback at once, and now and then the steps taken so far."""
    condition, model_seed = job.condition, job.condition.first_seed + job.seed
    engine = choose_engine(job.device, job.steps)
    tell(engine.setback)
    weights = starting_weights(model_seed, condition.tied)
    rescale(weights)
    trainer, tracer = Trainer(weights, condition, engine), trace.Tracer(condition)

    for step, batch in zip(range(job.steps), batches(condition, model_seed), strict=False):
        if step % trace.EVERY == 0:
            tracer.sample(step, trainer.weights)
            tell(step)
        terms, share = trainer.step(batch, rates_at(step / job.steps, condition))
        if not np.isfinite(terms).all():
            raise InputError(f"the loss is not finite at step {step}. Try a milder condition.")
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
    stored = {name: (w.half() if w.ndim == 2 else w).numpy(force=True) for name, w in trainer.weights.items()}
    record = Record(label=job.label, seed=job.seed, model_seed=model_seed, condition=condition, provenance=provenance)
    return encode_run(Run(record, stored, tracer.arrays())), engine.setback
