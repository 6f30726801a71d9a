"""Sample a run as it trains. `store/run.py` gives the arrays' shapes, and docs/run-file.md their meaning."""

from collections import defaultdict

import numpy as np
from torch import Tensor

from op1lean_core.conditions import Condition
from op1lean_core.grammar.colors import COLOR_GROUPS
from op1lean_core.grammar.probes import RED_ANSWER, line_groups
from op1lean_core.grammar.vocabulary import ANSWER
from op1lean_core.reading.reader import Reader
from op1lean_core.store.run import LOSS_COLUMNS, trace_shapes
from op1lean_core.training.batches import Batch

EVERY = 50


class Tracer:
    def __init__(self, condition: Condition) -> None:
        self._condition = condition
        self._samples: dict[str, list[np.ndarray]] = defaultdict(list)
        self._terms: list[list[float]] = []
        self._clear_sums()

    def _clear_sums(self) -> None:
        shapes = trace_shapes(self._condition)
        self._lines, self._pull = np.zeros(shapes["lines"]), np.zeros(shapes["pull"])

    def add(self, batch: Batch, terms: dict[str, float], share: np.ndarray) -> None:
        """Count one step's loss terms, labelled lines and (slice, line) shares of op1."""
        self._terms.append([terms[name] for name in (*LOSS_COLUMNS, *self._condition.terms)])
        by_answer_alone = batch.drew[:, ANSWER] & (batch.drew.sum(-1) == 1)
        kind = np.select([line_groups(batch.lines)[RED_ANSWER], by_answer_alone], [0, 1], 2)
        at = (~batch.whole).astype(int), kind
        np.add.at(self._lines, at, 1)
        np.add.at(self._pull, at, share.T)

    def sample(self, step: int, weights: dict[str, Tensor]) -> None:
        """Record the weights after `step` steps, and the sums since the last sample."""
        reader = Reader({name: weight.numpy(force=True) for name, weight in weights.items()}, self._condition)
        alpha = reader.op1_alpha()
        sample = {
            "step": np.array(step),
            "alpha": np.stack([alpha[:, members].mean(1) for members in COLOR_GROUPS.values()], 1),
            "e1": reader.group_e1(),
            "lines": self._lines,
            "pull": self._pull,
        }
        for name, value in sample.items():
            self._samples[name].append(value)
        self._clear_sums()

    def arrays(self) -> dict[str, np.ndarray]:
        terms = np.array(self._terms, np.float32)
        stretches = np.split(terms, self._samples["step"][1:-1])
        loss, further = np.hsplit(
            np.array([terms[0], *(stretch.mean(0) for stretch in stretches)]), [len(LOSS_COLUMNS)]
        )
        traced = {**self._samples, "loss": loss, **dict(zip(self._condition.terms, further.T, strict=True))}
        return {name: np.array(rows, np.float32) for name, rows in traced.items()}
