"""A run in memory: its record, its weights as stored, and its training trace."""

from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np
import torch
from pydantic import BaseModel, Field, model_validator

from op1lean_core.conditions import Condition, Label
from op1lean_core.grammar.colors import COLOR_GROUPS
from op1lean_core.grammar.vocabulary import TOKEN_GROUPS
from op1lean_core.model.ngpt import SLICES, Model
from op1lean_core.reading.reader import Reader

FORMAT = 2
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

    def __str__(self) -> str:
        how = f"{self.device}, {self.precision}, {'compiled' if self.compiled else 'eager'}, threads {self.threads}"
        return f"op1lean {self.trainer}, torch {self.torch}, {how}"


class Imported(BaseModel, frozen=True, extra="forbid"):
    origin: Literal["imported"] = "imported"
    steps: int
    experiment: str
    artifacts: dict[str, str]
    """A SHA-256 of the content of each artifact that the run was verified against."""

    def __str__(self) -> str:
        return f"imported from {self.experiment}"


class Recipe(BaseModel, frozen=True):
    """What all the runs of one condition name must share. Unless it is `seeded`, its `first_seed` is not known."""

    condition: Condition
    steps: int
    origin: str
    seeded: bool = True

    def differences(self, other: "Recipe") -> str:
        ours, theirs = (r.condition.model_dump() | {"steps": r.steps, "origin": r.origin} for r in (self, other))
        if not (self.seeded and other.seeded):
            del ours["first_seed"]
        return ", ".join(f"{key} {ours[key]} against {theirs[key]}" for key in ours if ours[key] != theirs[key])


class Record(BaseModel, frozen=True, extra="forbid"):
    """`model_seed` drew the starting weights and the batches. It is None where an imported run's is not known."""

    format: int = Field(default=FORMAT, ge=1)
    label: Label
    seed: int = Field(ge=0)
    model_seed: int | None
    condition: Condition
    provenance: Trained | Imported = Field(discriminator="origin")

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, fields: Any) -> Any:
        """Format 1 has no model seed. Its conditions lack the later keys, whose defaults are what it trained with."""
        if fields.get("format") != 1 or not isinstance(fields.get("seed"), int):
            return fields
        source = fields.get("provenance")
        elsewhere = isinstance(source, dict) and source.get("experiment", "ex-2.2.11") != "ex-2.2.11"
        return {"model_seed": None if elsewhere else 100 + fields["seed"]} | fields

    @model_validator(mode="after")
    def _seeds_agree(self) -> Self:
        if self.model_seed not in (None, self.condition.first_seed + self.seed):
            raise ValueError("model_seed is not the condition's first_seed plus the seed")
        return self

    @property
    def recipe(self) -> Recipe:
        source = self.provenance
        origin = str(source) if isinstance(source, Imported) else source.origin
        return Recipe(condition=self.condition, steps=source.steps, origin=origin, seeded=self.model_seed is not None)


@dataclass(frozen=True, eq=False)
class Run(Reader):
    """`file` and `digest` are those of the file that it was read from, if any."""

    record: Record
    weights: dict[str, np.ndarray] = field(repr=False)
    trace: dict[str, np.ndarray] = field(repr=False)
    file: str = ""
    digest: str = ""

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
