"""Ticks that don't collide, with one on each side of 0 wherever there are data on both."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import AutoLocator, FixedLocator, MaxNLocator

_CHARACTER, _LINE, _MARGIN = 0.085, 0.24, 0.45
"""In inches: the width of one of a label's characters, the height that a label needs, and a panel's margin."""


def place_ticks(ax: Axes) -> None:
    """On each axis whose ticks were left to matplotlib."""
    if (place := ax.get_subplotspec()) is None:
        return
    rows, columns = place.get_gridspec().get_geometry()
    width, height = (side / ax.figure.dpi for side in ax.figure.bbox.size)
    names = [] if type(ax.yaxis.get_major_locator()) is AutoLocator else ax.figure.axes[0].get_yticklabels()
    beside = _CHARACTER * max((len(line) for name in names for line in name.get_text().split("\n")), default=4)
    room = {"x": (width - beside) / columns - _MARGIN / 2, "y": (height - _MARGIN) / rows - _MARGIN}

    for side, axis, shared in ("x", ax.xaxis, ax.get_shared_x_axes()), ("y", ax.yaxis, ax.get_shared_y_axes()):
        low, high = axis.get_view_interval()
        if type(axis.get_major_locator()) is AutoLocator and low < high:
            data = [end for each in shared.get_siblings(ax) for end in getattr(each.dataLim, f"interval{side}")]
            ends = [end for end in data if np.isfinite(end)] or [0]
            ticks = _ticks(low, high, min(ends) < 0 < max(ends) and low < 0 < high, room[side], side == "x")
            pad = 0.02 * (high - low)
            ax.set(**{f"{side}lim": (min(low, ticks[0] - pad), max(high, ticks[-1] + pad))})
            axis.set_major_locator(FixedLocator(ticks))


def _ticks(low: float, high: float, both_sides: bool, room: float, across: bool) -> list[float]:
    for bins in range(7, 0, -1):
        covering = np.array(MaxNLocator(bins, steps=[1, 2, 5, 10]).tick_values(low, high))
        step = covering[1] - covering[0]
        ticks = [round(tick / step) * step for tick in covering if low <= tick <= high]
        if both_sides:
            ticks = sorted({-step, *ticks, step})
        decimals = max(0, -int(np.floor(np.log10(step) + 1e-9)))
        needed = _CHARACTER * (1 + max(len(f"{tick:.{decimals}f}") for tick in ticks)) if across else _LINE
        if room * step / (max(high, ticks[-1]) - min(low, ticks[0])) >= needed:
            break
    return ticks
