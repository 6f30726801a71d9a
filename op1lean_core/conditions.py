"""What a run was trained under, and the file that lists such conditions."""

import json
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    PlainSerializer,
    StrictBool,
    ValidationError,
    field_validator,
    model_validator,
)

from op1lean_core.errors import InputError, explain, unknown
from op1lean_core.grammar.ops import OPS
from op1lean_core.grammar.vocabulary import EQUALS, ROLES, Role
from op1lean_core.paths import FIXTURES, AnyPath, user_path
from op1lean_core.sharing import FrozenDict

EPOCH = 99
RECIPE_STEPS = 50 * EPOCH
BLOCKS = 4
SLICES = BLOCKS + 1
"""These two are the recipe's. A run has its own depth, in `condition.blocks`."""
MAX_RUNS, MAX_BLOCKS = 10_000, 12
Crops = Literal["all", "whole", "cut-only", "with-start", "with-evidence"]
TRACED = ("task", "anchor", "anti", "step", "loss", "alpha", "e1", "lines", "pull")
"""The names in a run's trace, where each further term gets its own."""
_Value = TypeVar("_Value")
Frozen = Annotated[
    Mapping[str, _Value], AfterValidator(lambda given: FrozenDict(sorted(given.items()))), PlainSerializer(dict)
]


def _has_two_ends(ratios: object) -> object:
    if not isinstance(ratios, list | tuple) or len(ratios) != 2:
        raise ValueError("must be two numbers, the ratio at the start and at the end, as in [2.5, 0.3]")
    return ratios


_Ratio = Annotated[float, Field(ge=0, strict=True)]
_Ratios = Annotated[tuple[_Ratio, _Ratio], BeforeValidator(_has_two_ends)]
_Slices = Literal["all"] | tuple[int, ...]


def safe_as_file_name(name: str, longest: int = 100) -> str:
    if not (0 < len(name) <= longest and name[0].isalnum() and all(c.isalnum() or c in "-_.+" for c in name)):
        raise ValueError(
            f"must be safe as a file name: a letter or digit, then up to {longest - 1} letters, digits or - _ . +"
        )
    return name


Name = Annotated[str, AfterValidator(safe_as_file_name)]
Label = Annotated[str, AfterValidator(lambda label: safe_as_file_name(label, 120))]


