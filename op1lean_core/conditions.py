"""What a run was trained under, and the file that lists such conditions."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import AfterValidator, BaseModel, Field, StrictBool, ValidationError, field_validator, model_validator

from op1lean_core.errors import InputError, explain
from op1lean_core.grammar.vocabulary import ROLES, Role
from op1lean_core.paths import FIXTURES

EPOCH = 99
RECIPE_STEPS = 50 * EPOCH


def _safe_as_file_name(name: str) -> str:
    if not (0 < len(name) <= 100 and name[0].isalnum() and all(c.isalnum() or c in "-_.+" for c in name)):
        raise ValueError("must be safe as a file name: a letter or digit, then up to 99 letters, digits or - _ . +")
    return name


Name = Annotated[str, AfterValidator(_safe_as_file_name)]


class Condition(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """One training recipe. The defaults are handover's."""

    name: Name
    anchor_weight: float = Field(0.1, ge=0, strict=True)
    tau: float = Field(0.1, gt=0, strict=True)
    readout: Literal["own", "tied"] = "own"
    keyed: tuple[Literal["op1", "op2", "answer"], ...] = ("op1", "op2", "answer")
    span: tuple[Role, ...] = ROLES
    clean_readout: StrictBool = False
    skip_cut: StrictBool = False
    newline_mask: StrictBool = False

    @field_validator("keyed", "span")
    @classmethod
    def _in_line_order(cls, roles: tuple[str, ...]) -> tuple[str, ...]:
        if not roles:
            raise ValueError("is empty; list at least one role")
        return tuple(role for role in ROLES if role in roles)

    @model_validator(mode="after")
    def _cleans_its_own_table(self) -> Self:
        if self.clean_readout and self.tied:
            raise ValueError('clean_readout needs readout = "own": a tied readout is the embedding table')
        return self

    @property
    def tied(self) -> bool:
        return self.readout == "tied"

    @property
    def span_mask(self) -> np.ndarray:
        return np.array([role in self.span for role in ROLES])


class Entry(Condition, frozen=True):
    """A condition as a conditions file lists it, with what `train` should make of it."""

    runs: int = Field(5, gt=0, strict=True)
    followup: StrictBool = False

    @property
    def condition(self) -> Condition:
        return Condition(**self.model_dump(include=set(Condition.model_fields)))


def read_conditions(path: Path) -> dict[str, Entry]:
    """The entries of a TOML file with one table per condition, by name."""
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: can't be read as UTF-8 TOML: {error}") from error
    if not tables:
        raise InputError(f"{path}: lists no condition. Add a table such as [my-arm].")
    entries = {}
    for name, keys in tables.items():
        if not isinstance(keys, dict) or "name" in keys:
            raise InputError(f"{path}: {name}: each condition is a table, named by its heading alone, as in [my-arm].")
        if dotted := next((key for key, value in keys.items() if isinstance(value, dict)), None):
            raise InputError(f'{path}: a name with a dot goes in quotes: ["{name}.{dotted}"].')
        try:
            entries[name] = Entry(name=name, **keys)
        except ValidationError as error:
            known = ", ".join(key for key in Entry.model_fields if key != "name")
            raise InputError(f"{path}: [{name}] {explain(error)}. Correct the entry; its keys are {known}.") from error
    return entries


@cache
def bundled_conditions() -> dict[str, Entry]:
    """The report's four conditions and the follow-up arms, in the order that tables list them."""
    return read_conditions(FIXTURES / "conditions.toml")
