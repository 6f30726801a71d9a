"""A model together with the condition that says how its lines are laid out and masked."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from op1lean_core.conditions import Condition
from op1lean_core.errors import InputError, unknown
from op1lean_core.grammar.colors import N_COLORS
from op1lean_core.grammar.contexts import packed_windows
from op1lean_core.grammar.probes import PARTNERS, answers, probe_lines
from op1lean_core.grammar.text import Lines, tokens
from op1lean_core.grammar.vocabulary import (
    COLOR_ROLES,
    COLOR_TOKENS,
    EQUALS,
    LINE,
    OP,
    OP1,
    OP2,
    OP_TOKENS,
    TOKEN_GROUPS,
)
from op1lean_core.model.ngpt import AXIS, Model
from op1lean_core.reading.edits import Edits, in_order
from op1lean_core.reading.passes import Pass
from op1lean_core.reading.places import PlacesByLine, chosen_by_line
from op1lean_core.reading.reading import Reading
from op1lean_core.sharing import FrozenDict, read_only

TABLES = ("embedding", "readout")


class _Weights(FrozenDict):
    advice = "These weights can't be changed. run.with_weights({name: array}) gives a changed copy to read."


@dataclass(frozen=True, eq=False)
class Reader:
    """The ways to read a model. A run is one; so are its checkpoints, and a model under training."""

    weights: Mapping[str, np.ndarray] = field(repr=False)
    condition: Condition

    def __post_init__(self) -> None:
        object.__setattr__(self, "weights", _Weights(read_only(dict(self.weights))))

    def model(self) -> Model:
        weights = {name: torch.from_numpy(weight.copy()).float() for name, weight in self.weights.items()}
        return Model(weights, self.condition.blocks)

    def with_weights(self, replaced: Mapping[str, np.ndarray | Tensor]) -> "Reader":
        """Something to read, with these weights replaced just as they are given."""
        weights = dict(self.weights)
        for name, given in replaced.items():
            if name == "readout" and self.condition.tied:
                raise InputError("This model's readout is its embedding table. Replace `embedding`.")
            if name not in weights:
                raise unknown("weight", name, weights)
            array = np.array(given.detach().float().cpu().numpy() if isinstance(given, Tensor) else given, ndmin=1)
            if array.shape != weights[name].shape or array.dtype.kind not in "fiu" or not np.isfinite(array).all():
                raise InputError(f"{name} must be finite numbers of shape {weights[name].shape}; got {array.shape}.")
            weights[name] = array.astype(np.float32)
        return Reader(weights, self.condition)

    def read(self, lines: Lines, edits: Edits = (), positions: PlacesByLine = None) -> Reading:
        """Read each line as a sequence of its own, just as it is given. `positions` narrows what is reported."""
        ids = tokens(lines)
        reported = chosen_by_line("positions", positions, *ids.shape)
        reported = np.broadcast_to(reported, (len(ids), reported.shape[1]))
        return Reading(Pass(self.model(), ids, self.condition.newline_mask, in_order(edits), reported))

    def read_roles(self, lines: Lines, edits: Edits = (), roles: PlacesByLine = None) -> Reading:
        """Read whole lines, written op1 op op2 = answer ⏎, in this model's own order, and report them by role.

        A sequence may hold several lines, and `roles` then counts on through them: 6 is the second line's op1.
        """
        ids = tokens(lines)
        if ids.shape[1] % LINE:
            raise InputError(f"read_roles takes whole lines of {LINE} words, not {ids.shape[1]} words. Use read.")
        laid_out = self.condition.lay_out(ids.reshape(len(ids), -1, LINE)).reshape(ids.shape)
        line, role = np.divmod(chosen_by_line("roles", roles, *ids.shape), LINE)
        return self.read(laid_out, edits, LINE * line + self.condition.places[role])

    def op1_alpha(self, in_context: bool = False, edits: Edits = ()) -> np.ndarray:
        """(slice, color) α at op1: first, on mix's probe lines; or in context, on five lines after other lines."""
        if in_context:
            windows = packed_windows()
            alpha = self.read_roles(windows, edits, range(LINE + OP1, windows.shape[1], LINE)).alpha
            by_color = np.argsort(windows[:, LINE + OP1 :: LINE].ravel(), kind="stable")
            return alpha.reshape(len(alpha), -1)[:, by_color].reshape(len(alpha), N_COLORS, -1).mean(-1)
        lines, places = probe_lines("mix"), self.condition.places
        if places[OP1] < places[OP2]:
            lines = lines[::PARTNERS]  # op1 can't see its partner, so one line a color is enough.
        alpha = self.read_roles(lines, edits, OP1).alpha
        return alpha.reshape(len(alpha), N_COLORS, -1).mean(-1)

    def exact_match(self, lines: Lines, edits: Edits = ()) -> np.ndarray:
        """Per whole line, the chance that the model's sample at `=` equals a stochastically rounded answer."""
        ids = tokens(lines)
        if (
            ids.shape[1] != LINE
            or not np.isin(ids[:, COLOR_ROLES], COLOR_TOKENS).all()
            or not np.isin(ids[:, OP], OP_TOKENS).all()
        ):
            raise InputError("exact_match takes whole lines, such as cf00 mix c00f = c609 ⏎.")
        possible, chances = answers(ids)
        sampled = self.read(self.condition.lay_out(ids), edits, EQUALS).chances(possible)[:, 0]
        return (sampled * chances).sum(1)

    def row_e1(self) -> np.ndarray:
        """(table, row) e₁ of the embedding and the readout."""
        return np.array([self.weights.get(table, self.weights["embedding"])[:, AXIS] for table in TABLES], float)

    def group_e1(self) -> np.ndarray:
        """(table, token group) mean e₁ of those rows."""
        e1 = self.row_e1()
        return np.stack([e1[:, members].mean(1) for members in TOKEN_GROUPS.values()], 1)