class Condition(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """One training recipe. The defaults are handover's, and docs/training.md describes the keys."""

    name: Name
    anchor_weight: float = Field(default=0.1, ge=0, strict=True)
    tau: float = Field(default=0.1, gt=0, strict=True)
    readout: Literal["own", "tied"] = "own"
    keyed: tuple[Literal["op1", "op2", "answer"], ...] = ("op1", "op2", "answer")
    span: tuple[Role, ...] = ROLES
    clean_readout: StrictBool = False
    skip_cut: StrictBool = False
    newline_mask: StrictBool = False
    crops: Crops = "all"
    anti: _Ratios = (2.5, 0.3)
    late_bias: float = Field(default=0.0, strict=True)
    order: tuple[Role, ...] = ROLES
    first_seed: int = Field(default=100, ge=0, le=2**32 - MAX_RUNS, strict=True)
    concept: str = "red"
    blocks: int = Field(default=BLOCKS, ge=1, le=MAX_BLOCKS, strict=True)
    learning_rate: float = Field(default=0.01, gt=0, strict=True)
    anchor_slices: _Slices = "all"
    anti_slices: _Slices = "all"
    terms: Frozen[_Ratios] = FrozenDict()

    @field_validator("keyed", "span")
    @classmethod
    def _as_a_set(cls, roles: tuple[str, ...]) -> tuple[str, ...]:
        if not roles:
            raise ValueError("is empty; list at least one role")
        return tuple(role for role in ROLES if role in roles)

    @field_validator("anchor_slices", "anti_slices", mode="before")
    @classmethod
    def _as_a_set_of_slices(cls, slices: object) -> object:
        if isinstance(slices, list | tuple | range) and all(type(number) is int and number >= 0 for number in slices):
            return tuple(sorted(set(slices)))
        if slices != "all":
            raise ValueError('must be "all", or a list of slices from 0, the embedding, as in [0, 1, 2]')
        return slices

    @field_validator("terms", mode="before")
    @classmethod
    def _are_named(cls, terms: object) -> object:
        if not isinstance(terms, Mapping):
            raise ValueError("must give each term two ratios, as in { absolute = [2.5, 0.3] }")
        for name in terms:
            if name in TRACED or not str(name).isidentifier():
                raise ValueError(f"can't have {name!r}: a term's name is its function's, and not {', '.join(TRACED)}")
        return terms

    @field_validator("order")
    @classmethod
    def _moves_only_the_prompt(cls, order: tuple[str, ...]) -> tuple[str, ...]:
        if sorted(order) != sorted(ROLES) or order[EQUALS:] != ROLES[EQUALS:]:
            raise ValueError('must list "op1", "op" and "op2" in any order, and then "=", "answer", "newline"')
        return order

    @field_validator("concept")
    @classmethod
    def _is_red_or_an_op(cls, concept: str) -> str:
        if concept not in ("red", *OPS):
            raise ValueError(f"must be red or an op word: {', '.join(OPS)}")
        return concept

    @model_validator(mode="after")
    def _cleans_its_own_table(self) -> Self:
        if self.clean_readout and self.tied:
            raise ValueError('clean_readout needs readout = "own": a tied readout is the embedding table')
        return self

    @model_validator(mode="after")
    def _has_its_slices(self) -> Self:
        for key, slices in ("anchor_slices", self.anchored), ("anti_slices", self.held_off):
            if slices and slices[-1] > self.blocks:
                raise ValueError(f"{key}: with {self.blocks} blocks the last slice is {self.blocks}, not {slices[-1]}")
        return self

    @property
    def anchored(self) -> list[int]:
        """The slices that the anchor term is averaged over."""
        return list(range(self.blocks + 1) if self.anchor_slices == "all" else self.anchor_slices)

    @property
    def held_off(self) -> list[int]:
        """The slices that the anti and absolute terms are averaged over."""
        return list(range(self.blocks + 1) if self.anti_slices == "all" else self.anti_slices)

    @property
    def tied(self) -> bool:
        return self.readout == "tied"

    @property
    def span_mask(self) -> np.ndarray:
        return np.array([role in self.span for role in ROLES])

    @property
    def places(self) -> np.ndarray:
        """Each role's place in a line. Indexing a line's positions by this puts them in the order of `ROLES`."""
        return np.array([self.order.index(role) for role in ROLES])

    def lay_out(self, lines: np.ndarray) -> np.ndarray:
        """(..., role) tokens, in the order in which this condition's model sees them."""
        return lines[..., [ROLES.index(role) for role in self.order]]

    def in_effect(self) -> dict[str, Any]:
        """The keys that bear on a run's weights, each in one spelling. With one model seed, equals train alike."""
        keys = {key: getattr(self, key) for key in RECIPE_KEYS if key != "first_seed"}
        on = bool(self.anchor_weight)
        terms = {
            name: ratios for name, ratios in {"anti": keys.pop("anti"), **self.terms}.items() if on and any(ratios)
        }
        if not self.held_off:
            terms = {name: ratios for name, ratios in terms.items() if name not in ("anti", "absolute")}
        keys |= {"terms": terms, "anchor_slices": on and self.anchored, "anti_slices": terms and self.held_off}
        if not keys["anchor_slices"] and not terms.keys() - {"anti", "absolute"}:  # Nothing reads the labels.
            keys |= dict.fromkeys(["tau", "span", "crops", "skip_cut", "late_bias"], None)
            keys["keyed"] = "answer" in self.keyed  # That still takes a draw.
        return keys

    def changes(self, base: "Condition | None" = None) -> dict[str, Any]:
        """The keys whose values differ from those of another condition, by default handover."""
        theirs = base or Condition(name="handover")
        return {key: getattr(self, key) for key in RECIPE_KEYS if getattr(self, key) != getattr(theirs, key)}


def written(keys: Mapping[str, Any]) -> str:
    """Keys and their values, as a conditions file has them."""
    return "; ".join(f"{key} = {_in_toml(value)}" for key, value in keys.items())


def _in_toml(value: object) -> str:
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{name} = {_in_toml(item)}" for name, item in value.items()) + " }"
    return json.dumps(value)


