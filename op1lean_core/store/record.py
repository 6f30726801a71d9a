"""What a run says of itself: its recipe, where it came from, and what was expected of it beforehand."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from op1lean_core.conditions import Condition, Frozen, Label
from op1lean_core.loss.vetting import TermRecord
from op1lean_core.sharing import FrozenDict

FORMAT = 3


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
    artifacts: Frozen[str]
    """A SHA-256 of the content of each artifact that the run was verified against."""

    def __str__(self) -> str:
        return f"imported from {self.experiment}"


class Expected(BaseModel, frozen=True, extra="forbid"):
    """An expectation about a cell of the run's own condition. Any change to its rule changes the text in `rule`."""

    table: str
    at: tuple[str, ...]
    baseline: str | None
    rule: str


class Recipe(BaseModel, frozen=True):
    """What all the runs of one condition name must share. Unless it is `seeded`, its `first_seed` is not known."""

    condition: Condition
    steps: int
    origin: str
    seeded: bool = True
    terms: Frozen[TermRecord] = FrozenDict()

    def differences(self, other: "Recipe") -> str:
        ours, theirs = (r.condition.model_dump() | {"steps": r.steps, "origin": r.origin} for r in (self, other))
        if not (self.seeded and other.seeded):
            del ours["first_seed"]
        found = [f"{key} {ours[key]} against {theirs[key]}" for key in ours if ours[key] != theirs[key]]
        return ", ".join(found or [f"the term {name} gives other values" for name in self.changed_terms(other.terms)])

    def changed_terms(self, others: Mapping[str, TermRecord]) -> list[str]:
        return [name for name, term in self.terms.items() if name in others and not term.same_as(others[name])]


class Record(BaseModel, frozen=True, extra="forbid"):
    """`model_seed` drew the starting weights and the batches. It is None where an imported run's is not known.

    `terms` are a user's own. `expected` is None where nothing was recorded: for an import, and before format 3.
    """

    format: int = Field(default=FORMAT, ge=1)
    label: Label
    seed: int = Field(ge=0)
    model_seed: int | None
    condition: Condition
    provenance: Trained | Imported = Field(discriminator="origin")
    terms: Frozen[TermRecord] = FrozenDict()
    checkpoints: tuple[int, ...] = ()
    expected: tuple[Expected, ...] | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, fields: Any) -> Any:
        """Format 1 has no model seed. For all else that older formats lack, the default is what they had."""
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
        seeded = self.model_seed is not None
        return Recipe(condition=self.condition, steps=source.steps, origin=origin, seeded=seeded, terms=self.terms)
