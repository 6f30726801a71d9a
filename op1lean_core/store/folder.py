"""A store: a folder of run files, with no index."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import NoReturn

from op1lean_core.conditions import RECIPE_STEPS, Entry, bundled_conditions, written
from op1lean_core.errors import InputError, MissingError, NoRunsError, unknown
from op1lean_core.files import RUN_SUFFIX, locked, write_whole
from op1lean_core.loss.vetting import TermRecord
from op1lean_core.sharing import FrozenDict, once
from op1lean_core.store.file import digest_of, encode_run, read_run
from op1lean_core.store.record import Recipe
from op1lean_core.store.run import Run

_LONGEST_FILE_NAME = 255


def read_folder(folder: Path) -> list[Run]:
    """The runs in a folder, if it exists. Hidden files and files of other kinds are no runs."""
    paths = sorted(folder.iterdir()) if folder.is_dir() else []
    return [read_run(path) for path in paths if path.suffix == RUN_SUFFIX and not path.name.startswith(".")]


def no_runs(folder: Path) -> InputError:
    cause = f"holds no {RUN_SUFFIX} file" if folder.is_dir() else "is not a folder"
    return InputError(f"{folder}: {cause}. Name a folder of runs, or fill one with op1lean train or import.")


def check_recipes(folder: Path, recipes: Iterable[tuple[str, Recipe]]) -> None:
    """Refuse named things that would put two recipes under one condition name, in any letter case."""
    first: dict[str, tuple[str, Recipe]] = {}
    for name, recipe in sorted(recipes, key=lambda named: not named[1].seeded):
        other, expected = first.setdefault(recipe.condition.name.casefold(), (name, recipe))
        if recipe != expected and (differences := recipe.differences(expected)):
            raise InputError(
                f"{folder}: {name} and {other} share a condition name but differ: {differences}. "
                "Keep them in separate stores, or give one condition another name."
            )


@once
def _weights_digest(run: Run) -> bytes:
    return digest_of(run.weights)


class _ByCondition(FrozenDict):
    """A condition that is listed and has no runs is missing; any other name is a mistake."""

    listed: Iterable[str] = ()

    def __missing__(self, name: str) -> NoReturn:
        raise NoRunsError(name) if name in self.listed else MissingError(str(unknown("condition", name, self)))


class Store:
    """Runs that can be read together. `conditions` has each condition's runs, in order of seed.

    `listed`, `steps` and the terms that `vetted` gives are what the runs are meant to be: claims are judged only on
    runs that match them. `hidden` counts, by condition, an extended study's runs that these are read in place of.
    """

    def __init__(
        self,
        path: Path,
        runs: Iterable[Run],
        listed: Mapping[str, Entry] | None = None,
        steps: int = RECIPE_STEPS,
        hidden: Mapping[str, int] | None = None,
        vetted: Callable[[Entry], Mapping[str, TermRecord]] = lambda entry: {},
    ) -> None:
        self.path, self.steps, self._vetted = path, steps, vetted
        self.listed: Mapping[str, Entry] = FrozenDict({**bundled_conditions(), **(listed or {})})
        self.hidden: Mapping[str, int] = FrozenDict(hidden or {})
        order = {name: place for place, name in enumerate(self.listed)}
        self.runs = tuple(
            sorted(runs, key=lambda run: (order.get(run.condition.name, len(order)), run.condition.name, run.seed))
        )
        by_name = groupby(self.runs, lambda run: run.condition.name)
        conditions = _ByCondition({name: tuple(runs) for name, runs in by_name})
        conditions.listed = self.listed
        self.conditions: Mapping[str, tuple[Run, ...]] = conditions
        check_recipes(path, ((run.file, run.record.recipe) for run in self.runs))
        self._check_distinct()

    @staticmethod
    def so_far(folder: Path) -> "Store":
        """The runs in a folder that is being filled, and may not exist yet."""
        return Store(folder, read_folder(folder))

    def __getitem__(self, key: tuple[str, int]) -> Run:
        """One run, by condition and seed."""
        if not isinstance(key, tuple) or len(key) != 2:
            raise InputError(f'Name a run by condition and seed, as in store["handover", 3], and not by {key!r}.')
        name, seed = key
        runs = {run.seed: run for run in self.conditions[name]}
        if seed not in runs:
            raise MissingError(f"{name} has no seed {seed!r}. It has {', '.join(map(str, runs))}.")
        return runs[seed]

    def __iter__(self) -> Iterator[Run]:
        return iter(self.runs)

    def __len__(self) -> int:
        return len(self.runs)

    def __contains__(self, item: object) -> bool:
        """A run, a condition's name, or a condition and seed."""
        return any(item in (run, run.condition.name, (run.condition.name, run.seed)) for run in self.runs)

    def known(self, names: str | Iterable[str]) -> list[str]:
        """These conditions' names, if each is listed or has runs. Any other is a mistake."""
        names = [names] if isinstance(names, str) else list(names)
        for name in names:
            if name not in self.listed and name not in self.conditions:
                raise unknown("condition", name, [*self.listed, *self.conditions])
        return names

    def recipe(self, condition: str) -> Recipe:
        return self.conditions[condition][0].record.recipe

    @once
    def as_listed(self, name: str) -> bool:
        """Whether a condition's runs have the recipe that is listed under its name, at whatever seeds."""
        if name not in self.listed:
            return True
        recipe, entry = self.recipe(name), self.listed[name]
        if recipe.condition.changes(entry).keys() - {"first_seed"}:
            return False
        return not (recipe.terms and recipe.changed_terms(self._vetted(entry)))

    def describe(self, name: str) -> str:
        """A condition in words: its own description if its runs match that, or else how it differs from handover."""
        if name in self.listed and self.listed[name].description and self.as_listed(name):
            return self.listed[name].description
        changes = self.recipe(name).condition.changes()
        return f"The standard recipe, but with {written(changes)}." if changes else "The standard recipe."

    def check_room_for(self, label: str) -> None:
        """Refuse a new run whose file would overwrite another's, or could not be made."""
        path = self.path / (label + RUN_SUFFIX)
        if len(path.name.encode()) > _LONGEST_FILE_NAME:
            raise InputError(f"{label}: is too long for a file's name. Give the condition a shorter one.")
        if path.exists() or path.is_symlink():
            raise InputError(f"{path}: holds another run than {label}. Name the file after its own label.")

    def add(self, runs: list[Run], replacing: Iterable[str] = ()) -> None:
        """Write runs, if the store stays usable with them. Only the files in `replacing` may be there already."""
        replaced = set(replacing)
        for run in runs:
            if run.file not in replaced:
                self.check_room_for(run.label)
        Store(self.path, [*runs, *(run for run in self.runs if run.file not in replaced)])
        write_whole({self.path / run.file: encode_run(run) for run in runs})

    def _check_distinct(self) -> None:
        seen: dict[tuple[str, object], Run] = {}
        for run in self.runs:
            label, seed = run.label.casefold(), (run.condition.name, run.seed)
            for key in ("weights", _weights_digest(run)), ("label", label), ("condition and seed", seed):
                other = seen.setdefault(key, run)
                if other is not run and not (key[0] == "weights" and _not_yet_apart(run, other)):
                    raise InputError(
                        f"{self.path}: {other.file} and {run.file} have the same {key[0]}, "
                        "so one seed would count twice. Keep only one of them in the store."
                    )

    def __repr__(self) -> str:
        return f"{self.path}: " + ", ".join(f"{name} ({len(runs)})" for name, runs in self.conditions.items())


def _not_yet_apart(a: Run, b: Run) -> bool:
    """In a short trial, two recipes from one seed can end before they first act differently. Neither is a copy."""
    trial = a.record.provenance.steps < RECIPE_STEPS
    return trial and a.model_seed == b.model_seed and bool(a.condition.changes(b.condition))


@contextmanager
def adding_to(folder: Path) -> Iterator[Store]:
    """A store as it is now, which no other `train` or `import` changes until the block ends."""
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        yield Store.so_far(folder)