RECIPE_KEYS = tuple(key for key in Condition.model_fields if key != "name")


class Entry(Condition, frozen=True):
    """A condition as a study lists it. These further keys are no part of its recipe."""

    runs: int = Field(default=5, gt=0, le=MAX_RUNS, strict=True)
    followup: StrictBool = False
    description: str = ""
    checkpoints: int = Field(default=0, ge=0, le=100, strict=True)

    @property
    def condition(self) -> Condition:
        return Condition(**self.model_dump(include=set(Condition.model_fields)))


def condition(name: str, /, base: str | Condition | None = None, **keys: Any) -> Entry:
    """A condition for a study, from the keys of a conditions file.

    Keys of the recipe that are left out come from `base`: by default the bundled condition of this name, or handover.
    """
    bundled = bundled_conditions()
    if base is not None and not isinstance(base, Condition) and str(base) not in bundled:
        raise InputError(f"[{name}] base: {unknown('condition', str(base), bundled)}")
    return _derive(name, base if isinstance(base, Condition) else bundled.get(base or name), keys)


def _derive(name: str, base: Condition | None, keys: Mapping[str, Any]) -> Entry:
    try:
        entry = Entry(name=name, **(base.changes() if base else {}) | dict(keys))
    except ValidationError as error:
        known = ", ".join(["base", *(key for key in Entry.model_fields if key != "name")])
        raise InputError(f"[{name}] {explain(error)}. Correct the entry; its keys are {known}.") from error
    if entry.concept != "red" and "keyed" in keys and "keyed" in entry.changes():
        raise InputError(f"[{name}] keyed: has no effect when the concept is an op word, which draws the label itself.")
    return entry


def read_conditions(path: AnyPath) -> dict[str, Entry]:
    """The entries of a TOML file with one table per condition, by name."""
    return _read(user_path(path), bundled_conditions())


@cache
def bundled_conditions() -> Mapping[str, Entry]:
    """The conditions of the bundled runs, in the order that tables list them."""
    return FrozenDict(_read(FIXTURES / "conditions.toml", {}))


def _read(path: Path, bundled: Mapping[str, Entry]) -> dict[str, Entry]:
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: can't be read as UTF-8 TOML: {error}") from error
    if not tables:
        raise InputError(f"{path}: lists no condition. Add a table such as [my-arm].")
    for name, keys in tables.items():
        if not isinstance(keys, dict) or "name" in keys:
            raise InputError(f"{path}: {name}: each condition is a table, named by its heading alone, as in [my-arm].")
        if dotted := next((key for key, value in keys.items() if isinstance(value, dict) and key != "terms"), None):
            raise InputError(f'{path}: a name with a dot goes in quotes: ["{name}.{dotted}"].')
    try:
        return {name: _resolve((name,), tables, bundled) for name in tables}
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _resolve(chain: tuple[str, ...], tables: Mapping[str, dict[str, Any]], bundled: Mapping[str, Entry]) -> Entry:
    """The entry for the last name of a chain, in which each name is the base of the one before."""
    name = chain[-1]
    keys = dict(tables[name])
    if "base" not in keys:
        return _derive(name, bundled.get(name), keys)
    base = str(keys.pop("base"))
    if base in tables and base not in chain:
        return _derive(name, _resolve((*chain, base), tables, bundled), keys)
    if base in bundled and base not in chain[:-1]:
        return _derive(name, bundled[base], keys)
    if base in chain:
        raise InputError(f"[{name}] base: goes round in a circle: {', '.join([*chain, base])}.")
    raise InputError(f"[{name}] base: {unknown('condition', base, [*tables, *bundled])}")
