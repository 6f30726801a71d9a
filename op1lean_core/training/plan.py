"""From a study to the jobs that its store lacks. Whatever would waste a run is refused here, before any starts."""

import pickle
from collections.abc import Iterable, Mapping
from contextlib import ExitStack

import cloudpickle

from op1lean_core.analysis.study import Study
from op1lean_core.conditions import Entry
from op1lean_core.errors import InputError
from op1lean_core.loss.terms import Term, own_terms
from op1lean_core.loss.vetting import vet
from op1lean_core.store.folder import Store, check_recipes
from op1lean_core.store.record import Recipe
from op1lean_core.store.run import Run
from op1lean_core.training.run import Job
from op1lean_core.user_code import Home, blaming, defined_at, users_modules


def plan(study: Study, entries: Iterable[Entry], seeds: int | None, steps: int, device: str | None) -> list[Job]:
    """Every job, going round the conditions seed by seed, so that a stopped sweep is a balanced one."""
    jobs = []
    for entry in entries:
        condition, own = entry.condition, own_terms(entry, study.terms)
        terms = {name: _packed(term) for name, term in own.items()}
        # What is tried, and recorded, is the copy that the workers get.
        vetted = {name: vet(name, pickle.loads(packed), condition) for name, packed in terms.items()}
        homes = tuple(home.folder for term in own.values() if (home := Home.of(defined_at(term))))
        expected = study.expected(entry.name)
        for seed in range(seeds or entry.runs):
            jobs.append(Job(condition, seed, steps, device, entry.checkpoints, terms, homes, vetted, expected))
    return sorted(jobs, key=lambda job: job.seed)


def _packed(term: Term) -> bytes:
    """With all of the user's code that it reads, as it is now, since a worker may lack those files."""
    with blaming(defined_at(term)), ExitStack() as undo:
        for name, module in users_modules().items():
            if module.__name__ == name and name not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                undo.callback(cloudpickle.unregister_pickle_by_value, module)
        return cloudpickle.dumps(term)


def still_to_do(store: Store, jobs: list[Job]) -> list[Job]:
    """The jobs whose runs the store lacks. It raises if any job's run would not belong there."""
    planned = {f"the new {job.condition.name} runs": job.recipe for job in jobs}
    check_recipes(store.path, [*((run.file, run.record.recipe) for run in store.runs), *planned.items()])

    done = {(run.condition.name, run.seed) for run in store.runs}
    jobs = [job for job in jobs if (job.condition.name, job.seed) not in done]
    for job in jobs:
        store.check_room_for(job.label)
    return jobs


def refuse_twins(jobs: list[Job], runs: Iterable[Run]) -> None:
    """Refuse a job that would repeat, under another name, one of these runs or another job."""
    names = {job.condition.name for job in jobs}
    known: dict[str, tuple[str, str]] = {}
    for run in runs:
        known[_training(run.record.recipe, run.model_seed)] = run.condition.name, run.label
    for job in jobs:
        name, label = known.setdefault(_training(job.recipe, job.model_seed), (job.condition.name, job.label))
        if name != job.condition.name:
            advice = "Keep one of the two" if name in names else f"Read {name} in its place"
            raise InputError(
                f"{job.label} would repeat {label}, with the same recipe in effect and the same model seed, "
                f"{job.model_seed}, so both would end with the same weights. {advice}, or give it another first_seed."
            )


def _training(recipe: Recipe, model_seed: int | None) -> str:
    """All that decides a run's weights. A user's term counts by its values, and not by its name."""
    keys = recipe.condition.in_effect()
    weighed: Mapping[str, object] = keys.pop("terms")
    terms = [(recipe.terms[name].values if name in recipe.terms else name, ratios) for name, ratios in weighed.items()]
    return repr((keys, sorted(terms, key=repr), recipe.steps, recipe.origin, model_seed))
