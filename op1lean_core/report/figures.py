"""From an observation's drawing function to the bytes of a file, whatever matplotlib's settings are."""

import io
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import matplotlib.figure
import numpy as np

from op1lean_core.analysis.marks import NARROW, WIDE, Plot
from op1lean_core.analysis.observation import Figure
from op1lean_core.analysis.study import Study
from op1lean_core.errors import MissingError, unknown
from op1lean_core.report.ticks import place_ticks
from op1lean_core.store.folder import Store
from op1lean_core.user_code import blaming

CREATOR = "op1lean figure"
_METADATA: dict[str, dict[str, Any]] = {
    "svg": {"Creator": CREATOR, "Date": None},
    "png": {"Software": CREATOR},
    "pdf": {"Creator": CREATOR, "CreationDate": None},
}
_STYLE = {
    "font.size": 9.5,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "grid.color": "#8c8c8c",
    "grid.alpha": 0.2,
    "legend.frameon": False,
    "lines.markersize": 7,
    "lines.markeredgewidth": 0.8,
    "text.parse_math": False,  # A $ in a name stays a $.
    "svg.fonttype": "none",
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
}


@contextmanager
def _our_settings(salt: str = "") -> Iterator[None]:
    defaults: Any = {key: value for key, value in mpl.rcParamsDefault.items() if key != "backend"}
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")  # Of glyphs that the font lacks. A browser finds them in another.
        with mpl.rc_context(defaults | _STYLE | {"svg.hashsalt": f"op1lean{salt}"}):
            yield


def can_draw(figure: Figure, store: Store) -> bool:
    return bool(figure.table.grid(store).measured())


def draw(figure: Figure, study: Study, store: Store, narrow: bool = False) -> matplotlib.figure.Figure:
    with _our_settings(), blaming(figure.declared):
        canvas = matplotlib.figure.Figure((NARROW if narrow else WIDE, 3.5), layout="constrained")
        try:
            figure.draw(Plot(canvas, store, narrow, study.published, [*study.baselines, *study.conditions]))
        except MissingError as error:
            canvas.clear()
            canvas.set_figheight(1)
            canvas.text(0.5, 0.5, textwrap.fill(f"Nothing to draw yet: {error}.", 50), ha="center", va="center")
        _add_legend(canvas, narrow)
        place_ticks(canvas.axes)
    return canvas


def render(figure: Figure, study: Study, store: Store, form: str, narrow: bool = False) -> bytes:
    """The figure's file. In SVG, text stays text, and the same figure gives the same bytes."""
    if form not in _METADATA:
        raise unknown("figure format", form, _METADATA)
    canvas, file = draw(figure, study, store, narrow), io.BytesIO()
    # Figures share a page, so each salts its ids differently.
    with _our_settings(f"{figure.name}{narrow}"), blaming(figure.declared):
        canvas.savefig(file, format=form, dpi=200, metadata=_METADATA[form])
    return file.getvalue()


def _add_legend(canvas: matplotlib.figure.Figure, narrow: bool) -> None:
    """One legend above all the panels, with each label once, and the published mark last."""
    axes = [ax for ax in canvas.axes if not ax.get_legend()]
    handles = {label: handle for ax in axes for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)}
    if labels := sorted(handles, key=lambda label: label == "published"):
        columns = max((48 if narrow else 100) // (max(map(len, labels)) + 6), 1)
        canvas.legend([handles[label] for label in labels], labels, loc="outside upper center", ncols=columns)
        rows = -(-len(labels) // columns)
        canvas.set_figheight(canvas.get_figheight() + 0.2 * (rows - 1))
