"""What the figures share: one look per condition, seed columns, range bands, published marks."""

import colorsys
import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from op1lean_core.conditions import bundled_conditions
from op1lean_core.errors import unknown
from op1lean_core.observations.seeds import SeedTable
from op1lean_core.observations.verdicts import published
from op1lean_core.store.folder import Store

_INKS = ("#777777", "#8a4fbf", "#1f6fc4", "#d62728", "#1a9850", "#e08a00", "#00a3a8", "#8c564b", "#d85fb5")
_MARKERS = "sD^ovP<>pXh"
PUBLISHED: dict[str, Any] = {"marker": "x", "color": "black", "linestyle": "none", "label": "published", "zorder": 5}


@dataclass(frozen=True)
class Look:
    color: str
    marker: str


def looks(store: Store) -> dict[str, Look]:
    """The bundled conditions keep their looks in every store. Others take the next ones, each distinct."""
    found = {}
    for place, name in enumerate(dict.fromkeys([*bundled_conditions(), *store.conditions])):
        ink = _INKS[place] if place < len(_INKS) else to_hex(colorsys.hsv_to_rgb(place * 0.618 % 1, 0.9, 0.55))
        found[name] = Look(ink, _MARKERS[place % len(_MARKERS)])
    return found


def panels(
    rows: int, columns: int, size: tuple[float, float] = (9, 3.6), share_y: Literal["none", "row", "all"] = "none"
) -> tuple[Figure, list[Axes]]:
    """A figure whose width, and whose height per row, is `size` inches."""
    figure = Figure(figsize=(size[0], size[1] * rows), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, sharey=share_y).flat)
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
        ax.grid(axis="y", color="0.92")
        ax.set_axisbelow(True)
    return figure, axes


def seed_column(ax: Axes, x: float, values: np.ndarray, name: str, look: Look) -> None:
    """A dot per seed, a bar for their range, and a larger mark for their mean."""
    ax.plot([x, x], [values.min(), values.max()], color=look.color, linewidth=1, gid=f"range {name}")
    ax.plot([x] * len(values), values, ".", color=look.color, alpha=0.45, markersize=5, gid=f"seeds {name}")
    style: dict[str, Any] = {"color": look.color, "markeredgecolor": "white", "markersize": 8, "label": name}
    ax.plot([x], [values.mean()], look.marker, **style, gid=f"mean {name}")


def mark_published(ax: Axes, x: float, table: SeedTable, name: str, at: tuple[object, ...]) -> None:
    for number in published(table.name):
        if (number.condition, number.at) == (name, tuple(map(str, at))):
            ax.plot([x], [float(number.text)], **PUBLISHED, gid=f"published {name}")


def seed_columns(ax: Axes, store: Store, table: SeedTable, ticks: Sequence[object], *fixed: object) -> None:
    """A seed column per condition at each tick of a table's last axis. `fixed` are the labels of its other axes."""
    names = [name for name in store.conditions if any(len(table.values(store, name, *fixed, t)) for t in ticks)]
    for place, name in enumerate(names):
        for position, tick in enumerate(ticks):
            x = position + 0.75 * ((place + 0.5) / len(names) - 0.5)
            seed_column(ax, x, table.values(store, name, *fixed, tick), name, looks(store)[name])
            mark_published(ax, x, table, name, (*fixed, tick))
    ax.axhline(0, color="0.7", linewidth=0.8, zorder=1)
    ax.set_xticks(range(len(ticks)), [str(tick) for tick in ticks])
    ax.set(xlabel=table.labels[-1], ylabel=table.quantity, xlim=(-0.5, len(ticks) - 0.5))


def bands(ax: Axes, store: Store, table: SeedTable, *fixed: object, dashed: bool = False) -> None:
    """Per condition, the seed mean along a table's last axis, in a band of the seed range."""
    along = table.labels[-1]
    for name in store.conditions:
        rows = [row for row in table.grid(store).rows if [row[label] for label in table.labels[:-1]] == [name, *fixed]]
        if rows:
            look = looks(store)[name]
            x, mean, low, high = ([row[column] for row in rows] for column in (along, "mean", "min", "max"))
            ax.fill_between(x, low, high, color=look.color, alpha=0.12, linewidth=0, gid=f"range {name}")
            (line,) = ax.plot(x, mean, color=look.color, marker=look.marker, markersize=4, gid=f"mean {name}")
            line.set(linestyle="--" if dashed else "-", label="" if dashed else name, markevery=max(len(x) // 10, 1))
            for at in x:
                mark_published(ax, at, table, name, (*fixed, at))
    ax.locator_params("x", integer=True)
    ax.set(xlabel=along, ylabel=table.quantity)


def share_scale(ax: Axes) -> None:
    """A y axis for shares of the pull, which span three decades and can be 0."""
    ax.set_yscale("symlog", linthresh=0.001, linscale=0.5)
    ax.set_ylim(0, 1)
    ax.yaxis.set_major_formatter("{x:g}")


def add_legend(figure: Figure, axes: Iterable[Axes]) -> None:
    """One legend above all the panels, with each label once, and the published mark last."""
    handles = {label: handle for ax in axes for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)}
    labels = sorted(handles, key=lambda label: label == "published")
    if labels:
        figure.legend([handles[label] for label in labels], labels, loc="outside upper center", ncols=5, frameon=False)


def save(figure: Figure, form: str) -> bytes:
    """The figure's file. In SVG, text stays text, and the same figure gives the same bytes."""
    if form not in (forms := figure.canvas.get_supported_filetypes()):
        raise unknown("figure format", form, forms)
    file = io.BytesIO()
    undated: dict[str, Any] = {"metadata": {"Date": None}} if form == "svg" else {}
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "op1lean"}):
        figure.savefig(file, format=form, dpi=150, **undated)
    return file.getvalue()
