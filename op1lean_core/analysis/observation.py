"""An observation: a question, the tables that answer it, the claims about them, its figures and its finding."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TypeVar

from op1lean_core.analysis.claims import Claim, Expectation, Statement, Statements
from op1lean_core.analysis.comparing import DifferenceTable
from op1lean_core.analysis.grids import Columns, Row
from op1lean_core.analysis.inventory import conditions_table, runs_table
from op1lean_core.analysis.marks import Plot
from op1lean_core.analysis.regions import Region, Rule
from op1lean_core.analysis.seeds import Measure, SeedTable
from op1lean_core.analysis.tables import Table
from op1lean_core.analysis.verdicts import Evidence, Judgement
from op1lean_core.errors import InputError
from op1lean_core.sharing import once
from op1lean_core.store.folder import Store
from op1lean_core.user_code import blaming, caller

Compute = Callable[[Store], Iterable[Row]]
Test = Callable[[Store], Iterable[Evidence]]
Draw = Callable[[Plot], object]
Say = Callable[[Store], str]
_Table = TypeVar("_Table", bound=Table)
_MADE: ContextVar[list["Observation"]] = ContextVar("made")


@contextmanager
def collecting() -> Iterator[list["Observation"]]:
    """The observations that are made in this block, so that one which is forgotten can be named."""
    token = _MADE.set([])
    try:
        yield _MADE.get()
    finally:
        _MADE.reset(token)


@dataclass(frozen=True, eq=False)
class Figure:
    """It is drawn only on a store for which `table` has numbers."""

    name: str
    table: Table
    caption: str
    draw: Draw
    declared: str = field(default_factory=caller)


@dataclass(eq=False)
class Observation:
    """Its methods add to it, most of them as decorators. Table names get the observation's as a prefix.

    `predictions` says what the rival accounts lead one to expect, in words that hold whatever is found.
    """

    name: str
    title: str
    question: str
    predictions: str = ""
    tables: list[Table] = field(default_factory=list, init=False, repr=False)
    claims: list[Claim] = field(default_factory=list, init=False, repr=False)
    figures: list[Figure] = field(default_factory=list, init=False, repr=False)
    says: Say | None = field(default=None, init=False, repr=False)
    inventory: tuple[Table, ...] = field(default=(), init=False, repr=False)
    declared: str = field(default_factory=caller, init=False, repr=False)

    def __post_init__(self) -> None:
        _MADE.get([]).append(self)

    def parts(self) -> list[Table | Claim | Figure]:
        return [*self.tables, *self.claims, *self.figures]

    def table(
        self, name: str, title: str, caption: str, labels: Sequence[str], columns: Columns
    ) -> Callable[[Compute], Table]:
        """Add a function from a store to rows."""
        return lambda compute: self._add(Table(self._name(name), title, caption, _names(labels), columns, compute))

    def seed_table(
        self,
        name: str,
        title: str,
        caption: str,
        quantity: str,
        axes: Sequence[str] = (),
        digits: int = 3,
        only: Iterable[str] | None = None,
    ) -> Callable[[Measure], SeedTable]:
        """Add a function from one run to labelled values, for each condition's seed means, or `only` these."""
        name, axes, named = self._name(name), _names(axes), None if only is None else _names(only)
        return lambda function: self._add(SeedTable.of(name, title, caption, quantity, axes, digits, named, function))

    def differences(self, name: str, table: SeedTable, baseline: str, caption: str = "") -> DifferenceTable:
        """Add a seed table's differences from one condition."""
        if not isinstance(table, SeedTable):
            raise InputError("Differences are of a seed table: pass the function that @seed_table decorates.")
        caption = caption or f"Each condition's value in {table.name}, less {baseline}'s."
        return self._add(DifferenceTable.of(table, baseline, self._name(name), f"Differences from {baseline}", caption))

    def list_runs(self, files: str = "runs", conditions: str = "conditions") -> None:
        """Add the tables of the runs' digests and recipes. A study in which no observation does this gets its own."""
        self.inventory = self._add(runs_table(self._name(files))), self._add(conditions_table(self._name(conditions)))

    def expect(
        self,
        claim: str,
        table: SeedTable,
        condition: str,
        *at: object,
        rule: Region | Rule | Callable[[Store], Region | Rule],
        baseline: str | None = None,
        also_reads: Sequence[str] = (),
        note: str | Say = "",
    ) -> None:
        """Expect a cell's 95% interval to meet a rule: of its own value, or of its difference from `baseline`."""
        if not isinstance(table, SeedTable):
            raise InputError("An expectation is about a seed table: pass the function that @seed_table decorates.")
        if len(at) != len(table.labels) - 1:
            raise InputError(
                f"A cell of {table.name} is named by {', '.join(table.labels)}, not by {(condition, *at)}."
            )
        if not isinstance(rule, Region | Rule) and not callable(rule):
            raise InputError(f"rule: must be a region such as below(0) or within(0.1), not {rule!r}.")
        if baseline == condition:
            raise InputError(f"{condition} can't be its own baseline.")
        self.claims.append(Expectation(claim, table, condition, at, rule, baseline, _names(also_reads), note))

    def statement(
        self,
        claim: str,
        rule: str,
        conditions: Sequence[str],
        table: Table,
        says: str = "",
        note: str = "",
        unit: str = "",
    ) -> Callable[[Test], Test]:
        """Add the test of something published in words. `says` completes "The source says that".

        `unit` names what its readings are values of, if that is not a seed table's own quantity.
        """

        def add(test: Test) -> Test:
            self.claims.append(Statement(claim, rule, _names(conditions), test, table, says, note, unit))
            return test

        return add

    def statements(self, make: Callable[[Store], Iterable[Statement]]) -> None:
        """Add a function from a store to statements, for those that depend on what it holds."""
        self.claims.append(Statements(make))

    def figure(self, table: Table, caption: str, name: str = "") -> Callable[[Draw], Draw]:
        """Add a function that draws on a `Plot`. Unless it is named, it takes the name of the table that it shows."""
        if not isinstance(table, Table):
            raise InputError("A figure shows a table: pass the function that @seed_table or @table decorates.")

        def add(draw: Draw) -> Draw:
            self.figures.append(Figure(self._name(name) if name else table.name, table, caption, draw))
            return draw

        return add

    def finding(self, says: Say) -> Say:
        """Set the function that answers the question in a sentence or two, from the tables."""
        self.says = says
        return says

    def judgements(self, store: Store) -> list[Judgement]:
        """The verdicts on its statements and expectations."""
        return [judgement for claim in self.claims for judgement in judged(store, claim)]

    def _add(self, table: _Table) -> _Table:
        self.tables.append(table)
        return table

    def _name(self, name: str) -> str:
        return f"{self.name}-{name}" if name else self.name


@once
def judged(store: Store, claim: Claim) -> tuple[Judgement, ...]:
    with blaming(claim.declared):
        return tuple(claim.judge(store))


def _names(names: Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
