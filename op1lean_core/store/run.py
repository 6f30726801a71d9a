"""A run in memory: its record, its weights as stored, and its training trace."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from op1lean_core.conditions import Condition, Name
from op1lean_core.grammar.colors import COLOR_GROUPS
from op1lean_core.grammar.vocabulary import TOKEN_GROUPS
from op1lean_core.model import SLICES

FORMAT = 1
TERMS = ("task", "anchor", "anti")
VISITS = ("whole", "cut")
LINE_CLASSES = ("non-red operands, red answer", "other, by the answer alone", "the rest")
TRACE_SHAPES: dict[str, tuple[int, ...]] = {
    "step": (),
    "loss": (len(TERMS),),
    "alpha": (SLICES, len(COLOR_GROUPS)),
    "e1": (2, len(TOKEN_GROUPS)),
    "lines": (len(VISITS), len(LINE_CLASSES)),
    "pull": (len(VISITS), len(LINE_CLASSES), SLICES),
}
"""The shape of one sample of each trace array."""


class Trained(BaseModel, frozen=True, extra="forbid"):
    origin: Literal["trained"] = "trained"
    steps: int
    trainer: str
    torch: str
    device: str
    precision: str
    compiled: bool
    threads: int


class Record(BaseModel, frozen=True, extra="forbid"):
    format: int = FORMAT
    label: Name
    seed: int = Field(ge=0)
    condition: Condition
    provenance: Trained


@dataclass(frozen=True, eq=False)
class Run:
    record: Record
    weights: dict[str, np.ndarray]
    trace: dict[str, np.ndarray]
