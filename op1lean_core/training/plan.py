"""From a study to the jobs that its store lacks. Whatever would waste a run is refused here, before any starts."""

from collections.abc import Iterable, Mapping

from op1lean_core.analysis.study import Study
from op1lean_core.conditions import Entry
from op1lean_core.errors import InputError
from op1lean_core.loss.terms import own_terms
from op1lean_core.store.folder import Store, check_recipes
from op1lean_core.store.record import Recipe
from op1lean_core.store.run import Run
from op1lean_core.training.packing import pack
from op1lean_core.training.run import Job


def plan(study: Study, entries: Iterable[Entry], seeds: int | None, steps: int, device: str | None) -> list[Job]:
    """Every job, going round the conditions seed by seed, so that a stopped sweep is a balanced one."""
    jobs = []
    for entry in entries:
        terms = {name: pack(term) for name, term in own_terms(entry, study.terms).items()}
        vetted, expected = study.vetted(entry), study.expected(entry.name)
        for seed in range(seeds or entry.runs):
            jobs.append(Job(entry.condition, seed, steps, device, entry.checkpoints, terms, vetted, expected))
    return sorted(jobs, key=lambda job: job.seed)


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
