"""A1: every recipe that anchors red, at the source project's gates."""

from functools import partial

from op1lean_core import Evidence, MissingError, Observation, Plot, Store, above, counted, listing
from op1lean_core.studies.followups.placements import N_CONTEXT, N_FIRST
from op1lean_core.studies.gates import ADOPTED, CONTAINMENT, GATES, REFUSED, REMOVAL, TASK, Gates
from op1lean_core.studies.mechanism.arms import CONTAINED
from op1lean_core.studies.report.common import CONTROL, HANDOVER, INTERVALS

A1 = Observation(
    "A1",
    "The gates",
    "Which recipes pass all of the source project's gates?",
    "The source project found that its handover misses removal on one op, hue-hsv, and found no recipe to adopt in its "
    "place. It stopped gating the lean when it could not explain it; we keep that gate, as containment.",
)
judged = Gates(A1)
values, kept = judged.values, judged.kept
_EXCEPTION = "hue-hsv"


def _as_in_the_source(gate: str, store: Store) -> list[Evidence]:
    if not (rows := judged.by_op(store, HANDOVER, gate)):
        raise MissingError("control and handover ran for different lengths")
    regions = {op: above(GATES[gate].high) if (gate, op) == (REMOVAL, _EXCEPTION) else GATES[gate] for op in rows}
    return [Evidence(op or gate, row["mean"], (HANDOVER,), regions[op]) for op, row in rows.items()]


for _gate, _region in GATES.items():
    if _gate != CONTAINMENT:
        _but = f" on every op but {_EXCEPTION}" if _gate == REMOVAL else ""
        A1.statement(
            f"{HANDOVER} passes {_gate}{_but}",
            f"{_region}{_but}",
            [CONTROL, HANDOVER] if _gate == TASK else [HANDOVER],
            judged.passes,
            note="we saw handover's values before writing this",
            unit=f"the seed mean for {_gate}",
        )(partial(_as_in_the_source, _gate))


@A1.figure(values, f"The non-red colors' lean, N, under each recipe: with op1 first, and in context. {INTERVALS}")
def _leans(plot: Plot) -> None:
    plot.intervals(values, {quantity: [quantity] for quantity in (N_FIRST, N_CONTEXT)}, [HANDOVER])


def which(store: Store) -> str:
    decided = [row for row in judged.outcomes.grid(store).rows if row["outcome"] in (ADOPTED, REFUSED)]
    if not decided:
        raise MissingError("no recipe that anchors red has five seeds that can be judged")
    adopted, recipes = judged.adopted(store), counted(len(decided), "recipe")
    said = f"None of the {recipes} with enough seeds passes every gate."
    if adopted:
        said = f"Every gate is passed by {listing(adopted)}, and by no other of the {recipes} with enough seeds."
    if leaning := [row["condition"] for row in decided if row["misses"] == CONTAINMENT]:
        said += f" The only miss of {listing(leaning)} is the gate on the lean, which the source project has dropped."
    return said


@A1.finding
def _finding(store: Store) -> str:
    others = [name for name in (HANDOVER, CONTAINED) if name in values.conditions(store)]
    return " ".join([which(store), *(f"The recipe {judged.say(store, name)}." for name in others)])
