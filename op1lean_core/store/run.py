"""A run in memory: its record, its weights as stored, and its training trace."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from op1lean_core.conditions import Condition
from op1lean_core.errors import MissingError
from op1lean_core.grammar.colors import COLOR_GROUPS
from op1lean_core.grammar.vocabulary import TOKEN_GROUPS
from op1lean_core.reading.reader import Reader
from op1lean_core.sharing import read_only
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


@dataclass(frozen=True, eq=False, kw_only=True)
class Run(Reader):
    """`earlier` has its checkpoints' weights by step. `file` and `digest` are those of its file, if it has one."""

    condition: Condition = field(init=False)
    record: Record
    trace: Mapping[str, np.ndarray] = field(default_factory=dict)
    earlier: Mapping[int, Mapping[str, np.ndarray]] = field(default_factory=dict)
    file: str = ""
    digest: str = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(condition=self.record.condition, trace=read_only(self.trace), earlier=read_only(self.earlier))

    @property
    def label(self) -> str:
        return self.record.label

    @property
    def seed(self) -> int:
        return self.record.seed

    @property
    def model_seed(self) -> int | None:
        return self.record.model_seed

    @property
    def checkpoints(self) -> list[int]:
        return list(self.earlier)

    def at(self, step: int) -> Reader:
        """The model as it was after so many steps: at a checkpoint, or at the end."""
        if step == self.record.provenance.steps:
            return self
        if step not in self.earlier:
            has = (
                f"It has {', '.join(map(str, self.earlier))}" if self.earlier else "Its condition set no `checkpoints`"
            )
            raise MissingError(f"{self.label} has no checkpoint at step {step!r}. {has}.")
        return Reader(self.earlier[step], self.condition)

    def __repr__(self) -> str:
        return f"<run {self.label}>"
