"""Convert a source store's runs into ours, verifying all of them every time."""

from collections.abc import Callable, Mapping
from pathlib import Path

from op1lean_core.conditions import Condition, Entry
from op1lean_core.errors import InputError
from op1lean_core.sca2.source import Source, TableEntry
from op1lean_core.sca2.verify import disagreements, source_lines
from op1lean_core.store.file import SUFFIX, digest_of, encode_run, write_whole
from op1lean_core.store.folder import Store, check_recipes
from op1lean_core.store.run import Imported, Record, Run

_KEYED = {"either": ("op1", "op2"), "line": ("op1", "op2", "answer")}


def _condition(entry: TableEntry, tied: bool, known: Mapping[str, Entry]) -> Condition:
    advice = "Describe that condition in a file, and pass it with --conditions."
    if entry.condition not in known:
        raise InputError(f"{entry.label}: its condition {entry.condition!r} is not known. {advice}")
    condition = known[entry.condition].condition
    facts = [
        ("the checkpoint's tied", tied, condition.tied),
        ("the run table's tied", entry.tied, condition.tied),
        ("the run table's keying", _KEYED[entry.keying], condition.keyed),
        ("the run table's tau", entry.tau or condition.tau, condition.tau),
    ]
    for what, theirs, ours in facts:
        if theirs != ours:
            raise InputError(f"{entry.label}: {what} is {theirs}, but {condition.name} has {ours}. {advice}")
    return condition


def _changes(old: Run, new: Run) -> list[str]:
    """What differs between a stored run and its conversion now."""
    before, now = (getattr(run.record.provenance, "artifacts", {}) for run in (old, new))
    found = [artifact for artifact in now if before.get(artifact) != now[artifact]]
    same = old.record == new.record and digest_of(old.weights) == digest_of(new.weights)
    return found or ([] if same else ["stored file"])


def import_runs(
    source: Source, folder: Path, known: Mapping[str, Entry], replace: bool, say: Callable[[str], object]
) -> bool:
    """Returns whether everything verified. Nothing is written until the whole source has been read."""
    if folder.resolve().is_relative_to(source.root.resolve()):
        raise InputError(f"{folder}: is inside the source store, which is never written to. Name another --store.")
    store = Store.so_far(folder)
    stored = {run.record.label: run for run in store.runs}
    table, lines = source.run_table(), source_lines(source.arrays("probes"))
    faults, accepted, largest = [], [], []

    for entry, entry_hash in table:
        label, old = entry.label, stored.get(entry.label)
        checkpoint, arrays = source.checkpoint(label), source.arrays(f"arrays/{label}/eval")
        hashes = {
            "checkpoint": checkpoint.sha256,
            "run table entry": entry_hash,
            "eval arrays": digest_of(arrays).hex(),
        }
        provenance = Imported(steps=checkpoint.steps, experiment=source.experiment, artifacts=hashes)
        condition = _condition(entry, checkpoint.tied, known)
        record = Record(label=label, seed=entry.seed, condition=condition, provenance=provenance)
        run = Run(record, checkpoint.weights, {}, old.file if old else label + SUFFIX)
        if not old:
            store.check_room_for(label)
        elif not isinstance(old.record.provenance, Imported):
            check_recipes(folder, [(old.file, old.record.recipe), (f"the source's {label}", record.recipe)])

        found = list(disagreements(run.model(), entry, arrays, lines))
        largest.append((max(found), label))
        say(f"{label}: differs from its published values by at most {max(found).size:.1e}")
        worst, changes = max(found, key=lambda d: d.size / d.limit), _changes(old, run) if old else []
        if changes and not replace:
            faults.append(f"{label}: changed since it was imported: {', '.join(changes)}. --replace accepts that.")
        if worst.size > worst.limit:
            faults.append(
                f"{label}: refused. Its weights disagree with {worst.what}: by {worst.size:.2g}, past {worst.limit}."
            )
        elif not old or (changes and replace):
            accepted.append(run)

    labels = {entry.label for entry, _ in table}
    for label, run in stored.items():
        if label not in labels and getattr(run.record.provenance, "experiment", None) == source.experiment:
            faults.append(f"{label}: is no longer in the source's run table. Delete {run.file} to accept that.")

    rewritten = {run.file for run in accepted}
    Store(folder, [*accepted, *(run for run in stored.values() if run.file not in rewritten)])  # Or else raises.
    folder.mkdir(parents=True, exist_ok=True)
    for run in accepted:
        write_whole(folder / run.file, encode_run(run))
    disagreement, label = max(largest)
    say(f"Largest disagreement: {disagreement.size:.1e}, in {disagreement.what}, of {label}.")
    say("\n".join([f"Read {len(table)} runs and wrote {len(accepted)} to {folder}.", *faults]))
    return not faults
