"""Ticks that don't collide, with one on each side of 0 wherever there are data on both."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import AutoLocator, FixedLocator, MaxNLocator

_CHARACTER, _LINE, _MARGIN = 0.085, 0.24, 0.45
"""In inches: the width of one of a label's characters, the height that a label needs, and a panel's margin."""


def place_ticks(axes: list[Axes]) -> None:
    """On each axis whose ticks were left to matplotlib. Panels that had one scale still have."""
    for side in "xy":
        scales: dict[tuple[float, float], list[Axes]] = {}
        for ax in axes:
            if type((axis := getattr(ax, f"{side}axis")).get_major_locator()) is AutoLocator and ax.get_subplotspec():
                scales.setdefault(tuple(axis.get_view_interval()), []).append(ax)
        for (low, high), alike in scales.items():
            data = [end for ax in alike for end in getattr(ax.dataLim, f"interval{side}") if np.isfinite(end)]
            if data and low < high:
                both_sides = min(-low, -min(data), high, max(data)) > 1e-9 * (high - low)
                ticks, pad = _ticks(low, high, both_sides, _room(alike[0])[side], side == "x"), 0.02 * (high - low)
                for ax in alike:
                    ax.set(**{f"{side}lim": (min(low, ticks[0] - pad), max(high, ticks[-1] + pad))})
                    getattr(ax, f"{side}axis").set_major_locator(FixedLocator(ticks))


def _room(ax: Axes) -> dict[str, float]:
    """A panel's size in inches, estimated, since laying the figure out for it would take as long again."""
    place, first = ax.get_subplotspec(), ax.figure.axes[0]
    rows, columns = place.get_gridspec().get_geometry() if place else (1, 1)
    width, height = (side / ax.figure.dpi for side in ax.figure.bbox.size)
    names = [] if type(first.yaxis.get_major_locator()) is AutoLocator else first.get_yticklabels()
    beside = _CHARACTER * max((len(line) for name in names for line in name.get_text().split("\n")), default=4)
    return {"x": (width - beside) / columns - _MARGIN / 2, "y": (height - _MARGIN) / rows - _MARGIN}


def _ticks(low: float, high: float, both_sides: bool, room: float, across: bool) -> list[float]:
    for bins in range(7, 0, -1):
        covering = np.array(MaxNLocator(bins, steps=[1, 2, 5, 10]).tick_values(low, high))
        step = covering[1] - covering[0]
        ticks = [round(tick / step) * step for tick in covering if low <= tick <= high]
        if both_sides:
            ticks = sorted({-step, *ticks, step})
        ticks = ticks if len(ticks) > 1 else list(covering)
        decimals = max(0, -int(np.floor(np.log10(step) + 1e-9)))
        needed = _CHARACTER * (1 + max(len(f"{tick:.{decimals}f}") for tick in ticks)) if across else _LINE
        if room * step / (max(high, ticks[-1]) - min(low, ticks[0])) >= needed:
            break
    return ticks
