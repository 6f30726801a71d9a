"""A store: a folder of run files, with no index."""

from collections.abc import Iterable
from functools import cached_property
from os import PathLike
from pathlib import Path

from op1lean_core.conditions import bundled_conditions
from op1lean_core.errors import InputError
from op1lean_core.paths import companion
from op1lean_core.store.file import SUFFIX, digest_of, read_run
from op1lean_core.store.run import Recipe, Run


def _read_folder(folder: Path) -> list[Run]:
    """The runs in a folder, if it exists. Hidden files and files of other kinds are no runs."""
    return [read_run(path) for path in sorted(folder.glob(f"[!.]*{SUFFIX}"))]


def check_recipes(folder: Path, recipes: Iterable[tuple[str, Recipe]]) -> None:
    """Refuse named things that would put two recipes under one condition name, in any letter case."""
    first: dict[str, tuple[str, Recipe]] = {}
    for name, recipe in recipes:
        other, expected = first.setdefault(recipe.condition.name.casefold(), (name, recipe))
        if recipe != expected:
            raise InputError(
                f"{folder}: {name} and {other} share a condition name but differ: {recipe.differences(expected)}. "
                "Keep them in separate stores, or give one condition another name."
            )


class Store:
    """Runs that can be read together. `conditions` has each condition's runs, in order of seed."""

    def __init__(self, path: Path, runs: Iterable[Run]) -> None:
        order = {name: place for place, name in enumerate(bundled_conditions())}
        self.path = path
        self.runs = sorted(
            runs, key=lambda r: (order.get(r.condition.name, len(order)), r.condition.name, r.record.seed)
        )
        self.conditions: dict[str, list[Run]] = {}
        for run in self.runs:
            self.conditions.setdefault(run.condition.name, []).append(run)
        check_recipes(path, ((run.file, run.record.recipe) for run in self.runs))
        self._check_distinct()

    @classmethod
    def so_far(cls, folder: Path) -> "Store":
        """The runs in a folder that is being filled, and may not exist yet."""
        return cls(folder, _read_folder(folder))

    @classmethod
    def open(cls, path: str | PathLike[str]) -> "Store":
        folder = Path(path).expanduser()
        if not (store := cls.so_far(folder)).runs:
            cause = f"holds no {SUFFIX} file" if folder.is_dir() else "is not a folder"
            raise InputError(f"{folder}: {cause}. Name a folder of runs, or fill one with op1lean train or import.")
        return store

    @cached_property
    def with_followups(self) -> "Store":
        """These runs and their follow-up arms."""
        store = Store(self.path, self.runs + _read_folder(companion(self.path, "followups")))
        store.with_followups = store
        return store

    def recipe(self, condition: str) -> Recipe:
        return self.conditions[condition][0].record.recipe

    def check_room_for(self, label: str) -> None:
        """Refuse a new run whose file would overwrite another's."""
        if (path := self.path / (label + SUFFIX)).exists():
            raise InputError(f"{path}: holds another run than {label}. Name the file after its own label.")

    def _check_distinct(self) -> None:
        seen: dict[tuple[str, object], Run] = {}
        for run in self.runs:
            label, seed = run.record.label.casefold(), (run.condition.name, run.record.seed)
            for key in ("weights", digest_of(run.weights)), ("label", label), ("condition and seed", seed):
                if (other := seen.setdefault(key, run)) is not run:
                    raise InputError(
                        f"{self.path}: {other.file} and {run.file} have the same {key[0]}, "
                        "so one seed would count twice. Move one out of the store."
                    )

    def __repr__(self) -> str:
        return f"{self.path}: " + ", ".join(f"{name} ({len(runs)})" for name, runs in self.conditions.items())
