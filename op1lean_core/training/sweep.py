"""Train the runs that a store lacks, here or on a Dask cluster."""

from collections.abc import Iterator
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from op1lean_core.conditions import Entry
from op1lean_core.errors import InputError
from op1lean_core.store.file import SUFFIX, write_whole
from op1lean_core.store.folder import Store, check_recipes
from op1lean_core.store.run import Recipe
from op1lean_core.training.run import Job, train_run


def missing_jobs(folder: Path, entries: list[Entry], seeds: int | None, steps: int, device: str | None) -> list[Job]:
    """The jobs still to do, going round the conditions seed by seed, so that a stopped sweep is a balanced one."""
    store = Store.so_far(folder)
    planned = [
        (f"the new {e.name} runs", Recipe(condition=e.condition, steps=steps, origin="trained")) for e in entries
    ]
    check_recipes(folder, [(run.file, run.record.recipe) for run in store.runs] + planned)

    done = {(run.condition.name, run.record.seed) for run in store.runs}
    jobs = [Job(e.condition, seed, steps, device) for e in entries for seed in range(seeds or e.runs)]
    jobs = sorted((job for job in jobs if (job.condition.name, job.seed) not in done), key=lambda job: job.seed)
    for job in jobs:
        store.check_room_for(job.label)
    return jobs


def sweep(folder: Path, jobs: list[Job], scheduler: str | None) -> None:
    """Do the jobs, and store each run as it finishes."""
    folder.mkdir(parents=True, exist_ok=True)
    console = Console(markup=False, highlight=False, soft_wrap=True)
    with Progress(console=console, speed_estimate_period=3600, refresh_per_second=1) as progress:
        bar = progress.add_task("training", total=sum(job.steps for job in jobs))
        here = ((job, train_run(job, lambda: progress.advance(bar))) for job in jobs)
        for done, (job, content) in enumerate(_on_cluster(jobs, scheduler) if scheduler else here, 1):
            write_whole(folder / (job.label + SUFFIX), content)
            progress.update(bar, completed=done * job.steps)
            minutes = (progress.tasks[0].elapsed or 0) / done * (len(jobs) - done) / 60
            console.print(f"{job.label}: run {done} of {len(jobs)}, about {minutes:.0f} min left")


def _on_cluster(jobs: list[Job], scheduler: str) -> Iterator[tuple[Job, bytes]]:
    try:
        from distributed import Client, as_completed
    except ImportError as error:
        raise InputError("--scheduler needs Dask. Install op1lean with its `distributed` extra.") from error
    try:
        client = Client(scheduler)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from error
    with client:
        futures = dict(zip(client.map(train_run, jobs, pure=False), jobs, strict=True))
        for future in as_completed(list(futures)):
            yield futures.pop(future), future.result()
