"""From a study to the jobs that its store lacks. Whatever would waste a run is refused here, before any starts."""

from collections.abc import Iterable

from op1lean_core.analysis.study import Study
from op1lean_core.conditions import Entry
from op1lean_core.loss.terms import own_terms
from op1lean_core.store.folder import Store, check_recipes
from op1lean_core.training.run import Job


def plan(study: Study, entries: Iterable[Entry], seeds: int | None, steps: int, device: str | None) -> list[Job]:
    """Every job, going round the conditions seed by seed, so that a stopped sweep is a balanced one."""
    jobs = []
    for entry in entries:
        terms, vetted, expected = own_terms(entry, study.terms), study.vetted(entry), study.expected(entry.name)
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
