"""The 216 grid colors, indexed red-major, and how red each is."""

import colorsys

import numpy as np

from op1lean_core.sharing import read_only

N_COLORS = 216
LEVEL_STEP = 3
PLACES = np.array([36, 6, 1])
"""A color's index is its three level indices dotted with this."""

LEVELS = np.arange(N_COLORS)[:, None] // PLACES % 6
"""(color, channel) level indices, 0..5."""
RGB = LEVELS / 5
HSV = np.array([colorsys.rgb_to_hsv(*rgb) for rgb in RGB])
COLOR_NAMES = tuple(f"c{r:x}{g:x}{b:x}" for r, g, b in LEVELS * LEVEL_STEP)

# Whole numbers until the one division, so the fourteen colors on a threshold land exactly on it.
REDNESS = LEVELS[:, 0] * (10 - LEVELS[:, 1] - LEVELS[:, 2]) / 50
RED = REDNESS >= 0.8
NON_RED = REDNESS <= 0.2
COLOR_GROUPS = read_only({"colors": np.ones(N_COLORS, bool), "red": RED, "non-red": NON_RED})
read_only((PLACES, LEVELS, RGB, HSV, REDNESS))
