"""A run in memory: its record, its weights as stored, and its training trace."""

from dataclasses import dataclass, field

import numpy as np
import torch

from op1lean_core.conditions import Condition
from op1lean_core.grammar.colors import COLOR_GROUPS
from op1lean_core.grammar.vocabulary import TOKEN_GROUPS
from op1lean_core.model.ngpt import Model
from op1lean_core.reading.reader import Reader
from op1lean_core.store.record import Record

LOSS_COLUMNS = ("task", "anchor", "anti")
VISITS = ("whole", "cut")
LINE_CLASSES = ("non-red operands, red answer", "other, by the answer alone", "the rest")


def trace_shapes(condition: Condition) -> dict[str, tuple[int, ...]]:
    """The shape of one sample of each trace array."""
    return {
        "step": (),
        "loss": (len(LOSS_COLUMNS),),
        "alpha": (condition.blocks + 1, len(COLOR_GROUPS)),
        "e1": (2, len(TOKEN_GROUPS)),
        "lines": (len(VISITS), len(LINE_CLASSES)),
        "pull": (len(VISITS), len(LINE_CLASSES), condition.blocks + 1),
        **dict.fromkeys(condition.terms, ()),
    }


@dataclass(frozen=True, eq=False)
class Run(Reader):
    """`file` and `digest` are those of the file that it was read from, if any."""

    record: Record
    weights: dict[str, np.ndarray] = field(repr=False)
    trace: dict[str, np.ndarray] = field(repr=False)
    file: str = ""
    digest: str = ""
    earlier: dict[int, dict[str, np.ndarray]] = field(default_factory=dict, repr=False)

    @property
    def condition(self) -> Condition:
        return self.record.condition

    @property
    def label(self) -> str:
        return self.record.label

    @property
    def seed(self) -> int:
        return self.record.seed

    @property
    def model_seed(self) -> int | None:
        return self.record.model_seed

    def model(self) -> Model:
        return Model({name: torch.from_numpy(weight.copy()).float() for name, weight in self.weights.items()})

    def __repr__(self) -> str:
        return f"<run {self.label}>"
