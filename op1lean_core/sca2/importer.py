"""Convert a source store's runs into ours, verifying all of them every time."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from op1lean_core.conditions import Condition, Entry
from op1lean_core.errors import InputError
from op1lean_core.files import RUN_SUFFIX
from op1lean_core.grammar.vocabulary import ROLES
from op1lean_core.sca2.source import LEAVE_OUT, Checkpoint, Source, TableEntry
from op1lean_core.sca2.verify import Disagreement, disagreements, source_lines
from op1lean_core.store.file import digest_of
from op1lean_core.store.folder import Store, adding_to, check_recipes
from op1lean_core.store.record import Imported, Record
from op1lean_core.store.run import Run

_KEYED = {"either": ("op1", "op2"), "line": ("op1", "op2", "answer")}
_DESCRIBE = "Describe that condition in a file, and pass it with --conditions."


@dataclass
class Import:
    """Of the runs of the `named` conditions, or of all. With `replace`, republished runs overwrite the stored ones."""

    source: Source
    known: Mapping[str, Entry]
    named: list[str]
    replace: bool
    say: Callable[[str], object]
    _faults: list[str] = field(default_factory=list)
    _largest: list[tuple[Disagreement, str]] = field(default_factory=list)

    def into(self, folder: Path) -> bool:
        """Returns whether everything verified. Nothing is written until the whole source has been read."""
        if folder.resolve().is_relative_to(self.source.root.resolve()):
            raise InputError(f"{folder}: is inside the source store, which is never written to. Name another --store.")
        Store.so_far(folder)  # An unusable store is refused before the slow part.
        table = self.source.run_table(self.named)
        for entry, _ in table:
            self._check_known(entry)
        lines = source_lines(self.source.probes())
        converted = [self._convert(entry, entry_hash, lines) for entry, entry_hash in table]
        Store(folder, [run for run, _ in converted])  # So are runs that don't belong together, before a folder is made.

        with adding_to(folder) as store:
            stored = {run.label: run for run in store.runs}
            accepted = [self._accepted(run, sound, stored.get(run.label), folder) for run, sound in converted]
            written = [run for run in accepted if run]
            store.add(written, replacing=[run.file for run in written if run.label in stored])
        self._note_departures(stored, {entry.label for entry, _ in table})

        disagreement, label = max(self._largest)
        self.say(f"Largest disagreement: {disagreement.size:.1e}, in {disagreement.what}, of {label}.")
        self.say("\n".join([f"Read {len(table)} runs and wrote {len(written)} to {folder}.", *self._faults]))
        return not self._faults

    def _check_known(self, entry: TableEntry) -> None:
        if entry.condition not in self.known:
            raise InputError(f"{entry.label}: its condition {entry.condition!r} is not known. {_DESCRIBE} {LEAVE_OUT}")

    def _convert(self, entry: TableEntry, entry_hash: str, lines: dict[str, np.ndarray]) -> tuple[Run, bool]:
        """The run, and whether its weights give the values that were published for it."""
        checkpoint, arrays = self.source.checkpoint(entry), self.source.arrays(f"arrays/{entry.label}/eval")
        hashes = {
            "checkpoint": checkpoint.sha256,
            "run table entry": entry_hash,
            "eval arrays": digest_of(arrays).hex(),
        }
        record = Record(
            label=entry.label,
            seed=entry.seed,
            model_seed=checkpoint.model_seed,
            condition=_condition(entry, checkpoint, self.known[entry.condition].condition),
            provenance=Imported(steps=checkpoint.steps, experiment=self.source.experiment, artifacts=hashes),
        )
        run = Run(checkpoint.weights, record=record, file=entry.label + RUN_SUFFIX)

        found = list(disagreements(run, entry, arrays, lines))
        self._largest.append((max(found), run.label))
        self.say(f"{run.label}: differs from its published values by at most {max(found).size:.1e}")
        worst = max(found, key=lambda each: each.size / each.limit)
        if worst.size > worst.limit:
            by = f"by {worst.size:.2g}, past {worst.limit}"
            self._faults.append(f"{run.label}: refused. Its weights disagree with {worst.what}: {by}.")
        return run, worst.size <= worst.limit

    def _accepted(self, run: Run, sound: bool, old: Run | None, folder: Path) -> Run | None:
        """The run as it should be written, if it should be."""
        if old is None:
            return run if sound else None
        if old.record.recipe.origin != run.record.recipe.origin:
            check_recipes(folder, [(old.file, old.record.recipe), (f"the source's {run.label}", run.record.recipe)])
        changes = _changes(old, run)
        if changes and not self.replace:
            changed = ", ".join(changes)
            self._faults.append(f"{run.label}: changed since it was imported: {changed}. --replace accepts that.")
        return replace(run, file=old.file) if sound and changes and self.replace else None

    def _note_departures(self, stored: dict[str, Run], labels: set[str]) -> None:
        for label, run in stored.items():
            from_here = getattr(run.record.provenance, "experiment", None) == self.source.experiment
            if from_here and label not in labels and (not self.named or run.condition.name in self.named):
                self._faults.append(
                    f"{label}: is no longer in the source's run table. Delete {run.file} to accept that."
                )


def _condition(entry: TableEntry, checkpoint: Checkpoint, condition: Condition) -> Condition:
    """The condition, at the seeds that the checkpoint gives, if all else that the source records agrees with it."""
    facts = [
        ("the checkpoint's tied", checkpoint.tied, condition.tied),
        ("the checkpoint's newline mask", checkpoint.newline_mask, condition.newline_mask),
        ("the checkpoint's count of blocks", checkpoint.blocks, condition.blocks),
        ("the run table's tied", entry.tied, condition.tied),
        ("the run table's keying", _KEYED[entry.keying], condition.keyed),
        ("the run table's tau", entry.tau or condition.tau, condition.tau),
        ("the source's order of roles", ROLES, condition.order),
    ]
    for what, theirs, ours in facts:
        if theirs != ours:
            raise InputError(f"{entry.label}: {what} is {theirs}, but {condition.name} has {ours}. {_DESCRIBE}")
    if checkpoint.model_seed is None:
        return condition
    return condition.model_copy(update={"first_seed": checkpoint.model_seed - entry.seed})


def _changes(old: Run, new: Run) -> list[str]:
    """What differs between a stored run and its conversion now. The format that it is stored in is no difference."""
    before, now = (getattr(run.record.provenance, "artifacts", {}) for run in (old, new))
    if republished := [artifact for artifact in now if before.get(artifact) != now[artifact]]:
        return republished
    if differences := new.record.recipe.differences(old.record.recipe):
        return [differences]
    return [] if old.seed == new.seed and digest_of(old.weights) == digest_of(new.weights) else ["stored file"]
