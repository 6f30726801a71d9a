"""`train`, for the command line and for a notebook."""

from op1lean_core.analysis.study import Study
from op1lean_core.conditions import MAX_RUNS, bundled_conditions, read_conditions
from op1lean_core.errors import InputError, unknown
from op1lean_core.paths import FIXTURES, AnyPath
from op1lean_core.selection import Target, load_study
from op1lean_core.store.folder import Store


def train(
    study: AnyPath | Study,
    *names: str,
    store: AnyPath | None = None,
    seeds: int | None = None,
    steps: int | None = None,
    conditions: AnyPath | None = None,
    jobs: int | None = None,
    device: str | None = None,
    scheduler: str | None = None,
) -> None:
    """Train the runs that a study's store lacks, of these conditions or all its own. The options are as typed."""
    from op1lean_core.training.plan import plan, refuse_twins, still_to_do  # Reading runs needs none of these.
    from op1lean_core.training.sweep import sweep

    target = Target.of(load_study(study), store)
    if store is None and target.folder.resolve().is_relative_to(FIXTURES):
        raise InputError(f"The runs of {target.study.name} are bundled. Name a folder for yours with --store DIR.")
    for option, count in {"seeds": seeds, "steps": steps, "jobs": jobs}.items():
        if count is not None and (not isinstance(count, int) or count < 1):
            raise InputError(f"{option}: must be a whole number above 0, not {count!r}.")
    if seeds and seeds > MAX_RUNS:
        raise InputError(f"--seeds {seeds} is past the limit of {MAX_RUNS:,} runs of a condition.")
    given = read_conditions(conditions) if conditions else target.study.conditions
    known = {**bundled_conditions(), **target.study.listed, **given}
    if not (chosen := names or [name for name, entry in given.items() if not entry.followup]):
        lists = "only follow-ups" if given else "no condition"
        raise InputError(f"{conditions or target.study.name}: lists {lists}. Name the conditions to train.")
    for name in chosen:
        if name not in known:
            raise unknown("condition", name, known)

    entries, own = [known[name] for name in dict.fromkeys(chosen)], Store.so_far(target.folder)
    if not (todo := still_to_do(own, plan(target.study, entries, seeds, steps or target.study.steps, device))):
        print(f"{target.folder} already has these runs.")
        return
    refuse_twins(todo, [*(target.base.store if target.base else ()), *own])
    sweep(target.folder, todo, jobs, scheduler)
