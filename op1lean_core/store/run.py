"""A run in memory: its record, its weights as stored, and its training trace."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import torch
from pydantic import AfterValidator, BaseModel, Field

from op1lean_core.conditions import Condition, safe_as_file_name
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
    """What all the runs of one condition name must share."""

    condition: Condition
    steps: int
    origin: str

    def differences(self, other: "Recipe") -> str:
        ours, theirs = (r.condition.model_dump() | r.model_dump(exclude={"condition"}) for r in (self, other))
        return ", ".join(f"{key} {ours[key]} against {theirs[key]}" for key in ours if ours[key] != theirs[key])


class Record(BaseModel, frozen=True, extra="forbid"):
    format: int = FORMAT
    label: Annotated[str, AfterValidator(lambda label: safe_as_file_name(label, 120))]
    seed: int = Field(ge=0)
    model_seed: int | None = None
    condition: Condition
    provenance: Trained | Imported = Field(discriminator="origin")

    @property
    def recipe(self) -> Recipe:
        source = self.provenance
        origin = str(source) if isinstance(source, Imported) else source.origin
        return Recipe(condition=self.condition, steps=source.steps, origin=origin)


@dataclass(frozen=True, eq=False)
class Run(Reader):
    """`file` and `digest` are those of the file that it was read from, if any."""

    record: Record
    weights: dict[str, np.ndarray]
    trace: dict[str, np.ndarray]
    file: str = ""
    digest: str = ""

    @property
    def condition(self) -> Condition:
        return self.record.condition

    def model(self) -> Model:
        weights = {name: torch.tensor(weight, device="cpu").float() for name, weight in self.weights.items()}
        return Model(weights)
