"""What a figure is drawn on: panels that fit the screen, one look per condition, and marks made from tables."""

import colorsys
import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from op1lean_core.analysis.comparing import DifferenceTable
from op1lean_core.analysis.prose import counted
from op1lean_core.analysis.published import Published
from op1lean_core.analysis.regions import Region
from op1lean_core.analysis.seeds import SeedTable
from op1lean_core.analysis.tables import Table
from op1lean_core.errors import InputError, MissingError
from op1lean_core.store.folder import Store

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

WIDE, NARROW = 8.0, 4.2
"""A figure's width in inches. On a phone's 358 pixels, the narrow one shows 9-point text at over 10 pixels."""
FAINT = "#8c8c8c"
_INKS = ("#858585", "#9a62d0", "#2f80d8", "#e03c3c", "#1f9e57", "#d98200", "#00a0a6", "#a8714f", "#d85fb5", "#8f9a00")
_FIXED = 4
"""The first listed conditions, which are the report's, have the same looks everywhere."""
_MARKERS = "sD^ovP<>pXh"
_PUBLISHED: dict[str, Any] = {"marker": "x", "color": "black", "linestyle": "none", "label": "published", "zorder": 5}


@dataclass(frozen=True)
class Look:
    color: str
    marker: str


@dataclass(frozen=True)
class Plot:
    """A figure is drawn twice for the page, once `narrow`. In dark mode, black and white change places."""

    figure: "Figure"
    store: Store
    narrow: bool = False
    numbers: Sequence[Published] = ()
    foremost: Sequence[str] = ()

    def look(self, name: str) -> Look:
        """Each condition has its own. The `foremost` get the most distinct colors that are not fixed."""
        listed = list(self.store.listed)
        place = list(dict.fromkeys([*listed[:_FIXED], *self.foremost, *listed, *self.store.conditions])).index(name)
        hue, lightness = 0.1 + 0.8 * (place * 0.618 % 1), (0.42, 0.64)[place % 2]  # No further one is red.
        spun = "#" + bytes(round(255 * c) for c in colorsys.hls_to_rgb(hue, lightness, 0.5)).hex()
        return Look(_INKS[place] if place < len(_INKS) else spun, _MARKERS[place % len(_MARKERS)])

    def label(self, name: str) -> str:
        """A condition's name, with the length of its runs if that is not the study's."""
        steps = self.store.recipe(name).steps
        return name if steps == self.store.steps else f"{name} ({counted(steps, 'step')})"

    def published(self, table: Table | str, *labels: object) -> float | None:
        """The number that is published for a cell, if there is one: the last listed, if there are several."""
        wanted = (table if isinstance(table, str) else table.name), tuple(map(str, labels))
        return next((float(n.published) for n in reversed(self.numbers) if (n.table, n.labels) == wanted), None)

    def panels(
        self, count: int = 1, columns: int = 1, height: float = 3.0, share: bool = False, narrow_columns: int = 1
    ) -> list["Axes"]:
        """So many matplotlib axes, in rows of `height` inches. With `share`, they have one y axis."""
        columns = min(narrow_columns if self.narrow else columns, count)
        rows = math.ceil(count / columns)
        self.figure.set_size_inches(NARROW if self.narrow else WIDE, height * rows + 0.5)
        axes = list(self.figure.subplots(rows, columns, squeeze=False, sharey=share).flat)
        for ax in axes[count:]:
            ax.remove()
        return axes[:count]

    def mark_published(self, ax: "Axes", x: Sequence[float], y: Sequence[float | None], name: str) -> None:
        if points := [point for point in zip(x, y, strict=True) if point[1] is not None]:
            ax.plot(*zip(*points, strict=True), **_PUBLISHED, gid=f"published {name}")

    def seed_columns(self, table: SeedTable, *fixed: object, ax: "Axes | None" = None) -> "Axes":
        """Along a table's last axis, per condition: a dot per seed, a mark for their mean and a bar for their range.

        `fixed` are the labels of its other axes.
        """
        if len(fixed) == len(table.labels) - 1:
            return self.intervals(table, {"": fixed}, axes=[ax] if ax else None)[0]
        ax, found = ax or self.panels()[0], self._along(table, fixed)
        ticks = list(dict.fromkeys(tick for rows in found.values() for tick in rows))
        for place, (name, rows) in enumerate(found.items()):
            look, shift = self.look(name), 0.75 * ((place + 0.5) / len(found) - 0.5)
            x = [ticks.index(tick) + shift for tick in rows]
            seeds = [table.values(self.store, name, *fixed, tick) for tick in rows]
            low, mean, high = ([row[column] for row in rows.values()] for column in ("min", "mean", "max"))
            ax.vlines(x, low, high, color=look.color, linewidth=1, gid=f"range {name}")
            at = np.repeat(x, [len(values) for values in seeds])
            ax.plot(at, np.concatenate(seeds), ".", color=look.color, alpha=0.45, markersize=4, gid=f"seeds {name}")
            ax.plot(
                x,
                mean,
                look.marker,
                color=look.color,
                markeredgecolor="white",
                label=self.label(name),
                gid=f"mean {name}",
            )
            self.mark_published(ax, x, [self.published(table, name, *fixed, tick) for tick in rows], name)
        ax.axhline(0, color=FAINT, linewidth=0.8, zorder=1)
        crowded = len(ticks) * max(len(str(tick)) for tick in ticks or [""]) > (44 if self.narrow else 100)
        slant: dict[str, Any] = {"rotation": 50, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
        ax.set_xticks(range(len(ticks)), [str(tick) for tick in ticks], **slant)
        ax.set(xlabel=table.labels[-1], ylabel=table.quantity, xlim=(-0.5, max(len(ticks), 1) - 0.5))
        return ax

    def bands(
        self,
        table: SeedTable,
        *fixed: object,
        ax: "Axes | None" = None,
        conditions: Iterable[str] | None = None,
        **style: Any,
    ) -> "Axes":
        """Along a table's last axis, per condition: the seed mean as a line, in a band of the seeds' range."""
        ax, found = ax or self.panels()[0], self._along(table, fixed)
        for name in found if conditions is None else [name for name in self.store.known(conditions) if name in found]:
            x, look = list(found[name]), self.look(name)
            low, mean, high = ([row[column] for row in found[name].values()] for column in ("min", "mean", "max"))
            line: dict[str, Any] = {
                "color": look.color,
                "label": self.label(name),
                "marker": look.marker if len(x) < 20 else "",
            } | style
            ax.fill_between(x, low, high, color=line["color"], alpha=0.13, linewidth=0, gid=f"range {name}")
            ax.plot(x, mean, markersize=4, gid=f"mean {name}", **line)
            self.mark_published(ax, x, [self.published(table, name, *fixed, at) for at in x], name)
        ax.set(xlabel=table.labels[-1], ylabel=table.quantity)
        return ax

    def intervals(
        self,
        table: SeedTable | DifferenceTable,
        panels: Mapping[str, Sequence[object]] | None = None,
        references: Iterable[str] = (),
        regions: Mapping[str, Region] | None = None,
        one_scale: bool = True,
        columns: int = 0,
        axes: "list[Axes] | None" = None,
    ) -> list["Axes"]:
        """A named row per condition, with its seeds, mean and 95% interval; and a panel per cell, side by side.

        `panels` has each cell's labels under its title. `references` are set apart below. `regions` are shaded.
        """
        grid = table.grid(self.store)
        if panels is None:
            panels = {", ".join(grid.key(row)[1:]): grid.key(row)[1:] for row in grid.rows}
        if not (names := table.conditions(self.store)):
            raise MissingError(f"{table.name} has no values on these runs")
        references = self.store.known(references)
        apart = [name for name in names if name in references]
        arms = [name for name in names if name not in apart]
        heights = {name: place + 0.6 * (name in apart and bool(arms)) for place, name in enumerate(arms + apart)}
        row = 0.26 if all(len(self.label(name)) <= 18 for name in names) else 0.36
        columns = columns or (3 if len(panels) % 3 == 0 or len(panels) > 6 else 2)
        axes = axes or self.panels(len(panels), columns, row * len(names) + 0.9, share=True, narrow_columns=2)
        difference = isinstance(table, DifferenceTable)
        quantity = f"change from {table.baseline}" if isinstance(table, DifferenceTable) else table.quantity

        for ax, (title, at) in zip(axes, panels.items(), strict=True):
            for name, y in heights.items():
                self._interval(ax, table, name, at, y)
            ax.axvline(0, color="black" if difference else FAINT, linewidth=0.8, zorder=1)
            if arms and apart:
                ax.axhline(len(arms) - 0.2, color=FAINT, linewidth=0.8, linestyle=":", gid="references")
            ax.set_yticks(list(heights.values()), ["\n".join(textwrap.wrap(self.label(name), 18)) for name in heights])
            ax.set(xlabel=self._fitted(quantity), ylim=(max(heights.values()) + 0.6, -0.6))
            ax.set_title(self._fitted(title))
            ax.grid(False, axis="y")
            ax.grid(True, axis="x")
        ends = [ax.get_xlim() for ax in axes]
        for ax, title, (left, right) in zip(axes, panels, ends, strict=True):
            if one_scale:
                left, right = min(end[0] for end in ends), max(end[1] for end in ends)
            if region := (regions or {}).get(title):
                bars = [bar for bar in (region.low, region.high) if math.isfinite(bar)]
                margin = 0.05 * (right - left)
                left, right = min(left, min(bars) - margin), max(right, max(bars) + margin)
                span = max(region.low, left), min(region.high, right)
                ax.axvspan(*span, color=_INKS[4], alpha=0.14, linewidth=0, zorder=0, gid="region")
            ax.set_xlim(left, right)
        return axes

    def _interval(
        self, ax: "Axes", table: SeedTable | DifferenceTable, name: str, at: Sequence[object], y: float
    ) -> None:
        try:
            row, seeds = table.row(self.store, name, *at), table.values(self.store, name, *at)
        except MissingError:
            return
        if "mean" not in row:
            return
        look = self.look(name)
        ax.plot(seeds, [y] * len(seeds), ".", color=look.color, alpha=0.3, markersize=4, gid=f"seeds {name}")
        if "95% low" in row:
            ax.plot([row["95% low"], row["95% high"]], [y, y], color=look.color, linewidth=2, gid=f"interval {name}")
        ax.plot([row["mean"]], [y], look.marker, color=look.color, markeredgecolor="white", gid=f"mean {name}")
        if (theirs := self.published(table, name, *at)) is not None:
            self.mark_published(ax, [theirs], [y], name)

    def _fitted(self, text: str) -> str:
        return textwrap.fill(text, 17 if self.narrow else 28)

    def _along(self, table: Table, fixed: Sequence[object]) -> dict[str, dict[Any, Any]]:
        """By condition, and then by its last label, the rows with these other labels."""
        if len(fixed) != len(table.labels) - 2:
            raise InputError(f"{table.name}: give a label for each of its axes but the last: {table.labels[1:-1]}.")
        grid, found = table.grid(self.store), dict[str, dict[Any, Any]]()
        for row in grid.rows:
            if grid.key(row)[1:-1] == tuple(map(str, fixed)):
                found.setdefault(row["condition"], {})[row[table.labels[-1]]] = row
        if grid.rows and not found:
            table.row(self.store, grid.rows[0]["condition"], *fixed, grid.rows[0][table.labels[-1]])  # Says which.
        return found
