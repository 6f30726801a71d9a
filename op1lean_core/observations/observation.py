"""An observation: a question, the tables that answer it, and the report's claims about them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial

from op1lean_core.observations import verdicts
from op1lean_core.observations.seeds import Cells, SeedTable, summary_columns, summary_rows
from op1lean_core.observations.tables import Columns, Row, Table, once
from op1lean_core.observations.verdicts import Finding, Statement, published
from op1lean_core.store.folder import Store
from op1lean_core.store.run import Run

Compute = Callable[[Store], Iterable[Row]]
Test = Callable[[Store], Finding]


@dataclass(eq=False)
class Observation:
    """Its methods are decorators that register a function. Table names get the observation's as a prefix."""

    name: str
    title: str
    question: str
    followup: bool = False
    tables: list[Table] = field(default_factory=list)
    statements: list[Callable[[Store], Iterable[Statement]]] = field(default_factory=list)

    def table(
        self, name: str, title: str, caption: str, labels: tuple[str, ...], columns: Columns
    ) -> Callable[[Compute], Table]:
        """Register a function from a store to rows."""

        def register(compute: Compute) -> Table:
            self.tables.append(Table(self._name(name), title, caption, labels, columns, compute, self.followup))
            return self.tables[-1]

        return register

    def seed_table(
        self, name: str, title: str, caption: str, quantity: str, axes: tuple[str, ...] = (), digits: int = 3
    ) -> Callable[[Callable[[Run], Cells]], SeedTable]:
        """Register a function from one run to labelled values, for a table of each condition's seed means."""

        def register(function: Callable[[Run], Cells]) -> SeedTable:
            measure, labels, columns = once(function), ("condition", *axes), summary_columns(digits)
            rows = partial(summary_rows, axes=axes, measure=measure)
            table = SeedTable(self._name(name), title, caption, labels, columns, rows, self.followup, measure, quantity)
            self.tables.append(table)
            return table

        return register

    def statement(self, claim: str, rule: str, conditions: tuple[str, ...], note: str = "") -> Callable[[Test], Test]:
        """Register the test of something that the report says. It runs only on a store that has those conditions."""

        def register(test: Test) -> Test:
            self.statements.append(lambda store: [Statement(claim, rule, conditions, test, note)])
            return test

        return register

    @cached_property
    def all_tables(self) -> list[Table]:
        """The registered tables, then the claims, if the report makes any."""
        if not self.statements and not any(published(table.name) for table in self.tables):
            return self.tables
        caption = (
            "A number is reproduced if ours is within the tolerance of the published one. A statement is tested on "
            "seed means by the rule under published, with a row for each value that it reads. "
            "A verdict is a finding, and fails no check."
        )
        name, labels, columns = self._name("claims"), verdicts.LABELS, verdicts.COLUMNS
        return [*self.tables, Table(name, "The report's claims", caption, labels, columns, self._claims, self.followup)]

    def _claims(self, store: Store) -> Iterator[Row]:
        for table in self.tables:
            yield from (number.judge(store, table) for number in published(table.name))
        for statements in self.statements:
            for statement in statements(store):
                yield from statement.judge(store)

    def _name(self, name: str) -> str:
        return f"{self.name}-{name}" if name else self.name
