"""Training windows onto the packed corpus, and the runs of roles that they show of a line."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from op1lean_core.grammar.vocabulary import LINE, PAD_TOKEN


@dataclass(frozen=True)
class Cropping:
    """How windows are cut. The defaults are the recipe's."""

    length: int = 64
    pad_chance: float = 0.1
    max_pad: int = 20
    line: int = LINE

    def draw(self, rng: np.random.Generator, n_tokens: int, count: int) -> "Windows":
        starts = rng.integers(0, n_tokens - self.length - 1, size=count)
        pads = np.zeros(count, int)
        for window in np.flatnonzero(rng.random(count) < self.pad_chance):
            pads[window] = rng.integers(1, self.max_pad + 1)
        return Windows(self, starts, pads)

    def run_frequencies(self) -> dict[tuple[int, int], float]:
        """The share of line visits that show each run of roles, keyed by its first and last role."""
        chances = {0: 1 - self.pad_chance} | dict.fromkeys(range(1, self.max_pad + 1), self.pad_chance / self.max_pad)
        visits: dict[tuple[int, int], float] = defaultdict(float)
        for pad, chance in chances.items():
            # Over the offsets into a line, a line starts once at every position from which it can be seen.
            for start in range(pad - self.line + 1, self.length):
                first, last = max(pad - start, 0), min(self.length - start, self.line) - 1
                if chance and first <= last:
                    visits[first, last] += chance
        total = sum(visits.values())
        return {run: visits[run] / total for run in sorted(visits)}


@dataclass(frozen=True)
class Windows:
    """A batch of windows: where each starts in the corpus, and how many of its first positions are pad."""

    cropping: Cropping
    starts: np.ndarray
    pads: np.ndarray

    def tokens(self, stream: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(window, position) inputs, and the targets one further on."""
        position = np.arange(self.cropping.length + 1)
        padded = np.where(position < self.pads[:, None], PAD_TOKEN, stream[self.starts[:, None] + position])
        return padded[:, :-1], padded[:, 1:]

    def lines(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The lines that each window may touch, counting from the one that holds its first position.

        Returns their (window, line) corpus numbers, and each (window, line, role)'s position and visibility.
        """
        length, line = self.cropping.length, self.cropping.line
        first, offset = np.divmod(self.starts, line)
        count = (length + line - 2) // line + 1
        positions = np.arange(count * line).reshape(count, line) - offset[:, None, None]
        visible = (positions >= self.pads[:, None, None]) & (positions < length)
        return first[:, None] + np.arange(count), positions.clip(0, length - 1), visible
