"""M1: what a model makes of a color that comes first, and how often a window hides a label's evidence."""

from collections.abc import Iterator

import numpy as np
from scipy.special import softmax

from op1lean_core import (
    LINE,
    NON_RED,
    OP1,
    ROLES,
    SYNTAX_GROUPS,
    Cells,
    Observation,
    Plot,
    Row,
    Run,
    Store,
    below,
    bundled_conditions,
    cells,
    colors_of,
    crop_runs,
    held_out_lines,
    label_chances,
    listing,
    once,
    shared,
    training_lines,
)
from op1lean_core.studies.followups.placements import BOTH, FIRST, IN_CONTEXT, PLACEMENTS
from op1lean_core.studies.report.common import COLUMNS, HANDOVER, REPORTED, answered, before_syntax, estimate
from op1lean_core.studies.report.e7_labeller import run_name

M1 = Observation(
    "M1",
    "The first token",
    "Is a color that comes first in its sequence read as op1?",
    "A window starts anywhere in a line, so a first color may be op1, op2 or an answer. Then its state also takes the "
    "pull of every line whose start is cut. No expectation was fixed here: this describes the report's runs.",
)
_LINES = "On the report's conditions, over 600 held-out lines whose three colors are all non-red."
_PER_WINDOW = 5


@shared
def plain_lines() -> np.ndarray:
    """(line, role) tokens, evenly spread over the held-out lines whose colors are all non-red."""
    lines = held_out_lines()
    plain = lines[NON_RED[colors_of(lines)].all(0)]
    return plain[np.linspace(0, len(plain) - 1, 600).round().astype(int)]


@shared
def plain_windows() -> np.ndarray:
    """(window, position) tokens of ten lines each: a held-out line of any colors, then a plain one, five times."""
    plain, others = plain_lines(), held_out_lines()
    before = others[np.arange(len(plain)) * 1009 % len(others)]  # Steps of a prime mix the ops.
    pairs = np.hstack([before, plain]).reshape(_PER_WINDOW, -1, 2 * LINE)
    return np.hstack(list(pairs))


@once
def by_role(run: Run) -> dict[str, np.ndarray]:
    """(placement, role) means of α, the log-odds and e₁'s contribution at the last block, on the plain lines."""
    plain = np.arange(2 * _PER_WINDOW * LINE).reshape(-1, LINE)[1::2].ravel()
    readings = run.read_roles(plain_lines()), run.read_roles(plain_windows(), roles=plain)
    found = np.array([[r.log_odds.ravel(), r.contribution.ravel(), r.alpha[-1].ravel()] for r in readings])
    means = found.reshape(len(PLACEMENTS), 3, -1, LINE).mean(2)
    return dict(zip(("log-odds", "contribution", "α"), means.swapaxes(0, 1), strict=True))


@M1.seed_table(
    "next",
    "What is expected after op1",
    f"The chance that the model gives an op word, = and ⏎ after op1. {_LINES} {BOTH}",
    "chance",
    ("placed", "next"),
    only=REPORTED,
)
def following(run: Run) -> Cells:
    op1s = range(LINE + OP1, plain_windows().shape[1], 2 * LINE)
    readings = run.read_roles(plain_lines(), roles=OP1), run.read_roles(plain_windows(), roles=op1s)
    chances = [softmax(reading.logits, -1).mean((0, 1), float) for reading in readings]
    return cells([[p[words].sum() for words in SYNTAX_GROUPS.values()] for p in chances], PLACEMENTS, SYNTAX_GROUPS)


@M1.seed_table(
    "roles", "α by role on non-red lines", f"After the last block. {_LINES}", "α", ("placed", "role"), only=REPORTED
)
def roles(run: Run) -> Cells:
    return cells(by_role(run)["α"], PLACEMENTS, ROLES)


@M1.table(
    "margin",
    "The part of the margin that e₁ supplies, on non-red lines",
    f"As in E4-margin: seed means in nats, and their ratio, at the roles that a syntax word follows. {_LINES}",
    ("condition", "placed", "role"),
    {"log-odds": 2, "contribution": 2, "fraction": 3},
)
def margin(store: Store) -> Iterator[Row]:
    for name in roles.conditions(store):
        runs = store.conditions[name]
        whole, part = (np.mean([by_role(run)[key] for run in runs], 0) for key in ("log-odds", "contribution"))
        for place, placed in enumerate(PLACEMENTS):
            for role in np.flatnonzero(before_syntax(runs[0])):
                labels, at = {"condition": name, "placed": placed, "role": ROLES[role]}, (place, role)
                yield labels | {"log-odds": whole[at], "contribution": part[at], "fraction": part[at] / whole[at]}


@M1.seed_table(
    "fragments",
    "α on the fragments that a window can show",
    f"A line read from one of its roles on, as when a window starts there. α is after the last block. {_LINES}",
    "α",
    ("first role", "role"),
    only=REPORTED,
)
def fragments(run: Run) -> Cells:
    order, lines = run.condition.order, run.condition.lay_out(plain_lines())
    found: dict[tuple[str, ...], float] = {}
    for start, first in enumerate(order):
        found |= cells([run.read(lines[:, start:]).alpha[-1].mean(0)], [first], order[start:])
    return found


@M1.table(
    "hidden",
    "Labelled visits whose evidence is hidden",
    "For each run of roles that a window can show, the share of handover's labelled visits in which no visible token "
    "drew the label. It follows from the training corpus, and needs no runs.",
    ("seen",),
    {"share of visits": 4, "hidden": 4},
)
def hidden(store: Store) -> Iterator[Row]:
    misses = 1 - label_chances(training_lines(), bundled_conditions()[HANDOVER]).T
    visible, frequencies = crop_runs()
    in_view = np.array([1 - misses[seen].prod(0).mean() for seen in visible])
    shares = 1 - in_view / (1 - misses.prod(0).mean())
    yield {"seen": "any", "share of visits": frequencies.sum(), "hidden": frequencies @ shares}
    for seen, frequency, share in zip(visible, frequencies, shares, strict=True):
        yield {"seen": run_name(seen), "share of visits": frequency, "hidden": share}


@M1.figure(following, f"What the model expects after op1, first in its sequence and in context. {COLUMNS}")
def _next(plot: Plot) -> None:
    for ax, placed in zip(plot.panels(2, 2, 2.6, share=True, narrow_columns=2), PLACEMENTS, strict=True):
        plot.seed_columns(following, placed, ax=ax).set_title(placed)


@M1.figure(roles, f"α by role on lines with no red in them, first and in context. {COLUMNS}")
def _roles(plot: Plot) -> None:
    for ax, placed in zip(plot.panels(2, 2, 2.6, share=True), PLACEMENTS, strict=True):
        plot.seed_columns(roles, placed, ax=ax).set_title(placed)


@M1.finding
def _finding(store: Store) -> str:
    chances = listing(f"{estimate(following, store, HANDOVER, FIRST, word)} to {word}" for word in SYNTAX_GROUPS)
    answer = answered(following.lies(store, below(0.5), HANDOVER, FIRST, "op words"), "No", "Mostly")
    return (
        f"{answer}: only an op word can follow op1, and after a first color handover gives chances of {chances}. In "
        f"context it gives op words {estimate(following, store, HANDOVER, IN_CONTEXT, 'op words')}. On "
        f"{hidden.value(store, 'any', 'hidden'):.1%} of labelled visits, the window hides every token that drew the "
        "label."
    )
